"""Each sample's active network, and two samples side by side."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from dash import html

from cislink.components.figures.contrast import link_bars
from cislink.components.figures.samples import similarity_map
from cislink.components.figures.theme import Chart
from cislink.components.page import Page, Section, require_links
from cislink.components.pages.contrast.state import design_keys
from cislink.components.pages.overview import per_sample
from cislink.components.pages.sample_identity import factor_dots_card, specific_genes_card
from cislink.components.view import View, target
from cislink.components.widgets import changed_links as changes
from cislink.components.widgets.card import Card, Empty, empty
from cislink.components.widgets.controls import action, go, note, picker, toolbar
from cislink.components.widgets.link_grid import link_grid, link_target
from cislink.components.widgets.table import Field, Grid
from cislink.core import numbers
from cislink.core.analysis.contrast import description
from cislink.core.analysis.contrast.contrast import Contrast
from cislink.core.analysis.contrast.design import Design, design_of, is_quick
from cislink.core.analysis.samples import MOST_AT_ONCE, sample_networks, spread_samples
from cislink.core.analysis.specific import specific_genes
from cislink.core.errors import InputError
from cislink.core.memoize import remembered

_MOST_WITH_GENES_NAMED = 64


def _has_samples(view: View, least: int = 1) -> bool:
    """False where the first section has said why there is nothing to show."""
    return len(view.links) > 0 and len(view.result.samples) >= least


def _chosen(view: View) -> str:
    """A sample or a group; by default the sample with the most links."""
    if view.sample:
        return view.sample
    names = spread_samples(view.result.samples)
    return names[sample_networks(view.links).counts(names)["links"].argmax()]


def _peers(view: View, name: str) -> list[str]:
    """What it can be set beside: samples for a sample, and groups for a group."""
    return view.result.samples if name in view.result.samples else list(view.result.groups)


def _other(view: View, chosen: str) -> str:
    """By default the sample that is least like the chosen one, or the next group."""
    peers = _peers(view, chosen)
    if view.get("other") in peers:
        return view.get("other")
    similarity = sample_networks(view.links).similarity(spread_samples(view.result.samples))
    if chosen in similarity:
        return similarity[chosen].drop(chosen).fillna(1).idxmin()
    return peers[(peers.index(chosen) + 1) % len(peers)]


def all_samples(view: View) -> Grid:
    links, names = require_links(view), view.result.samples
    if not names:
        raise Empty(f"{view.result.title} does not say which sample its links belong to. Choose another method.")
    networks, chosen = sample_networks(links), view.result.members(_chosen(view))
    names_genes = 1 < len(names) <= _MOST_WITH_GENES_NAMED

    def leading_genes(sample: str) -> str:
        return ", ".join(specific_genes(links, view.study, sample)["gene"][:3])

    def complete(rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.assign(**networks.counts(list(rows["sample"])).set_axis(rows.index))
        return rows.assign(specific_genes=rows["sample"].map(leading_genes)) if names_genes else rows

    group_of = {member: group for group, members in view.result.groups.items() for member in members}
    table = pd.DataFrame({"sample": names, "group": [group_of.get(name) for name in names]})
    fields = [Field("sample"), Field("group")] if group_of else [Field("sample")]
    fields.append(Field("links", "Active links"))
    if links.silences.any():
        fields.append(Field("silencer_links", "Silencing"))
    fields.append(Field("genes"))
    if names_genes:
        fields.append(Field("specific_genes", "Most specific genes", html.I))
    if len(names) == 1:
        reading = f"{names[0]} is this method's only sample. With more, this page also compares them."
    elif len(names) <= MOST_AT_ONCE:
        table = table.join(networks.counts(names)).sort_values("links", ascending=False, kind="stable")
        most, median = table.iloc[0], table["links"].median()
        reading = f"{most['sample']} has the most active links, {most['links']:,}; the median is {median:,.0f}."
    else:
        reading = f"{len(names):,} samples, counted a page at a time. The TSV has them all."
    return Grid(
        table,
        fields,
        reading,
        opens=lambda row: target(sample=row["sample"]),
        is_chosen=lambda row: row["sample"] in chosen,
        page_size=16,
        complete=complete,
    )


def elements_without_links(view: View) -> Chart | None:
    return None if len(view.links) else per_sample(view)


def similarity(view: View) -> Card | None:
    if not _has_samples(view, least=3):
        return None
    networks, names = sample_networks(view.links), tuple(view.result.samples)
    drawn = spread_samples(names)
    chart = similarity_map(networks.similarity(drawn))
    if drawn == names:
        return Card(chart)
    return Card(
        chart,
        reading=f"{chart.reading} These are {len(drawn)} of the samples, evenly spread; the TSV has them all.",
        files={"tsv": lambda: similarity_map(networks.similarity(names)).data},
    )


def most_specific(view: View) -> Card | None:
    return specific_genes_card(view, _chosen(view)) if _has_samples(view, least=2) else None


def active_links(view: View) -> Card | None:
    if not _has_samples(view):
        return None
    links, sample = view.links, _chosen(view)
    active = np.flatnonzero(links.active_in(sample))
    if not len(active):
        return None
    pairs = links.pairs(active, sample)
    pairs = pairs.take(np.lexsort((-pairs["score"].to_numpy(), pairs["self_promoter"].to_numpy())))
    named = pairs.assign(gene=view.result.genes["gene"].array.take(pairs["gene_row"].to_numpy()))
    share = numbers.share(len(active) / len(links))
    reading = f"{numbers.counted(len(active), 'link')}, {share} of the static network."
    grid = link_grid(links, named, reading, opens=lambda link: link_target(link, sample=sample))
    if sample in view.result.samples:
        grid = replace(grid, fields=[field for field in grid.fields if field.name != "sample"])
    return Card(grid, f"Active links of {sample}")


def _design(view: View, start: str, end: str) -> Design:
    if start == end:
        raise InputError(f"{start} is on both sides. Choose another to compare it with.")
    measured = {*view.study.samples["sample"], *view.study.groups}
    for name in start, end:
        if name not in measured:
            raise InputError(f"The study has no accessibility for {name} to judge change by.")
    return design_of(view.study, [end], [start])


@remembered(4)
def _contrast(view: View, design: Design) -> Contrast | None:
    """None where it would hold up the page."""
    return Contrast(view.study, design, view.links) if is_quick(view.study, design) else None


def _pair_pickers(view: View, start: str, end: str) -> Any:
    peers = _peers(view, start)
    return toolbar(
        picker("From", "sample", {name: name for name in peers if name == start or name != end}, start),
        picker("to", "other", {name: name for name in peers if name == end or name != start}, end),
        action("Swap", target(sample=end, other=start)),
    )


def side_by_side(view: View) -> Card | None:
    if not _has_samples(view, least=2):
        return None
    start = _chosen(view)
    end = _other(view, start)
    try:
        design = _design(view, start, end)
        contrast = _contrast(view.only(), design)
    except InputError as fault:
        return Card(empty(str(fault)), above=_pair_pickers(view, start, end))
    onward = toolbar(go("See the whole contrast", target("/contrast", **design_keys(design))))
    if contrast is None:
        return Card(empty("Groups this large take a while to compare."), "", _pair_pickers(view, start, end), onward)
    counts = contrast.link_counts[contrast.link_counts > 0]
    drawn = link_bars(counts, [target(change=kind) for kind in counts.index])
    chart = Chart(drawn, description.link_finding(contrast), counts.rename("links").reset_index())
    below = html.Div([*map(note, description.cautions(contrast)), onward])
    return Card(chart, f"From {start} to {end}", _pair_pickers(view, start, end), below)


def changed_links(view: View) -> Card | None:
    if not _has_samples(view, least=2):
        return None
    start = _chosen(view)
    try:
        contrast = _contrast(view.only(), _design(view, start, _other(view, start)))
    except InputError:
        return None  # the section beside it says why
    return None if contrast is None else changes.changed_links(view, contrast, narrow=True)


PAGE = Page(
    "/samples",
    "Samples",
    "Which links are active in which cell type, and what changes between two of them?",
    [
        Section("all-samples", "Active networks", all_samples, ("sample",), 6),
        Section("sample-elements", "Active elements per sample", elements_without_links, ("sample",), 6),
        Section("similarity", "How alike the samples are", similarity, (), 6),
        Section("specific-genes", "Most specific genes", most_specific, ("sample",), 6),
        Section("active-links", "Active links", active_links, ("sample",), 6),
        Section("factor-dots", "Factors across samples", factor_dots_card, ("sample",)),
        Section("side-by-side", "Two samples side by side", side_by_side, ("sample", "other"), 6),
        Section("changed-links", "Links gained and lost", changed_links, ("sample", "other", "change"), 6),
    ],
)
