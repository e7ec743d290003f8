"""The methods against eQTLs and trait variants."""

import pandas as pd

from cislink.components.figures import validation
from cislink.components.figures.theme import Chart
from cislink.components.page import Section
from cislink.components.pages.validate.state import cutoffs_of, looks_of
from cislink.components.view import View
from cislink.components.widgets.card import Card, Empty
from cislink.components.widgets.controls import note, switch, toolbar
from cislink.core.analysis.comparison.ranking import rivals
from cislink.core.analysis.evidence import support
from cislink.core.analysis.evidence.variant_enrichment import enrichment_in_links
from cislink.core.errors import listed
from cislink.core.schema import ELEMENT_TYPES


def eqtl_support(view: View) -> Card | None:
    if (table := view.study.table("evidence.eqtl_support")) is None:
        return None
    tops = {str(top): f"Top {top}" for top in (support.TOP_PAIRS, 3, 1)}
    top = int(view.choice("best", tops))
    is_chosen = table["sample"].isin(view.members)
    has_chosen = is_chosen.groupby(table["method"]).transform("any")
    rows = table[(table["rank"] <= top) & (is_chosen | ~has_chosen)]
    if rows.empty:
        raise Empty("No method scores a gene of the eQTL file. Check that both name genes alike.")
    sums = rows.groupby("method", sort=False)[["pairs", "supported"]].sum().reset_index()
    rule = "Genes with an eQTL, and elements 1 kb to 1 Mb away. An import lists fewer pairs, and only its best."
    if samples := [name for name in rows["sample"].unique() if name]:
        rule += f" Methods of single samples are judged in {listed(samples)}."
    return Card(
        validation.eqtl_bars(sums, looks_of(view), top),
        above=toolbar(switch("Pairs of each gene", "best", tops, str(top))),
        below=note(rule),
    )


def _has_duals(view: View) -> bool:
    return bool((view.links.element_types == ELEMENT_TYPES.index("dual")).any())


def trait_variants(view: View) -> Card | None:
    if view.study.table("evidence.gwas") is None:
        return None
    enrichments = {
        result.name: enrichment_in_links(view.study, result, cutoffs_of(view, result)) for result in rivals(view.study)
    }
    table = pd.DataFrame([{"method": name} | row for name, row in enrichments.items() if row])
    if table.empty:
        raise Empty("No method has both linked and unlinked elements, with trait variants in the unlinked ones.")
    remarks = (
        "This tests the elements, not their genes. Promoters are left out, and so is a method that does not have both "
        "linked and unlinked elements."
    )
    if view.result.on_panel and not _has_duals(view):
        remarks += f" {view.result.title} has no dual element here to set against exclusive ones."
    return Card(validation.variant_folds(table, looks_of(view)), below=note(remarks))


def variant_densities(view: View) -> Chart | None:
    sources = {"GWAS": view.study.table("evidence.gwas"), "eQTL": view.study.table("evidence.eqtl")}
    given = {source: rows for source, rows in sources.items() if rows is not None}
    if not given or not _has_duals(view):
        return None
    tables = [support.variants_by_element_type(view.links, rows).assign(source=name) for name, rows in given.items()]
    return validation.variant_densities(pd.concat(tables))


SECTIONS = [
    Section("trait-variants", "Trait variants in linked elements", trait_variants, (), 6),
    Section("eqtl-support", "eQTL support", eqtl_support, ("sample", "best"), 6),
    Section("variant-density", "Variants in dual and exclusive elements", variant_densities, (), 6),
]
