"""What each sample has of the pairs that several samples share, as a results folder keeps it."""

from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from cislink.core.study.tables import Tables

_SAMPLES_IN_MEMORY = 128


class SavedSharedScores:
    """`prefix` begins the names of one method's tables."""

    def __init__(self, tables: Tables, prefix: str) -> None:
        self._tables, self._prefix = tables, prefix
        self.samples: list[str] = []
        if f"{prefix}.shared_samples" in tables:
            self.samples = list(tables.read(f"{prefix}.shared_samples")["sample"])
        self.positions = {name: position for position, name in enumerate(self.samples)}

        @lru_cache(_SAMPLES_IN_MEMORY)
        def read_pairs(position: int) -> pd.DataFrame:
            return tables.read(f"{prefix}.sample_pairs", ("sample", position, position)).drop(columns="sample")

        self._read_pairs = read_pairs

    def pairs_of(self, sample: str) -> pd.DataFrame:
        """`pair` (a row of the stored pairs, ascending), and the measures that are the sample's own."""
        return self._read_pairs(self.positions[sample])

    @cached_property
    def _open_bits(self) -> np.ndarray:
        return np.ascontiguousarray(self._tables.read(f"{self._prefix}.shared_open").to_numpy(np.uint8))

    def open_in(self, sample: str) -> np.ndarray:
        """For every element, whether it is open in this sample."""
        byte, bit = divmod(self.positions[sample], 8)
        return self._open_bits[:, byte] & (128 >> bit) > 0

    @cached_property
    def open_counts(self) -> np.ndarray:
        """For each sharing sample, how many elements are open."""
        by_bit = [np.count_nonzero(self._open_bits & (128 >> bit), axis=0) for bit in range(8)]
        return np.column_stack(by_bit).ravel()[: len(self.samples)]

    def states(self, elements: np.ndarray) -> np.ndarray:
        """Those elements by the sharing samples: true where open."""
        return np.unpackbits(self._open_bits[elements], axis=1, count=len(self.samples)).view(bool)
