"""A study's inputs as methods see them. Each is read on first use, once."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from cislink.core.errors import InputError
from cislink.core.inputs.contacts import ContactMap, load_maps
from cislink.core.inputs.genes import Genes, load_genes
from cislink.core.inputs.panel import Panel, load_panel, pseudobulk_panel
from cislink.core.inputs.pseudobulk import load_pseudobulks
from cislink.core.inputs.regions import load_regions
from cislink.core.io.readers.sample_sheet import SampleSheet, read_sample_sheet
from cislink.core.ledger import Ledger
from cislink.core.methods.domains.study_domains import Domains, study_domains
from cislink.core.methods.states import StateModel, active_states, load_state_model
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
        return load_genes(self.settings.genes, self.ledger)

    @cached_property
    def sample_sheet(self) -> SampleSheet | None:
        return read_sample_sheet(self.settings.samples) if self.settings.samples else None

    @cached_property
    def given_elements(self) -> pd.DataFrame | None:
        path = self.settings.elements
        return load_regions(path, self.genes.chromosomes, self.ledger) if path else None

    @cached_property
    def blocklist(self) -> pd.DataFrame | None:
        path = self.settings.blocklist
        return load_regions(path, self.genes.chromosomes, self.ledger) if path else None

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
        if (bulk and bulk.model_fields_set - {"state_model"}) or (sheet and (sheet.peaks or sheet.expression)):
            raise InputError("[single_cell] makes the panel, so [panel] and the sample sheet can name no other data.")
        return pseudobulk_panel(load_pseudobulks(single_cell, self.workers, self.ledger), *common, self.ledger)

    @cached_property
    def state_model(self) -> StateModel:
        return load_state_model(self.settings.panel.state_model if self.settings.panel else None)

    @cached_property
    def states(self) -> np.ndarray:
        """The panel's elements by its samples: true where active."""
        return active_states(self.panel, self.state_model)
