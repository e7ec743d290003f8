"""Bars, boxes and cumulative curves, as every page draws them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cislink.components.figures import theme
from cislink.components.figures.theme import Figure, Trace, plain
from cislink.core import numbers

_CURVE_POINTS = 200
LENGTH_TICKS = {
    "tickvals": [10**power for power in range(9)],
    "ticktext": [numbers.length(10**power) for power in range(9)],
}


def log_axis(title: str, **settings: Any) -> dict[str, Any]:
    return theme.axis(title, type="log", **({"dtick": 1} if "tickvals" not in settings else {}), **settings)


def share_axis(title: str, **settings: Any) -> dict[str, Any]:
    return theme.axis(title, **{"tickformat": ".0%", "range": [0, 1.02], **settings})


def row_bars(
    names: Sequence[str],
    values: Sequence[float],
    title: str,
    colours: str | Sequence[str] = theme.ACCENT,
    targets: Sequence[str] | None = None,
    labels: Sequence[str] | None = None,
    height: int | None = None,
) -> Figure:
    """A bar a row, first on top, with its value at its end."""
    texts = list(labels or map(numbers.written, values))
    bars = {
        **{"type": "bar", "orientation": "h", "x": list(values), "y": list(range(len(names)))},
        **{
            "text": texts,
            "textposition": "outside",
            "cliponaxis": False,
            "textfont": {"size": 11},
            "constraintext": "none",
        },
        **{
            "hovertext": [f"{plain(name)}: {text}" for name, text in zip(names, texts, strict=True)],
            "hoverinfo": "text",
        },
        "marker": {"color": colours if isinstance(colours, str) else list(colours)},
        "customdata": targets and list(targets),
    }
    x = theme.axis(title, range=[0, 1.25 * (np.nanmax([*values, 0]) or 1)], showgrid=True, nticks=5)
    y = theme.named_axis(list(names), longest=34, autorange="reversed")
    return theme.figure([bars], x, y, height or 70 + 28 * len(names))


def five_numbers(values: np.ndarray) -> dict[str, float]:
    """A box's quartiles, and whiskers at the furthest values within 1.5 box lengths."""
    q1, median, q3 = np.quantile(values, [0.25, 0.5, 0.75])
    inside = values[(values >= q1 - 1.5 * (q3 - q1)) & (values <= q3 + 1.5 * (q3 - q1))]
    return {
        "lowerfence": min(inside.min(), q1),
        "q1": q1,
        "median": median,
        "q3": q3,
        "upperfence": max(inside.max(), q3),
    }


def box(summary: dict[str, float], at: float, colour: str, **more: Any) -> Trace:
    stated = {name: [float(summary[name])] for name in ("lowerfence", "q1", "median", "q3", "upperfence")}
    look = {"line": {"color": colour, "width": 1.4}, "fillcolor": f"{colour}26", "whiskerwidth": 0.4}
    return {
        "type": "box",
        "x": [at],
        "showlegend": False,
        "hoverinfo": "y",
        "yhoverformat": ",.3~r",
        **stated,
        **look,
        **more,
    }


def cumulative(values: np.ndarray) -> pd.DataFrame:
    """`value` and the `share` of values at or below it, at a few hundred points at most."""
    ordered = np.sort(values)
    points = np.unique(ordered[np.linspace(0, len(ordered) - 1, _CURVE_POINTS).astype(int)])
    return pd.DataFrame({"value": points, "share": np.searchsorted(ordered, points, side="right") / len(ordered)})


def curve(x: Sequence[float], y: Sequence[float], name: str, colour: str, dash: str = "solid", **line: Any) -> Trace:
    look = {"color": colour, "dash": dash, "width": 2, **line}
    hover = "%{x:,.3~r}, %{y:,.3~r}<extra>%{fullData.name}</extra>"
    return {
        "type": "scatter",
        "mode": "lines",
        "x": list(x),
        "y": list(y),
        "name": plain(name),
        "line": look,
        "hovertemplate": hover,
    }
