"""What each sample has of the pairs that several samples share, as a results folder keeps it."""

from functools import cached_property

import numpy as np
import pandas as pd

from cislink.core.study.tables import Tables


class SavedSharedScores:
    """`prefix` begins the names of one method's tables."""

    def __init__(self, tables: Tables, prefix: str) -> None:
        self._tables, self._prefix = tables, prefix
        self.samples: list[str] = []
        if f"{prefix}.shared_samples" in tables:
            self.samples = list(tables.read(f"{prefix}.shared_samples")["sample"])
        self.positions = {name: position for position, name in enumerate(self.samples)}

    def pairs_of(self, sample: str) -> pd.DataFrame:
        """The measures that are the sample's own, indexed by rows of the stored pairs, which ascend."""
        position = self.positions[sample]
        pairs = self._tables.read(f"{self._prefix}.sample_pairs", ("sample", position, position))
        return pairs.drop(columns=["sample", "pair"]).set_axis(pd.Index(pairs["pair"].to_numpy(), copy=False))

    @cached_property
    def _open_bits(self) -> np.ndarray:
        """Elements by samples, eight to a byte. Each column lies together."""
        return np.asfortranarray(self._tables.read(f"{self._prefix}.shared_open").to_numpy(np.uint8))

    def open_in(self, sample: str) -> np.ndarray:
        """For every element, whether it is open in this sample."""
        byte, bit = divmod(self.positions[sample], 8)
        return self._open_bits[:, byte] & (128 >> bit) > 0

    @cached_property
    def open_counts(self) -> list[int]:
        """For each sharing sample, how many elements are open."""
        return [int(np.count_nonzero(self.open_in(sample))) for sample in self.samples]

    def states(self, elements: np.ndarray) -> np.ndarray:
        """Those elements by the sharing samples: true where open."""
        return np.unpackbits(self._open_bits[elements], axis=1, count=len(self.samples)).view(bool)
