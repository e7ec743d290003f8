"""Factors by samples: a dot's colour is the effect of the factor's sites, and its size the factor's expression."""

import numpy as np
import pandas as pd

from cislink.components.figures import theme
from cislink.components.figures.theme import Figure, plain
from cislink.components.view import target
from cislink.core import numbers

_COLOURS = [[0, "#8C7A5B"], [0.5, "#F1F2F4"], [0.75, "#6B9FD4"], [1, "#12386B"]]
_SMALLEST, _LARGEST, _ROW = 3, 19, 23


def _dots(rows: pd.DataFrame, unit: str, reach: float, symbol: str) -> theme.Trace:
    tips = [
        f"<b>{plain(row.factor)}</b> in {plain(row.sample)}: rank {row.rank}<br>Site effect "
        f"{numbers.decimal(row.effect)}<br>Expression {numbers.decimal(row.expression)} {unit}"
        for row in rows.itertuples()
    ]
    title = {"text": "Effect of its sites on<br>log₂ accessibility", "side": "right", "font": {"size": 11}}
    marker = {
        "symbol": symbol,
        "size": rows["size"].round(1).tolist(),
        "color": rows["effect"].round(3).tolist(),
        "colorscale": _COLOURS,
        "cmin": -reach,
        "cmax": reach,
        "opacity": 1,
        "line": {"color": np.where(rows["stands_out"], theme.INK, theme.RULE).tolist(), "width": 1},
        "colorbar": {
            "title": title,
            "thickness": 9,
            "len": 170,
            "lenmode": "pixels",
            "outlinewidth": 0,
            "tickfont": {"size": 11},
        },
    }
    return {
        "type": "scatter",
        "mode": "markers",
        "x": rows["x"].tolist(),
        "y": rows["y"].tolist(),
        "marker": marker,
        "hovertext": tips,
        "hoverinfo": "text",
        "showlegend": False,
        "customdata": [target("/network", sample=row.sample, factor=row.factor, q=None) for row in rows.itertuples()],
    }


def factor_dots(table: pd.DataFrame, unit: str) -> Figure:
    """`table` has a row a factor and sample, each in the order in which they first come."""
    x, factors = pd.factorize(table["factor"])
    y, samples = pd.factorize(table["sample"])
    share = table["expression"] / table.groupby("factor")["expression"].transform("max")
    size = (_SMALLEST + (_LARGEST - _SMALLEST) * np.sqrt(share)).fillna(10)
    table = table.assign(x=x, y=y, size=size)
    measured = table["expression"].notna()
    reach = float(table["effect"].abs().quantile(0.97))  # or one strong effect would pale the rest
    traces = []
    if measured.any():
        traces.append(_dots(table[measured], unit, reach, "circle"))
        traces.append(theme.key("Area: the factor's expression, as a share of its highest", theme.INACTIVE, "circle"))
    if not measured.all():
        traces.append(_dots(table[~measured], unit, reach, "diamond"))
        traces.append(theme.key("Expression not measured", theme.INACTIVE, "diamond"))
    traces[0]["marker"]["showscale"] = True
    traces.append(theme.key("Dark rim: stands out", theme.INK, "circle-open"))
    return theme.figure(
        traces,
        theme.named_axis(list(factors), range=[-0.7, len(factors) - 0.3], tickangle=-45),
        theme.named_axis(list(samples), range=[len(samples) - 0.3, -0.7], showgrid=True),
        max(_ROW * len(samples) + 100, 240),
        showlegend=True,
        legend={"itemclick": False, "itemdoubleclick": False, "y": 1},
    )
