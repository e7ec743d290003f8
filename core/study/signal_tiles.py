"""A sparse matrix of elements by samples, stored in tiles, so that one locus and one sample are both quick to read."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core.study.tables import Tables, write_table

ELEMENTS_A_TILE = 8_192
_COLUMNS_A_TILE = 16


def _tiles(scores: sparse.csc_array) -> Iterator[pd.DataFrame]:
    for first_column in range(0, scores.shape[1], _COLUMNS_A_TILE):
        by_element = scores[:, first_column : first_column + _COLUMNS_A_TILE].astype(np.float32).tocsr()
        for first in range(0, scores.shape[0], ELEMENTS_A_TILE):
            tile = by_element[first : first + ELEMENTS_A_TILE].tocoo()
            element, column = (first + tile.row).astype(np.int32), (first_column + tile.col).astype(np.int32)
            yield pd.DataFrame({"element": element, "sample": column, "score": tile.data})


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
        distinct, places = np.unique(np.array(columns, int), return_inverse=True)
        scores = np.zeros((self.shape[0], len(distinct)), np.float32, order="F")
        for tile in np.unique(distinct // _COLUMNS_A_TILE):
            in_tile = distinct[distinct // _COLUMNS_A_TILE == tile]
            stored = self._tables.read(self._name, ("sample", in_tile[0], in_tile[-1]))
            stored = stored[stored["sample"].isin(in_tile)]
            scores[stored["element"], np.searchsorted(distinct, stored["sample"])] = stored["score"]
        return scores[:, places]
