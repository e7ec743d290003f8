"""The program that reads .hic and Cooler files for `isolation.py`. It imports nothing of cislink.

hictkpy and hic-straw may crash, exit or hang on a damaged map, so they run only here.
"""

import atexit
import faulthandler
import os
import pickle
import signal
import sys
from pathlib import Path
from typing import Any

import numpy as np

Cells = tuple[np.ndarray, np.ndarray, np.ndarray]  # rows, columns, values

_TILE_BINS = 2_000
_RECORD = np.dtype([("row", "i8"), ("column", "i8"), ("count", "f8")])  # hic-straw gives bins by their starts
_LEAST_MEMORY = 2 * 2**30
_MEMORY_PER_BYTE = 200


class LocalMap:
    def __init__(self, path: str) -> None:
        import hictkpy

        # Its log thread polls without pause, which takes most of a core, and only its exit handler stops it.
        atexit._run_exitfuncs()
        self._path, self._hictkpy = path, hictkpy

    def _at(self, resolution: int | None) -> Any:
        return self._hictkpy.File(self._path, resolution)

    def header(self) -> tuple[list[int], dict[str, int]] | None:
        """Resolutions, and the lengths of the chromosomes that have contacts. None for an unknown layout."""
        if self._hictkpy.is_cooler(self._path):
            resolutions = [self._at(None).resolution()]
        elif self._hictkpy.is_hic(self._path) or self._hictkpy.is_mcool_file(self._path):
            resolutions = sorted(map(int, self._hictkpy.MultiResFile(self._path).resolutions()))
        else:
            return None
        coarsest = self._at(resolutions[-1])
        return resolutions, {
            chrom: length
            for chrom, length in coarsest.chromosomes().items()
            if next(iter(_fetch(coarsest, chrom, length)), None) is not None
        }

    def normalizations(self, resolution: int) -> list[str]:
        return self._at(resolution).avail_normalizations()

    def weights(self, chroms: list[str], resolution: int, name: str) -> dict[str, np.ndarray]:
        file = self._at(resolution)
        lengths = file.chromosomes()
        ends = np.cumsum([-(-length // resolution) for length in lengths.values()])
        vectors = dict(zip(lengths, np.split(file.weights(name, divisive=True), ends[:-1]), strict=True))
        return {chrom: vectors[chrom] for chrom in chroms}

    def cells(self, chrom: str, resolution: int, reach: int | None) -> Cells:
        file = self._at(resolution)
        width = None if reach is None else reach + 1
        pixels = _fetch(file, chrom, file.chromosomes()[chrom], width=width).to_coo()
        return pixels.row, pixels.col, pixels.data

    def totals(self, chrom: str, resolution: int, name: str) -> tuple[float, float]:
        """The symmetric matrix's sum over unmasked bins, raw and normalised, a strip of rows at a time."""
        file, weights = self._at(resolution), self.weights([chrom], resolution, name)[chrom]
        length, raw, normalised = file.chromosomes()[chrom], 0.0, 0.0
        for first in range(0, len(weights), _TILE_BINS):
            start = first * resolution
            strip = _fetch(file, chrom, length, start, min(start + _TILE_BINS * resolution, length)).to_coo()
            counts = strip.data * np.where(strip.row == strip.col, 1, 2)
            divisors = weights[first + strip.row] * weights[first + strip.col]
            kept = np.isfinite(divisors) & (divisors > 0)
            raw += counts[kept].sum()
            normalised += (counts[kept] / divisors[kept]).sum()
        return raw, normalised


def _fetch(file: Any, chrom: str, length: int, start: int = 0, end: int = 0, width: int | None = None) -> Any:
    """Rows from `start` to `end`, and the columns from `start` on. BED queries allow any name."""
    rows, columns = f"{chrom}\t{start}\t{end or length}", f"{chrom}\t{start}\t{length}"
    return file.fetch(rows, columns, count_type="float", query_type="BED", diagonal_band_width=width)


class RemoteMap:
    def __init__(self, url: str) -> None:
        import hicstraw

        os.environ["no_proxy"] = "127.0.0.1"
        # hic-straw prints a fault and goes on with garbage. Printing to a closed pipe stops it there.
        unread, complaints = os.pipe()
        os.dup2(complaints, 2)
        os.close(unread)
        os.close(complaints)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        self._file = hicstraw.HiCFile(url)

    def cells(self, chrom: str, resolution: int, reach: int | None) -> Cells:
        matrix = self._file.getMatrixZoomData(chrom, chrom, "observed", "NONE", "BP", resolution)
        length = next(listed.length for listed in self._file.getChromosomes() if listed.name == chrom)
        span, step = length if reach is None else reach * resolution, _TILE_BINS * resolution
        strips = []
        for start in range(0, length, step):
            last = start + step - resolution  # hic-straw's ends are inclusive
            records = matrix.getRecords(start, min(last, length), start, min(last + span, length))
            strip = np.fromiter(((cell.binX, cell.binY, cell.counts) for cell in records), _RECORD)
            strips.append(strip[(strip["row"] <= last) & (strip["column"] - strip["row"] <= span)])
        pixels = np.concatenate(strips)
        return pixels["row"] // resolution, pixels["column"] // resolution, pixels["count"].copy()


def _limit_memory(source: str, remote: bool) -> None:
    """A corrupt size in a small file must not fill the machine's memory."""
    if sys.platform == "linux":
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_DATA)
        wanted = most if remote else _LEAST_MEMORY + _MEMORY_PER_BYTE * Path(source).stat().st_size
        resource.setrlimit(resource.RLIMIT_DATA, (wanted if most < 0 else min(wanted, most), most))


def _answer(source: str, remote: bool, question: str, arguments: tuple[Any, ...]) -> tuple[Any, str | None]:
    try:
        _limit_memory(source, remote)
        return getattr(RemoteMap(source) if remote else LocalMap(source), question)(*arguments), None
    except Exception as error:
        return None, str(error) or type(error).__name__


def serve() -> None:
    """Answers pickled questions until the parent closes the pipe."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # the libraries print
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        seconds, *question = pickle.load(sys.stdin.buffer)
        # This watchdog needs neither the GIL nor a living parent.
        faulthandler.dump_traceback_later(seconds, exit=True, file=sys.stdout)
        answer = _answer(*question)
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
        del answer


if __name__ == "__main__":
    serve()
