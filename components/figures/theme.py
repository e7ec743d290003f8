"""The one look of every figure. Figures are plain dicts: plotly's classes would take longer than the data."""

import base64
import html
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cislink.core.colours import EFFECT_COLOURS

Figure = dict[str, Any]
Trace = dict[str, Any]

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
ENHANCER, SILENCER, DUAL = EFFECT_COLOURS["enhancer"], EFFECT_COLOURS["silencer"], "#E69F00"
INACTIVE, GENE = "#C3C9D1", "#7352A8"
INK, MUTED, RULE, GRID = "#1C2430", "#5F6B7A", "#C9CFD8", "#EEF1F4"
ACCENT, PALE_ACCENT = "#1F5FA8", "#A9C6E8"
TYPE_COLOURS = {"enhancer": ENHANCER, "silencer": SILENCER, "dual": DUAL}
# For methods, sample groups and other things whose colour has no fixed meaning.
SERIES = [ACCENT, "#56B4E9", INK, "#CC79A7", "#8C7A5B", "#8A96A6", "#0B7285", "#B8A2D0"]
SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "star"]
DASHES = ["solid", "dash", "dot", "dashdot", "longdash"]
BLUES = [[0, "#FFFFFF"], [0.3, "#D3E2F3"], [0.65, "#6B9FD4"], [1, "#12386B"]]
GREYS = [[0, "#FFFFFF"], [0.25, "#DDE1E7"], [0.26, "#A5AEBB"], [1, "#111722"]]
FONT = "Inter, 'Helvetica Neue', Arial, sans-serif"

_NAMES_IN_HALF_A_ROW = 24
_AXIS = {
    "automargin": True,
    "gridcolor": GRID,
    "linecolor": RULE,
    "showline": True,
    "tickcolor": RULE,
    "ticks": "outside",
    "ticklen": 4,
    "tickfont": {"size": 11, "color": MUTED},
    "title": {"font": {"size": 12, "color": MUTED}, "standoff": 10},
    "zeroline": False,
    "fixedrange": True,
    "separatethousands": True,
    "exponentformat": "none",
}
TEMPLATE = {
    "layout": {
        "font": {"family": FONT, "size": 12, "color": INK},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "colorway": SERIES,
        "margin": {"l": 8, "r": 12, "t": 12, "b": 8},
        "xaxis": _AXIS | {"showgrid": False},
        "yaxis": _AXIS,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "font": {"size": 11}},
        "hovermode": "closest",
        "hoverlabel": {
            "bgcolor": "white",
            "bordercolor": RULE,
            "font": {"family": FONT, "color": INK},
            "align": "left",
        },
        "annotationdefaults": {"showarrow": False, "font": {"size": 11, "color": MUTED}},
        "bargap": 0.3,
    }
}


@dataclass(frozen=True)
class Chart:
    """A figure, the one line that says what it shows, and the numbers behind it."""

    figure: Figure
    reading: str
    data: pd.DataFrame


def figure(traces: list[Trace], x: str | dict = "", y: str | dict = "", height: int = 280, **layout: Any) -> Figure:
    """`x` and `y` are each an axis title, or an axis as `axis` makes it."""
    axes = {name: axis(given) if isinstance(given, str) else given for name, given in (("xaxis", x), ("yaxis", y))}
    return {"data": traces, "layout": {"template": TEMPLATE, "height": height, **axes, **layout}}


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **settings}


def named_axis(names: list[str], title: str = "", longest: int = 26, **settings: Any) -> dict[str, Any]:
    """An axis whose positions 0, 1, 2 ... carry names. Names stay apart even where they look alike."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": [plain(name, longest) for name in names]}
    return axis(title, **{"showgrid": False, "ticks": "", "ticklabelstandoff": 5, **ticks, **settings})


def plain(text: object, longest: int = 80) -> str:
    """Users' text for a label: plotly would otherwise obey its markup and its %{fields}."""
    text = str(text)
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    return html.escape(text, quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def packed(values: np.ndarray, dtype: str = "f4") -> dict[str, str]:
    """A large array in plotly's binary form."""
    array = np.ascontiguousarray(values, dtype=f"<{dtype}")
    encoded = {"dtype": dtype, "bdata": base64.b64encode(array.tobytes()).decode()}
    return encoded | ({"shape": ",".join(map(str, array.shape))} if array.ndim > 1 else {})


def strokes(*points: np.ndarray) -> np.ndarray:
    """One coordinate of many separate lines as one trace takes it: each line's points, then a gap."""
    return np.column_stack([*points, np.full(len(points[0]), np.nan)]).ravel()


def key(name: str, colour: str, symbol: str | None = None, **line: Any) -> Trace:
    """An entry in the legend alone: a marker if it has a symbol, else a line."""
    look = {"mode": "markers", "marker": {"color": colour, "symbol": symbol, "size": 9}}
    style = look if symbol else {"mode": "lines", "line": {"color": colour, "width": 2, **line}}
    return {"type": "scatter", "x": [None], "y": [None], "name": name, "showlegend": True, **style}


def rule_at(value: float, along: str = "x") -> dict[str, Any]:
    """A dotted line across the plot, at a threshold."""
    across = "y" if along == "x" else "x"
    ends = {f"{along}0": value, f"{along}1": value, f"{across}0": 0, f"{across}1": 1, f"{across}ref": "paper"}
    return {"type": "line", "line": {"color": MUTED, "width": 1, "dash": "dot"}, **ends}


def roomy(names: int) -> dict[str, Any]:
    """Layout for a figure with this many names along its x axis. With many, it gets a whole row of a narrow page."""
    return {"meta": {"roomy": True}} if names > _NAMES_IN_HALF_A_ROW else {}


def marked_simulated(drawn: Figure) -> Figure:
    """The figure with a label that stays on it when it is saved."""
    label = {"text": "Simulated data", "font": {"size": 10, "color": MUTED}, "xref": "container", "yref": "container"}
    title = label | {"x": 0.995, "xanchor": "right", "y": 0, "yanchor": "bottom", "pad": {"b": 3}, "automargin": True}
    return drawn | {"layout": drawn["layout"] | {"title": title}}
