"""Figures of a contrast."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from cislink.components.figures import basic, theme
from cislink.components.figures.theme import Figure, Trace, packed, plain
from cislink.core import numbers

# What is higher in the test is dark blue and points up; what is higher in the control is brown and points down.
TEST, CONTROL, OPPOSITE = theme.ACCENT, "#A9743B", "#CC79A7"
_UP, _DOWN = {"color": TEST, "symbol": "triangle-up"}, {"color": CONTROL, "symbol": "triangle-down"}
_LINK_MARKERS = {"opposite": {"color": OPPOSITE, "symbol": "x"}, "lost": _DOWN, "gained": _UP}
_GRID = (110, 70)  # about four pixels a cell
_NARROWEST = (330, 200)  # pixels inside the axes
_NAMED_UNITS, _NAMED_GENES = 12, 10
_LINE, _LONGEST_LABEL = 13, 22
_LABEL = {"font": {"size": 10, "color": theme.INK}, "bgcolor": "rgba(255,255,255,0.85)", "borderpad": 0}
_HEIGHT = 330

# Rows of a table to their names and their targets. It is asked only for the rows that are drawn.
Describe = Callable[[pd.DataFrame], tuple[list[str], list[str]]]


def _visible(table: pd.DataFrame, x: str, y: str, among: pd.Series) -> pd.DataFrame:
    """Of the rows `among`, the first in each small cell of the plot: the others would lie hidden under it."""
    cells = np.zeros(len(table), np.int32)
    for column, steps in zip((x, y), _GRID, strict=True):
        values = table[column].to_numpy()
        cells = cells * (steps + 1) + ((values - values.min()) * (steps / (np.ptp(values) or 1))).astype(np.int32)
    rows = np.flatnonzero(among)
    return table.take(np.sort(rows[np.unique(cells[rows], return_index=True)[1]]))


def _cloud(
    table: pd.DataFrame, x: str, y: str, markers: dict[str, dict], labels: dict[str, str], describe: Describe
) -> list[Trace]:
    """Rows whose `change` has a marker can be clicked. The others are a grey ground."""

    def points(rows: pd.DataFrame) -> Trace:
        return {"type": "scatter", "mode": "markers", "x": packed(rows[x].to_numpy()), "y": packed(rows[y].to_numpy())}

    ground = _visible(table, x, y, ~table["change"].isin(list(markers)))
    look = {"marker": {"color": theme.INACTIVE, "size": 4.5}, "hoverinfo": "skip", "showlegend": False}
    traces = [points(ground) | look]
    for change, marker in markers.items():
        among = table["change"] == change
        if not among.any():
            continue
        rows = _visible(table, x, y, among)
        names, targets = describe(rows)
        look = {
            "name": f"{labels[change]} ({among.sum():,})",
            "marker": marker | {"size": 6, "opacity": 0.8},
            "hovertext": [plain(name) for name in names],
            "hovertemplate": "%{hovertext}<br>%{x:.2f}, %{y:.2f}<extra></extra>",
            "customdata": targets,
        }
        traces.append(points(rows) | look)
    return traces


def _clear_labels(points: pd.DataFrame, spans: tuple[float, float], most: int) -> list[dict]:
    """Names above or else below their points, in order, as far as they stay clear of each other.

    `points` have x, y and name. `spans` are the axes' ranges; room is reckoned for the narrowest plot.
    """
    labels: list[dict] = []
    taken: list[tuple[float, float, float]] = []  # each label's middle, and half of its width, in pixels
    points = points.assign(across=points["x"] / spans[0] * _NARROWEST[0], up=points["y"] / spans[1] * _NARROWEST[1])
    if len(points) <= most:  # then the points are few and large, and must not be covered either
        taken += [(across, up, 5) for across, up in zip(points["across"], points["up"], strict=True)]
    for x, y, name, across, height in points[["x", "y", "name", "across", "up"]].itertuples(index=False):
        half = 3.2 * len(name[:_LONGEST_LABEL])
        for shift in _LINE, -_LINE:
            up = height + shift
            if all(abs(across - left) > half + other or abs(up - top) > _LINE - 1 for left, top, other in taken):
                taken.append((across, up, half))
                labels.append({"x": x, "y": y, "yshift": shift, "text": plain(name, _LONGEST_LABEL), **_LABEL})
                break
        if len(labels) == most:
            break
    return labels


def _gene_labels(table: pd.DataFrame, x: str, y: str, sides: tuple[str, str]) -> list[dict]:
    """The outermost genes of the two sides, by turns. Names further in would hide the points."""
    changed = table[table["change"].isin(sides)]
    changed = changed.take(np.argsort(-(changed[x] * changed[y]).abs()))
    leaders = changed.groupby("change", observed=True).head(_NAMED_GENES).drop_duplicates("gene")
    turn = leaders.groupby("change", observed=True).cumcount()
    points = pd.DataFrame({"x": leaders[x], "y": leaders[y], "name": leaders["gene"]})
    spans = np.ptp(table[x].to_numpy()) or 1, np.ptp(table[y].to_numpy()) or 1
    labels = _clear_labels(points.take(np.argsort(turn, kind="stable")), spans, _NAMED_GENES)
    return [label | {"text": f"<i>{label['text']}</i>"} for label in labels]


def fold_axis(what: str, test: str, control: str) -> dict:
    return theme.axis(f"{what}log₂ ({plain(test, 20)} / {plain(control, 20)})", zeroline=True, zerolinecolor=theme.RULE)


def change_plot(
    table: pd.DataFrame, is_volcano: bool, folds: dict, labels: dict[str, str], describe: Describe
) -> Figure:
    """A volcano or an MA plot, of elements or genes with the surest first. `folds` is the fold changes' axis."""
    if is_volcano:
        table = table[table["p_value"].notna()]
        table = table.assign(surprise=-np.log10(table["p_value"].clip(lower=1e-300)))
        (x, y), axes = ("log2_fold", "surprise"), (folds, theme.axis("−log₁₀ p", rangemode="tozero"))
    else:
        (x, y), axes = ("level", "log2_fold"), (theme.axis("Mean level (log₂)"), folds)
    traces = _cloud(table, x, y, {"down": _DOWN, "up": _UP}, labels, describe)
    names = _gene_labels(table, x, y, ("up", "down")) if "gene" in table else []
    return theme.figure(traces, *axes, _HEIGHT, annotations=names, showlegend=True)


def element_against_gene(links: pd.DataFrame, x_axis: dict, y_axis: dict, describe: Describe) -> Figure:
    """`links` have both fold changes, their `change` and their `gene`."""
    x, y = "element_log2_fold", "gene_log2_fold"
    traces = _cloud(links, x, y, _LINK_MARKERS, {kind: kind.capitalize() for kind in _LINK_MARKERS}, describe)
    names = _gene_labels(links, x, y, ("gained", "lost"))
    return theme.figure(traces, x_axis, y_axis, _HEIGHT, annotations=names, showlegend=True)


def unit_map(units: pd.DataFrame, shares: np.ndarray, sides: tuple[str, str], shape_by: str | None) -> Figure:
    """A PCA. `units` have unit, is_test, pc1, pc2, the `target` of a click, and any column `shape_by`."""
    shapes = list(units[shape_by].dropna().unique()) if shape_by else []
    if not 1 < len(shapes) <= len(theme.SYMBOLS):
        shapes = []
    symbol_of = dict(zip(shapes, theme.SYMBOLS, strict=False))
    units = units.assign(symbol=units[shape_by].map(symbol_of).fillna("circle-open") if shapes else "circle")
    traces = []
    for label, is_test, colour in zip(sides, (True, False), (TEST, CONTROL), strict=True):
        side = units[units["is_test"] == is_test]
        marker = {"color": colour if is_test else "white", "line": {"color": colour, "width": 2}, "size": 9}
        points = {
            "type": "scatter",
            "mode": "markers",
            "x": list(side["pc1"]),
            "y": list(side["pc2"]),
            "marker": marker | {"symbol": list(side["symbol"])},
            "hovertext": [plain(name) for name in side["unit"]],
            "hoverinfo": "text",
            "customdata": list(side["target"]),
            "cliponaxis": False,
            "showlegend": False,
        }
        traces += [points, theme.key(plain(label, 24), colour, "circle") | {"marker": marker}]
    traces += [theme.key(plain(shape, 16), theme.MUTED, symbol) for shape, symbol in symbol_of.items()]
    places = units[["pc1", "pc2"]]
    reach = (places.max() - places.min()).replace(0, 1)
    x_axis, y_axis = [
        theme.axis(
            f"{column.upper()} ({numbers.share(share)} of the variance)",
            range=[places[column].min() - 0.25 * reach[column], places[column].max() + 0.25 * reach[column]],
        )
        for column, share in zip(places, shares, strict=True)
    ]
    # Those that lie furthest from their own side are named first: they are the outliers.
    astray = ((places - places.groupby(units["is_test"]).transform("median")) ** 2).sum(axis=1)
    named = pd.DataFrame({"x": units["pc1"], "y": units["pc2"], "name": units["unit"]}).take(np.argsort(-astray))
    most = _NAMED_UNITS if len(units) <= _NAMED_UNITS else 3
    labels = _clear_labels(named, (1.5 * reach["pc1"], 1.5 * reach["pc2"]), most)
    clear = [label | {"bgcolor": None, "font": {"size": 10}} for label in labels]
    return theme.figure(traces, x_axis, y_axis, _HEIGHT, showlegend=True, annotations=clear)


def target_bars(shifts: pd.DataFrame, folds: dict) -> Figure:
    """The mean change of each set of genes, with its 95% interval, and that of their matched genes as a mark."""
    rows = list(range(len(shifts)))
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": list(shifts["mean_log2_fold"]),
        "y": rows,
        "error_x": {"array": list(1.96 * shifts["standard_error"]), "color": theme.INK, "thickness": 1, "width": 3},
        "marker": {"color": np.where(shifts["expected_to"] == "rise", TEST, CONTROL).tolist(), "opacity": 0.85},
        "hovertext": [f"p = {numbers.decimal(p)}" for p in shifts["p_value"]],
        "hovertemplate": "%{x:.2f}; %{hovertext}<extra></extra>",
        "showlegend": False,
    }
    matched = {
        "type": "scatter",
        "mode": "markers",
        "name": "Genes matched in expression",
        "x": list(shifts["matched_log2_fold"]),
        "y": rows,
        "marker": {"symbol": "diamond", "size": 9, "color": "white", "line": {"color": theme.INK, "width": 1.5}},
        "hovertemplate": "%{x:.2f}<extra></extra>",
    }
    names = [f"{plain(row.rule, 20)}<br>{row.genes:,} that should {row.expected_to}" for row in shifts.itertuples()]
    y = theme.named_axis(names, autorange="reversed") | {"ticktext": names}
    return theme.figure([bars, matched], folds | {"showgrid": True}, y, _HEIGHT, showlegend=True, bargap=0.45)


def link_bars(counts: pd.Series, targets: list[str]) -> Figure:
    """`counts` are by kind of change."""
    colours = [_LINK_MARKERS.get(kind, {"color": theme.INACTIVE})["color"] for kind in counts.index]
    return basic.row_bars(
        [kind.capitalize() for kind in counts.index], list(counts), "Links", colours, targets, height=300
    )
