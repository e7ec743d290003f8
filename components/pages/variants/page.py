"""A list of variants against the links."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from dash import html

from cislink.components.figures import variants as figures
from cislink.components.page import Page, Section
from cislink.components.pages.variants.form import form
from cislink.components.pages.variants.state import (
    KEYS,
    SOURCE,
    is_example,
    needs_list,
    targets_of,
)
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, Empty
from cislink.components.widgets.controls import badge, note, picker, tiles, toolbar
from cislink.components.widgets.link_grid import link_target
from cislink.components.widgets.table import Field, Grid
from cislink.components.widgets.terms import term
from cislink.components.widgets.wanted import wanted_evidence
from cislink.core import numbers
from cislink.core.analysis.comparison.ranking import rivals
from cislink.core.analysis.comparison.sides import telling_rivals
from cislink.core.analysis.evidence.cell_types import cell_type_enrichment
from cislink.core.analysis.evidence.variants import (
    VariantTargets,
)
from cislink.core.commands.summary import counted
from cislink.core.errors import listed

_LOCUS_SCORE = (
    "The summed weights of the locus's variants that lie in an element linked to the gene. A weight is the "
    "posterior probability, or else the variant's share of its locus (by r², if given)."
)


def headline(view: View, targets: VariantTargets) -> Any:
    placed, genes = targets.variants.placed, targets.genes()
    linked, loci = targets.hits["row"].nunique(), len(placed.drop_duplicates(["trait", "locus"]))
    best = genes.drop_duplicates(["trait", "locus"])
    return tiles(
        (
            numbers.count(len(placed)),
            "Variants placed",
            f"at {loci:,} {'locus' if loci == 1 else 'loci'}; {len(targets.variants.unplaced):,} unplaced",
        ),
        (numbers.count(linked), "On a link", f"of {targets.in_elements.sum():,} in an element of {view.result.title}"),
        (numbers.count(genes["gene_row"].nunique()), "Target genes", f"for {len(best):,} of the loci"),
        (
            numbers.share(1 - best["is_nearest"].mean()) if len(best) else numbers.MISSING,
            "Not the nearest gene",
            "among the loci's best genes",
        ),
    )


def _opens(row: pd.Series) -> str:
    if pd.isna(row["gene"]):
        return "" if pd.isna(row["position"]) else target("/locus", q=f"{row['chrom']}:{row['position'] - 1}")
    return link_target(
        pd.Series(
            {"chrom": row["chrom"], "start": row["element_start"], "end": row["element_end"], "gene": row["gene"]}
        )
    )


def _few_samples(names: str) -> Any:
    count = names.count(", ") + 1
    return (names or numbers.MISSING) if count < 3 else term(f"{count} samples", listed(names.split(", "), 30), False)


def genes(view: View, targets: VariantTargets) -> Grid:
    rows = targets.genes()
    if rows.empty:
        raise Empty(
            f"No variant of the list lies on a link of {view.result.title}. Lead variants seldom sit in a peak: give "
            "credible sets or LD proxies, or try another method, sample or threshold."
        )
    columns = [
        "gene",
        "locus_score",
        "variant",
        "variants",
        "nearest_gene",
        "effect",
        "score",
        "trait",
        "locus",
        "chrom",
        "position",
        "element_start",
        "element_end",
    ]

    def with_samples(page: pd.DataFrame) -> pd.DataFrame:
        return page[columns].assign(samples=[", ".join(names) for names in targets.samples_of(page)])

    fields = [
        Field("gene", show=html.I),
        Field("locus_score", "Locus score", "{:.2f}".format, _LOCUS_SCORE),
        Field("variant", "Best variant"),
        Field("nearest_gene", "Nearest gene", html.I),
        Field("effect", show=badge),
        Field("samples", "Active in", _few_samples),
    ]
    if len(targets.variants.traits) > 1:
        fields.append(Field("trait", show=lambda name: textwrap.shorten(name, 34, placeholder="…")))
    best = rows["locus_score"].max()
    leaders = rows["gene"][np.isclose(rows["locus_score"], best, equal_nan=True)].unique()
    who = f"{leaders[0]} leads" if len(leaders) == 1 else f"{len(leaders):,} genes tie for the lead"
    reading = f"{who}, with {numbers.share(min(best, 1))} of a locus's weight. "
    if len(targets.variants.placed.drop_duplicates(["trait", "locus"])) == len(targets.variants.placed):
        reading = "Each locus has one variant, which gets all its weight: credible sets would tell the genes apart. "
    reading += "Click a gene to open its locus."
    return Grid(rows, fields, reading, _opens, complete=with_samples)


def cell_types(view: View, targets: VariantTargets) -> Card | None:
    table = cell_type_enrichment(view.study, targets.variants.placed, view.result.name)
    if is_example(view) or not table["variants"].any():
        return None
    background = (
        "elements active in as many samples"
        if len(table) > 1
        else "the genome, which flatters any list that favours genes"
    )
    return Card(
        figures.cell_type_bars(table, view.result.samples),
        below=note(f"Weight in a sample's active elements, against {background}."),
    )


def gene_sets(view: View, targets: VariantTargets) -> Card | None:
    if view.study.table("evidence.gene_sets") is None or targets.hits.empty or is_example(view):
        return None
    others = {result.name: result.title for result in rivals(view.study) if result is not view.result}
    tables, chooser = {view.result.title: targets.gene_sets()}, None
    if others:
        usual = [name for name in telling_rivals(view.study, view.result, "enhancer") if name in others]
        other = view.choice("beside", [*usual, *others])
        tables[others[other]] = targets_of(view.only(*KEYS), other).gene_sets()
        chooser = toolbar(picker(f"{view.result.title} beside", "beside", others, other))
    if all(table.empty for table in tables.values()):
        raise Empty("No gene set has 5 to 500 of the genes that the method links.")
    background = note("The background is every gene that the method links, since no other could have been a target.")
    return Card(figures.gene_set_dots(tables), above=chooser, below=background)


def every_row(view: View, targets: VariantTargets) -> Grid | None:
    if targets.variants.placed.empty:
        return None
    rows = targets.table()
    fields = [
        Field("variant"),
        Field("gene", show=html.I),
        Field("sample", show=lambda name: name or numbers.MISSING),
        Field("effect", show=badge),
        Field("score"),
        Field("weight", meaning=_LOCUS_SCORE.partition(". ")[2]),
        Field("distance", show=numbers.length),
        Field("nearest_gene", "Nearest gene", html.I),
        Field("status"),
    ]
    reading = (
        f"{counted(rows['gene'].count(), 'row')} with a link, by locus score, weight and then the link's score; then "
        "the variants without one."
    )
    return Grid(rows, fields, reading, _opens)


def unplaced(view: View, targets: VariantTargets) -> Grid | None:
    rows = targets.variants.unplaced
    if rows.empty:
        return None
    reading = "; ".join(f"{reason} ({count:,})" for reason, count in rows["reason"].value_counts().items()) + "."
    return Grid(rows, [Field("variant"), Field("reason", "Why")], f"Why: {reading}", page_size=11)


_OFFERS = {
    "gwas": ("a GWAS Catalog download, or credible sets", "Traits to choose from, and rsIDs that the search box knows"),
    "gene_sets": ("a GMT file", "Which functions the target genes share, for two methods side by side"),
}
PAGE = Page(
    "/variants",
    "Variants",
    "Which gene might each variant act on, and in which cell types?",
    [
        Section("variant-list", "Variant list", form, (*SOURCE, "trait"), live=True),
        Section("variant-counts", "", needs_list(headline), KEYS),
        Section("variant-genes", "Genes of each locus", needs_list(genes), KEYS, 8),
        Section("variant-cell-types", "Cell types", needs_list(cell_types), KEYS, 4),
        Section("unplaced", "Unplaced variants", needs_list(unplaced), KEYS, 4),
        Section("variant-gene-sets", "Gene sets", needs_list(gene_sets), (*KEYS, "beside"), 8),
        Section("variants", "Variant × gene × sample", needs_list(every_row), KEYS),
        Section("variants-more", "More evidence would add", lambda view: wanted_evidence(view.study, _OFFERS)),
    ],
)
