"""Figures that compare samples."""

from typing import Any

import numpy as np
import pandas as pd

from cislink.components.figures import theme
from cislink.components.figures.theme import Chart, packed, plain
from cislink.components.view import target
from cislink.core import numbers

_NAMED = 44
_HOVERED = 50


def _sample_axis(names: list[str], **settings: Any) -> dict:
    """Every name where they fit, and else an even spread of them."""
    step = -(-len(names) // _NAMED)
    font = {"size": 11 if len(names) <= 24 else 9}
    return theme.named_axis(
        names[::step], longest=18, tickvals=list(range(0, len(names), step)), tickfont=font, **settings
    )


def similarity_map(index: pd.DataFrame) -> Chart:
    values, names = np.where(np.eye(len(index)), np.nan, index.to_numpy()), list(index.index)
    bar = {
        "title": {"text": "Jaccard index", "side": "right", "font": {"size": 11}},
        "thickness": 8,
        "len": 0.5,
        "outlinewidth": 0,
        "tickfont": {"size": 10},
    }
    heat = {
        "type": "heatmap",
        "z": packed(values),  # without the diagonal, whose ones would wash the rest out
        "colorscale": theme.BLUES,
        "colorbar": bar,
        "hoverongaps": False,
    }
    heat["hovertemplate"] = "%{z:.2f}<extra></extra>"
    if len(names) <= _HOVERED:
        heat["text"] = [[f"{plain(one, 30)} and {plain(other, 30)}" for other in names] for one in names]
        heat["customdata"] = [[target(sample=one, other=other) for other in names] for one in names]
        heat["hovertemplate"] = "%{text}: %{z:.2f}<extra></extra>"
    x = _sample_axis(names, tickangle=-90, showline=False)
    y = _sample_axis(names, autorange="reversed", showline=False)
    drawn = theme.figure([heat], x, y, min(200 + 20 * len(names), 560), plot_bgcolor=theme.RULE)
    if np.isnan(values).all():
        return Chart(
            drawn, "No sample has an active link.", index.rename_axis("sample").reset_index(allow_duplicates=True)
        )
    one, other = np.unravel_index(np.nanargmax(values), values.shape)
    reading = (
        f"By the Jaccard index of their active links, {index.index[one]} and {index.index[other]} are most alike "
        f"({values[one, other]:.2f}); the median is {np.nanmedian(values):.2f}."
    )
    return Chart(drawn, reading, index.rename_axis("sample").reset_index(allow_duplicates=True))


def active_elements(samples: pd.DataFrame, elements: int | None, chosen: str | None) -> Chart:
    """`samples` has sample, group, tested and active_elements, in the order to draw."""
    names, traces = list(samples["sample"]), []
    placed = samples.assign(at=range(len(samples)))
    for place, (group, members) in enumerate(placed.groupby("group", sort=False)):
        outline = {"color": theme.INK, "width": [2 if name == chosen else 0 for name in members["sample"]]}
        marker = {
            "color": theme.SERIES[place % len(theme.SERIES)],
            "line": outline,
            "opacity": np.where(members["tested"], 1, 0.4).tolist(),
        }
        hover = {
            "hovertext": [plain(name) for name in members["sample"]],
            "hovertemplate": "%{hovertext}: %{y:,}<extra></extra>",
        }
        points = {
            "x": list(members["at"]),
            "y": list(members["active_elements"]),
            "customdata": [target(sample=name) for name in members["sample"]],
        }
        traces.append({"type": "bar", "name": plain(group or "no group", 30), "marker": marker, **hover, **points})
    x = _sample_axis(names, tickangle=-90)
    drawn = theme.figure(
        traces,
        x,
        "Active elements",
        290,
        showlegend=1 < len(traces) <= len(theme.SERIES),
        barmode="overlay",
        bargap=0.2,
        **theme.roomy(len(names)),
    )
    counts = samples.set_index("sample")["active_elements"]
    reading = f"From {counts.min():,} in {counts.idxmin()} to {counts.max():,} in {counts.idxmax()}"
    reading += f"; the median is {numbers.share(counts.median() / elements)} of all elements." if elements else "."
    if not samples["tested"].all():
        reading += " Pale samples have no expression."
    return Chart(drawn, reading, samples)
