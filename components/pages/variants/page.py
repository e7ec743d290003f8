"""A list of variants against the links."""

from typing import Any

import numpy as np
import pandas as pd
from dash import html

from cislink.components.figures import variants as figures
from cislink.components.page import Page, Section
from cislink.components.pages.variants.form import FORM_KEYS, form
from cislink.components.pages.variants.state import KEYS, is_example, needs_list, targets_of
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, Empty
from cislink.components.widgets.controls import badge, note, picker, tiles, toolbar
from cislink.components.widgets.link_grid import link_target
from cislink.components.widgets.table import Field, Grid
from cislink.components.widgets.terms import term
from cislink.components.widgets.wanted import wanted_evidence
from cislink.core import numbers
from cislink.core.analysis.comparison.ranking import rivals
from cislink.core.analysis.comparison.sides import usual_rivals
from cislink.core.analysis.evidence.variants import VariantTargets, with_unplaced
from cislink.core.errors import listed
from cislink.core.numbers import counted

_WEIGHT = "The posterior probability, or else the variant's share of its locus (by r², if given)."
_LOCUS_SCORE = (
    "The chance that a causal variant of the locus lies in an element linked to the gene. Where the method gives "
    "each pair a probability, the pair counts by that, even under the threshold."
)


def headline(view: View, targets: VariantTargets) -> Any:
    variants, genes, loci = targets.variants, targets.genes.query("called"), targets.variants.count_loci()
    best_genes = genes.drop_duplicates("locus_number")
    return tiles(
        (
            numbers.count(variants.count_placed()),
            "Variants placed",
            f"at {loci:,} {'locus' if loci == 1 else 'loci'}; {variants.count_unplaced():,} unplaced",
        ),
        (
            numbers.count(variants.count_placed(targets.hits.query("called")["row"].to_numpy())),
            "On a link",
            f"of {variants.count_placed(targets.rows_in_elements):,} in an element of {view.result.title}",
        ),
        (numbers.count(genes["gene_row"].nunique()), "Target genes", f"for {len(best_genes):,} of the loci"),
        (numbers.share(1 - best_genes["is_nearest"].mean()), "Not the nearest gene", "among the loci's best genes"),
    )


def _opens(row: pd.Series) -> str:
    if pd.isna(row["gene"]):
        return "" if pd.isna(row["position"]) else target("/locus", q=f"{row['chrom']}:{row['position']}")
    element = {"chrom": row["chrom"], "start": row["element_start"], "end": row["element_end"]}
    return link_target(pd.Series(element | {"gene": row["gene"]}))


def _few_samples(names: str) -> Any:
    samples = names.split(", ")
    if len(samples) < 3:
        return names or numbers.MISSING
    return term(f"{len(samples)} samples", listed(samples, 30), False)


def _shortened(text: str, longest: int = 22) -> Any:
    return text if len(text) <= longest else term(f"{text[: longest - 1]}…", text, False)


def _genes_reading(targets: VariantTargets) -> str:
    variants, genes = targets.variants, targets.genes
    if variants.count_loci() == len(variants.placed) and (variants.placed["weight"] == 1).all():
        return "Each locus has one variant, which gets all its weight: credible sets would tell the genes apart."
    best = genes["locus_score"].max()
    leaders = genes["gene"][np.isclose(genes["locus_score"], best, equal_nan=True)].unique()
    who = f"{leaders[0]} leads" if len(leaders) == 1 else f"{len(leaders):,} genes tie for the lead"
    return f"{who}, with a locus score of {best:.2f}." if pd.notna(best) else "These variants have no weights."


def genes(view: View, targets: VariantTargets) -> Grid:
    if targets.genes.empty:
        raise Empty(
            f"No variant of the list lies on a link of {view.result.title}. Lead variants seldom sit in a peak: give "
            "credible sets or LD proxies, or try another method, sample or threshold."
        )
    fields = [
        Field("gene", show=html.I),
        Field("locus", show=_shortened),
        Field("locus_rank", "Rank", meaning="The gene's place among those of its locus, by locus score."),
        Field("locus_score", "Locus score", "{:.2f}".format, _LOCUS_SCORE),
        Field("variant", "Best variant", _shortened),
        Field("nearest_gene", "Nearest gene", html.I),
        Field("effect", show=badge),
        Field("samples", "Active in", _few_samples),
    ]
    if not targets.genes["called"].all():
        fields.append(Field("called", "Link", meaning="Whether a pair of the locus and the gene passes the threshold."))
    if len(targets.variants.traits) > 1:
        fields.append(Field("trait", show=_shortened))
    reading = f"{_genes_reading(targets)} Click a gene to open its locus."
    return Grid(targets.genes, fields, reading, _opens, complete=targets.with_samples)


def cell_types(view: View, targets: VariantTargets) -> Card | None:
    if is_example(view) or not targets.cell_types["variants"].any():
        return None
    background = "elements active in as many samples"
    if len(targets.cell_types) == 1:
        background = "the genome, which flatters any list that favours genes"
    return Card(
        figures.cell_type_bars(targets.cell_types, view.result.samples),
        below=note(f"Weight in a sample's active elements, against {background}."),
    )


def gene_sets(view: View, targets: VariantTargets) -> Card | None:
    if view.study.table("evidence.gene_sets") is None or targets.hits.empty or is_example(view):
        return None
    others = {result.name: result.title for result in rivals(view.study) if result is not view.result}
    tables, chooser = {view.result.title: targets.gene_sets()}, None
    if others:
        usual = [name for name in usual_rivals(view.study, view.result, "enhancer", view.sample) if name in others]
        other = view.choice("beside", [*usual, *others])
        tables[others[other]] = targets_of(view.only(*KEYS), other).gene_sets()
        chooser = toolbar(picker(f"{view.result.title} against", "beside", others, other))
    if all(table.empty for table in tables.values()):
        raise Empty("No gene set has 5 to 500 of the genes that the method links.")
    where = f"in {listed(targets.gene_set_samples)}" if targets.gene_set_samples else "in any sample"
    if targets.gene_set_samples and view.sample is None:
        where += ", where the variants are enriched"
    background = note(f"The likelier variants' target genes {where}, against every gene with a link there.")
    return Card(figures.gene_set_dots(tables), above=chooser, below=background)


def every_row(view: View, targets: VariantTargets) -> Grid | None:
    if targets.variants.placed.empty:
        return None
    rows = with_unplaced([targets.table()], targets.variants)
    fields = [
        Field("variant", show=_shortened),
        Field("gene", show=html.I),
        Field("sample", show=lambda name: name or numbers.MISSING),
        Field("effect", show=badge),
        Field("score"),
        Field("weight", meaning=_WEIGHT),
        Field("locus_score", "Locus score", "{:.2f}".format, _LOCUS_SCORE),
        Field("distance", show=numbers.length),
        Field("nearest_gene", "Nearest gene", html.I),
        Field("status"),
    ]
    reading = (
        f"{counted(rows['gene'].count(), 'row')} with a gene, by locus score, weight and then the link's score; then "
        "the variants without one."
    )
    return Grid(rows, fields, reading, _opens)


def unplaced(view: View, targets: VariantTargets) -> Grid | None:
    rows = targets.variants.unplaced.drop_duplicates("variant")
    if rows.empty:
        return None
    reading = "; ".join(f"{reason} ({count:,})" for reason, count in rows["reason"].value_counts().items()) + "."
    return Grid(rows, [Field("variant"), Field("reason", "Why")], f"Why: {reading}", page_size=5)


_OFFERS = {
    "gwas": ("a GWAS Catalog download, or credible sets", "Traits to choose from, and rsIDs that the search box knows"),
    "gene_sets": ("a GMT file", "Which functions the target genes share, for two methods side by side"),
}
PAGE = Page(
    "/variants",
    "Variants",
    "Which gene might each variant act on, and in which cell types?",
    [
        Section("variant-list", "Variant list", form, FORM_KEYS, live=True),
        Section("variant-counts", "", needs_list(headline), KEYS),
        Section("variant-genes", "Genes of each locus", needs_list(genes), KEYS),
        Section("variant-cell-types", "Cell types", needs_list(cell_types), KEYS, 4),
        Section("variant-gene-sets", "Gene sets", needs_list(gene_sets), (*KEYS, "beside"), 8),
        Section("variants", "Variant × gene × sample", needs_list(every_row), KEYS),
        Section("unplaced", "Unplaced variants", needs_list(unplaced), KEYS),
        Section("variants-more", "More evidence would add", lambda view: wanted_evidence(view.study, _OFFERS)),
    ],
)
