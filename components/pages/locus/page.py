"""The locus: tracks, the window's links, and the evidence for one of them."""

import pandas as pd
from dash import html

from cislink.components.figures.locus_plot import LocusPlot
from cislink.components.figures.theme import Chart
from cislink.components.figures.tracks import pair_target
from cislink.components.page import Page, Section, Stack
from cislink.components.pages.locus import evidence as locus_evidence
from cislink.components.pages.locus.controls import layout_controls, window_controls
from cislink.components.pages.locus.factors import ELEMENT_FACTORS
from cislink.components.pages.locus.state import PAIR_KEYS, TRACK_KEYS, needs_locus, opened_locus, track_choice
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, Empty, finished
from cislink.components.widgets.controls import go, toolbar
from cislink.components.widgets.link_grid import link_grid
from cislink.components.widgets.table import Grid
from cislink.components.widgets.terms import attributes
from cislink.core import numbers
from cislink.core.analysis.locus import NotFound
from cislink.core.analysis.no_links import why_none_in_region
from cislink.core.analysis.open_locus import OpenLocus
from cislink.core.analysis.selection import element_region
from cislink.core.analysis.stack import default_stack, gene_link_count
from cislink.core.numbers import counted
from cislink.core.study.search import Region


def _reading(view: View, opened: OpenLocus) -> str:
    shown, region, gene_row = opened.shown, opened.locus.region, opened.gene_row
    text = f"{counted(len(shown), 'link') if len(shown) else 'No link'} in {numbers.length(region.end - region.start)}"
    if not shown["active"].all():
        text += f", {shown['active'].sum():,} active in {view.sample}"
    if gene_row is None:
        return f"{text}."
    gene = view.result.genes["gene"][gene_row]
    rows = opened.rows or (default_stack(view.study, view.sample) if view.sample else [])
    counts = {row.label: gene_link_count(view.links, gene_row, row) for row in rows}
    totals = [f"{count or 'none'} in {label}" for label, count in counts.items() if count is not None]
    if not totals:
        total = view.links.gene_degrees[gene_row]
        totals = [f"{total:,} in all" if total else "none"]
    return f"{text}; {gene} has {', '.join(totals)}."


def _title(view: View, opened: OpenLocus) -> str:
    locus = opened.locus
    if locus.gene_row is not None:
        return f"{view.result.genes['gene'][locus.gene_row]} · {locus.region}"
    return f"{view.get('q').strip()} · {locus.region}" if locus.spot else str(locus.region)


def _default_mark(view: View, opened: OpenLocus) -> html.Span | None:
    """Tells assets/address.js which locus was chosen for a visitor who asked for none."""
    if view.get("q").strip():
        return None
    if opened.locus.gene_row is None:
        return html.Span(**attributes(data_default=target(q=view.get("at"))))
    gene = view.result.genes["gene"][opened.locus.gene_row]
    if spot := opened.locus.spot:
        address = pair_target(spot.chrom, spot.start, spot.end, gene, q=gene)
    else:
        address = target(q=gene)
    return html.Span(**attributes(data_default=address))


def _not_found(miss: NotFound) -> Card:
    near = [go(name, target("/locus", q=name), "button") for name in miss.near]
    offers = toolbar(html.Span("Did you mean"), *near) if near else None
    return Card([html.P(str(miss), className="empty"), offers], "Not found")


def tracks_card(view: View) -> Card:
    try:
        opened = opened_locus(view)
    except NotFound as miss:
        return _not_found(miss)
    plot = LocusPlot(opened, track_choice(view))

    def tsv() -> pd.DataFrame:
        return view.result.link_table(opened.measured(opened.shown), cutoffs=view.links.cutoffs)

    def pdf() -> bytes:
        from cislink.components.figures.printing import printed  # matplotlib takes half a second to import

        return printed(finished(plot.figure, view), "pdf")

    reading = " ".join(filter(None, [_reading(view, opened), *plot.remarks, opened.locus.remark]))
    return Card(
        Chart(plot.figure, reading, opened.shown),
        _title(view, opened),
        above=window_controls(view, opened),
        below=_default_mark(view, opened),
        files={"pdf": pdf, "tsv": tsv},
    )


@needs_locus
def link_table(view: View) -> Grid:
    opened = opened_locus(view)
    if opened.shown.empty:
        reason = why_none_in_region(view.links, opened.locus.region)
        raise Empty(f"No link has an end in this window. {reason}")

    def is_chosen(link: pd.Series) -> bool:
        if (pair := opened.pair) is None or link["gene"] != view.result.genes["gene"][pair.gene_row]:
            return False
        return Region(link["chrom"], link["start"], link["end"]) == element_region(view.result, pair.element)

    return link_grid(
        view.links,
        opened.measured(opened.shown),
        "",
        opens=lambda link: pair_target(link["chrom"], link["start"], link["end"], link["gene"]),
        is_chosen=is_chosen,
        narrow=True,
        page_size=6,
    )


PAGE = Page(
    "/locus",
    "Locus",
    "What regulates this gene? Drag to move, Ctrl+scroll to zoom, and click an arc, element or gene for evidence.",
    [
        Section("layout", "", layout_controls, ("q", "sample", "stack", "hide", "order")),
        Section("tracks", "Tracks", tracks_card, (*PAIR_KEYS, *TRACK_KEYS), 8),
        Stack([Section("links", "Links in view", link_table, (*PAIR_KEYS, "at")), locus_evidence.VERDICT], 4),
        *locus_evidence.CHARTS,
        ELEMENT_FACTORS,
    ],
)
