"""A list of variants against the links."""

import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from dash import dcc, html

from cislink.components.figures import numbers
from cislink.components.figures import variants as figures
from cislink.components.pages.page import Page, Section
from cislink.components.variant_uploads import uploaded, without_folders
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, Empty
from cislink.components.widgets.controls import badge, go, note, picker, tiles, toolbar
from cislink.components.widgets.link_grid import link_target
from cislink.components.widgets.table import Field, Grid
from cislink.components.widgets.terms import attributes, term
from cislink.components.widgets.wanted import wanted_evidence
from cislink.core.analysis.comparison.ranking import rivals
from cislink.core.analysis.comparison.sides import telling_rivals
from cislink.core.analysis.evidence.cell_types import cell_type_enrichment
from cislink.core.analysis.evidence.variants import (
    VariantList,
    VariantTargets,
    example_positions,
    own_list,
    read_list,
)
from cislink.core.analysis.summary import counted
from cislink.core.errors import InputError, listed
from cislink.core.memo import remembered
from cislink.core.settings import Source
from cislink.core.study.study import Study

_SOURCE = ("list", "file", "chain")
_KEYS = (*_SOURCE, "trait", "sample")
_ALL_TRAITS, _MOST_TRAITS = "*", 500
_TELLING_WEIGHT = 10
_LOCUS_SCORE = (
    "The summed weights of the locus's variants that lie in an element linked to the gene. A weight is the "
    "posterior probability, or else the variant's share of its locus (by r², if given)."
)


@remembered(4)
def _read(study: Study, text: str, file: str, chain: str) -> tuple[VariantList, str]:
    """The list, and what to call it."""
    if not text and not file:
        if (own := own_list(study)) is not None:
            return own, "The study's own list"
        return _read(study, example_positions(study), "", "")[
            0
        ], "Example positions, put in the strongest links' elements"
    path = uploaded(file) if file else Path("The pasted list")
    source = Source.model_construct(file=path, chain=uploaded(chain) if chain else None)
    return read_list(study, source, content=None if file else text.encode()), path.name


def _whole(view: View) -> tuple[VariantList, str]:
    return _read(view.study, *map(view.get, _SOURCE))


@remembered(16)
def _trait(view: View) -> str:
    """For the study's own list, by default the trait with the most weight on links, if that is enough to show."""
    whole = _whole(view)[0]
    if view.get("trait") in whole.traits.index:
        return view.get("trait")
    if view.get("trait") or view.get("list") or view.get("file") or whole.traits.empty:
        return _ALL_TRAITS
    hits = VariantTargets(view.study, whole, view.links_of(view.study.method())).hits.drop_duplicates("row")
    weights = hits.groupby("trait")["weight"].sum()
    return weights.idxmax() if weights.max() >= _TELLING_WEIGHT and weights.idxmax() else _ALL_TRAITS


@remembered(8)
def _targets_of(view: View, method: str) -> VariantTargets:
    trait = _trait(view.only(*_SOURCE, "trait"))
    chosen = _whole(view)[0].of_trait(None if trait == _ALL_TRAITS else trait)
    return VariantTargets(view.study, chosen, view.links_of(view.study.method(method)), view.sample)


def _readable(draw: Callable[[View, VariantTargets], Any]) -> Callable[[View], Any]:
    """Hides a section when the list cannot be read, which the form says once."""

    def guarded(view: View) -> Any:
        try:
            _whole(view)
        except InputError:
            return None
        return draw(view, _targets_of(view.only(*_KEYS), view.run.name))

    return guarded


def _button(text: str, action: str, kind: str = "", tip: str | None = None) -> html.Button:
    return html.Button(
        text, type="button", className=f"button {kind}", **attributes(data_variants=action, data_tip=tip)
    )


def form(view: View) -> list[Any]:
    choices: list[Any] = []
    try:
        whole, name = _whole(view)
        state = note(
            f"{name}: {counted(len(whole.placed) + len(whole.unplaced), 'variant')}"
            + ", lifted." * bool(view.get("chain"))
        )
        if len(whole.traits) > 1:
            trait = _trait(view.only(*_SOURCE, "trait"))
            shown = {*whole.traits.index[:_MOST_TRAITS], trait} - {_ALL_TRAITS}
            traits = {each: f"{each} ({whole.traits[each]:,})" for each in sorted(shown, key=str.lower)}
            choices.append(picker("Trait", "trait", {_ALL_TRAITS: "All traits"} | traits, trait))
    except InputError as fault:
        state = html.P(without_folders(str(fault)), className="empty", role="alert")
    if any(map(view.get, _SOURCE)):
        choices.append(go("Clear the list", target(list=None, file=None, chain=None, trait=None)))
    hint = (
        f"Paste rsIDs, positions such as chr1:1,000,000 (genome: {view.study.genome or 'the study’s'}), or a table of "
        "credible sets"
    )
    box = dcc.Textarea(id="variant-text", value=view.get("list"), placeholder=hint, spellCheck=False)
    buttons = toolbar(
        _button("Use this list", "paste", "primary"),
        _button(
            "Upload a file", "file", tip="BED, VCF, a GWAS Catalog download, GTEx pairs, credible sets or LD proxies."
        ),
        _button("Add a chain", "chain", tip="A UCSC chain file, for a list on another genome build."),
    )
    beside = html.Div(
        [buttons, toolbar(*choices) if choices else None, html.P(id="variant-status", role="status"), state]
    )
    return [html.Div([html.Label(box, **attributes(aria_label="Variants")), beside], className="variant-form")]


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
        (numbers.count(linked), "On a link", f"of {targets.in_elements.sum():,} in an element of {view.run.title}"),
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
            f"No variant of the list lies on a link of {view.run.title}. Lead variants seldom sit in a peak: give "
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
    top = rows.iloc[0]
    reading = (
        f"{top['gene']} leads: {numbers.share(min(top['locus_score'], 1))} of the weight at its locus lies in its "
        "elements. Click a gene to open its locus."
    )
    return Grid(rows, fields, reading, _opens, complete=with_samples)


def cell_types(view: View, targets: VariantTargets) -> Card | None:
    table = cell_type_enrichment(view.study, targets.variants.placed, view.run.name)
    if not table["variants"].any():
        return None
    background = (
        "elements active in as many samples"
        if len(table) > 1
        else "the genome, which flatters any list that favours genes"
    )
    return Card(
        figures.cell_type_bars(table, view.run.samples),
        below=note(f"Weight in a sample's active elements, against {background}."),
    )


def gene_sets(view: View, targets: VariantTargets) -> Card | None:
    if view.study.table("evidence.gene_sets") is None or targets.hits.empty:
        return None
    others = {run.name: run.title for run in rivals(view.study) if run is not view.run}
    tables, chooser = {view.run.title: targets.gene_sets()}, None
    if others:
        usual = [name for name in telling_rivals(view.study, view.run, "enhancer") if name in others]
        other = view.choice("beside", [*usual, *others])
        tables[others[other]] = _targets_of(view.only(*_KEYS), other).gene_sets()
        chooser = toolbar(picker(f"{view.run.title} beside", "beside", others, other))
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
        Section("variant-list", "Variant list", form, (*_SOURCE, "trait"), live=True),
        Section("variant-counts", "", _readable(headline), _KEYS),
        Section("variant-genes", "Genes of each locus", _readable(genes), _KEYS, 8),
        Section("variant-cell-types", "Cell types", _readable(cell_types), _KEYS, 4),
        Section("unplaced", "Unplaced variants", _readable(unplaced), _KEYS, 4),
        Section("variant-gene-sets", "Gene sets", _readable(gene_sets), (*_KEYS, "beside"), 8),
        Section("variants", "Variant × gene × sample", _readable(every_row), _KEYS),
        Section("variants-more", "More evidence would add", lambda view: wanted_evidence(view.study, _OFFERS)),
    ],
)
