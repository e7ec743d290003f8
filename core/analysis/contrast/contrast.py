"""A contrast, and the tables that it gives."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from cislink.core.analysis.contrast.changes import Changes, changes_in
from cislink.core.analysis.contrast.design import ASSAYS, Design, samples_by_side
from cislink.core.analysis.contrast.factors import factor_changes
from cislink.core.analysis.contrast.link_changes import link_changes, surest_first
from cislink.core.analysis.contrast.targets import target_shifts
from cislink.core.analysis.links import Links
from cislink.core.errors import InputError, suggestion
from cislink.core.io.writers.link_files import element_names
from cislink.core.methods.panel.nearest import nearest_genes
from cislink.core.study.study import Study

FDR = 0.05
TABLES = ("links", "elements", "genes", "factors")

_STATISTICS = ["level", "log2_fold", "t", "p_value", "q_value"]
_OF_THE_LINK = ["chrom", "start", "end", "element_class", "gene", "gene_id", "method", "effect", "distance"]
_OF_ITS_CHANGE = [
    "score",
    "in_test",
    "in_control",
    "change",
    "element_log2_fold",
    "element_q_value",
    "gene_log2_fold",
    "gene_q_value",
    "q_value",
    "rank",
]


class Words(NamedTuple):
    row: str
    up: str
    down: str


WORDS = {"accessibility": Words("element", "open", "close"), "expression": Words("gene", "rise", "fall")}


class Contrast:
    """`links` are any one method's. A change is called at q ≤ `fdr`."""

    def __init__(self, study: Study, design: Design, links: Links, fdr: float = FDR) -> None:
        if not isinstance(fdr, int | float | np.number) or not 0 < fdr < 1:
            raise InputError(f"The false discovery rate must lie between 0 and 1, such as 0.05, and not {fdr!r}.")
        self.study, self.design, self.links, self.fdr = study, design, links, fdr
        self.sides = samples_by_side(study, design)
        self.changes: dict[str, Changes | None] = {assay: changes_in(study, design, assay) for assay in ASSAYS}
        self.elements, self.genes = self.changes.values()
        self.assays = [changes for changes in self.changes.values() if changes is not None]
        if not self.assays:
            raise InputError(f"{design}: no assay was measured on both sides.")

    def require(self, assay: str) -> Changes:
        changes = self.changes[assay]
        if changes is None:
            raise InputError(f"{self.design}: {assay} was not measured on both sides.")
        return changes

    @property
    def is_tested(self) -> bool:
        return all(changes.is_tested for changes in self.assays)

    @cached_property
    def _unordered_changes(self) -> pd.DataFrame:
        elements = self.require("accessibility")
        return link_changes(self.links, self.study.measurements, self.sides, elements, self.genes, self.fdr)

    @cached_property
    def link_changes(self) -> pd.DataFrame:
        changes = self._unordered_changes
        if not self.links.result.on_panel:
            changes = changes.sort_values("score", ascending=False, kind="stable")
        return surest_first(changes)

    @cached_property
    def link_counts(self) -> pd.Series:
        return self._unordered_changes["change"].value_counts(sort=False)

    def link_table(self, changes: pd.DataFrame) -> pd.DataFrame:
        """Rows of `link_changes`, in the public columns."""
        pairs = self.links.result.pairs.take(self.links.rows[changes["link"]])
        links = self.links.result.link_table(pairs)[_OF_THE_LINK]
        return links.join(changes[_OF_ITS_CHANGE].reset_index(drop=True))

    def assay_table(self, assay: str) -> pd.DataFrame:
        """The elements or genes that were compared, the surest first. The index is the element or gene_row."""
        changes = self.require(assay)
        if assay == "accessibility":
            names = self.study.measurements.elements[["chrom", "start", "end", "element_class"]].take(
                changes.table.index
            )
        else:
            names = self.study.genes[["gene", "gene_id"]].reindex(changes.table.index)
            names = names.fillna({"gene": changes.table["name"]})
        change = pd.Categorical.from_codes(changes.directions(self.fdr) + 1, ["down", "unchanged", "up"])
        table = pd.concat([names, changes.table[_STATISTICS]], axis=1).assign(change=change)
        return table.take(np.lexsort((-table["log2_fold"].abs(), table["p_value"])))

    def gene_table(self) -> pd.DataFrame:
        """The genes, each with how many of its links are gained or lost, and the element that explains it best."""
        genes = self.assay_table("expression")
        if self.elements is None:
            return genes
        explaining = self.link_changes[self.link_changes["rank"].notna()]
        best = explaining[explaining["rank"] == 1]
        best_names = element_names(self.link_table(best)).set_axis(best["gene_row"])
        counts = explaining["gene_row"].value_counts().reindex(genes.index, fill_value=0)
        return genes.assign(changed_links=counts, best_element=best_names)

    def factor_table(self) -> pd.DataFrame:
        return factor_changes(self.study, self.require("accessibility"), self.genes, self.fdr)

    def table(self, name: str) -> pd.DataFrame:
        if name not in TABLES:
            raise InputError(f"A contrast has no table '{name}'. {suggestion(name, TABLES)}")
        if name == "links":
            return self.link_table(self.link_changes)
        if name == "factors":
            return self.factor_table()
        table = self.gene_table() if name == "genes" else self.assay_table("accessibility")
        return table.reset_index(drop=True)

    @cached_property
    def target_shifts(self) -> pd.DataFrame:
        """For all of an element's links, for its strongest alone, and for its nearest gene.

        The last two give one gene an element, and so compare fairly. Promoters would flatter both, and are left out.
        """
        elements, genes = self.require("accessibility"), self.require("expression")
        shared = self.study.measurements.elements
        folds = elements.table["log2_fold"][elements.directions(self.fdr) != 0]
        folds = folds[(shared["element_class"] != "promoter").to_numpy()[folds.index]]
        linked = self.link_changes[self.link_changes["element"].isin(folds.index)]
        linked = linked.sort_values("score", ascending=False, kind="stable").set_index("gene_row")
        by_link = linked["element_log2_fold"].mask(linked["silences"], -linked["element_log2_fold"])
        nearest = nearest_genes(shared.take(folds.index), self.study.genes)
        pushes = {
            "All targets": by_link,
            "Best target": by_link[~linked["element"].duplicated()],
            "Nearest gene": folds.iloc[nearest["element"]].set_axis(nearest["gene_row"]),
        }
        return target_shifts(pushes, genes.table[genes.table.index >= 0])
