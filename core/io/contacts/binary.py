"""Local .hic, .cool and .mcool files, through hictkpy."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from cislink.core.errors import InputError
from cislink.core.io.contacts import hic_index, isolation, matrices
from cislink.core.io.contacts.source import MatrixFile, usable_weights

HIC_MAGIC, HDF5_MAGIC = b"HIC\0", b"\x89HDF"
_LEAST_SECONDS = 30
_SLOWEST_BYTES_PER_SECOND = 10**6
_MOST_HEADER_SECONDS = 300
_STRAY_ZEROS = 8
_ON_COUNT_SCALE = re.compile(r"(GW_|INTER_)?(KR|SCALE|VC|VC_SQRT)")  # Juicer's weights


class BinaryFile(MatrixFile):
    remote = False

    def __init__(self, source: str, label: str, form: str, seconds: float) -> None:
        self._source, self.label, self.format, self._seconds = source, label, form, seconds
        header = self._ask("header")
        if header is None:
            raise InputError(
                f"{label}: is damaged, or is not laid out as Cooler files are today (those of early cooler "
                "and hic2cool versions are not). Write it again with a current cooler, hic2cool or hictk."
            )
        self._describe(*header)
        if form == "hic":
            try:
                with Path(source).open("rb") as stream:
                    hic_index.check_index(stream)
            except (ValueError, OSError, OverflowError) as error:
                raise self._unreadable(str(error)) from None

    def _describe(self, resolutions: list[int], lengths: dict[str, int]) -> None:
        if not resolutions or min(resolutions) <= 0:
            raise InputError(f"{self.label}: has no bins of one fixed size. Bin it again, say at 5 kb.")
        self.resolutions, self.lengths = resolutions, lengths

    def _ask(self, question: str, *arguments: object, source: str | None = None) -> Any:
        seconds = min(self._seconds, _MOST_HEADER_SECONDS) if question == "header" else self._seconds
        try:
            return isolation.ask(source or self._source, self.remote, seconds, question, *arguments)
        except isolation.ReadFailure as failure:
            cause = str(failure).replace(self._source, "the file").splitlines()[0][:200]
            raise self._unreadable(cause.rstrip(". ")) from None

    def _unreadable(self, cause: str) -> InputError:
        cure = "It is probably cut off or damaged: copy or download it again."
        return InputError(f"{self.label}: cannot be read ({cause}). {cure}")

    def normalizations(self, resolution: int) -> list[str]:
        return self._ask("normalizations", resolution)

    def _vectors(self, chroms: list[str], resolution: int, name: str) -> dict[str, np.ndarray]:
        return self._ask("weights", chroms, resolution, name)

    def _cells(self, chrom: str, resolution: int, reach: int | None) -> Any:
        return self._ask("cells", chrom, resolution, reach)

    def _totals(self, chrom: str, resolution: int, name: str) -> tuple[float, float]:
        return self._ask("totals", chrom, resolution, name)

    def weights(self, chroms: list[str], resolution: int, name: str) -> dict[str, np.ndarray]:
        stored = self._vectors(chroms, resolution, name)
        vectors = usable_weights(stored)
        bins = {chrom: matrices.bin_count(self.lengths[chrom], resolution) for chrom in vectors}
        if any(len(vectors[chrom]) < bins[chrom] for chrom in vectors):
            raise self._unreadable(f"its {name} weights end early")
        if self.format == "hic" and name in ("KR", "SCALE"):  # these mask a bin with NaN
            for chrom in vectors:
                if np.count_nonzero(stored[chrom][: bins[chrom]] == 0) > _STRAY_ZEROS:
                    raise self._unreadable(f"its {name} weights of {chrom} are partly blank")
        return {chrom: weights[: bins[chrom]] for chrom, weights in vectors.items()}

    def count_scale(self, chrom: str, resolution: int, name: str) -> float:
        if _ON_COUNT_SCALE.fullmatch(name):
            return 1.0
        raw, normalised = self._totals(chrom, resolution, name)
        return float(np.sqrt(normalised / raw)) if raw > 0 else 1.0

    def values(self, chrom: str, resolution: int, reach: int | None) -> sparse.csr_array:
        bins = matrices.bin_count(self.lengths[chrom], resolution)
        rows, columns, counts = self._cells(chrom, resolution, reach and min(reach, bins))
        if not ((rows >= 0) & (rows <= columns) & (columns < bins) & (counts >= 0) & (counts < np.inf)).all():
            raise self._unreadable(f"{chrom} has cells that are not counts inside the chromosome")
        return matrices.from_cells(rows, columns, counts, bins)


def open_binary(path: Path, form: str) -> BinaryFile:
    seconds = _LEAST_SECONDS + path.stat().st_size / _SLOWEST_BYTES_PER_SECOND
    return BinaryFile(str(path.absolute()), str(path), form, seconds)
