"""The static network, with one sample's active network lit inside it."""

import zlib
from collections.abc import Callable

import dash_cytoscape
import numpy as np
import pandas as pd
from dash import html
from dash.development.base_component import Component

from cislink.components.figures.network import STYLESHEET, Drawing, cytoscape_elements, network_figure
from cislink.components.figures.network_layout import Placed, ring_layout, spring_layout
from cislink.components.figures.theme import Chart
from cislink.components.pages.network.state import chosen_scope, is_search, scope_if_any, scope_view
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, empty
from cislink.components.widgets.controls import badge, go, picker, switch, toolbar
from cislink.components.widgets.other_methods import linked_elsewhere
from cislink.components.widgets.table import Field, Grid
from cislink.core import intervals, numbers
from cislink.core.analysis import network
from cislink.core.analysis.links import Links
from cislink.core.analysis.network import MOST_DRAWN
from cislink.core.commands.export import labelled
from cislink.core.io.writers.graphml import graphml_bytes
from cislink.core.io.writers.link_files import graph_tables
from cislink.core.memoize import remembered
from cislink.core.numbers import counted
from cislink.core.schema import ELEMENT_TYPES

_MOST_IN_OVERVIEW = 25_000
_HEIGHT, _MOST_ZOOM = 560, 1.5
_TYPES = {"": "All", "enhancer": "Enhancers", "silencer": "Silencers", "dual": "Duals"}


@remembered(16)
def _placed(view: View) -> tuple[np.ndarray, np.ndarray, Placed | None]:
    """The links of the chosen type, those of them that are drawn, and where."""
    links, scope = view.links, chosen_scope(view)
    passing = network.of_type(links, scope.chosen, view.get("type"))
    distal = passing[~links.self_promoter[passing]]  # own promoters score highest, and would crowd out the rest
    drawn = network.strongest(links, distal if len(distal) > MOST_DRAWN else passing, MOST_DRAWN, scope.asked)
    placed = spring_layout(links.element[drawn], links.gene_row[drawn], 2) if len(drawn) else None
    return passing, drawn, placed


def _link_table(links: Links, chosen: np.ndarray, sample: str | None) -> pd.DataFrame:
    pairs = links.pairs(chosen, sample)
    table = links.result.link_table(pairs, cutoffs=links.cutoffs).assign(element_type=pairs["element_type"].to_numpy())
    return table.assign(active=links.active_in(sample)[chosen], active_in=sample) if sample else table


def _files(view: View, chosen: np.ndarray) -> dict[str, Callable[[], pd.DataFrame | bytes]]:
    def table() -> pd.DataFrame:
        return _link_table(view.links, chosen, view.sample)

    return {"tsv": table, "graphml": lambda: graphml_bytes(*graph_tables(labelled(table(), view.study)))}


def _tally(links: Links, chosen: np.ndarray, sample: str | None) -> str:
    elements, genes, parts = (len(np.unique(ids[chosen])) for ids in (links.element, links.gene_row, links.components))
    text = f"{counted(len(chosen), 'link')} between {counted(elements, 'element')} and {counted(genes, 'gene')}"
    if parts > 1:
        text += f", in {parts:,} components"
    if sample:
        text += f"; {counted(links.active_in(sample)[chosen].sum(), 'link')} active in {sample}"
    return f"{text}."


def _controls(view: View, chrom: str) -> html.Div:
    chromosomes = {name: name for name in intervals.chromosomes_of(network.component_table(view.links))}
    if view.get("q") != chrom or view.get("component"):
        chromosomes, chrom = {"": "Choose"} | chromosomes, ""
    controls: list[Component] = [picker("Chromosome", "q", chromosomes, chrom, ["component"])]
    if view.links.silences.any() or view.get("type"):
        controls.append(switch("Elements", "type", _TYPES, view.choice("type", _TYPES)))
    if view.sample and is_search(view):
        controls.append(switch("Show", "show", {"": "Static network", "active": "Active only"}, view.get("show")))
        controls.append(go(f"What is particular to {view.sample}", target(q=None, component=None, show=None)))
    return toolbar(*controls)


def _legend(drawing: Drawing) -> html.Div:
    keys = [badge(name.capitalize(), name) for code, name in enumerate(ELEMENT_TYPES) if code in drawing.element_looks]
    if not drawing.active_only and not drawing.lit.all():
        keys.append(badge(f"Inactive in {drawing.sample}", "inactive"))
    hint = "Ctrl+scroll to zoom; click to open the locus."
    if drawing.links.silences[drawing.chosen].any():
        hint = f"Dashed lines silence. {hint}"
    return html.Div([*keys, badge("Gene, sized by its links", "gene"), html.Span(hint)], className="legend")


def _interactive(drawing: Drawing, height: int) -> html.Div:
    # A new layout gets a new graph. One that is reused fits itself to, and takes clicks in, its earlier frame.
    layout_name = f"{zlib.crc32(drawing.placed.xy.tobytes() + drawing.placed.genes.tobytes()):08x}"
    graph = dash_cytoscape.Cytoscape(
        id={"network": layout_name},
        elements=cytoscape_elements(drawing),
        stylesheet=STYLESHEET,
        layout={"name": "preset", "padding": 24, "fit": True},
        style={"height": height, "width": "100%"},
        minZoom=0.05,
        maxZoom=_MOST_ZOOM,
        autoungrabify=True,
        autounselectify=True,
    )
    return html.Div(graph, className="network")


def graph_card(view: View) -> Card:
    links, scope = view.links, chosen_scope(view)
    passing, drawn, placed = _placed(scope_view(view, "type"))
    controls = _controls(view, scope.chrom)
    if placed is None:
        reason = "There is no link here. Search for another gene, or choose a chromosome."
        if len(scope.chosen):
            reason = "No link here passes the filters above."
        return Card(empty(reason), scope.title, controls, linked_elsewhere(view, next(iter(scope.asked), None)))
    drawing = Drawing(links, drawn, placed, view.sample, scope.asked, view.get("show") == "active")
    if drawing.active_only and not drawing.lit.any():
        return Card(empty(f"None of these links is active in {view.sample}."), scope.title, controls)
    height = round(np.clip(_MOST_ZOOM * (np.ptp(placed.xy[:, 1]) + 100), _HEIGHT / 2, _HEIGHT))
    reading = _tally(links, passing, view.sample)
    if len(drawn) < len(passing):
        left_out = "" if links.self_promoter[drawn].any() else ", without genes' own promoters"
        reading += f" The {len(drawn):,} strongest are drawn{left_out}; TSV and GraphML hold all."
    if drawing.active_only:
        passing = passing[links.active_in(view.sample)[passing]]
    return Card(
        _interactive(drawing, height),
        scope.title,
        controls,
        _legend(drawing),
        reading,
        _files(view, passing),
        lambda: network_figure(drawing, height + 60, overview=False),
    )


def whole_chromosome(view: View) -> Card | None:
    links, scope = view.links, scope_if_any(view)
    if scope is None or not len(chosen := network.on_chromosome(links, scope.chrom)):
        return None
    drawn = network.strongest(links, chosen, _MOST_IN_OVERVIEW)
    placed = ring_layout(links.element[drawn], links.gene_row[drawn], links.components[drawn], 1.3)
    reading = _tally(links, chosen, view.sample)
    if len(drawn) < len(chosen):
        reading += f" The {len(drawn):,} strongest are drawn."
    figure = network_figure(Drawing(links, drawn, placed, view.sample), 400, overview=True)
    chart = Chart(figure, f"{reading} Click a gene to open its component.", pd.DataFrame())
    return Card(chart, f"All of {scope.chrom}", files=_files(view, chosen))


def components(view: View) -> Grid | None:
    links = view.links
    if not len(links):
        return None
    table = network.component_table(links).drop(columns="hub_row")
    hub = Field("hub", "Busiest gene", html.I, "The component's gene with the most links.")
    fields = [hub, Field("chrom"), Field("genes"), Field("elements"), Field("links")]
    if links.silences.any():
        fields.append(Field("silencer_links", "Silencing"))
    if view.sample:
        active = np.bincount(links.components[links.active_in(view.sample)], minlength=len(table) + 1)[1:]
        table = table.assign(active_links=active)
        fields.append(Field("active_links", "Active", meaning="Links that are active in the chosen sample."))
    scope = scope_if_any(view) if view.get("component") else None
    opened = links.gene_components[list(scope.asked if scope else ())]
    largest = numbers.share(table["links"][0] / len(links))
    return Grid(
        table,
        fields,
        f"The static network has {counted(len(table), 'component')}; the largest holds {largest} of the links.",
        opens=lambda row: target("/network", component=row["hub"]),
        is_chosen=lambda row: row["component"] in opened,
        page_size=12,
    )
