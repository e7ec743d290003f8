"""The static network, with one sample's active network lit inside it."""

import io

import dash_cytoscape
import numpy as np
import pandas as pd
from dash import html

from cislink.components.figures.network import STYLESHEET, Drawing, cytoscape_elements, network_figure
from cislink.components.figures.network_layout import Placed, ring_layout, spring_layout
from cislink.components.figures.theme import Chart
from cislink.components.page import Page, Section, require_links
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, empty
from cislink.components.widgets.controls import badge, picker, switch, toolbar
from cislink.components.widgets.other_methods import linked_elsewhere
from cislink.components.widgets.table import Field, Grid
from cislink.components.widgets.terms import attributes
from cislink.core import intervals, numbers
from cislink.core.analysis import network
from cislink.core.analysis.links import Links
from cislink.core.analysis.locus import NotFound
from cislink.core.commands.export import labelled
from cislink.core.commands.summary import counted
from cislink.core.io.writers.graphml import write_graphml
from cislink.core.io.writers.link_files import graph_tables
from cislink.core.memoize import remembered
from cislink.core.schema import ELEMENT_TYPES

_SCOPE_KEYS = ("q", "component")
_MOST_DRAWN = 800
_MOST_IN_OVERVIEW = 25_000
_HEIGHT, _MOST_ZOOM = 560, 1.5
_TYPES = {"": "All", "enhancer": "Enhancers", "silencer": "Silencers", "dual": "Duals"}


@remembered(16)
def _scope(view: View) -> network.Scope:
    return network.find_scope(view.study, require_links(view), view.get("q").strip(), int(view.number("component", 0)))


@remembered(16)
def _placed(view: View) -> tuple[np.ndarray, np.ndarray, Placed | None]:
    """The links that pass the filters, those of them that are drawn, and where."""
    links, scope = view.links, _scope(view.only(*_SCOPE_KEYS))
    passing = network.of_type(links, scope.chosen, view.get("type"))
    passing = passing[links.active_in(view.sample)[passing]]
    distal = passing[~links.self_promoter[passing]]  # own promoters score highest, and would crowd out the rest
    drawn = network.strongest(links, distal if len(distal) > _MOST_DRAWN else passing, _MOST_DRAWN, scope.gene_row)
    return passing, drawn, spring_layout(links.element[drawn], links.gene_row[drawn], 2) if len(drawn) else None


def _link_table(links: Links, chosen: np.ndarray, sample: str | None) -> pd.DataFrame:
    pairs = links.pairs(chosen)
    table = links.result.link_table(pairs, cutoffs=links.cutoffs).assign(element_type=pairs["element_type"].to_numpy())
    return table.assign(active=links.active_in(sample)[chosen], active_in=sample) if sample else table


def _graphml(view: View, chosen: np.ndarray) -> bytes:
    text = io.StringIO()
    write_graphml(text, [graph_tables(labelled(_link_table(view.links, chosen, view.sample), view.study))])
    return text.getvalue().encode()


def _tally(links: Links, chosen: np.ndarray, sample: str | None) -> str:
    elements, genes, parts = (len(np.unique(ids[chosen])) for ids in (links.element, links.gene_row, links.components))
    text = f"{counted(len(chosen), 'link')} between {counted(elements, 'element')} and {counted(genes, 'gene')}"
    text += f", in {parts:,} components" * (parts > 1)
    return text + (f"; {counted(links.active_in(sample)[chosen].sum(), 'link')} active in {sample}." if sample else ".")


def _controls(view: View, chrom: str) -> html.Div:
    names = intervals.chromosomes_of(network.component_table(view.links))
    whole = view.get("q") == chrom and not view.get("component")
    lit = (
        switch("Show", "show", {"": "Static network", "active": "Active only"}, view.get("show"))
        if view.sample
        else None
    )
    return toolbar(
        picker(
            "Chromosome",
            "q",
            ({} if whole else {"": "Choose"}) | {name: name for name in names},
            chrom * whole,
            ["component"],
        ),
        switch("Elements", "type", _TYPES, view.choice("type", _TYPES))
        if view.links.silences.any() or view.get("type")
        else None,
        lit,
    )


def graph_card(view: View) -> Card:
    links, scope = view.links, _scope(view.only(*_SCOPE_KEYS))
    passing, drawn, placed = _placed(view.only(*_SCOPE_KEYS, "type", *["sample"] * (view.get("show") == "active")))
    if placed is None:
        reason = (
            "No link here passes the filters above."
            if len(scope.chosen)
            else "There is no link here. Search for another gene, or choose a chromosome."
        )
        return Card(empty(reason), scope.title, _controls(view, scope.chrom), linked_elsewhere(view, scope.gene_row))
    drawing = Drawing(links, drawn, placed, view.sample, scope.gene_row)
    height = round(np.clip(_MOST_ZOOM * (np.ptp(placed.xy[:, 1]) + 100), _HEIGHT / 2, _HEIGHT))
    graph = dash_cytoscape.Cytoscape(
        id={"network": "graph"},
        elements=cytoscape_elements(drawing),
        stylesheet=STYLESHEET,
        layout={"name": "preset", "padding": 24, "fit": True},
        style={"height": height, "width": "100%"},
        **{"minZoom": 0.1, "maxZoom": _MOST_ZOOM, "autoungrabify": True, "autounselectify": True},
    )
    kinds = [name for code, name in enumerate(ELEMENT_TYPES) if code in drawing.element_looks]
    keys = [badge(name.capitalize(), name) for name in kinds]
    hint = (
        "Dashed lines silence. " * bool(links.silences[drawn].any()) + "Ctrl+scroll to zoom; click to open the locus."
    )
    keys += [badge(f"Inactive in {view.sample}", "inactive")] * bool(view.sample) + [
        badge("Gene, sized by its links", "gene")
    ]
    reading = _tally(links, passing, view.sample)
    if len(drawn) < len(passing):
        but = ", without genes' own promoters" * (not links.self_promoter[drawn].any())
        reading += f" The {len(drawn):,} strongest are drawn{but}; TSV and GraphML hold all."
    frame = html.Div(graph, className="network", **attributes(data_layout=str(hash(placed.xy.tobytes()))))
    return Card(
        frame,
        scope.title,
        _controls(view, scope.chrom),
        html.Div([*keys, html.Span(hint)], className="legend"),
        reading,
        {"tsv": lambda: _link_table(links, passing, view.sample), "graphml": lambda: _graphml(view, passing)},
        lambda: network_figure(drawing, height + 60, overview=False),
    )


def _chromosome(view: View) -> str | None:
    """The chromosome in view, or None where the graph's card explains that there is none."""
    try:
        return _scope(view.only(*_SCOPE_KEYS)).chrom if len(view.links) else None
    except NotFound:
        return None


def whole_chromosome(view: View) -> Card | None:
    links, chrom = view.links, _chromosome(view)
    if chrom is None:
        return None
    every = network.on_chromosome(links, chrom)
    if not len(every):
        return None
    drawn = network.strongest(links, every, _MOST_IN_OVERVIEW)
    placed = ring_layout(links.element[drawn], links.gene_row[drawn], links.components[drawn], 1.3)
    reading = _tally(links, every, view.sample) + f" The {len(drawn):,} strongest are drawn." * (
        len(drawn) < len(every)
    )
    figure = network_figure(Drawing(links, drawn, placed, view.sample), 400, overview=True)
    files = {"tsv": lambda: _link_table(links, every, view.sample), "graphml": lambda: _graphml(view, every)}
    return Card(
        Chart(figure, f"{reading} Click a gene to open its component.", pd.DataFrame()), f"All of {chrom}", files=files
    )


def components(view: View) -> Grid | None:
    links = view.links
    if not len(links):
        return None
    table = network.component_table(links)
    fields = [
        Field("hub", "Busiest gene", html.I, "The component's gene with the most links."),
        Field("chrom"),
        Field("genes"),
        Field("elements"),
        Field("links"),
    ]
    fields += [Field("silencer_links", "Silencing")] * bool(links.silences.any())
    if view.sample:
        active = np.bincount(links.components[links.active_in(view.sample)], minlength=len(table) + 1)[1:]
        table = table.assign(active_links=active)
        fields.append(Field("active_links", "Active", meaning="Links whose element is active in the chosen sample."))
    largest = numbers.share(table["links"][0] / len(links))
    reading = f"The static network has {counted(len(table), 'component')}; the largest holds {largest} of the links."
    return Grid(
        table,
        fields,
        reading,
        opens=lambda row: target("/network", component=row["component"]),
        is_chosen=lambda row: row["component"] == view.number("component", 0),
        page_size=12,
    )


PAGE = Page(
    "/network",
    "Network",
    "How are elements and genes wired together? Choose a sample to light its active network.",
    [
        Section("graph", "Network", graph_card, (*_SCOPE_KEYS, "sample", "type", "show")),
        Section("chromosome", "The whole chromosome", whole_chromosome, (*_SCOPE_KEYS, "sample"), 6),
        Section("components", "Components", components, ("component", "sample"), 6),
    ],
)
