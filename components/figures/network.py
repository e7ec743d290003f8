"""A network as Cytoscape elements, or as a plotly figure for large ones and for saving."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cislink.components.figures import theme
from cislink.components.figures.network_layout import Placed
from cislink.components.figures.theme import Figure, packed, plain, strokes
from cislink.components.figures.tracks import pair_target
from cislink.components.view import target
from cislink.core.analysis.links import Links
from cislink.core.schema import ELEMENT_TYPES

_LOOKS = [*ELEMENT_TYPES, "inactive"]
_INACTIVE = _LOOKS.index("inactive")
_COLOURS = {**theme.TYPE_COLOURS, "inactive": theme.INACTIVE}
_SYMBOLS = {"enhancer": "circle", "silencer": "circle-dot", "dual": "circle-cross", "inactive": "circle"}
_WEBGL_NODES = 2_000
_FRAME = (900, 510)  # about the pixels that a drawing is fitted into

STYLESHEET = [
    {
        "selector": "node",
        "style": {"width": 14, "height": 14, "border-width": 1, "border-color": "white", "overlay-opacity": 0},
    },
    {"selector": "edge", "style": {"width": 1.6, "opacity": 0.8, "curve-style": "straight", "overlay-opacity": 0}},
    *(
        {
            "selector": f".{look}",
            "style": {"background-color": colour, "line-color": colour, "target-arrow-color": colour},
        }
        for look, colour in _COLOURS.items()
    ),
    {
        "selector": "node.silencer",
        "style": {
            "border-width": 4,
            "border-color": theme.SILENCER,
            "background-color": "white",
            "width": 11,
            "height": 11,
        },
    },
    {"selector": "node.dual", "style": {"border-width": 2, "border-color": theme.INK}},
    {"selector": "edge.silences", "style": {"target-arrow-shape": "tee", "arrow-scale": 0.8, "line-style": "dashed"}},
    {
        "selector": ".gene",
        "style": {
            "shape": "rectangle",
            "background-color": theme.GENE,
            "width": "data(size)",
            "height": "data(size)",
            "label": "data(label)",
            "font-family": "Inter, Arial, sans-serif",
            "font-size": "data(font)",
            "font-style": "italic",
            "color": theme.INK,
            "text-valign": "bottom",
            "text-margin-y": 2,
            "min-zoomed-font-size": 5,
            "text-outline-color": "white",
            "text-outline-width": 2,
            "z-index": 2,
        },
    },
    {"selector": ".asked", "style": {"border-width": 2.5, "border-color": theme.INK, "font-weight": "bold"}},
    # Hidden and not removed, so that the drawing is neither laid out nor fitted again.
    {"selector": ".hidden", "style": {"visibility": "hidden"}},
]


@dataclass(frozen=True)
class Drawing:
    """Some of the links, placed, with one sample's active network lit."""

    links: Links
    chosen: np.ndarray
    placed: Placed
    sample: str | None
    asked: tuple[int, ...] = ()  # the rows of the genes that the drawing is about
    active_only: bool = False

    @cached_property
    def lit(self) -> np.ndarray:
        """For each link, whether it is active."""
        return self.links.active_in(self.sample)[self.chosen]

    @cached_property
    def lit_nodes(self) -> np.ndarray:
        """For each node, whether it has an active link."""
        ends = np.r_[self.placed.source[self.lit], self.placed.target[self.lit]]
        return np.bincount(ends, minlength=len(self.placed.xy)) > 0

    @cached_property
    def element_looks(self) -> np.ndarray:
        """Places in _LOOKS."""
        elements = self.placed.elements
        return np.where(self.lit_nodes[: len(elements)], self.links.element_types[elements], _INACTIVE)

    @cached_property
    def link_looks(self) -> np.ndarray:
        return np.where(self.lit, self.element_looks[self.placed.source], _INACTIVE)

    @property
    def gene_sizes(self) -> np.ndarray:
        degrees = self.links.gene_degrees[self.placed.genes]
        return 12 + 22 * np.sqrt(degrees / max(degrees.max(), 20))

    @property
    def font_size(self) -> float:
        """Larger in a wide drawing, so that names can still be read when all of it is in view."""
        shrink = (np.ptp(self.placed.xy, axis=0) / _FRAME).max()
        return round(float(np.clip(10 * shrink, 11, 20)), 1)

    @cached_property
    def gene_names(self) -> list[str]:
        return self.links.result.genes["gene"].take(self.placed.genes).tolist()


def _link_targets(drawing: Drawing) -> list[str]:
    """For each link, the address of its evidence."""
    links = drawing.links
    places = links.result.elements.take(links.element[drawing.chosen])
    genes = links.result.genes["gene"].take(links.gene_row[drawing.chosen])
    return [
        pair_target(chrom, start, end, gene, "/locus", q=gene)
        for chrom, start, end, gene in zip(places["chrom"], places["start"], places["end"], genes, strict=True)
    ]


def _opening_links(drawing: Drawing) -> np.ndarray:
    """For each element, the link that a click opens: to a gene in view if it has one; else its strongest active one."""
    links, chosen = drawing.links, drawing.chosen
    elsewhere = ~np.isin(links.gene_row[chosen], drawing.asked)
    order = np.lexsort((-links.column("score")[chosen], ~drawing.lit, elsewhere, drawing.placed.source))
    return order[np.unique(drawing.placed.source[order], return_index=True)[1]]


def _classes(drawing: Drawing, lit: bool, *names: str) -> str:
    return " ".join([*names, "hidden"] if drawing.active_only and not lit else names)


def cytoscape_elements(drawing: Drawing) -> list[dict[str, Any]]:
    """A node or edge leads to its locus through `go`. An id never names two different things."""
    placed, link_targets, font = drawing.placed, _link_targets(drawing), drawing.font_size
    ids = [f"e{row}" for row in placed.elements] + [f"g{row}" for row in placed.genes]
    details: list[dict[str, Any]] = [{"go": link_targets[link]} for link in _opening_links(drawing)]
    kinds = [[_LOOKS[code]] for code in drawing.element_looks]
    for row, name, size in zip(placed.genes, drawing.gene_names, drawing.gene_sizes.tolist(), strict=True):
        details.append({"go": target("/locus", q=name), "label": name, "font": font, "size": round(size, 1)})
        kinds.append(["gene", "asked"] if row in drawing.asked else ["gene"])
    items = []
    for node, (x, y) in enumerate(placed.xy.round(1).tolist()):
        classes = _classes(drawing, drawing.lit_nodes[node], *kinds[node])
        items.append({"data": {"id": ids[node], **details[node]}, "position": {"x": x, "y": y}, "classes": classes})
    silences = drawing.links.silences[drawing.chosen]
    for link, (source, end) in enumerate(zip(placed.source.tolist(), placed.target.tolist(), strict=True)):
        ends = {"id": ids[source] + ids[end], "source": ids[source], "target": ids[end], "go": link_targets[link]}
        effect = "silences" if silences[link] else "enhances"
        classes = _classes(drawing, drawing.lit[link], _LOOKS[drawing.link_looks[link]], effect)
        items.append({"data": ends, "classes": classes})
    return items


def _edges(placed: Placed, chosen: np.ndarray, line: dict[str, Any]) -> theme.Trace:
    x, y = (strokes(placed.xy[placed.source[chosen], side], placed.xy[placed.target[chosen], side]) for side in (0, 1))
    return {"x": packed(x), "y": packed(y), "mode": "lines", "line": line, "opacity": 0.55, "showlegend": False}


def _element_traces(drawing: Drawing, scale: float, overview: bool) -> list[theme.Trace]:
    """All the edges and then all the elements, with the inactive ones beneath."""
    placed = drawing.placed
    dashed = np.zeros(len(drawing.chosen), bool) if overview else drawing.links.silences[drawing.chosen]
    edges, nodes = list[theme.Trace](), list[theme.Trace]()
    for code, look in reversed(list(enumerate(_LOOKS))):
        of_look, colour = drawing.link_looks == code, _COLOURS[look]
        if not of_look.any() or (drawing.active_only and code == _INACTIVE):
            continue
        line = {"color": colour, "width": max(1.3 * scale, 0.5)}
        edges += [_edges(placed, of_look & ~dashed, line), _edges(placed, of_look & dashed, line | {"dash": "dot"})]
        rim = {"color": theme.INK if look == "dual" else "white", "width": 0 if overview else scale}
        marker = {"color": colour, "size": 14 * scale, "symbol": "circle" if overview else _SYMBOLS[look], "line": rim}
        x, y = placed.xy[np.flatnonzero(drawing.element_looks == code)].T
        name = f"Inactive in {plain(drawing.sample, 20)}" if code == _INACTIVE else look.capitalize()
        points = {"x": packed(x), "y": packed(y), "mode": "markers"}
        nodes.append(points | {"marker": marker, "name": name, "legendrank": code})
    return edges + nodes


def _gene_trace(drawing: Drawing, scale: float, overview: bool) -> theme.Trace:
    first_gene = len(drawing.placed.elements)
    shown = drawing.lit_nodes[first_gene:] if drawing.active_only else slice(None)
    x, y = drawing.placed.xy[first_gene:][shown].T
    names = pd.Series(drawing.gene_names)[shown]
    sizes = packed(drawing.gene_sizes[shown] * scale)
    return {
        "x": packed(x),
        "y": packed(y),
        "name": "Gene",
        "mode": "markers" if overview else "markers+text",
        "text": [f"<i>{plain(name)}</i>" for name in names],
        "textposition": "bottom center",
        "textfont": {"size": max(drawing.font_size * scale, 4)},
        "marker": {"color": theme.GENE, "symbol": "square", "size": sizes, "line": {"width": 0}, "opacity": 1},
        "hoverinfo": "text",
        "customdata": [target(component=name) for name in names],
    }


def network_figure(drawing: Drawing, height: int, overview: bool) -> Figure:
    """An `overview` has small marks and no labels, and its genes lead to their components."""
    xy = drawing.placed.xy
    if overview:
        scale = float(np.clip(8.75 / np.sqrt(len(xy)), 0.14, 0.55))
    else:
        wide, tall = np.maximum(np.ptp(xy, axis=0), 1)
        scale = float(min(800 / wide, (height - 90) / tall, 1))
    traces = [*_element_traces(drawing, scale, overview), _gene_trace(drawing, scale, overview)]
    kind = "scattergl" if len(xy) > _WEBGL_NODES else "scatter"
    return theme.figure(
        [{"type": kind, "hoverinfo": "skip", **trace} for trace in traces],
        {"visible": False},
        {"visible": False, "scaleanchor": "x", "autorange": "reversed"},
        height,
        showlegend=True,
        legend={"itemsizing": "constant", "y": 1},
        hoverdistance=30,
    )
