"""Text of position, position and value: Juicer's dumps, and ABC's folders of them or of average Hi-C."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from scipy import sparse

from cislink.core.errors import InputError, listed
from cislink.core.io.contacts import matrices
from cislink.core.io.contacts.source import MatrixFile, usable_weights
from cislink.core.io.text.files import format_suffix, read_utf8
from cislink.core.io.text.table import table_chunks

AS_GIVEN = "NONE"
_RAW = "RAW"
_KINDS = ("KR", "SCALE", _RAW, "VC", "SQRTVC")  # as a folder's files are preferred
_DUMP_NAME = re.compile(rf"(.*?)({'|'.join(_KINDS)})observed", re.I)
_CHROM_IN_NAME = re.compile(r"(?<![a-z0-9])chr(?:\d+[LR]?|[IVX]+|[YZWM])(?![a-z0-9])", re.I)
_EMPTY_BYTES = 100  # what a failed dump leaves
_FINEST_BIN = 100
_MOST_BINS = 2**26

Cells = tuple[np.ndarray, np.ndarray, np.ndarray]


def _cells(path: Path) -> Iterator[Cells]:
    """The file's cells in pieces, since it may not fit in memory as text."""
    for piece in table_chunks(path):
        if piece.width < 3 or not piece.looks_numeric(0):
            raise piece.fault("needs three columns: position, position and value, for one chromosome.")
        piece.keep([0, 1, 2])
        values = piece.numbers(2, allow_missing=True)
        if (values < 0).any():
            raise piece.cell_fault(int((values < 0).argmax()), 2, "is a negative contact.")
        yield piece.positions(0), piece.positions(1), values


def _bin_size(path: Path, first: np.ndarray, second: np.ndarray) -> int:
    size = int(np.gcd(np.gcd.reduce(first), np.gcd.reduce(second)))
    if size < _FINEST_BIN:
        raise InputError(
            f"{path}: its first two columns are not the starts of bins of {_FINEST_BIN} bp or more. "
            "Give positions in base pairs, as Juicer's dump and straw write them."
        )
    return size


def _matrix(path: Path, pieces: Iterable[Cells], resolution: int, reach: int | None) -> sparse.csr_array:
    kept, bins = [], 0
    for first, second, values in pieces:
        if (first % resolution).any() or (second % resolution).any():
            raise InputError(f"{path}: not all of its positions are starts of {resolution:,} bp bins.")
        bins = max(bins, int(np.maximum(first, second).max(initial=0)) // resolution + 1)
        if bins > _MOST_BINS:
            raise InputError(f"{path}: has more than the limit of {_MOST_BINS:,} bins in a chromosome.")
        near = (values > 0) & (reach is None or np.abs(second - first) <= reach * resolution)
        rows, columns = ((side[near] // resolution).astype(np.int32) for side in (first, second))
        kept.append((rows, columns, values[near]))
    if not kept:
        raise InputError(f"{path}: has no rows of data.")
    rows, columns, values = map(np.concatenate, zip(*kept, strict=True))
    given = matrices.from_cells(rows, columns, values, bins)
    if given.nnz < len(values):
        raise InputError(f"{path}: lists some pairs of bins twice. A dump must hold one chromosome, once.")
    if (rows <= columns).all():
        return given
    return sparse.csr_array(sparse.triu(given.maximum(given.T)))  # either triangle, or both


@functools.lru_cache(maxsize=2)
def _whole_matrix(path: Path, resolution: int, version: tuple[int, int]) -> sparse.csr_array:
    """Kept, since balancing and each coarser resolution need all of a raw dump again."""
    return _matrix(path, _cells(path), resolution, None)


def _kind_in_name(path: Path) -> str | None:
    named = _DUMP_NAME.match(path.name)
    return named[2].upper() if named else None


def _norm_file(dump: Path, name: str) -> Path | None:
    if not (named := _DUMP_NAME.match(dump.name)):
        return None
    beside = (dump.with_name(f"{named[1]}{name}norm{packing}") for packing in ("", ".gz", ".txt"))
    return next(filter(Path.is_file, beside), None)


def _read_norm(path: Path) -> np.ndarray:
    try:
        return np.array(read_utf8(path).split(), np.float64)
    except ValueError as error:
        raise InputError(f"{path}: must hold one number a bin ({error}).") from error


class Dumps(MatrixFile):
    """One text file a chromosome. A lone file is read at once; those of a folder when they are needed."""

    has_header = False

    def __init__(self, source: Path, files: dict[str, Path], form: str) -> None:
        self.label, self.format, self._files = str(source), form, files
        # Held here, so that the step cache sees every file that is read.
        self._norms = {
            kind: {chrom: norm for chrom, path in files.items() if (norm := _norm_file(path, kind))} for kind in _KINDS
        }
        first = next(iter(files.values()))
        pieces = list(itertools.islice(_cells(first), 1 if source.is_dir() else None))
        if not any((values > 0).any() for *_, values in pieces):
            raise InputError(f"{first}: holds no contacts. Dump it again, with another normalisation.")
        self.resolutions = [int(np.gcd.reduce([_bin_size(first, *piece[:2]) for piece in pieces]))]
        self._lone = None if source.is_dir() else _matrix(first, pieces, self.resolutions[0], None)
        whole = all(np.array_equal(values, np.rint(values), equal_nan=True) for *_, values in pieces)
        kind = _kind_in_name(first) or (_RAW if whole and form != "average" else AS_GIVEN)
        self.applied = None if kind == _RAW else kind
        self.lengths = {chrom: self._known_bins(chrom) * self.resolutions[0] for chrom in files}
        if others := [chrom for chrom, path in files.items() if _kind_in_name(path) != _kind_in_name(first)]:
            self.notices = (f"{source.name} has no {kind} dump of {listed(others)}, so VC's is used there.",)

    def _known_bins(self, chrom: str) -> int:
        path = self._files[chrom]
        norm = _norm_file(path, _kind_in_name(path) or "")
        return max(len(_read_norm(norm)) if norm else 0, 0 if self._lone is None else self._lone.shape[0])

    def normalizations(self, resolution: int) -> list[str]:
        return [kind for kind in _KINDS if self._norms[kind]]

    def weights(self, chroms: list[str], resolution: int, name: str) -> dict[str, np.ndarray]:
        norms = self._norms.get(name, {})
        return usable_weights({chrom: _read_norm(norms[chrom]) for chrom in chroms if chrom in norms})

    def values(self, chrom: str, resolution: int, reach: int | None) -> sparse.csr_array:
        path = self._files[chrom]
        if self._lone is not None:
            matrix = self._lone
        elif self.applied:
            matrix = _matrix(path, _cells(path), resolution, reach)
        else:
            matrix = _whole_matrix(path, resolution, (path.stat().st_mtime_ns, path.stat().st_size))
        matrix = matrices.near_diagonal(matrix, reach).copy()
        bins = max(matrix.shape[0], self.lengths[chrom] // resolution)
        matrix.resize(bins, bins)
        return matrix


def open_dump(path: Path, chrom: str | None) -> Dumps:
    named = set(_CHROM_IN_NAME.findall(path.name))
    if chrom is None and len(named) != 1:
        raise InputError(f"{path}: a text dump names no chromosome. Give it as chrom (on the command line, --chrom).")
    average = format_suffix(path) == ".bed" and path.name.startswith(f"{path.parent.name}.")
    return Dumps(path, {chrom or named.pop(): path}, "average" if average else "juicer")


def open_folder(folder: Path, normalization: str | None) -> Dumps:
    """ABC's layout, `chr1/chr1.KRobserved.gz` or `chr1/chr1.bed.gz`, or the same files in one folder."""
    by_kind: dict[str, dict[str, Path]] = {}
    for path in sorted([*folder.glob("*"), *folder.glob("*/*")]):
        kind = _kind_in_name(path) or (AS_GIVEN if format_suffix(path) == ".bed" else None)
        if kind and path.is_file() and path.stat().st_size > _EMPTY_BYTES and not path.name.startswith("."):
            chrom = re.sub(r"_\d+[km]b$", "", path.name.partition(".")[0])
            if (other := by_kind.setdefault(kind, {}).setdefault(chrom, path)) != path:
                raise InputError(f"{folder}: {other.name} and {path.name} are both of {chrom}. Keep one.")
    if not by_kind:
        raise InputError(
            f"{folder}: holds no contact files. A folder needs one a chromosome, such as "
            "chr1/chr1.KRobserved.gz, chr1/chr1.RAWobserved.gz or, for average Hi-C, chr1/chr1.bed.gz."
        )
    order = [normalization.upper(), _RAW] if normalization else []
    kind = next(kind for kind in [*order, *_KINDS, AS_GIVEN] if kind in by_kind)
    files = by_kind[kind]
    lacking = {chrom for others in by_kind.values() for chrom in others} - set(files)
    if lacking and kind == "KR" and not normalization and lacking <= set(by_kind.get("VC", ())):
        files = files | {chrom: by_kind["VC"][chrom] for chrom in sorted(lacking)}  # ABC dumps VC where KR fails
    elif lacking and kind != AS_GIVEN:
        raise InputError(
            f"{folder}: has no {kind} dump of {listed(sorted(lacking))}. Its dumps are {listed(by_kind)}; "
            "dump every chromosome with one normalisation."
        )
    return Dumps(folder, files, "average" if kind == AS_GIVEN else "juicer")
