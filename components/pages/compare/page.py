"""Where methods agree, and what their disagreements are like."""

from typing import Any

import numpy as np
from dash import html

from cislink.components.figures.theme import Chart
from cislink.components.figures.venn import region_name
from cislink.components.page import Page, Section
from cislink.components.pages.compare import details
from cislink.components.pages.compare.state import (
    KEYS,
    NO_THIRD,
    chosen_comparison,
    needs_links,
    offered_methods,
    other_methods,
    venn_chart,
)
from cislink.components.view import View, target
from cislink.components.widgets.card import Card
from cislink.components.widgets.controls import note, picker, switch, toolbar
from cislink.components.widgets.link_grid import link_target
from cislink.components.widgets.table import Field, Grid
from cislink.components.widgets.wanted import wanted_evidence
from cislink.core import numbers
from cislink.core.analysis.comparison.overlap import UNITS
from cislink.core.analysis.comparison.sides import NEAREST, Comparison
from cislink.core.io.writers.link_files import element_names
from cislink.core.schema import EFFECTS


def _scope(found: Comparison) -> str:
    parts = []
    for side in found.sides:
        uncalled = int((~side.links["called"]).sum())
        if side.name == NEAREST:
            parts.append(f"The nearest gene is taken for each linked element of {found.sides[0].title}.")
        elif uncalled:
            parts.append(
                f"{side.title} calls {len(side.links) - uncalled:,} of its {len(side.links):,}; the rest are its next "
                "best pairs."
            )
        if side.elsewhere:
            parts.append(f"{side.elsewhere:,} links of {side.title} are on chromosomes that the others do not cover.")
        if found.sample and side.result.samples and found.sample not in side.result.samples:
            parts.append(f"{side.title} has no sample {found.sample}, so all its links count.")
    cut = (
        "Each method has its own links"
        if found.top is None
        else f"Each method is cut to its top {found.top:,} {found.effect} pairs"
    )
    where = f" in {found.sample}" if found.sample else ""
    return " ".join([f"{cut}{where}, without genes' own promoters.", *parts])


def controls(view: View) -> list[Any]:
    found, offered, others = chosen_comparison(view), offered_methods(view), other_methods(view)
    sizes = sorted(
        {size for size in (100, 1_000, 10_000, 100_000, int(view.number("top", 0))) if 0 < size <= found.most}
    )
    tops = {"": "Equal numbers", **{str(size): f"Top {size:,}" for size in sizes}, "called": "Each method's own"}
    third = {NO_THIRD: "no third method"} | {name: title for name, title in offered.items() if name != others[0]}
    bar = toolbar(
        picker(f"{found.sides[0].title} against", "against", offered, others[0], ["region"]),
        picker("and", "also", third, [*others, NO_THIRD][1], ["region"]),
        switch("", "effect", {effect: f"{effect.capitalize()}s" for effect in EFFECTS}, found.effect),
        picker("Links", "top", tops, view.choice("top", tops)),
    )
    if lacking := [side.title for side in found.sides if not len(side.links) and side.name != NEAREST]:
        cure = "Choose the other effect, another sample or another method, or loosen the threshold."
        return [
            bar,
            html.P(f"There are no {found.effect} links here from {' or '.join(lacking)}. {cure}", className="empty"),
        ]
    return [bar, note(_scope(found))]


def _region(view: View, found: Comparison) -> tuple[str, int]:
    """By default, the links that most methods share."""
    every = [f"{unit}-{region}" for unit in UNITS for region in range(1, 2 ** len(found.sides))]
    usual = max(np.unique(found.masks["links"][0]).tolist(), key=int.bit_count)
    unit, _, region = view.choice("region", [f"links-{usual}", *every]).partition("-")
    return unit, int(region)


def _venn(unit: str) -> Section:
    def draw(view: View, found: Comparison) -> Chart:
        shown, region = _region(view, found)
        return venn_chart(found, unit, lambda each: target(region=f"{unit}-{each}"), region if shown == unit else None)

    return Section(f"venn-{unit}", unit.capitalize(), needs_links(draw), (*KEYS, "region"), 4)


def region_links(view: View, found: Comparison) -> Card:
    unit, region = _region(view, found)
    links, sides = found.links_in(unit, region), {side.name: side for side in found.sides}
    title = f"{unit.capitalize()} of {region_name([side.title for side in found.sides], region)}"
    if links.empty:
        return Card(html.P("This region is empty. Click another in a diagram above.", className="empty"), title)
    fields = [
        Field("gene", show=html.I),
        Field("element", meaning="The element, in the method's own bounds."),
        Field("method", show=lambda name: sides[name].title),
        Field("rank", meaning="The link's place in its method's ranking."),
        *(Field("score"), Field("distance", show=numbers.length), Field("called")),
    ]
    reading = (
        "Click a region above to list its links, and a link to open its locus. One element may overlap several, so "
        "each method has its own count."
    )
    grid = Grid(
        links,
        fields,
        reading,
        lambda link: link_target(link, method=sides[link["method"]].result.name),
        page_size=6,
        complete=lambda rows: rows.assign(element=element_names(rows)),
    )
    return Card(grid, title)


_OFFERS = {
    "conservation": ("phyloP or phastCons, as bigWig", "Whether the elements that only one method has are conserved"),
    "signals": ("bigWig tracks, such as ATAC or H3K27ac", "Heat maps of signal around active and inactive elements"),
    "sequence, motifs": (
        "a FASTA file, and JASPAR, MEME or TRANSFAC motifs",
        "Which factors' motifs set two methods apart",
    ),
}
_FOCUSED = (*KEYS, "focus")
PAGE = Page(
    "/compare",
    "Compare",
    "Do two methods find the same elements, genes and links, and what are their disagreements like?",
    [
        Section("compared", "", controls, KEYS),
        *map(_venn, UNITS),
        Section("region-links", "Links of a region", needs_links(region_links), (*KEYS, "region")),
        Section("categories", "How the links fall on each other", needs_links(details.categories), _FOCUSED),
        Section("retest", "Under CAPP's test", needs_links(details.under_test), _FOCUSED, 4),
        Section("nearest", "Against the nearest gene", details.against_nearest, ("sample", "effect"), 4),
        Section("nearest-test", "The nearest gene, tested", details.nearest_under_test, ("sample", "effect"), 4),
        Section("conservation", "Conservation by category", needs_links(details.conservation_by_category), _FOCUSED, 4),
        Section("conservation-types", "Conservation by type", details.conservation_by_type, (), 4),
        Section("motifs", "Motifs", needs_links(details.motif_differences), _FOCUSED, 4),
        Section(
            "signal", "Signal around the other method's elements", needs_links(details.signal), (*_FOCUSED, "around")
        ),
        Section("compare-more", "More evidence would add", lambda view: wanted_evidence(view.study, _OFFERS), (), 6),
    ],
)
