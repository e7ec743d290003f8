"""What was measured in every sample of a results folder: comparable levels, and each replicate's own values."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, Protocol

import numpy as np
import pandas as pd

from cislink.core.inputs.expression import Expression
from cislink.core.inputs.replicates import Replicate
from cislink.core.study.signal_tiles import ELEMENTS_A_TILE, SignalTiles
from cislink.core.study.tables import Tables

AssayName = Literal["accessibility", "expression", "h3k27ac"]
UNITS = {"counts": "CPM", "linear": "TPM", "log2": "units"}  # of expression levels, by the files' scale
_REPLICATES_A_READ = 64


class Signals(Protocol):
    """Elements by samples."""

    def rows(self, elements: np.ndarray) -> np.ndarray: ...

    def columns(self, columns: Sequence[int]) -> np.ndarray: ...


class Measurements:
    """Columns are the rows of `samples`: the panel's samples first, and then the other cells."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    @cached_property
    def samples(self) -> pd.DataFrame:
        return self._tables.read("samples")

    @cached_property
    def elements(self) -> pd.DataFrame:
        """The panel's elements or, without a panel, the cells' merged elements."""
        return self._tables.read("panel.elements" if self._panel_size else "cells.elements")

    @cached_property
    def _panel_size(self) -> int:
        return int(self.samples["in_panel"].sum())

    @cached_property
    def panel_scores(self) -> SignalTiles:
        return SignalTiles(self._tables, "panel.accessibility", (len(self.elements), self._panel_size))

    @cached_property
    def _cell_scores(self) -> Signals:
        shape = len(self.elements), len(self.samples) - self._panel_size
        return SignalTiles(self._tables, "cells.accessibility", shape)

    @cached_property
    def _totals(self) -> np.ndarray:
        return self._tables.read("samples.totals")["total"].to_numpy()

    @cached_property
    def _to_million(self) -> np.ndarray:
        return (1e6 / np.where(self._totals > 0, self._totals, np.nan)).astype(np.float32)

    def _columns_of(self, samples: Sequence[str]) -> np.ndarray:
        column_of = {name: column for column, name in enumerate(self.samples["sample"])}
        return np.array([column_of[name] for name in samples], int)

    def _raw_scores(self, columns: np.ndarray) -> np.ndarray:
        in_panel = columns < self._panel_size
        if in_panel.all():
            return self.panel_scores.columns(columns.tolist())
        scores = np.empty((len(self.elements), len(columns)), np.float32, order="F")
        scores[:, in_panel] = self.panel_scores.columns(columns[in_panel].tolist())
        scores[:, ~in_panel] = self._cell_scores.columns((columns[~in_panel] - self._panel_size).tolist())
        return scores

    def accessibility(self, elements: np.ndarray) -> np.ndarray:
        """Signal per million at distinct elements, which should lie close together, by all samples."""
        return np.hstack([self.panel_scores.rows(elements), self._cell_scores.rows(elements)]) * self._to_million

    def accessibility_of(self, samples: Sequence[str]) -> np.ndarray:
        """Signal per million at all elements, by those samples."""
        columns = self._columns_of(samples)
        return self._raw_scores(columns) * self._to_million[columns]

    def accessibility_blocks(self) -> Iterator[tuple[int, np.ndarray]]:
        """The whole of `accessibility` in bounded memory: each block's first element, and its rows."""
        for first in range(0, len(self.elements), ELEMENTS_A_TILE):
            yield first, self.accessibility(np.arange(first, min(first + ELEMENTS_A_TILE, len(self.elements))))

    @cached_property
    def expression(self) -> np.ndarray:
        """Genes by all samples: the linear level in `expression_unit`, as a mean over replicates. Missing is NaN."""
        names, stored = self.samples["sample"], self._stored("expression")
        levels = np.full((len(self._gene_names), len(names)), np.nan, order="F")
        batch_of = pd.factorize(stored["sample"])[0] // _REPLICATES_A_READ
        for _, batch in stored.groupby(batch_of):
            samples = list(batch["sample"].unique())
            levels[:, self._columns_of(samples)] = self._read_expression(batch).levels(samples)
        levels.flags.writeable = False
        return levels

    @property
    def expression_unit(self) -> str:
        units = {UNITS[scale] for scale in self._stored("expression")["scale"]}
        return units.pop() if len(units) == 1 else "units"

    @cached_property
    def _gene_names(self) -> pd.Series:
        return self._tables.read("genes", columns=["gene"])["gene"]

    @cached_property
    def _expression_rows(self) -> pd.DataFrame:
        return self._tables.read("replicates.expression_rows")

    def _read_expression(self, stored: pd.DataFrame) -> Expression:
        values = self._tables.read("replicates.expression", columns=list(stored["column"].astype("str")))
        replicates = [Replicate(*row) for row in stored[["replicate", "sample", "scale"]].itertuples(index=False)]
        rows, genes = self._expression_rows, len(self._gene_names)
        other_names, is_copy = pd.Index(rows["name"][genes:]), rows["is_copy"].to_numpy()[:genes]
        return Expression(replicates, values.to_numpy(float), other_names, is_copy)

    @cached_property
    def _replicates(self) -> pd.DataFrame:
        """assay, replicate, sample, scale, and the `column` of its values: -1 where they are its sample's."""
        return self._tables.read("replicates")

    @cached_property
    def _sheet_columns(self) -> pd.DataFrame:
        """For each replicate, with the group."""
        return self._tables.read("replicates.sheet")

    def _stored(self, assay: AssayName) -> pd.DataFrame:
        return self._replicates[self._replicates["assay"] == assay]

    def replicates(self, assay: AssayName) -> pd.DataFrame:
        """replicate, sample, group, scale, and the sample sheet's columns as they stand on that replicate's row."""
        stored = self._stored(assay)
        described = self._sheet_columns.loc[stored.index]
        table = stored[["replicate", "sample"]].assign(group=described["group"], scale=stored["scale"])
        return table.join(described.drop(columns=table.columns, errors="ignore"))

    def replicate_values(self, assay: AssayName, replicates: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        """What the rows are, and the files' own values, for any rows of `replicates(assay)`.

        Rows are `elements` or, for expression, all the rows of the files, with `name` and `gene_row` (-1 for none).
        They are the same whichever replicates are asked for.
        """
        stored = self._replicates.loc[replicates.index]
        if assay == "expression":
            rows, values = self._expression_values(stored)
        else:
            rows, values = self.elements, self._signal_values(stored)
        are_logs = (stored["scale"] == "log2").to_numpy()
        values[:, are_logs] = np.log2(np.where(values[:, are_logs] > 0, values[:, are_logs], np.nan))
        return rows, values

    def _expression_values(self, stored: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        rows = self._expression_rows
        gene_rows = np.where(rows.index < len(self._gene_names), rows.index, -1)
        in_files = (rows["is_measured"] & ~rows["is_copy"]).to_numpy()
        named = pd.DataFrame({"name": rows["name"], "gene_row": gene_rows})
        return named[in_files].reset_index(drop=True), self._read_expression(stored).values[in_files]

    def _signal_values(self, stored: pd.DataFrame) -> np.ndarray:
        is_only = (stored["column"] < 0).to_numpy()
        of_samples = self._raw_scores(self._columns_of(list(stored["sample"][is_only])))
        if is_only.all():
            return of_samples.astype(float)
        values = np.empty((len(self.elements), len(stored)), order="F")
        values[:, is_only] = of_samples
        shape = len(self.elements), self._replicates["column"].max() + 1
        of_replicates = SignalTiles(self._tables, "replicates.signal", shape)
        values[:, ~is_only] = of_replicates.columns(list(stored["column"][~is_only]))
        return values
