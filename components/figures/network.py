"""A network as Cytoscape elements, or as a plotly figure for large ones and for saving."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cislink.components.figures import theme
from cislink.components.figures.network_layout import Placed
from cislink.components.figures.theme import Figure, packed, plain, strokes
from cislink.components.figures.tracks import pair_target
from cislink.components.view import target
from cislink.core.analysis.links import Links
from cislink.core.schema import ELEMENT_TYPES

_LOOKS = [*ELEMENT_TYPES, "inactive"]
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
            **{"shape": "rectangle", "background-color": theme.GENE, "width": "data(size)", "height": "data(size)"},
            **{
                "label": "data(label)",
                "font-family": "Inter, Arial, sans-serif",
                "font-size": "data(font)",
                "font-style": "italic",
            },
            **{"color": theme.INK, "text-valign": "bottom", "text-margin-y": 2, "min-zoomed-font-size": 5},
            **{"text-outline-color": "white", "text-outline-width": 2, "z-index": 2},
        },
    },
    {"selector": ".asked", "style": {"border-width": 2.5, "border-color": theme.INK, "font-weight": "bold"}},
]


@dataclass(frozen=True)
class Drawing:
    """Some of the links, placed, with one sample's active network lit."""

    links: Links
    chosen: np.ndarray
    placed: Placed
    sample: str | None
    gene_row: int | None = None

    @property
    def element_looks(self) -> np.ndarray:
        """Places in _LOOKS."""
        elements = self.placed.elements
        lit = self.links.result.active_in(self.sample)[elements] if self.sample else True
        return np.where(lit, self.links.element_types[elements], _LOOKS.index("inactive"))

    @property
    def gene_sizes(self) -> np.ndarray:
        degrees = self.links.gene_degrees[self.placed.genes]
        return 12 + 22 * np.sqrt(degrees / max(degrees.max(), 20))

    @property
    def font_size(self) -> float:
        """Larger in a wide drawing, so that names can still be read when all of it is in view."""
        shrink = (np.ptp(self.placed.xy, axis=0) / _FRAME).max()
        return round(float(np.clip(10 * shrink, 11, 20)), 1)

    @property
    def gene_names(self) -> list[str]:
        return self.links.result.genes["gene"].take(self.placed.genes).tolist()


def cytoscape_elements(drawing: Drawing) -> list[dict[str, Any]]:
    """A node or edge leads to its locus through `go`. An id never names two different things."""
    placed, names, first_gene = drawing.placed, drawing.gene_names, len(drawing.placed.elements)
    places = list(
        drawing.links.result.elements.take(placed.elements)[["chrom", "start", "end"]].itertuples(index=False)
    )
    looks = [_LOOKS[code] for code in drawing.element_looks]
    ids = [f"e{row}" for row in placed.elements] + [f"g{row}" for row in placed.genes]
    its_gene = dict(zip(placed.source.tolist(), (placed.target - first_gene).tolist(), strict=True))
    data: list[dict[str, Any]] = [
        {"go": pair_target(place.chrom, place.start, place.end, None, "/locus", q=names[its_gene[node]])}
        for node, place in enumerate(places)
    ]
    font = drawing.font_size
    data += [
        {"go": target("/locus", q=name), "label": name, "font": font, "size": round(size, 1)}
        for name, size in zip(names, drawing.gene_sizes.tolist(), strict=True)
    ]
    classes = looks + ["gene" + " asked" * bool(row == drawing.gene_row) for row in placed.genes]
    nodes = [
        {"data": {"id": name, **own}, "position": {"x": x, "y": y}, "classes": look}
        for name, own, (x, y), look in zip(ids, data, placed.xy.round(1).tolist(), classes, strict=True)
    ]
    edges = []
    for source, end, silences in zip(
        placed.source.tolist(), placed.target.tolist(), drawing.links.silences[drawing.chosen].tolist(), strict=True
    ):
        gene, place = names[end - first_gene], places[source]
        go = pair_target(place.chrom, place.start, place.end, gene, "/locus", q=gene)
        ends = {"id": ids[source] + ids[end], "source": ids[source], "target": ids[end], "go": go}
        edges.append({"data": ends, "classes": looks[source] + " silences" * silences})
    return nodes + edges


def _edges(placed: Placed, chosen: np.ndarray, line: dict[str, Any]) -> theme.Trace:
    x, y = (strokes(placed.xy[placed.source[chosen], side], placed.xy[placed.target[chosen], side]) for side in (0, 1))
    return {"x": packed(x), "y": packed(y), "mode": "lines", "line": line, "opacity": 0.55, "showlegend": False}


def network_figure(drawing: Drawing, height: int, overview: bool) -> Figure:
    """An `overview` has small marks and no labels, and its genes lead to their components."""
    placed, looks = drawing.placed, drawing.element_looks
    xy, count = placed.xy, len(placed.elements)
    kind = "scattergl" if len(xy) > _WEBGL_NODES else "scatter"
    span = np.maximum(np.ptp(xy, axis=0), 1)
    scale = float(
        np.clip(70 / np.sqrt(len(xy)) / 8, 0.14, 0.55) if overview else min(800 / span[0], (height - 90) / span[1], 1)
    )
    edges, nodes = list[theme.Trace](), list[theme.Trace]()
    dashed = drawing.links.silences[drawing.chosen] & (not overview)
    for code, look in reversed(list(enumerate(_LOOKS))):
        own, colour = looks[placed.source] == code, _COLOURS[look]
        if own.any():
            line = {"color": colour, "width": max(1.3 * scale, 0.5)}
            edges += [_edges(placed, own & ~dashed, line), _edges(placed, own & dashed, line | {"dash": "dot"})]
            rim = {"color": "white" if look != "dual" else theme.INK, "width": 0 if overview else scale}
            marker = {
                "color": colour,
                "size": 14 * scale,
                "symbol": "circle" if overview else _SYMBOLS[look],
                "line": rim,
            }
            x, y = xy[:count][looks == code].T
            name = f"Inactive in {plain(drawing.sample, 20)}" if look == "inactive" else look.capitalize()
            nodes.append(
                {"x": packed(x), "y": packed(y), "mode": "markers", "marker": marker, "name": name, "legendrank": code}
            )
    names, components = drawing.gene_names, drawing.links.gene_components[placed.genes].tolist()
    genes: dict[str, Any] = {
        **{
            "x": packed(xy[count:, 0]),
            "y": packed(xy[count:, 1]),
            "name": "Gene",
            "mode": "markers" if overview else "markers+text",
        },
        **{
            "text": [f"<i>{plain(name)}</i>" for name in names],
            "textposition": "bottom center",
            "textfont": {"size": max(drawing.font_size * scale, 4)},
        },
        "marker": {
            "color": theme.GENE,
            "symbol": "square",
            "size": packed(drawing.gene_sizes * scale),
            "line": {"width": 0},
            "opacity": 1,
        },
        "hoverinfo": "text",
        "customdata": [f"?component={number}" for number in components],
    }
    traces = [{"type": kind, "hoverinfo": "skip", **trace} for trace in (*edges, *nodes, genes)]
    y_axis = {"visible": False, "scaleanchor": "x", "autorange": "reversed"}
    return theme.figure(
        traces,
        {"visible": False},
        y_axis,
        height,
        showlegend=True,
        legend={"itemsizing": "constant", "y": 1},
        hoverdistance=30,
    )
