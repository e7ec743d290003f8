"""The panel's matrices in a results folder."""

from functools import cached_property

import numpy as np
import pandas as pd

from cislink.core.study.measurements import Measurements
from cislink.core.study.tables import Tables


class SavedPanel:
    def __init__(self, tables: Tables, measurements: Measurements) -> None:
        self._tables, self._measurements = tables, measurements

    @property
    def elements(self) -> pd.DataFrame:
        return self._measurements.elements

    @cached_property
    def samples(self) -> pd.DataFrame:
        return self._tables.read("panel.samples")

    @cached_property
    def measures(self) -> pd.DataFrame:
        """For each sample: `active_elements`, `threshold` (the raw score that is just active) and `total_score`."""
        return self._tables.read("panel.measures")

    @cached_property
    def expression(self) -> np.ndarray:
        return self.expression_of(slice(None))

    def expression_of(self, gene_rows: np.ndarray | slice) -> np.ndarray:
        """Those genes by tested samples, as log(level + 1)."""
        levels = self._measurements.expression[gene_rows][:, np.flatnonzero(self.samples["tested"])]
        return np.log1p(levels, out=levels)

    @cached_property
    def _packed_states(self) -> np.ndarray:
        return np.ascontiguousarray(self._tables.read("panel.states").to_numpy(np.uint8))

    def states(self, elements: np.ndarray) -> np.ndarray:
        return np.unpackbits(self._packed_states[elements], axis=1, count=len(self.samples)).view(bool)

    def active_in(self, *samples: str) -> np.ndarray:
        """For every element, whether it is active in this sample, or in any of several."""
        wanted = np.packbits(self.samples["sample"].isin(samples))
        active = np.zeros(len(self._packed_states), bool)
        for byte in np.flatnonzero(wanted):
            active |= self._packed_states[:, byte] & wanted[byte] > 0
        return active

    def accessibility(self, elements: np.ndarray) -> np.ndarray:
        """Distinct elements by all samples. It reads the range that they span, so keep them close."""
        return self._measurements.panel_scores.rows(elements)
