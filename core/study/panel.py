"""The panel's matrices in a results folder."""

from functools import cached_property

import numpy as np
import pandas as pd

from cislink.core.study.tables import Tables


class SavedPanel:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    @cached_property
    def elements(self) -> pd.DataFrame:
        return self._tables.read("panel.elements")

    @cached_property
    def samples(self) -> pd.DataFrame:
        return self._tables.read("panel.samples")

    @cached_property
    def measures(self) -> pd.DataFrame:
        """For each sample: `active_elements`, `threshold` (the raw score that is just active) and `total_score`."""
        return self._tables.read("panel.measures")

    @cached_property
    def expression(self) -> np.ndarray:
        values = self._tables.read("panel.expression").to_numpy(float)
        return values if values.size else np.empty((len(self._tables.read("genes")), 0))

    @cached_property
    def _packed_states(self) -> np.ndarray:
        return np.ascontiguousarray(self._tables.read("panel.states").to_numpy(np.uint8))

    def states(self, elements: np.ndarray) -> np.ndarray:
        return np.unpackbits(self._packed_states[elements], axis=1, count=len(self.samples)).view(bool)

    def active_in(self, sample: str) -> np.ndarray:
        """For every element, whether it is active in this sample."""
        byte, bit = divmod(list(self.samples["sample"]).index(sample), 8)
        return self._packed_states[:, byte] & (128 >> bit) > 0

    def accessibility(self, elements: np.ndarray) -> np.ndarray:
        """Distinct elements by all samples. It reads the range that they span, so keep them close."""
        scores = np.zeros((len(elements), len(self.samples)), np.float32)
        if len(elements):
            found = self._tables.read("panel.accessibility", ("element", elements.min(), elements.max()))
            rows = pd.Index(elements).get_indexer(found["element"])
            scores[rows[rows >= 0], found["sample"].to_numpy()[rows >= 0]] = found["score"].to_numpy()[rows >= 0]
        return scores
