"""What every format of single-cell counts offers, and the matrices that HDF5 files hold."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core.errors import InputError, listed

VALUES_A_PART = 2**23
Part = tuple[slice, sparse.csr_array]  # a run of the stored rows, which are cells or features


def are_counts(values: np.ndarray) -> bool:
    return bool((values >= 0).all() and (values == np.rint(values)).all())


def as_text(values: np.ndarray) -> pd.Series:
    """An HDF5 array of strings or numbers. NaN is missing."""
    if values.dtype.kind in "OS":
        decoded = [value.decode(errors="replace") if isinstance(value, bytes) else value for value in values]
        return pd.Series(decoded, dtype="str")
    text = pd.Series(values.astype(str), dtype="str")
    return text.mask(np.isnan(values)) if values.dtype.kind == "f" else text


class CellCounts(ABC):
    """Cells by features. `features` has `name`, `kind` ("" where not stated) and any other names of the genes."""

    def __init__(self, path: Path, barcodes: pd.Series, features: pd.DataFrame, by_cell: bool = True) -> None:
        if (repeated := barcodes.duplicated()).any():
            raise InputError(f"{path}: several cells are named {barcodes[repeated].iloc[0]}. Make them unique.")
        self.path, self.barcodes, self.features = path, barcodes, features
        self.files = [path]
        self.layers: list[str] = []  # the matrices that the file offers
        self._by_cell = by_cell

    @abstractmethod
    def _parts(self) -> Iterator[Part]:
        """The counts, a few million at a time."""

    def _parts_of(self, matrix: Any) -> Iterator[Part]:
        """For an HDF5 matrix: a dense dataset, or a group of `data`, `indices` and `indptr`."""
        cells, features = len(self.barcodes), len(self.features)
        rows, width = (cells, features) if self._by_cell else (features, cells)
        is_dense = hasattr(matrix, "dtype")
        ends = np.arange(rows + 1) * width if is_dense else matrix["indptr"][()].astype(np.int64)
        cuts = np.unique(np.r_[0, np.searchsorted(ends, np.arange(0, ends[-1], VALUES_A_PART)), rows])
        for first, stop in zip(cuts[:-1], cuts[1:], strict=True):
            if is_dense:
                part = sparse.csr_array(matrix[first:stop].astype(np.float64))
            else:
                values, places = (matrix[name][ends[first] : ends[stop]] for name in ("data", "indices"))
                stored = values.astype(np.float64), places, ends[first : stop + 1] - ends[first]
                part = sparse.csr_array(stored, shape=(stop - first, width))
                part.check_format()
            yield slice(first, stop), part

    def sums(self, pools: np.ndarray, count: int) -> np.ndarray:
        """Features by pools. `pools` has each cell's pool, or -1 to leave the cell out."""
        cells = np.flatnonzero(pools >= 0)
        members = sparse.csr_array((np.ones(len(cells)), (cells, pools[cells])), shape=(len(pools), count))
        totals = np.zeros((len(self.features), count))
        for rows, part in self._parts():
            if not are_counts(part.data):
                raise InputError(
                    f"{self.path}: its values are not raw counts, and normalised ones cannot be summed. "
                    f"Name the layer of counts as 'layer' in [single_cell]; the file has {listed(self.layers)}."
                )
            if self._by_cell:
                summed = (members[rows].T.tocsr() @ part).tocoo()
                totals[summed.col, summed.row] += summed.data
            else:
                totals[rows] = (part @ members).toarray()
        return totals
