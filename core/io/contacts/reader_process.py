"""The program that reads .hic and Cooler files for `isolation.py`. It imports nothing of cislink.

hictkpy and hic-straw may crash, exit or hang on a damaged map, so they run only here.
"""

import faulthandler
import os
import pickle
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

Cells = tuple[np.ndarray, np.ndarray, np.ndarray]  # rows, columns, values

_TILE_BINS = 2_000


class LocalMap:
    def __init__(self, path: str) -> None:
        import hictkpy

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
            if next(iter(_fetch(coarsest, chrom, 0, length)), None) is not None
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
        found = _fetch(file, chrom, 0, file.chromosomes()[chrom], width).to_coo()
        return found.row, found.col, found.data

    def totals(self, chrom: str, resolution: int, name: str) -> tuple[float, float]:
        """The symmetric matrix's sum over unmasked bins, raw and normalised, a strip of rows at a time."""
        file, weights = self._at(resolution), self.weights([chrom], resolution, name)[chrom]
        length, raw, normalised = file.chromosomes()[chrom], 0.0, 0.0
        for first in range(0, len(weights), _TILE_BINS):
            start = first * resolution
            strip = _fetch(file, chrom, start, min(start + _TILE_BINS * resolution, length)).to_coo()
            counts = strip.data * np.where(strip.row == strip.col, 1, 2)
            divisors = weights[first + strip.row] * weights[first + strip.col]
            kept = np.isfinite(divisors) & (divisors > 0)
            raw += counts[kept].sum()
            normalised += (counts[kept] / divisors[kept]).sum()
        return raw, normalised


def _fetch(file: Any, chrom: str, start: int, end: int, width: int | None = None) -> Any:
    """Rows from `start` to `end`, and the columns from `start` on. BED queries allow any name."""
    rows, columns = f"{chrom}\t{start}\t{end}", f"{chrom}\t{start}\t{file.chromosomes()[chrom]}"
    return file.fetch(rows, columns, count_type="float", query_type="BED", diagonal_band_width=width)


@contextmanager
def _complaints() -> Iterator[list[str]]:
    """What hic-straw prints, which is its only sign that it returned less than was asked."""
    said: list[str] = []
    with tempfile.TemporaryFile() as printed:
        os.dup2(printed.fileno(), 2)
        yield said
        printed.seek(0)
        said += printed.read(2_000).decode(errors="replace").splitlines()


class RemoteMap:
    def __init__(self, url: str) -> None:
        import hicstraw

        self._file = hicstraw.HiCFile(url)
        self._chromosomes = {chrom.name: chrom for chrom in self._file.getChromosomes() if chrom.index > 0}

    def _matrix(self, chrom: str, resolution: int, name: str = "NONE") -> Any:
        """None where the file has no such matrix or weights."""
        with _complaints() as said:
            matrix = self._file.getMatrixZoomData(chrom, chrom, "observed", name, "BP", resolution)
        if any("curl" in line.lower() for line in said):
            raise ConnectionError(said[0])
        return None if said else matrix

    def header(self) -> tuple[list[int], dict[str, int]]:
        resolutions = sorted(self._file.getResolutions())
        return resolutions, {
            name: chrom.length
            for name, chrom in self._chromosomes.items()
            if self._matrix(name, resolutions[-1]) is not None
        }

    def weights(self, chroms: list[str], resolution: int, name: str) -> dict[str, np.ndarray]:
        return {
            chrom: np.array(matrix.getNormVector(self._chromosomes[chrom].index), np.float64)
            for chrom in chroms
            if (matrix := self._matrix(chrom, resolution, name)) is not None
        }

    def cells(self, chrom: str, resolution: int, reach: int | None) -> Cells:
        matrix, length = self._matrix(chrom, resolution), self._chromosomes[chrom].length
        span, step = length if reach is None else reach * resolution, _TILE_BINS * resolution
        strips = []
        with _complaints() as said:
            for start in range(0, length, step):
                last = start + step - resolution  # hic-straw's ends are inclusive
                records = matrix.getRecords(start, min(last, length), start, min(last + span, length))
                strip = np.fromiter(
                    ((record.binX, record.binY, record.counts) for record in records),
                    "i8,i8,f8",
                    len(records),
                )
                strips.append(strip[(strip["f0"] <= last) & (strip["f1"] - strip["f0"] <= span)])
        if said:
            raise ConnectionError(said[0])
        found = np.concatenate(strips)
        return found["f0"] // resolution, found["f1"] // resolution, found["f2"].copy()


def _answer(source: str, remote: bool, question: str, arguments: tuple[Any, ...]) -> tuple[Any, str | None]:
    try:
        return getattr(RemoteMap(source) if remote else LocalMap(source), question)(*arguments), None
    except Exception as error:
        return None, str(error) or type(error).__name__


def serve() -> None:
    """Answers pickled questions until the parent closes the pipe."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # the libraries print
    while sys.stdin.buffer.peek(1):  # type: ignore[attr-defined]
        seconds, *question = pickle.load(sys.stdin.buffer)
        # This watchdog needs neither the GIL nor a living parent.
        faulthandler.dump_traceback_later(seconds, exit=True)
        answer = _answer(*question)
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
        del answer


if __name__ == "__main__":
    serve()
