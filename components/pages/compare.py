"""Where methods agree, and what their disagreements are like."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import pandas as pd
from dash import html

from cislink.components.figures import comparison as figures
from cislink.components.figures import numbers, theme
from cislink.components.figures.categories import category_diagram
from cislink.components.figures.theme import Chart
from cislink.components.figures.venn import SIDE_COLOURS, region_name, venn
from cislink.components.pages.page import Page, Section
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, Empty
from cislink.components.widgets.controls import note, picker, switch, toolbar
from cislink.components.widgets.link_grid import link_target
from cislink.components.widgets.table import Field, Grid
from cislink.components.widgets.wanted import wanted_evidence
from cislink.core.analysis import motifs, retest, tracks
from cislink.core.analysis.compare import NEAREST, Comparison, telling_rivals
from cislink.core.analysis.overlap import UNITS
from cislink.core.analysis.ranking import rivals
from cislink.core.io.link_files import element_names
from cislink.core.memo import remembered
from cislink.core.schema import EFFECTS
from cislink.core.study.run import Run

_KEYS = ("sample", "effect", "against", "also", "top")
_NONE = "none"


def _ours(view: View) -> Run:
    runs = rivals(view.study)
    if not runs:
        raise Empty("The study has only the nearest gene. Add expression, [[cells]] or [[imports]] to compare it with.")
    return view.run if view.run in runs else runs[0]


def _effect(view: View) -> str:
    links = view.links_of(_ours(view))
    return view.choice("effect", EFFECTS[::-1] if len(links) and links.silences.all() else EFFECTS)


def _offered(view: View) -> dict[str, str]:
    return {run.name: run.title for run in rivals(view.study) if run is not _ours(view)} | {NEAREST: "Nearest gene"}


def _others(view: View) -> list[str]:
    offered, usual = _offered(view), telling_rivals(view.study, _ours(view), _effect(view))
    second = view.choice("against", [*usual, *offered])
    usual = [] if view.get("against") in offered else usual[1:]
    third = view.choice("also", [name for name in (*usual, _NONE, *offered) if name != second])
    return [second] if third == _NONE else [second, third]


@remembered(6)
def _compared(view: View, others: tuple[str, ...], top: int | Literal["called"] | None) -> Comparison:
    ours = _ours(view)
    return Comparison(view.study, [ours.name, *others], view.sample, _effect(view), top, view.links_of(ours).cutoffs)


def _comparison(view: View) -> Comparison:
    top: int | Literal["called"] | None = max(int(view.number("top", 0)), 0) or None
    return _compared(
        view.only("sample", "effect"), tuple(_others(view)), "called" if view.get("top") == "called" else top
    )


def _filled(draw: Callable[[View, Comparison], Any]) -> Callable[[View], Any]:
    """Hides a section while a side has no links, which the controls say once."""

    def guarded(view: View) -> Any:
        found = _comparison(view) if rivals(view.study) else None
        return draw(view, found) if found and all(len(side.links) for side in found.sides) else None

    return guarded


def _focus(view: View, found: Comparison) -> int:
    """The side that the detailed panels set against ours: by default an import, whose elements differ most."""
    others = sorted(found.sides[1:], key=lambda side: not side.run.imported)
    return [side.name for side in found.sides].index(view.choice("focus", [side.name for side in others]))


def _colours(other: int) -> list[str]:
    return [SIDE_COLOURS[0], SIDE_COLOURS[other]]


def _scope(found: Comparison) -> str:
    parts = []
    for side in found.sides:
        uncalled = int((~side.links["called"]).sum())
        if side.name == NEAREST:
            parts.append(f"The nearest gene is taken for each linked element of {found.sides[0].title}.")
        elif uncalled:
            parts.append(
                f"{side.title} calls {len(side.links) - uncalled:,} of its {len(side.links):,}; the rest are its next best pairs."
            )
        if side.elsewhere:
            parts.append(f"{side.elsewhere:,} links of {side.title} are on chromosomes that the others do not cover.")
        if found.sample and side.run.samples and found.sample not in side.run.samples:
            parts.append(f"{side.title} has no sample {found.sample}, so all its links count.")
    cut = (
        "Each method has its own links"
        if found.top is None
        else f"Each method is cut to its top {found.top:,} {found.effect} pairs"
    )
    where = f" in {found.sample}" if found.sample else ""
    return " ".join([f"{cut}{where}, without genes' own promoters.", *parts])


def controls(view: View) -> list[Any]:
    found, offered, others = _comparison(view), _offered(view), _others(view)
    sizes = sorted(
        {size for size in (100, 1_000, 10_000, 100_000, int(view.number("top", 0))) if 0 < size <= found.most}
    )
    tops = {"": "Equal numbers", **{str(size): f"Top {size:,}" for size in sizes}, "called": "Each method's own"}
    third = {_NONE: "no third method"} | {name: title for name, title in offered.items() if name != others[0]}
    bar = toolbar(
        picker(f"{found.sides[0].title} against", "against", offered, others[0], ["region"]),
        picker("and", "also", third, [*others, _NONE][1], ["region"]),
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


def _venn_chart(found: Comparison, unit: str, opens: Callable[[int], str], chosen: int | None = None) -> Chart:
    counts, titles = found.counts(unit), [side.title for side in found.sides]
    rows = [
        (region_name(titles, region), titles[side], counts[side, region])
        for region in range(1, counts.shape[1])
        for side in range(len(titles))
        if region >> side & 1
    ]
    total = counts[0].sum()
    reading = f"{numbers.share(1 - counts[0, 1] / total)} of the {total:,} {unit} of {titles[0]} are shared."
    return Chart(
        venn(titles, counts, opens, chosen), reading, pd.DataFrame(rows, columns=["region", "counted_in", unit])
    )


def _venn(unit: str) -> Section:
    def draw(view: View, found: Comparison) -> Chart:
        shown, region = _region(view, found)
        return _venn_chart(found, unit, lambda each: target(region=f"{unit}-{each}"), region if shown == unit else None)

    return Section(f"venn-{unit}", unit.capitalize(), _filled(draw), (*_KEYS, "region"), 4)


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
    reading = "Click a region above to list its links, and a link to open its locus. One element may overlap several, so each method has its own count."
    grid = Grid(
        links,
        fields,
        reading,
        lambda link: link_target(link, method=sides[link["method"]].run.name),
        page_size=6,
        complete=lambda rows: rows.assign(element=element_names(rows)),
    )
    return Card(grid, title)


def categories(view: View, found: Comparison) -> Card:
    ours, other = found.sides[0], _focus(view, found)
    chart = category_diagram(found.category_table(other), ours.title, found.sides[other].title, _colours(other))
    choices = {side.name: side.title for side in found.sides[1:]}
    chooser = switch(f"From here down, {ours.title} against", "focus", choices, found.sides[other].name)
    return Card(chart, above=toolbar(chooser) if len(choices) > 1 else None)


@remembered(8)
def _retested(found: Comparison, other: int) -> pd.DataFrame:
    return retest.retest_table(found, other)


def _has_expression(view: View) -> bool:
    return view.study.has_panel and bool(view.study.panel.samples["tested"].any())


def under_test(view: View, found: Comparison) -> Card | None:
    if not _has_expression(view):
        return None
    other = _focus(view, found)
    table, title = _retested(found, other), found.sides[other].title
    every = table.iloc[1]
    reading = f"{every['significant']:,} of the {every['tested']:,} testable links of {title} pass at q ≤ {retest.FDR}."
    way = "higher" if found.effect == "enhancer" else "lower"
    rule = f"The gene must be {way} where the element is active. Each state needs {retest.least_samples(view.study)} samples."
    return Card(figures.retest_bars(table, reading, _colours(other)), below=note(rule))


def against_nearest(view: View) -> Chart | None:
    found = _compared(view.only("sample", "effect"), (NEAREST,), "called") if rivals(view.study) else None
    if not found or not len(found.sides[0].links) or not len(found.sides[1].links):
        return None
    chart = _venn_chart(
        found, "links", lambda region: target(against=NEAREST, also=_NONE, top="called", region=f"links-{region}")
    )
    ours, nearest = found.counts("links")
    reading = f"{numbers.share(ours[1] / ours.sum())} of the links of {found.sides[0].title} skip the nearest gene."
    if _has_expression(view) and (tested := _retested(found, 1).iloc[1])["tested"]:
        reading += f" {numbers.share(tested['significant'] / tested['tested'])} of the nearest genes pass CAPP's test."
    return Chart(chart.figure, reading, chart.data)


def conservation_by_category(view: View, found: Comparison) -> Chart | None:
    other = _focus(view, found)
    if not found.sides[other].run.has_table("conservation"):
        return None
    colours = [*_colours(other), theme.INK]
    subject = f"the elements of {found.sides[other].title}, by what {found.sides[0].title} has there"
    return figures.conservation_curves(tracks.conservation_by_category(found, other), colours, subject)


def conservation_by_type(view: View) -> Chart | None:
    if not rivals(view.study) or not (ours := _ours(view)).has_table("conservation"):
        return None
    colours = [*theme.TYPE_COLOURS.values(), theme.INACTIVE]
    return figures.conservation_curves(
        tracks.conservation_by_type(view.links_of(ours)), colours, f"the elements of {ours.title}"
    )


def signal(view: View, found: Comparison) -> Card | None:
    side = found.sides[other := _focus(view, found)]
    if not side.run.has_table("signal"):
        return None
    profiles, ours = tracks.signal_by_state(found, other), found.sides[0].title
    kinds = {"all": "All", "shared": f"On a linked element of {ours}", "rest": "The rest"}
    kind = view.choice("around", kinds)
    profiles = profiles if kind == "all" else profiles[profiles["shared"] == (kind == "shared")]
    chooser = toolbar(switch("Elements", "around", kinds, kind))
    if profiles.empty:
        return Card(
            html.P(f"None of the sampled elements of {side.title} is of this kind.", className="empty"), above=chooser
        )
    names = [each["name"] for each in view.study.manifest["settings"]["evidence"]["signals"]]
    rule = (
        "The state is that of the panel's element at the same place, in the track's sample. Rows are sorted by signal."
    )
    return Card(figures.signal_maps(profiles, names, f"the elements of {side.title}"), above=chooser, below=note(rule))


def motif_differences(view: View, found: Comparison) -> Card | None:
    ours, theirs = found.sides[0], found.sides[other := _focus(view, found)]
    if view.study.table("evidence.motifs") is None or theirs.name == NEAREST:
        return None
    table = motifs.motif_enrichment(view.study, ours.name, theirs.name, found.effect)
    if table.empty:
        raise Empty("No motif's factor is an expressed gene of the study. Motifs must be named by gene symbol.")
    if not table["our_elements"].any() or not table["their_elements"].any():
        raise Empty(
            f"One of the two methods has no {found.effect} that the other lacks, so there is nothing to set apart."
        )
    rule = f"The middle {motifs.WIDTH} bp of each method's best {motifs.ELEMENTS:,} called elements, without those that both have."
    return Card(figures.motif_dots(table, ours.title, theirs.title, _colours(other)), below=note(rule))


_OFFERS = {
    "conservation": ("phyloP or phastCons, as bigWig", "Whether the elements that only one method has are conserved"),
    "signals": ("bigWig tracks, such as ATAC or H3K27ac", "Heat maps of signal around active and inactive elements"),
    "sequence, motifs": (
        "a FASTA file, and JASPAR, MEME or TRANSFAC motifs",
        "Which factors' motifs set two methods apart",
    ),
}
_FOCUSED = (*_KEYS, "focus")
PAGE = Page(
    "/compare",
    "Compare",
    "Do two methods find the same elements, genes and links, and what are their disagreements like?",
    [
        Section("compared", "", controls, _KEYS),
        *map(_venn, UNITS),
        Section("region-links", "Links of a region", _filled(region_links), (*_KEYS, "region")),
        Section("categories", "How the links fall on each other", _filled(categories), _FOCUSED),
        Section("retest", "Under CAPP's test", _filled(under_test), _FOCUSED, 6),
        Section("nearest", "Against the nearest gene", against_nearest, ("sample", "effect"), 6),
        Section("conservation", "Conservation by category", _filled(conservation_by_category), _FOCUSED, 4),
        Section("conservation-types", "Conservation by type", conservation_by_type, (), 4),
        Section("motifs", "Motifs", _filled(motif_differences), _FOCUSED, 4),
        Section("signal", "Signal around the other method's elements", _filled(signal), (*_FOCUSED, "around")),
        Section("compare-more", "More evidence would add", lambda view: wanted_evidence(view.study, _OFFERS)),
    ],
)
