"""The samples of a results folder of format 1, which kept the panel's levels and what each method made of a cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.inputs.accessibility import raw_scores
from cislink.core.inputs.expression import SCALES, Expression
from cislink.core.inputs.genes import classify_elements
from cislink.core.inputs.replicates import Replicate
from cislink.core.inputs.study_samples import ASSAY_COLUMNS, with_assays
from cislink.core.study.manifest import Manifest
from cislink.core.study.measurements import UNITS, Measurements, Signals
from cislink.core.study.tables import Tables

_SIGNAL_COLUMNS = ["accessibility", "count", "activity"]  # of a method's elements, from the rawest


@dataclass(frozen=True)
class _InMemory:
    scores: np.ndarray

    def rows(self, elements: np.ndarray) -> np.ndarray:
        return self.scores[elements]

    def columns(self, columns: Sequence[int]) -> np.ndarray:
        return self.scores[:, list(columns)]


class Format1Measurements(Measurements):
    """Each sample is its own one replicate, and expression is known only as levels of annotated genes."""

    def __init__(self, tables: Tables, manifest: Manifest) -> None:
        super().__init__(tables)
        self._settings = manifest.settings
        self._cell_methods = [entry for entry in manifest.methods if f"{entry.tables}.genes" in tables]

    @cached_property
    def samples(self) -> pd.DataFrame:
        of_panel = self._tables.read("panel.samples") if "panel.samples" in self._tables else None
        scored = {name for entry in self._cell_methods for name in entry.samples or []}
        scored -= set() if of_panel is None else set(of_panel["sample"])
        others = [cell.name for cell in self._settings.cells if cell.name in scored]
        return with_assays(pd.DataFrame({"sample": others, "group": ""}, dtype="str"), of_panel, self._settings.cells)

    def _of_cell(self, cell: str, table: str, columns: list[str]) -> pd.DataFrame | None:
        """The cell's rows in the first method's table that has the best of these columns, which becomes `signal`."""
        for column in columns:
            for entry in self._cell_methods:
                if cell in (entry.samples or []) and column in (rows := self._tables.read(f"{entry.tables}.{table}")):
                    return rows[rows["sample"] == cell].rename(columns={column: "signal"})
        return None

    @cached_property
    def _cells(self) -> list[pd.DataFrame]:
        names = self.samples["sample"][self._panel_size :]
        return [rows for name in names if (rows := self._of_cell(name, "elements", _SIGNAL_COLUMNS)) is not None]

    @cached_property
    def elements(self) -> pd.DataFrame:
        if self._panel_size:
            return self._tables.read("panel.elements")
        genes = self._tables.read("genes")
        merged = intervals.merge(*self._cells or [genes[:0]])
        return merged.assign(element_class=classify_elements(merged, genes))

    @cached_property
    def _cell_matrix(self) -> np.ndarray:
        scores, index = (
            np.empty((len(self.elements), len(self._cells)), np.float32),
            intervals.IntervalIndex(self.elements),
        )
        for column, rows in enumerate(self._cells):
            covered = self.elements["chrom"].isin(intervals.chromosomes_of(rows))
            scores[:, column] = np.where(covered, raw_scores(self.elements, index, rows), np.nan)
        return scores

    @cached_property
    def _cell_scores(self) -> Signals:
        return _InMemory(self._cell_matrix)

    @cached_property
    def _totals(self) -> np.ndarray:
        of_panel = self._tables.read("panel.measures")["total_score"] if self._panel_size else []
        return np.r_[of_panel, np.nansum(self._cell_matrix, axis=0, dtype=float)]

    @cached_property
    def expression(self) -> np.ndarray:
        levels = np.full((len(self._gene_names), len(self.samples)), np.nan)
        tested = np.flatnonzero(self._tables.read("panel.samples")["tested"] if self._panel_size else [])
        if len(tested):
            levels[:, tested] = np.expm1(self._tables.read("panel.expression").to_numpy(float))
        for column in np.setdiff1d(np.flatnonzero(self.samples["has_expression"]), tested):
            if (genes := self._of_cell(self.samples["sample"][column], "genes", ["tpm"])) is not None:
                levels[genes["gene_row"], column] = genes["signal"]
        levels.flags.writeable = False
        return levels

    @property
    def expression_unit(self) -> str:
        if self._settings.single_cell:
            return UNITS["counts"]
        scale = self._settings.panel.expression_scale if self._settings.panel else None
        return UNITS[SCALES[scale or "tpm"]]

    @cached_property
    def _expression_rows(self) -> pd.DataFrame:
        is_measured = ~np.isnan(self.expression).all(axis=1)
        return pd.DataFrame({"name": self._gene_names, "is_copy": False, "is_measured": is_measured})

    def _read_expression(self, stored: pd.DataFrame) -> Expression:
        replicates = [Replicate(name, name, "linear") for name in stored["sample"]]
        values = self.expression[:, self._columns_of(list(stored["sample"]))]
        return Expression(replicates, values, pd.Index([]), np.zeros(len(values), bool))

    @cached_property
    def _replicates(self) -> pd.DataFrame:
        samples, panel = self.samples, self._settings.panel
        panel_scale = "counts" if self._settings.single_cell else (panel and panel.accessibility_scale) or "peaks"
        scales = np.where(samples["in_panel"], panel_scale, "linear")
        accessibility = samples[["sample"]].assign(assay="accessibility", scale=scales)
        expression = samples[["sample"]][samples["has_expression"]].assign(assay="expression", scale="linear")
        stored = pd.concat([accessibility, expression], ignore_index=True)
        return stored.assign(replicate=stored["sample"], column=-1)

    @cached_property
    def _sheet_columns(self) -> pd.DataFrame:
        described = self.samples.drop(columns=ASSAY_COLUMNS).set_index("sample")
        return described.loc[self._replicates["sample"]].reset_index(drop=True)
