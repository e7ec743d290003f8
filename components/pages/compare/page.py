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
    chosen_top,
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
from cislink.core.analysis.comparison.sides import NEAREST, Comparison, Side
from cislink.core.io.writers.link_files import element_names
from cislink.core.schema import EFFECTS

_TOPS = (100, 1_000, 10_000, 100_000)


def _cut_sentence(comparison: Comparison) -> str:
    where = f" in {comparison.sample}" if comparison.sample else ""
    if comparison.top is None:
        return f"Each method has all its {comparison.effect} links{where}, without genes' own promoters."
    pairs = f"{comparison.top:,} {comparison.effect} pairs{where}"
    cut = f"Each method is cut to its top {pairs}, without genes' own promoters"
    if comparison.top_asked is None:
        return f"{cut}: as many as {comparison.shortest_title} calls."
    if comparison.top < comparison.top_asked:
        return f"{cut}. You asked for {comparison.top_asked:,}, but {comparison.shortest_title} ranks no more."
    return f"{cut}."


def _side_sentences(comparison: Comparison, side: Side) -> list[str]:
    if side.name == NEAREST:
        return [f"The nearest gene is taken for each linked element of {comparison.titles[0]}."]
    sentences, called, samples = [], comparison.called[side.name], side.result.samples
    if called < len(side.links):
        sentences.append(f"{side.title} calls {called:,} of them; the rest are its next best pairs.")
    elif called > len(side.links):
        sentences.append(f"{side.title} calls {called:,} in all.")
    if side.elsewhere:
        sentences.append(f"{side.elsewhere:,} links of {side.title} are on chromosomes that the others do not cover.")
    if comparison.sample and samples and not side.result.knows(comparison.sample):
        sentences.append(f"{side.title} has no sample {comparison.sample}, so all its links count.")
    elif not comparison.sample and len(samples) == 1 and samples[0] in comparison.sides[0].result.samples[1:]:
        sentences.append(f"{side.title} has only {samples[0]}: choose that sample to compare like with like.")
    return sentences


def _top_picker(view: View) -> html.Label:
    chosen = chosen_top(view)
    sizes = sorted({*_TOPS, chosen} if isinstance(chosen, int) else _TOPS)
    tops = {"": "Equal numbers", "called": "All of each method's", **{str(size): f"Top {size:,}" for size in sizes}}
    return picker("Links", "top", tops, str(chosen or ""))


def controls(view: View) -> list[Any]:
    comparison, offered, others = chosen_comparison(view), offered_methods(view), other_methods(view)
    third = {NO_THIRD: "no third method"} | {name: title for name, title in offered.items() if name != others[0]}
    bar = toolbar(
        picker(f"{comparison.titles[0]} against", "against", offered, others[0], ["region"]),
        picker("and", "also", third, [*others, NO_THIRD][1], ["region"]),
        switch("", "effect", {effect: f"{effect.capitalize()}s" for effect in EFFECTS}, comparison.effect),
        _top_picker(view),
    )
    if lacking := [side.title for side in comparison.sides if side.links.empty and side.name != NEAREST]:
        cure = "Choose the other effect, another sample or another method, or loosen the threshold."
        reason = f"There are no {comparison.effect} links here from {' or '.join(lacking)}. {cure}"
        return [bar, html.P(reason, className="empty")]
    remarks = [sentence for side in comparison.sides for sentence in _side_sentences(comparison, side)]
    return [bar, note(" ".join([_cut_sentence(comparison), *remarks]))]


def _chosen_region(view: View, comparison: Comparison) -> tuple[str, int]:
    """By default, the links that most methods share."""
    regions = [f"{unit}-{region}" for unit in UNITS for region in range(1, 2 ** len(comparison.sides))]
    most_shared = max(np.flatnonzero(comparison.counts("links")[0]).tolist(), key=int.bit_count)
    unit, _, region = view.choice("region", [f"links-{most_shared}", *regions]).partition("-")
    return unit, int(region)


def _venn(unit: str) -> Section:
    def opens(region: int) -> str:
        return target(region=f"{unit}-{region}")

    def draw(view: View, comparison: Comparison) -> Chart:
        chosen_unit, region = _chosen_region(view, comparison)
        return venn_chart(comparison, unit, opens, region if chosen_unit == unit else None)

    return Section(f"venn-{unit}", unit.capitalize(), needs_links(draw), (*KEYS, "region"), 4)


def _member_fields(unit: str, titles: dict[str, str]) -> list[Field]:
    method = Field("method", show=titles.get)
    rank = Field("rank", meaning="The link's place in its method's ranking.")
    bounds = "The element, in the method's own bounds."
    measures = [rank, Field("score"), Field("distance", show=numbers.length)]
    if unit == "genes":
        links = Field("links", meaning="The gene's links, in these methods together.")
        return [Field("gene", show=html.I), links, Field("element", "Best element", meaning=bounds), method, *measures]
    if unit == "elements":
        return [Field("element", meaning=bounds), method, Field("links"), Field("gene", "Best gene", html.I), *measures]
    return [Field("gene", show=html.I), Field("element", meaning=bounds), method, *measures, Field("called")]


def region_members(view: View, comparison: Comparison) -> Card:
    unit, region = _chosen_region(view, comparison)
    members, sides = comparison.members_of(unit, region), {side.name: side for side in comparison.sides}
    title = f"{unit.capitalize()} of {region_name(comparison.titles, region)}"
    if members.empty:
        return Card(html.P("This region is empty. Click another in a diagram above.", className="empty"), title)
    reading = "Click a region above to list what it counts, and a row to open its locus."
    if unit != "genes":
        reading += " One element may overlap several, so each method has its own rows."
    grid = Grid(
        members,
        _member_fields(unit, {name: side.title for name, side in sides.items()}),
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
        Section("region-links", "What a region holds", needs_links(region_members), (*KEYS, "region")),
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
