"""A study's inputs as methods see them. Each is read on first use, once."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core.errors import InputError, listed
from cislink.core.inputs import cell_expression
from cislink.core.inputs.cell_expression import CellExpression
from cislink.core.inputs.cell_signals import CountTable, count_table
from cislink.core.inputs.cells import Cell, load_cell
from cislink.core.inputs.contacts import ContactMap, load_maps
from cislink.core.inputs.expression import Expression, side_by_side
from cislink.core.inputs.genes import Genes, load_genes
from cislink.core.inputs.panel import Panel, load_panel, pseudobulk_panel
from cislink.core.inputs.pseudobulk import load_pseudobulks
from cislink.core.inputs.regions import load_regions, on_scale
from cislink.core.inputs.samples import pair_names
from cislink.core.inputs.study_samples import Sample, sample_table, study_samples
from cislink.core.intervals import COORDINATES
from cislink.core.io.readers.sample_sheet import SampleSheet, read_sample_sheet
from cislink.core.ledger import Ledger
from cislink.core.methods.domains.study_domains import Domains, study_domains
from cislink.core.methods.states import StateModel, active_states, load_state_model, open_scores
from cislink.core.settings import StudySettings
from cislink.core.workers import Workers

Value = TypeVar("Value")


class Context:
    def __init__(self, settings: StudySettings, workers: Workers) -> None:
        self.settings = settings
        self.workers = workers
        self.ledger = Ledger()
        self._shared: dict[Hashable, Any] = {}

    def shared(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Work that several methods need, done once."""
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    @cached_property
    def genes(self) -> Genes:
        return load_genes(self.settings.genes, self.ledger, self.settings.genome)

    @cached_property
    def sample_sheet(self) -> SampleSheet | None:
        return read_sample_sheet(self.settings.samples) if self.settings.samples else None

    @cached_property
    def given_elements(self) -> pd.DataFrame | None:
        path = self.settings.elements
        return on_scale(path, load_regions(path, self.genes, self.ledger), self.genes, self.ledger) if path else None

    @cached_property
    def blocklist(self) -> pd.DataFrame | None:
        path = self.settings.blocklist
        return load_regions(path, self.genes, self.ledger) if path else None

    @cached_property
    def maps(self) -> list[ContactMap]:
        return load_maps(self.settings.contacts, self.genes, self.ledger)

    @cached_property
    def domains(self) -> Domains | None:
        """None where the study pairs within a window instead."""
        given = self.settings
        return study_domains(given.domains, self.maps, self.genes, self.workers, self.ledger, given.has_panel)

    @cached_property
    def panel(self) -> Panel:
        bulk, single_cell, sheet = self.settings.panel, self.settings.single_cell, self.sample_sheet
        common = sheet, self.genes, self.given_elements, self.blocklist
        if single_cell is None:
            assert bulk, "methods say what they lack before they run"
            return load_panel(bulk, *common, self.workers, self.ledger)
        if (bulk and bulk.model_fields_set - {"state_model", "assay"}) or (sheet and (sheet.peaks or sheet.expression)):
            raise InputError("[single_cell] makes the panel, so [panel] and the sample sheet can name no other data.")
        return pseudobulk_panel(load_pseudobulks(single_cell, self.workers, self.ledger), *common, self.ledger)

    @cached_property
    def state_model(self) -> StateModel:
        return load_state_model(self.settings.panel.state_model if self.settings.panel else None)

    @cached_property
    def packed_states(self) -> np.ndarray:
        """`states` with eight samples to a byte, as it is kept: at a thousand samples, a gigabyte less."""
        return np.packbits(active_states(self.panel, self.state_model), axis=1)

    @property
    def states(self) -> np.ndarray:
        """The panel's elements by its samples: true where active."""
        return np.unpackbits(self.packed_states, axis=1, count=len(self.panel.samples)).view(bool)

    @cached_property
    def open_accessibility(self) -> sparse.csc_array:
        """The panel's raw scores, with an entry only where the element is open in the sample."""
        return open_scores(self.panel)

    @property
    def _panel_if_any(self) -> Panel | None:
        return self.panel if self.settings.has_panel else None

    @cached_property
    def sample_table(self) -> pd.DataFrame:
        return sample_table(self.settings, self._panel_if_any, self.sample_sheet, self.ledger)

    @cached_property
    def samples(self) -> dict[str, Sample]:
        """Every sample by name: the panel's in its order, and then the other cells."""
        return study_samples(self.sample_table, self.settings, self._panel_if_any, self.sample_sheet)

    def read_samples(self) -> None:
        """The results keep every sample, whichever methods run. So a fault in any shows before the first method."""
        for sample in self.samples.values():
            if not sample.on_panel:
                self.cell(sample.name)
        _ = self.rna, self.packed_states if self.settings.has_panel else None

    def cell(self, name: str) -> Cell:
        """Any sample as elements with their signal, and genes with their expression."""
        return self.shared(("cell", name), lambda: self._load_cell(self.samples[name]))

    def _load_cell(self, sample: Sample) -> Cell:
        common = self.genes, self.given_elements, self.blocklist, self.workers, self.ledger
        cell = load_cell(sample.settings, *common, self.expression_of(sample.name), self._open_in_panel(sample))
        self._require_replicates(cell)
        return cell

    def _open_in_panel(self, sample: Sample) -> CountTable | None:
        if sample.panel_column is None:
            return None
        column = self.open_accessibility[:, [sample.panel_column]]
        rows = self.panel.elements[COORDINATES].iloc[column.indices].assign(signal=column.data)
        return count_table(self.panel.matrix or Path("The panel"), rows, self.panel.scale)

    def _require_replicates(self, cell: Cell) -> None:
        """Each of the replicates that a [[cells]] table names must be a column in one of its matrices."""
        named = [name for given in self.settings.cells if given.name == cell.name for name in given.replicates]
        measured = [*cell.accessibility.replicates, *(cell.h3k27ac.replicates if cell.h3k27ac else [])]
        if rna := self._cell_expression(cell.name):
            measured += next(iter(rna.by_scale.values())).replicates
        columns = pair_names(named, {replicate.name for replicate in measured})
        if absent := [name for name in named if name not in columns]:
            raise InputError(f"Cell {cell.name}: none of its matrices has a column named {listed(absent)}.")

    def _cell_expression(self, name: str) -> CellExpression | None:
        """From the cell's own files, or else from the panel's."""

        def load() -> CellExpression:
            if sample.settings.expression:
                return cell_expression.load_expression(sample.settings, self.genes, self.ledger)
            assert self.panel.rna
            # The panel keeps one measure of a file, and IVEA needs the others too.
            if files := [one.file for one in self.panel.rna.replicates if one.sample == name and one.file]:
                return cell_expression.load_quantifications(files, name, self.genes, self.ledger)
            return cell_expression.from_columns(self.panel.rna, name)

        sample = self.samples[name]
        return self.shared(("expression", name), load) if sample.has_expression else None

    def expression_of(self, name: str) -> pd.DataFrame | None:
        """A sample's `tpm` (per million), `count` and `length` for each gene, missing where unknown."""
        rna = self._cell_expression(name)
        return rna.genes if rna else None

    def tpm(self, names: Sequence[str]) -> np.ndarray:
        """Genes by those samples: expression per million, missing where unknown."""
        if self.settings.has_panel and self.panel.rna:
            levels = self.panel.rna.per_million(list(names))
        else:
            levels = np.full((len(self.genes.table), len(names)), np.nan)
        for column, name in enumerate(names):
            if self.samples[name].settings.expression and (genes := self.expression_of(name)) is not None:
                levels[:, column] = genes["tpm"]
        return levels

    @cached_property
    def rna(self) -> Expression | None:
        """Every sample's expression by replicate, on one scale as far as the files allow, so that levels compare.

        A sample that has expression both in the panel and as a cell keeps the panel's here.
        """
        of_panel = [self.panel.rna] if self.settings.has_panel and self.panel.rna else []
        tested = {name for part in of_panel for name in part.samples}
        cells = [rna for name in self.samples if name not in tested and (rna := self._cell_expression(name))]
        if of_panel:
            wanted = of_panel[0].replicates[0].scale
        else:
            wanted = "linear" if all("linear" in rna.by_scale for rna in cells) else "counts"
        parts = of_panel + [rna.by_scale.get(wanted) or next(iter(rna.by_scale.values())) for rna in cells]
        return side_by_side(parts) if parts else None
