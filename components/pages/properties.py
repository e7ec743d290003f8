"""What the kinds of link are like, and whether they differ."""

from collections.abc import Callable

from cislink.components.figures import properties
from cislink.components.figures.theme import Chart
from cislink.components.page import Page, Section, require_links
from cislink.components.view import View
from cislink.components.widgets.card import Card, Empty
from cislink.components.widgets.controls import note
from cislink.components.widgets.table import Field, Grid
from cislink.core import numbers
from cislink.core.analysis.properties import (
    FEWEST_CLUSTERS,
    Group,
    gene_expression_traits,
    link_properties,
    tau_by_enhancer_count,
    tests_between_types,
)
from cislink.core.numbers import counted


def _groups(view: View, measure: str) -> dict[str, Group]:
    groups = link_properties(view.study, view.links, view.sample)[measure]
    if not groups or view.links.silences.any():
        return groups
    return {"enhancer": groups["exclusive enhancer"]}  # "exclusive" says nothing where no link silences


def _same_breadth(view: View) -> bool:
    narrowest = min((group.values.min() for group in _groups(view, "breadth").values()), default=None)
    return narrowest == view.study.samples["has_expression"].sum()


def _panel(name: str, title: str, measure: str, draw: Callable[..., Chart], *labels: object) -> Section:
    def chart(view: View) -> Chart | None:
        if measure == "breadth" and _same_breadth(view):
            return None
        return draw(groups, *labels) if (groups := _groups(view, measure)) else None

    return Section(name, title, chart, ("sample",), 4)


def scope(view: View) -> object:
    links = require_links(view)
    active = links.active_in(view.sample)
    promoters = int((active & links.self_promoter).sum())
    if active.sum() == promoters:
        raise Empty("No link is left once genes' own promoters are set apart. Choose another sample, or all of them.")
    where = f" active in {view.sample}" if view.sample else ""
    sentences = [f"{counted(active.sum() - promoters, 'link')} of {view.result.title}{where}."]
    if promoters:
        sentences.append(f"Links from a gene's own promoter ({promoters:,}) are left out.")
    if not links.silences[active].any():
        sentences.append("There is no silencer among them, so no dual element either.")
    if gene_expression_traits(view.study) is None:
        sentences.append("τ needs expression in at least two samples, which this study lacks.")
    if _same_breadth(view):
        sentences.append("Every target is expressed in every sample, so breadth is not drawn.")
    return note(" ".join(sentences))


def tau_by_enhancers(view: View) -> Chart | None:
    groups = tau_by_enhancer_count(view.study, view.links, view.sample)
    return properties.tau_by_enhancers(groups) if len(groups) > 1 else None


def tau_distribution(view: View) -> Chart | None:
    if (traits := gene_expression_traits(view.study)) is None:
        return None
    links = view.links
    targets = links.gene_row[links.active_in(view.sample) & ~links.self_promoter]
    return properties.tau_distribution(traits["tau"], traits.index.isin(targets))


def tests(view: View) -> Card | None:
    table = tests_between_types(view.study, view.links, view.sample)
    if table.empty:
        return None
    fields = [
        Field("measure"),
        Field("first", "First type"),
        Field("second", "Second type"),
        Field("first_median", "Median of first"),
        Field("second_median", "Median of second"),
        Field(
            "first_is_larger",
            "First is larger",
            numbers.share,
            "How often a value of the first type exceeds one of the second; 50% is no difference.",
        ),
        Field("clusters", "Domains", meaning="The domains (or 2 Mb tiles) that the rarer type occurs in."),
        Field("p", "p", meaning=f"Two-sided. It is not given with fewer than {FEWEST_CLUSTERS} domains."),
        Field("q", "q", meaning="p after Benjamini-Hochberg correction over this table."),
    ]
    table = table.replace({"measure": {"Regulation length": "Regulation length (bp)"}})
    reading = f"Differences that hold at q ≤ 0.05: {(table['q'] <= 0.05).sum()} of {len(table)}."
    method = note("Links of one gene or domain are not independent, so these rank tests count domains, not links.")
    return Card(Grid(table, fields, reading), below=method)


_CURVES, _BOXES = properties.cumulative_by_type, properties.boxes_by_type
PAGE = Page(
    "/properties",
    "Properties",
    "How far do enhancers and silencers reach, how many genes do they touch, and what are those genes like?",
    [
        Section("scope", "", scope, ("sample",)),
        _panel("targets", "Targets per element", "targets", _CURVES, "Target genes", "elements", "count"),
        _panel("regulators", "Regulators per gene", "regulators", _CURVES, "Elements of that type", "genes", "count"),
        _panel(
            "intervening",
            "Intervening genes",
            "intervening",
            _CURVES,
            "TSSs between element and target",
            "links",
            "from zero",
        ),
        _panel("length-boxes", "Regulation length", "length", _BOXES, "Distance to the TSS", True),
        _panel(
            "length-curves",
            "Regulation length, cumulative",
            "length",
            _CURVES,
            "Distance to the TSS",
            "links",
            "length",
        ),
        _panel("tau", "Specificity of the targets (τ)", "tau", _BOXES, "τ"),
        _panel(
            "breadth", "Breadth of expression", "breadth", _CURVES, "Samples that express the gene", "genes", "linear"
        ),
        Section("tau-distribution", "τ of all expressed genes", tau_distribution, ("sample",), 4),
        Section("tau-by-enhancers", "τ by the number of enhancers", tau_by_enhancers, ("sample",), 4),
        Section("tests", "Do the types differ?", tests, ("sample",)),
    ],
)
