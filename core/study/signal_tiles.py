"""A sparse matrix of elements by samples, stored in tiles, so that one locus and one sample are both quick to read."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from cislink.core.study.tables import Tables, write_table

ELEMENTS_A_TILE = 16_384
_COLUMNS_A_TILE = 8


def _tiles(scores: sparse.csc_array) -> Iterator[pa.Table]:
    for first_column in range(0, scores.shape[1], _COLUMNS_A_TILE):
        columns = scores[:, first_column : first_column + _COLUMNS_A_TILE]
        # `astype` would copy the indices too.
        by_element = sparse.csc_array((columns.data.astype(np.float32), columns.indices, columns.indptr), columns.shape)
        rows = by_element.tocsr()
        element = np.repeat(np.arange(rows.shape[0], dtype=np.int32), np.diff(rows.indptr))
        column = (first_column + rows.indices).astype(np.int32)
        block = pa.table({"element": element, "sample": column, "score": rows.data})
        for first, stop in pairwise([*rows.indptr[:-1:ELEMENTS_A_TILE], rows.nnz]):
            yield block[first:stop]


def write_tiles(folder: Path, name: str, scores: sparse.csc_array) -> None:
    """A row for each score that is not 0: `element`, `sample` (the column) and `score`."""
    write_table(folder, name, _tiles(scores))


class SignalTiles:
    """Reads what `write_tiles` wrote. Format 1 has the same rows, in the order of the elements."""

    def __init__(self, tables: Tables, name: str, shape: tuple[int, int]) -> None:
        self._tables, self._name, self.shape = tables, name, shape

    def rows(self, elements: np.ndarray) -> np.ndarray:
        """Distinct elements by all columns. It reads the range that they span, so keep them close."""
        scores = np.zeros((len(elements), self.shape[1]), np.float32)
        if scores.size:
            stored = self._tables.read(self._name, ("element", elements.min(), elements.max()))
            rows = pd.Index(elements).get_indexer(stored["element"])
            wanted = rows >= 0
            scores[rows[wanted], stored["sample"].to_numpy()[wanted]] = stored["score"].to_numpy()[wanted]
        return scores

    def columns(self, columns: Sequence[int]) -> np.ndarray:
        """All elements by those columns."""
        wanted = np.array(columns, int)
        scores = np.zeros((self.shape[0], len(wanted)), np.float32, order="F")
        for tile in np.unique(wanted // _COLUMNS_A_TILE):
            places = np.flatnonzero(wanted // _COLUMNS_A_TILE == tile)
            stored = self._tables.read(self._name, ("sample", wanted[places].min(), wanted[places].max()))
            element, column, score = (stored[name].to_numpy() for name in ("element", "sample", "score"))
            for place in places.tolist():
                rows = np.flatnonzero(column == columns[place])
                scores[element[rows], place] = score[rows]
        return scores
