"""The locus: tracks, the window's links, and the evidence for one of them."""

from typing import Any

import numpy as np
import pandas as pd
from dash import html

from cislink.components.figures import tracks
from cislink.components.figures.arc_track import MOST_ARCS, arc_track
from cislink.components.figures.evidence_tracks import CRISPR_KEYS, crispr_track, variant_tracks
from cislink.components.figures.gene_track import gene_track, place_genes
from cislink.components.figures.locus import legend, locus_figure
from cislink.components.figures.theme import Chart
from cislink.components.page import Page, Section, Stack
from cislink.components.pages.locus import evidence as locus_evidence
from cislink.components.pages.locus.state import PAIR_KEYS, chosen_locus, chosen_pair, needs_locus, shown_links
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, Empty
from cislink.components.widgets.controls import go, picker, toolbar
from cislink.components.widgets.link_grid import link_grid
from cislink.components.widgets.other_methods import linked_elsewhere
from cislink.components.widgets.table import Grid
from cislink.components.widgets.terms import attributes
from cislink.core import numbers
from cislink.core.analysis import window
from cislink.core.analysis.evidence.at_locus import crispr_in, variants_in
from cislink.core.analysis.locus import Locus, NotFound, element_region, locus_links, widened
from cislink.core.commands.summary import counted, why_no_links
from cislink.core.errors import listed
from cislink.core.study.result import MethodResult

_ARC_STRETCH = [2.6, 1.4, 1]  # by how many of the tall tracks there are beside the arcs, so that the card is filled


def _controls(view: View, locus: Locus) -> html.Div:
    region = locus.region
    span, centre = region.end - region.start, (region.start + region.end) / 2
    moves = {
        "←": ("Move left", 1, -0.4),
        "→": ("Move right", 1, 0.4),
        "+": ("Zoom in", 0.5, 0),
        "−": ("Zoom out", 2, 0),
    }
    buttons = [
        go(
            sign,
            target(at=str(widened(region, span * zoom, centre + span * shift)).replace(",", "")),
            title=name,
            **attributes(aria_label=name),
        )
        for sign, (name, zoom, shift) in moves.items()
    ]
    others = {name: view.study.method(name).title for name in view.study.methods if name != view.result.name}
    versus = picker("Beside", "versus", {"": "No other method"} | others, view.get("versus")) if others else None
    asked = str(region) if locus.gene_row is None else view.result.genes["gene"][locus.gene_row]
    bar = toolbar(html.Div(buttons, className="switch"), versus, go("See in the network", target("/network", q=asked)))
    return html.Div([bar, linked_elsewhere(view, locus.gene_row)])


def _reading(view: View, locus: Locus, links: pd.DataFrame, unlabelled: int) -> str:
    region = locus.region
    text = f"{counted(len(links), 'link') if len(links) else 'No link'} in {numbers.length(region.end - region.start)}"
    if view.sample and view.result.on_panel and len(links):
        text += f", {links['active'].sum():,} active in {view.sample}"
    if locus.gene_row is not None:
        total = view.links.gene_degrees[locus.gene_row]
        text += f"; {view.result.genes['gene'][locus.gene_row]} has " + (f"{total:,} in all" if total else "none")
    cuts = [f"The {MOST_ARCS} strongest are drawn."] * (len(links) > MOST_ARCS)
    cuts += [f"Zoom in to name {counted(unlabelled, 'more gene')}."] * bool(unlabelled)
    return " ".join([f"{text}.", *cuts, locus.remark]).strip()


def _arc_label(result: MethodResult, sample: str | None) -> tuple[str, str]:
    """The method, and whose links these are: two methods seldom have the same samples."""
    if sample or not result.on_panel and len(result.samples) < 3:
        return result.title, sample or listed(result.samples)
    return result.title, "all samples"


def _versus_tracks(view: View, locus: Locus) -> list[tracks.Track]:
    if view.get("versus") not in view.study.methods or view.get("versus") == view.result.name:
        return []
    other = view.links_of(view.study.method(view.get("versus")))
    sample = view.sample if view.sample in other.result.samples else None
    links = locus_links(other, locus, sample)
    links["emphasis"] = ((links["gene_row"] == locus.gene_row) | (locus.gene_row is None)).astype(int)
    elements = window.elements_in(other, locus.region, sample)
    return [arc_track(links, elements, locus.region, _arc_label(other.result, sample), second=True)]


def tracks_card(view: View) -> Card:
    try:
        locus = chosen_locus(view)
    except NotFound as miss:
        near = [go(name, target("/locus", q=name), "button") for name in miss.near]
        return Card(
            [html.P(str(miss), className="empty"), toolbar(html.Span("Did you mean"), *near) if near else None],
            "Not found",
        )
    study, result, region, pair = view.study, view.result, locus.region, chosen_pair(view)
    focus = pair.gene_row if pair and view.get("gene") else locus.gene_row
    links, elements = shown_links(view), window.elements_in(view.links, region, view.sample)
    is_chosen = (links["element"] == pair.element) & (links["gene_row"] == pair.gene_row) if pair else False
    links = links.assign(emphasis=np.where(is_chosen, 2, (links["gene_row"] == focus) | (focus is None)))
    genes = window.within(study.genes, region).assign(linked=lambda genes: genes.index.isin(links["gene_row"]))
    genes = place_genes(genes.take(np.lexsort((~genes["linked"], genes.index != focus))), region)

    stack, keys = list[tracks.Track](), legend(links, elements, view.sample)
    if contacts := window.contact_window(study, region, view.sample):
        calls = study.table("domain_calls")
        stack.append(
            tracks.contact_track(
                contacts, region, None if calls is None else window.within(calls[calls["used"]], region)
            )
        )
    if (domains := study.table("domains")) is not None:
        stack.append(tracks.domain_track(window.within(domains, region), region))
    versus, accessibility = _versus_tracks(view, locus), window.accessibility_in(study, region)
    stretch = _ARC_STRETCH[min(sum(map(bool, (contacts, versus, accessibility))), 2)]
    stack += [
        arc_track(links, elements, region, _arc_label(result, view.sample) if versus else (), stretch=stretch),
        *versus,
        gene_track(genes, region, focus),
    ]
    if len(tested := crispr_in(study, region)):
        stack.append(crispr_track(tested, focus))
        keys += CRISPR_KEYS
    stack += variant_tracks(variants_in(study, region))
    if accessibility:
        stack.append(tracks.accessibility_track(accessibility, region, view.sample))
    chosen = element_region(result, pair.element) if pair else locus.spot
    drawn = locus_figure(stack, region, study.genome, keys, chosen)
    reading = _reading(view, locus, links, int((~genes["labelled"]).sum()))
    name = view.get("q").strip() * bool(locus.spot) if locus.gene_row is None else result.genes["gene"][locus.gene_row]
    title = f"{name} · {region}" if name else str(region)
    return Card(
        Chart(drawn, reading, result.link_table(links, cutoffs=view.links.cutoffs)), title, above=_controls(view, locus)
    )


@needs_locus
def link_table(view: View) -> Grid:
    links, pair = shown_links(view), chosen_pair(view)
    if links.empty:
        reason = "Zoom out, or loosen a threshold." if len(view.links) else why_no_links(view.links)
        raise Empty(f"No link has an end in this window. {reason}")
    chosen: Any = pair and (
        *vars(element_region(view.result, pair.element)).values(),
        view.result.genes["gene"][pair.gene_row],
    )
    return link_grid(
        view.links,
        links,
        "",
        opens=lambda link: tracks.pair_target(link["chrom"], link["start"], link["end"], link["gene"]),
        is_chosen=lambda link: (link["chrom"], link["start"], link["end"], link["gene"]) == chosen,
        narrow=True,
        page_size=7,
    )


PAGE = Page(
    "/locus",
    "Locus",
    "What regulates this gene? Drag to move, Ctrl+scroll to zoom, and click an arc, element or gene for evidence.",
    [
        Section("tracks", "Tracks", tracks_card, (*PAIR_KEYS, "versus"), 8),
        Stack([Section("links", "Links in view", link_table, PAIR_KEYS), locus_evidence.VERDICT], 4),
        *locus_evidence.CHARTS,
    ],
)
