"""10x Genomics' feature-barcode matrix: an .h5 file, or a folder with matrix.mtx."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core.errors import InputError, listed
from cislink.core.io.readers.single_cell import counts
from cislink.core.io.readers.single_cell.counts import CellCounts, Part, as_text
from cislink.core.io.text.files import format_suffix, read_utf8, unpacked

_FEATURE_FILES = ("features.tsv", "genes.tsv", "peaks.bed")


class TenxFile(CellCounts):
    def __init__(self, path: Path, file: Any) -> None:
        self._matrix = file["matrix"]
        names = {"name": "name", "id": "id", "kind": "feature_type"}
        features = pd.DataFrame({key: as_text(self._matrix["features"][name][()]) for key, name in names.items()})
        super().__init__(path, as_text(self._matrix["barcodes"][()]), features)

    def _parts(self) -> Iterator[Part]:
        return self._parts_of(self._matrix)


def matrix_market_file(path: Path) -> Path | None:
    """The path itself if it is an .mtx file, or the one that a folder holds."""
    if not path.is_dir():
        return path if format_suffix(path) == ".mtx" else None
    matrices = sorted(file for file in path.glob("*.mtx*") if format_suffix(file) == ".mtx")
    if len({file.name.removesuffix(".gz") for file in matrices}) > 1:
        raise InputError(f"{path}: holds several matrices ({listed(file.name for file in matrices)}). Name one.")
    return matrices[0] if matrices else None


def _beside(matrix: Path, *names: str) -> Path:
    """GEO gives a sample's three files one prefix."""
    prefix = re.sub(r"(matrix)?\.mtx.*", "", matrix.name)
    for name in names:
        for file in (matrix.with_name(f"{prefix}{name}{packing}") for packing in ("", ".gz")):
            if file.is_file():
                return file
    raise InputError(f"{matrix}: needs {prefix}{names[0]} beside it, as Cell Ranger writes it.")


def _columns(path: Path) -> pd.DataFrame:
    rows = [line.split("\t") for line in read_utf8(path).decode().splitlines() if line and not line.startswith("#")]
    if not rows:
        raise InputError(f"{path}: is empty.")
    return pd.DataFrame(rows, dtype="str")


def _features(path: Path) -> pd.DataFrame:
    columns = _columns(path)
    if format_suffix(path) == ".bed" and 2 in columns:
        return pd.DataFrame({"name": columns[0] + ":" + columns[1] + "-" + columns[2], "kind": "Peaks"})
    return pd.DataFrame({"name": columns.get(1, columns[0]), "id": columns[0], "kind": columns.get(2, "")})


class TenxFolder(CellCounts):
    def __init__(self, matrix: Path) -> None:
        barcodes, features = _beside(matrix, "barcodes.tsv"), _beside(matrix, *_FEATURE_FILES)
        super().__init__(matrix, _columns(barcodes)[0], _features(features))
        self.files += [barcodes, features]

    def _parts(self) -> Iterator[Part]:
        shape = len(self.barcodes), len(self.features)
        with unpacked(self.path) as stream:
            sizes = next((line for line in stream if not line.startswith(b"%")), b"").split()
            if len(sizes) != 3 or (int(sizes[1]), int(sizes[0])) != shape:
                raise InputError(
                    f"{self.path}: is not a matrix of the {shape[1]:,} features by {shape[0]:,} barcodes beside it."
                )
            unread = int(sizes[2])
            for entries in pd.read_csv(stream, sep=r"\s+", header=None, chunksize=counts.VALUES_A_PART):
                feature, cell, value = (entries[column].to_numpy() for column in range(3))
                unread -= len(entries)
                yield slice(None), sparse.csr_array((value.astype(np.float64), (cell - 1, feature - 1)), shape=shape)
        if unread:
            raise InputError(f"{self.path}: lacks {unread:,} of its entries, so it is cut off. Copy it again.")
