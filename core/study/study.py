"""An opened results folder."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.chromosomes import Chromosomes
from cislink.core.errors import InputError, suggestion
from cislink.core.study.folder import current
from cislink.core.study.groups import groups_of, members_of
from cislink.core.study.manifest import Manifest, read_manifest
from cislink.core.study.measurements import Measurements
from cislink.core.study.measurements_format_1 import Format1Measurements
from cislink.core.study.panel import SavedPanel
from cislink.core.study.result import MethodResult
from cislink.core.study.search import Search
from cislink.core.study.tables import Tables


def _cutoffs_for(result: MethodResult, results: list[MethodResult], cutoffs: Mapping[str, float]) -> dict[str, float]:
    """Without those that belong to the other methods alone. A key that none has is kept, and so refused."""
    known = {cutoff.key for other in results for cutoff in other.rule}
    foreign = known - {cutoff.key for cutoff in result.rule}
    return {key: value for key, value in cutoffs.items() if key not in foreign}


class Study:
    """A results folder. Its tables are read when first needed."""

    def __init__(self, folder: Path, unwritten: Manifest | None = None) -> None:
        """`unwritten` lets a run read the folder that it is still filling."""
        self.folder = current(folder).resolve()
        self.record = unwritten or read_manifest(current(folder))
        self.settings = self.record.settings
        self.name, self.genome, self.simulated = self.settings.name, self.settings.genome, self.settings.simulated
        self.tables = Tables(self.folder, self.record.files)
        self._genes = self.tables.read("genes")
        is_format_1 = "samples" not in self.tables
        self.measurements = Format1Measurements(self.tables, self.record) if is_format_1 else Measurements(self.tables)
        self.panel = SavedPanel(self.tables, self.measurements)
        self._results = {
            entry.name: MethodResult(entry, self.tables, self._genes, self.panel, self.measurements)
            for entry in self.record.methods
        }
        self._loaded: dict[str, pd.DataFrame] = {}

    def __repr__(self) -> str:
        return f"<Study '{self.name}': {', '.join(self.methods)}>"

    @property
    def manifest(self) -> dict[str, Any]:
        """manifest.json as a dict, for users' programs. cislink itself reads the typed `record`."""
        return self.record.model_dump(mode="json", by_alias=True)

    @property
    def genes(self) -> pd.DataFrame:
        """A copy that shares its memory: links name genes by row, so sorting the table itself would rename them."""
        return self._genes.copy(deep=False)

    @property
    def samples(self) -> pd.DataFrame:
        """sample, group, in_panel, has_expression, has_h3k27ac, and the sample sheet's other columns."""
        return self.measurements.samples.copy(deep=False)

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        """Each group's samples."""
        return groups_of(self.samples)

    def members(self, name: str) -> list[str]:
        """The sample of this name, or the samples of this group."""
        return members_of(name, list(self.samples["sample"]), self.groups, "The study")

    @property
    def methods(self) -> list[str]:
        return list(self._results)

    @property
    def results(self) -> list[MethodResult]:
        return list(self._results.values())

    @property
    def has_panel(self) -> bool:
        return "panel.samples" in self.tables

    @cached_property
    def chromosomes(self) -> Chromosomes:
        return Chromosomes([*intervals.chromosomes_of(self.genes), *self.record.chromosomes])

    @cached_property
    def search(self) -> Search:
        return Search(self.genes, self.chromosomes)

    def table(self, name: str) -> pd.DataFrame | None:
        """A table of the whole study, or None where it has none."""
        if name not in self.tables:
            return None
        if name not in self._loaded:
            self._loaded[name] = self.tables.read(name)
        return self._loaded[name].copy(deep=False)

    def method(self, name: str | None = None) -> MethodResult:
        """One method's results; by default the first's."""
        if name is not None and name not in self._results:
            raise InputError(f"{self.folder}: has no method '{name}'. {suggestion(name, self._results)}")
        return self._results[name or self.methods[0]]

    def links(
        self,
        method: str | None = None,
        sample: str | None = None,
        region: str | None = None,
        gene: str | Iterable[str] | None = None,
        *,
        all_pairs: bool = False,
        cutoffs: Mapping[str, float] | None = None,
    ) -> pd.DataFrame:
        """The link table of one method, or by default of all that have the sample.

        Parameters
        ----------
        method : str, optional
            One of `methods`.
        sample : str, optional
            Only this sample's or group's active links.
        region : str, optional
            Only elements that overlap it: `chr22:37,500,000-37,900,000`, `22:37.5M-37.9M` or `chr22`.
        gene : str or list of str, optional
            Symbols or identifiers.
        all_pairs : bool
            Also the scored pairs that are not links. `called` tells them apart.
        cutoffs : dict, optional
            Other thresholds to call links at, such as `{"fdr": 0.05}`.

        Returns
        -------
        pandas.DataFrame
        """
        for key, name in {"method": method, "sample": sample, "region": region}.items():
            if not isinstance(name, str | None):
                raise InputError(f"'{key}' takes one name as text, not {name!r}.")
        if not isinstance(cutoffs, Mapping | None):
            raise InputError(f"'cutoffs' takes a dict such as {{'fdr': 0.05}}, not {cutoffs!r}.")
        if gene is not None:
            gene = list(map(str, gene if isinstance(gene, Iterable) and not isinstance(gene, str) else [gene]))
        results = [self.method(method)] if method else self.results
        if sample is not None:
            # Where no method knows the name, the first one refuses it.
            results = [result for result in results if result.knows(sample)] or results[:1]
        tables = []
        for result in results:
            limits = _cutoffs_for(result, results, cutoffs or {})
            for pairs in self.select(result, sample, region, gene, all_pairs, limits):
                tables.append(result.link_table(pairs, sample, limits))
        return pd.concat(tables, ignore_index=True)

    def select(
        self,
        result: MethodResult,
        sample: str | None = None,
        region: str | None = None,
        gene: str | Iterable[str] | None = None,
        all_pairs: bool = False,
        cutoffs: Mapping[str, float] | None = None,
    ) -> Iterator[pd.DataFrame]:
        """The pairs behind `links`, in one or more batches."""
        wanted = np.ones(len(result.elements), bool) if sample is None else result.active_in(sample)
        gene_rows = None
        if gene is not None:
            search, names = Search(result.genes, self.chromosomes), [gene] if isinstance(gene, str) else gene
            gene_rows = np.concatenate([np.empty(0, int), *map(search.require_gene, names)])
        if region is not None:
            place = self.search.require_region(region)
            wanted = wanted & intervals.in_region(result.elements, place.chrom, place.start, place.end)
            if gene_rows is None and all_pairs:
                gene_rows = np.flatnonzero(result.genes["chrom"] == place.chrom)
        if all_pairs and (gene_rows is None or len(gene_rows)):
            return (pairs[wanted[pairs["element"]]] for pairs in result.pair_batches(gene_rows, sample))
        stored = result.pairs
        chosen = result.called(stored, cutoffs) & wanted[stored["element"]]
        if gene_rows is not None:
            chosen &= stored["gene_row"].isin(gene_rows).to_numpy()
        parts = result.pairs_by_sample(sample, np.flatnonzero(chosen))
        return (pairs[result.called(pairs, cutoffs)] for pairs in parts)
