"""What else sets two methods apart: CAPP's test, conservation, signal and motifs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cislink.components.figures import basic, theme
from cislink.components.figures.theme import Chart, Figure, Trace, plain
from cislink.components.figures.venn import SIDE_COLOURS
from cislink.core import numbers
from cislink.core.analysis.evidence.signals import BIN, FLANK, STATES

_FEWEST_FOR_A_CURVE = 5
_HEAT_ROWS = 90
_GUTTER = 0.11  # for one column's colour key and the next one's labels
_STATE_LINES = {
    "active": (theme.INK, "solid"),
    "inactive": ("#8A96A6", "dash"),
    "on no element": ("#8C7A5B", "dot"),
    "state unknown": (theme.INK, "dot"),
}


def retest_bars(table: pd.DataFrame, reading: str, colours: Sequence[str]) -> Chart:
    """`table` has group, ours, links, tested and significant."""
    table = table.assign(share=table["significant"] / table["tested"].replace(0, np.nan))
    labels = [
        f"{numbers.share(row.share)} of {row.tested:,}" if row.tested else "none testable" for row in table.itertuples()
    ]
    bar_colours = [colours[0] if is_ours else colours[1] for is_ours in table["ours"]]
    drawn = basic.row_bars(
        table["group"], table["share"].fillna(0).tolist(), "", bar_colours, labels=labels, height=290
    )
    drawn["layout"]["xaxis"] = basic.share_axis("Testable links that pass", tickvals=[0, 0.5, 1], showgrid=True)
    drawn["layout"]["margin"] = {"r": 92}  # for the label of a full bar
    return Chart(drawn, reading, table.drop(columns="ours"))


def conservation_curves(values: pd.DataFrame, colours: Sequence[str], subject: str) -> Chart | None:
    """Densities of `conservation` for each `group`; None where no group has enough elements."""
    groups = [
        (str(name), colour, rows["conservation"].to_numpy())
        for (name, rows), colour in zip(values.groupby("group", observed=False), colours, strict=True)
        if len(rows) >= _FEWEST_FOR_A_CURVE
    ]
    if not groups:
        return None
    low, high = np.quantile(values["conservation"], [0.002, 0.998])
    edges = np.linspace(low - 0.1 * (high - low) - 1e-3, high + 0.1 * (high - low) + 1e-3, 121)
    middles, curves, traces = (edges[1:] + edges[:-1]) / 2, [], []
    for dash, (name, colour, scores) in zip(theme.DASHES, groups, strict=False):
        width = max(1.06 * scores.std() * len(scores) ** -0.2, edges[1] - edges[0])  # Silverman's rule
        kernel = np.exp(-(((middles[:, None] - middles) / width) ** 2) / 2) / (width * np.sqrt(2 * np.pi))
        density = kernel @ np.histogram(scores, edges)[0] / len(scores)
        traces.append(basic.curve(middles, density, f"{name} ({len(scores):,})", colour, dash))
        curves.append(pd.DataFrame({"group": name, "conservation": middles, "density": density}))
    medians = "; ".join(f"{name} {numbers.decimal(float(np.median(scores)))}" for name, _, scores in groups)
    drawn = theme.figure(
        traces,
        "Mean conservation score of the element",
        theme.axis("Density", rangemode="tozero"),
        290,
        showlegend=True,
    )
    return Chart(drawn, f"Medians for {subject}: {medians}.", pd.concat(curves))


def _squeezed(values: np.ndarray, rows: int) -> np.ndarray:
    """Strongest first, with neighbours averaged down to this many rows."""
    ordered = values[np.argsort(-values.sum(axis=1), kind="stable")]
    return np.array([part.mean(axis=0) for part in np.array_split(ordered, min(rows, len(ordered)))])


def _heat_map(x: np.ndarray, values: np.ndarray, top: float, right_edge: float) -> Trace:
    place = {"x": right_edge, "xpad": 4, "y": 0, "yanchor": "bottom", "ypad": 0, "len": 0.3, "thickness": 8}
    return {
        "type": "heatmap",
        "x": x.tolist(),
        "z": theme.packed(_squeezed(values, _HEAT_ROWS)),
        "zmin": 0,
        "zmax": top,
        "colorscale": theme.BLUES,
        "colorbar": place | {"outlinewidth": 0, "nticks": 4, "tickfont": {"size": 10}},
        "hoverinfo": "skip",
    }


def _heat_axis(title: str, row: int, rows: int, anchor: str) -> dict:
    band = [0.69 * (1 - (row + 1) / rows), 0.69 * (1 - row / rows) - 0.015]
    bare = {"showticklabels": False, "ticks": "", "showgrid": False, "mirror": True}
    return theme.axis(title, domain=band, anchor=anchor, autorange="reversed", **bare)


def signal_maps(profiles: pd.DataFrame, tracks: list[str], subject: str) -> Chart:
    """A column for each track: the mean profile of each state, above a heat map for each."""
    bins = [str(number) for number in range(2 * FLANK // BIN)]
    kb = (np.arange(len(bins)) * BIN + BIN / 2 - FLANK) / 1_000
    states = [state for state in STATES if (profiles["state"] == state).any()]
    width = (0.96 + _GUTTER) / profiles["track"].nunique()
    traces, layout, headings, means = [], {}, [], []
    for column, (track, of_track) in enumerate(profiles.groupby("track")):
        name, left, right = tracks[track], column * width, (column + 1) * width - _GUTTER
        x_axis, mean_axis = f"x{column + 1}", column * (len(states) + 1) + 1  # the heat maps' y axes follow the mean's
        layout[f"xaxis{column + 1}"] = theme.axis(
            "Distance from the element's middle (kb)",
            domain=[left, right],
            anchor=f"y{mean_axis + len(states)}",
            range=[-FLANK / 1e3, FLANK / 1e3],
        )
        layout[f"yaxis{mean_axis}"] = theme.axis(
            "" if column else "Mean signal", domain=[0.72, 0.95], anchor=x_axis, rangemode="tozero", nticks=4
        )
        above = {"xref": "paper", "yref": "paper", "x": (left + right) / 2, "xanchor": "center", "y": 1.01}
        headings.append(above | {"text": f"<b>{plain(name)}</b>", "font": {"size": 12, "color": theme.INK}})
        darkest = float(np.quantile(of_track[bins], 0.99)) or float(of_track[bins].max().max()) or 1
        for row, state in enumerate(states):
            values, heat_axis = of_track.loc[of_track["state"] == state, bins].to_numpy(), mean_axis + row + 1
            layout[f"yaxis{heat_axis}"] = _heat_axis(f"{state}<br>({len(values):,})", row, len(states), x_axis)
            if not len(values):
                continue
            mean = values.mean(axis=0)
            line = basic.curve(kb.tolist(), mean, state, *_STATE_LINES[state])
            traces.append(line | {"xaxis": x_axis, "yaxis": f"y{mean_axis}", "showlegend": column == 0})
            traces.append(_heat_map(kb, values, darkest, right) | {"xaxis": x_axis, "yaxis": f"y{heat_axis}"})
            means.append(
                pd.DataFrame({"track": name, "state": state, "elements": len(values), "kb": kb, "mean_signal": mean})
            )
    layout["xaxis"], layout["yaxis"] = layout.pop("xaxis1"), layout.pop("yaxis1")
    table = pd.concat(means, ignore_index=True)
    first_track = table["track"].iloc[0]
    at_middle = table[(table["track"] == first_track) & (table["kb"].abs() < 0.25)]
    levels = at_middle.groupby("state", sort=False)["mean_signal"].mean()
    averages = ", ".join(f"{numbers.decimal(level)} ({state})" for state, level in levels.items())
    drawn = theme.figure(traces, height=470, annotations=headings, **layout)
    return Chart(drawn, f"At the middle of {subject}, {first_track} averages {averages}.", table)


def paired_dots(
    names: Sequence[str],
    sides: Sequence[tuple[str, Sequence[float], Sequence[str]]],
    x: dict,
    colours: Sequence[str] = SIDE_COLOURS,
) -> Figure:
    """A row a name, with a dot for each side: (label, values, hover texts)."""
    rows = np.arange(len(names))
    joining_lines = {
        "type": "scatter",
        "mode": "lines",
        "x": theme.strokes(*(np.array(values, float) for _, values, _ in sides)).tolist(),
        "y": theme.strokes(*(rows for _ in sides)).tolist(),
        "line": {"color": theme.RULE, "width": 2},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    dots = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": plain(label),
            "x": list(values),
            "y": rows.tolist(),
            "marker": {"color": colour, "symbol": symbol, "size": 9},
            "cliponaxis": False,
            "hovertext": list(hovers),
            "hoverinfo": "text",
        }
        for (label, values, hovers), colour, symbol in zip(sides, colours, theme.SYMBOLS, strict=False)
    ]
    y = theme.named_axis(list(names), longest=52, range=[len(names) - 0.5, -0.5], showgrid=True)
    return theme.figure([joining_lines, *dots], x, y, max(100 + 24 * len(names), 290), showlegend=True)


def motif_dots(table: pd.DataFrame, ours: str, theirs: str, colours: Sequence[str]) -> Chart:
    """`table` is `motif_enrichment`."""
    table = table.assign(
        our_share=table["ours"] / table["our_elements"], their_share=table["theirs"] / table["their_elements"]
    )
    top, sides = table.head(10), []
    for label, hits, total in (ours, "ours", "our_elements"), (theirs, "theirs", "their_elements"):
        hovers = [
            f"{plain(row['motif'])}: {row[hits]:,} of {row[total]:,}; q = {numbers.decimal(row['q_value'])}"
            for _, row in top.iterrows()
        ]
        sides.append((f"{label} only ({top[total].iloc[0]:,})", top[hits] / top[total], hovers))
    names = [f"{row.factor} *" if row.q_value <= 0.05 else row.factor for row in top.itertuples()]
    x = theme.axis("Elements with the motif", tickformat=".0%", rangemode="tozero", showgrid=True)
    reading = (
        f"{(table['q_value'] <= 0.05).sum()} of {len(table):,} motifs of expressed factors differ at q ≤ 0.05 (*)."
    )
    return Chart(paired_dots(names, sides, x, colours), reading, table)
