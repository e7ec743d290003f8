"""A sample's own network, from left to right: factors, their sites, enhancers, genes and the genes' expression.

Across, positions are shares of the width. Down, they are pixels, so that the loops keep their shape at any width.
"""

from typing import Any

import numpy as np
import pandas as pd

from cislink.components.figures import theme
from cislink.components.figures.theme import Figure, Trace, plain
from cislink.components.figures.tracks import pair_target
from cislink.components.view import target
from cislink.core import numbers
from cislink.core.analysis.factors.circuit import Circuit
from cislink.core.analysis.factors.sites import sites_of
from cislink.core.analysis.sample_expression import expression_by_sample
from cislink.core.analysis.specific import gene_kind

# None is the colour of an enhancer, a silencer or a gene.
_FACTOR_COLOURS = [theme.ACCENT, "#C0568F", "#2E9BD6", "#8C7A5B"]
_EXPRESSION_COLOURS = [[0, "#F6F4FA"], [0.35, "#DDD3EC"], [0.65, "#8E70BF"], [1, "#3A2168"]]
_MARGIN = {"l": 150, "r": 10, "t": 92, "b": 56, "autoexpand": False}
_ROW, _GENE_ROW, _FACTOR_ROW = 13, 22, 120  # the least pixels for each
_RADIUS = 29
_SITES_X, _SITE_STEP, _ELEMENT_X, _GENE_X, _HEAT_X = 0.3, 0.018, 0.445, 0.61, 0.74
_LABEL_WIDTH, _GUIDE = 0.068, "#E3E7EC"
_MOST_SAMPLES = 18


def _rows(count: int, height: float) -> np.ndarray:
    return (np.arange(count) + 0.5) * height / count


def _s_curves(left: float, right: float, start: np.ndarray, end: np.ndarray, **line: Any) -> Trace:
    """Lines that leave `left` and reach `right` level, from each height in `start` to that in `end`."""
    along = np.linspace(0, 1, 25)
    eased = along**2 * (3 - 2 * along)
    x = theme.strokes(*(np.full(len(start), left + (right - left) * step) for step in along))
    y = theme.strokes(*(start + (end - start) * step for step in eased))
    return {"x": theme.packed(x), "y": theme.packed(y), "mode": "lines", "line": line, "hoverinfo": "skip"}


def _arrow(points: list[complex], colour: str, width: float) -> list[dict[str, Any]]:
    """A cubic curve and its head. Points are pixels right (real) and up (imaginary) from the top of the factors."""

    def written(*corners: complex) -> str:
        return " ".join(f"{corner.real:.1f},{corner.imag:.1f}" for corner in corners)

    start, first, second, tip = points
    heading, size = (tip - second) / abs(tip - second), 6 + width
    neck, barb = tip - heading * size, heading * 0.45j * size
    anchor = {"type": "path", "xref": "paper", "yref": "paper", "xanchor": 0, "yanchor": 1}
    anchor |= {"xsizemode": "pixel", "ysizemode": "pixel"}
    curve = {"path": f"M{written(start)}C{written(first, second, neck)}", "line": {"color": colour, "width": width}}
    head = f"M{written(tip)}L{written(neck + barb)}L{written(neck - barb)}Z"
    return [anchor | curve, anchor | {"path": head, "fillcolor": colour, "line": {"width": 0}}]


def _rim(height: float, degrees: float, beyond: float = 0) -> complex:
    """A point on, or this far beyond, the rim of the factor at that height. Angles run anticlockwise from the right."""
    return complex(-1j * height + (_RADIUS + 2 + beyond) * np.exp(1j * np.radians(degrees)))


def _loop_points(source: int, end: int, heights: np.ndarray) -> list[complex]:
    """Neighbours are joined directly, and others by arcs on the left. A factor's own loop goes where there is room."""
    here, there = heights[source], heights[end]
    down, apart = int(np.sign(end - source)), abs(end - source)
    if apart == 0:
        side = {len(heights) - 1: 270, 0: 90}.get(source, 180)
        leaves, enters = side - 15, side + 15
        return [_rim(here, leaves), _rim(here, leaves - 7, 38), _rim(here, enters + 7, 38), _rim(here, enters)]
    if apart == 1:
        leaves, enters = -90 * down - 16, 90 * down + 16
        return [_rim(here, leaves), _rim(here, leaves, 24), _rim(there, enters, 24), _rim(there, enters)]
    lane = 2 * (apart - 2) + (0 if down > 0 else 1)  # counted outwards, so that no two arcs meet at their ends
    slope, bulge = 56 - 17 * lane, 78 + 16 * lane
    start, tip = _rim(here, 180 + slope * down), _rim(there, 180 - slope * down)
    pull = (-bulge - start.real) / 0.75  # a cubic curve goes three quarters of the way to its control points
    along = 0.22 * (tip - start)
    return [start, start + pull + along, tip + pull - along, tip]


def _loops(circuit: Circuit, heights: np.ndarray) -> list[dict[str, Any]]:
    counts, shapes = circuit.loops, []
    for source, end in np.argwhere(counts).tolist():
        width = min(0.5 + 0.8 * np.sqrt(counts[source, end]), 3.2)
        shapes += _arrow(_loop_points(source, end, heights), _FACTOR_COLOURS[source], float(width))
    return shapes


def _factor_nodes(circuit: Circuit, heights: np.ndarray) -> Trace:
    names, tips = circuit.factor_names, []
    for name, counts in zip(names, circuit.loops, strict=True):
        loops = [f"{count} of {plain(other)}" for other, count in zip(names, counts, strict=True) if count]
        tips.append(f"<b>{plain(name)}</b>" + (f"<br>Enhancers with its site: {', '.join(loops)}" if loops else ""))
    return {
        "x": [0] * len(names),
        "y": heights.tolist(),
        "mode": "markers+text",
        "marker": {"size": 2 * _RADIUS, "color": _FACTOR_COLOURS[: len(names)], "opacity": 1, "line": {"width": 0}},
        "text": [f"<b>{plain(name, 9)}</b>" for name in names],
        "textfont": {"color": "white", "size": [min(13, 72 / min(len(name), 9)) for name in names]},
        "hovertext": tips,
        "customdata": [target(factor=name) for name in names],
        "cliponaxis": False,
    }


def _placed_links(circuit: Circuit) -> pd.DataFrame:
    """The drawn links with `place` (their gene's) and `offset` (from its TSS), by gene and then from 5′ to 3′."""
    links, pairs = circuit.links, circuit.links.pairs(circuit.drawn, circuit.sample)
    table = links.result.link_table(pairs)
    table["element"] = links.element[circuit.drawn]
    table["place"] = pd.Index(circuit.gene_rows).get_indexer(links.gene_row[circuit.drawn])
    downstream = (table["start"] > table["tss"].astype(float)) == (table["strand"] != "-")
    table["offset"] = table["distance"].astype(float) * np.where(downstream, 1, -1)
    return table.sort_values(["place", "offset"], ignore_index=True)


def _signed_length(offset: float) -> str:
    if np.isnan(offset):
        return ""
    digits = 0 if abs(offset) >= 9_950 else 1
    return f"{offset / 1_000:+,.{digits}f} kb".replace("-", "−")


def _enhancers(circuit: Circuit, elements: pd.DataFrame, factor_y: np.ndarray, y: np.ndarray) -> list[Trace]:
    """Each factor's lines to its sites, the sites as a row of dots, and the enhancers."""
    holds = circuit.sites_in(elements["element"].to_numpy())
    columns = _SITES_X + _SITE_STEP * np.arange(holds.shape[1])
    fans, dots = [], []
    for bound, start, x, colour in zip(holds.T, factor_y, columns, _FACTOR_COLOURS, strict=False):
        fan = _s_curves(0, _SITES_X - _SITE_STEP, np.full(bound.sum(), start), y[bound], color=colour, width=1.1)
        fans.append(fan | {"opacity": 0.5})
        marker = {"size": np.where(bound, 8, 3).tolist(), "color": np.where(bound, colour, theme.RULE).tolist()}
        marker |= {"opacity": 1, "line": {"width": 0}}
        dots.append({"x": [x] * len(y), "y": y.tolist(), "mode": "markers", "marker": marker, "hoverinfo": "skip"})
    rows = list(elements.itertuples())
    enhancers = {
        "x": [_ELEMENT_X] * len(y),
        "y": y.tolist(),
        "mode": "markers+text",
        "marker": {"size": 9.5, "color": theme.ENHANCER},
        "text": [f"{_signed_length(row.offset)} " for row in rows],
        "textposition": "middle left",
        "textfont": {"size": 10, "color": theme.MUTED},
        "hovertext": [f"{plain(row.chrom)}:{row.start:,}-{row.end:,} → <i>{plain(row.gene)}</i>" for row in rows],
        "customdata": [pair_target(row.chrom, row.start, row.end, row.gene, "/locus", q=row.gene) for row in rows],
    }
    guides = _s_curves(_SITES_X - _SITE_STEP, _ELEMENT_X - _LABEL_WIDTH, y, y, color=_GUIDE, width=1)
    return [guides, *fans, *dots, enhancers]


def _link_lines(links: pd.DataFrame, start: np.ndarray, end: np.ndarray) -> list[Trace]:
    """A trace has one width, so scores are drawn in four steps."""
    steps = np.ceil(4 * (links["score"] / links["score"].max()).fillna(0.5).clip(0.01, 1)).to_numpy()
    return [
        _s_curves(_ELEMENT_X, _GENE_X, start[steps == step], end[steps == step], color=theme.ENHANCER, width=0.6 * step)
        for step in np.unique(steps).tolist()
    ]


def _gene_nodes(names: list[str], heights: np.ndarray) -> Trace:
    return {
        "x": [_GENE_X] * len(names),
        "y": heights.tolist(),
        "mode": "markers+text",
        "marker": {"size": 13, "color": theme.GENE, "symbol": "square"},
        "text": [f" <i>{plain(name, 11)}</i>" for name in names],
        "textposition": "middle right",
        "textfont": {"size": 12.5},
        "hovertext": [f"<i>{plain(name)}</i>" for name in names],
        "customdata": [target("/locus", q=name) for name in names],
    }


def _short(level: float) -> str:
    return f"{level / 1_000:g}k" if level >= 1_000 else f"{level:g}"


def _expression_map(circuit: Circuit, names: list[str], heights: np.ndarray) -> tuple[list[Trace], list[dict]]:
    """The genes' expression in each sample, with its labels; nothing where fewer than two samples have any."""
    levels = expression_by_sample(circuit.study, circuit.gene_rows, circuit.sample, _MOST_SAMPLES)
    if levels.shape[1] < 2:
        return [], []
    step = (1 - _HEAT_X) / max(levels.shape[1], 8)
    x = _HEAT_X + step * (np.arange(levels.shape[1]) + 0.5)
    unit = circuit.study.measurements.expression_unit
    tips = [
        [f"<i>{plain(gene)}</i> in {plain(sample)}: {numbers.decimal(level)} {unit}" for sample, level in row.items()]
        for gene, (_, row) in zip(names, levels.iterrows(), strict=True)
    ]
    key = {"orientation": "h", "x": _HEAT_X, "xanchor": "left", "xpad": 0, "y": 0, "yanchor": "top", "ypad": 8}
    key |= {"len": step * len(x), "thickness": 7, "outlinewidth": 0, "tickfont": {"size": 10, "color": theme.MUTED}}
    logs = np.log10(1 + levels.to_numpy())
    marks = [0, *10 ** np.arange(1, np.nanmax(logs, initial=1))]
    key |= {"tickvals": np.log10(1 + np.array(marks)).tolist(), "ticktext": [_short(mark) for mark in marks]}
    key |= {"tickangle": 0, "title": {"text": f"Expression ({unit})", "side": "bottom", "font": key["tickfont"]}}
    heat = {
        "type": "heatmap",
        "x": x.tolist(),
        "y": heights.tolist(),
        "z": logs.round(3).tolist(),
        "zmin": 0,
        "zmax": float(np.nanmax(logs, initial=1)),
        "xgap": 1.5,
        "ygap": 1.5,
        "colorscale": _EXPRESSION_COLOURS,
        "colorbar": key,
        "hovertext": tips,
    }
    labels = []
    for at, sample in zip(x.tolist(), levels, strict=True):
        is_chosen = sample == circuit.sample
        text = f"<b>{plain(sample, 12)}</b>" if is_chosen else plain(sample, 12)
        labels.append(_column_label(text, at, theme.INK if is_chosen else theme.MUTED))
    return [heat], labels


def _column_label(text: str, x: float, colour: str) -> dict[str, Any]:
    place = {"x": x, "y": 1, "yref": "paper", "yanchor": "bottom", "textangle": -90}
    return place | {"text": text, "font": {"size": 10, "color": colour}}


def _captions(circuit: Circuit) -> list[dict[str, Any]]:
    def caption(text: str, x: float, anchor: str, **more: Any) -> dict[str, Any]:
        return {"text": text, "x": x, "xanchor": anchor, "yref": "paper", "align": anchor, **more}

    above = {"y": 1, "yanchor": "bottom", "yshift": 4, "font": {"size": 12, "color": theme.INK}}
    below = {"y": 0, "yanchor": "top", "yshift": -8, "font": {"size": 10, "color": theme.MUTED}}
    title = above | {"yshift": 46, "xshift": 8 - _MARGIN["l"], "font": {"size": 15, "color": theme.INK}}
    sites = [
        _column_label(plain(name, 9), _SITES_X + _SITE_STEP * place, _FACTOR_COLOURS[place])
        for place, name in enumerate(circuit.factor_names)
    ]
    sites_middle = _SITES_X + _SITE_STEP * (len(sites) - 1) / 2
    about = f"Sites from {sites_of(circuit.study).source}; links from the {plain(circuit.links.result.title)} method"
    subtitle = f"<span style='font-size:11px;color:{theme.MUTED}'>{about}</span>"
    kind = gene_kind(circuit.links, circuit.sample)
    captions = [
        caption(
            f"<b>Predicted regulatory network of {plain(circuit.sample, 40)}</b><br>{subtitle}", 0, "left", **title
        ),
        caption("<b>Leading factors</b>", 0, "center", **above),
        caption("<b>Enhancers</b>", _ELEMENT_X, "center", **above),
        caption(
            f"<b>{kind.capitalize()} genes</b>",
            _GENE_X,
            "left",
            **above,
            xshift=-12,
        ),
        caption("Dot: holds the<br>factor's site", sites_middle, "center", **below),
        caption(
            "Distance from its upper gene's TSS;<br>line width: link score", _ELEMENT_X, "left", **below, xshift=-40
        ),
    ]
    if circuit.loops.any():
        captions.append(
            caption("Arrow: sites in enhancers of that<br>factor's gene; wider for more", 0, "center", **below)
        )
    return [*captions, *sites]


def circuit_figure(circuit: Circuit) -> Figure:
    links = _placed_links(circuit)
    elements = links.drop_duplicates("element")
    genes = circuit.links.result.genes["gene"].take(circuit.gene_rows).tolist()
    height = round(max(_ROW * len(elements), _GENE_ROW * len(genes), _FACTOR_ROW * len(circuit.factors)))
    factor_y, element_y, gene_y = (_rows(len(nodes), height) for nodes in (circuit.factors, elements, genes))
    link_starts = element_y[pd.Index(elements["element"]).get_indexer(links["element"])]
    heat, sample_labels = _expression_map(circuit, genes, gene_y)
    traces = [
        *_link_lines(links, link_starts, gene_y[links["place"]]),
        *_enhancers(circuit, elements, factor_y, element_y),
        _gene_nodes(genes, gene_y),
        _factor_nodes(circuit, factor_y),
        *heat,
    ]
    return theme.figure(
        [{"type": "scatter", "hoverinfo": "text", **trace} for trace in traces],
        {"visible": False, "range": [0, 1 if heat else _HEAT_X]},
        {"visible": False, "range": [height, 0]},
        height + _MARGIN["t"] + _MARGIN["b"],
        margin=_MARGIN,
        showlegend=False,
        shapes=_loops(circuit, factor_y),
        annotations=[*_captions(circuit), *sample_labels],
    )
