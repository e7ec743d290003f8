"""What else sets two methods apart: CAPP's test, conservation, signal and motifs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cislink.components.figures import basic, theme
from cislink.components.figures.theme import Chart, Figure, plain
from cislink.components.figures.venn import SIDE_COLOURS
from cislink.core import numbers
from cislink.core.analysis.evidence.signals import BIN, FLANK, STATES

_FEWEST_FOR_A_CURVE = 5
_HEAT_ROWS = 90
_GUTTER = 0.11  # for one column's colour key and the next one's labels
_STATE_LINES = {"active": (theme.INK, "solid"), "inactive": ("#8A96A6", "dash"), "on no element": ("#8C7A5B", "dot")}


def retest_bars(table: pd.DataFrame, reading: str, colours: Sequence[str]) -> Chart:
    """`table` has group, ours, links, tested and significant."""
    shares = (table["significant"] / table["tested"].replace(0, np.nan)).tolist()
    labels = [
        f"{numbers.share(share)} of {tested:,}" if tested else "none testable"
        for share, tested in zip(shares, table["tested"], strict=True)
    ]
    own = [colours[not ours] for ours in table["ours"]]
    drawn = basic.row_bars(table["group"], np.nan_to_num(shares).tolist(), "", own, labels=labels, height=290)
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


def signal_maps(profiles: pd.DataFrame, tracks: list[str], subject: str) -> Chart:
    """A column for each track: the mean profile of each state, above a heat map for each."""
    bins = [str(number) for number in range(2 * FLANK // BIN)]
    x = (np.arange(len(bins)) * BIN + BIN / 2 - FLANK) / 1_000
    states = [state for state in STATES if (profiles["state"] == state).any()]
    present, traces, layout, notes, means = sorted(profiles["track"].unique()), [], {}, [], []
    for column, track in enumerate(present):
        own = profiles[profiles["track"] == track]
        step = (0.96 + _GUTTER) / len(present)
        span = [column * step, (column + 1) * step - _GUTTER]
        first = column * (len(states) + 1) + 1
        across = f"x{column + 1}"
        layout[f"xaxis{column + 1}"] = theme.axis(
            "Distance from the element's middle (kb)",
            domain=span,
            anchor=f"y{first + len(states)}",
            range=[-FLANK / 1e3, FLANK / 1e3],
        )
        layout[f"yaxis{first}"] = theme.axis(
            "Mean signal" * (column == 0), domain=[0.72, 0.95], anchor=across, rangemode="tozero", nticks=4
        )
        notes.append(
            {
                "xref": "paper",
                "yref": "paper",
                "x": sum(span) / 2,
                "xanchor": "center",
                "y": 1.01,
                "text": f"<b>{plain(tracks[track])}</b>",
                "font": {"size": 12, "color": theme.INK},
            }
        )
        top = float(np.quantile(own[bins], 0.99)) or float(own[bins].max().max()) or 1
        for row, state in enumerate(states):
            values = own.loc[own["state"] == state, bins].to_numpy()
            band = [0.69 * (1 - (row + 1) / len(states)), 0.69 * (1 - row / len(states)) - 0.015]
            layout[f"yaxis{first + row + 1}"] = theme.axis(
                f"{state}<br>({len(values):,})",
                domain=band,
                anchor=across,
                autorange="reversed",
                showticklabels=False,
                ticks="",
                showgrid=False,
                mirror=True,
            )
            if len(values):
                line = basic.curve(x.tolist(), values.mean(axis=0), state, *_STATE_LINES[state])
                traces.append(line | {"xaxis": across, "yaxis": f"y{first}", "showlegend": column == 0})
                key = {
                    "x": span[1],
                    "xpad": 4,
                    "y": 0,
                    "yanchor": "bottom",
                    "ypad": 0,
                    "len": 0.3,
                    "thickness": 8,
                    "outlinewidth": 0,
                    "nticks": 4,
                    "tickfont": {"size": 10},
                }
                heat = {
                    "type": "heatmap",
                    "x": x.tolist(),
                    "z": theme.packed(_squeezed(values, _HEAT_ROWS)),
                    "zmin": 0,
                    "zmax": top,
                    "colorscale": theme.BLUES,
                }
                traces.append(
                    heat | {"xaxis": across, "yaxis": f"y{first + row + 1}", "colorbar": key, "hoverinfo": "skip"}
                )
                means.append(
                    pd.DataFrame(
                        {
                            "track": tracks[track],
                            "state": state,
                            "elements": len(values),
                            "kb": x,
                            "mean_signal": values.mean(axis=0),
                        }
                    )
                )
    layout["xaxis"], layout["yaxis"] = layout.pop("xaxis1"), layout.pop("yaxis1")
    drawn: Figure = theme.figure(traces, height=470, annotations=notes, **layout)
    table = pd.concat(means, ignore_index=True)
    middle = (
        table[(table["track"] == tracks[present[0]]) & (table["kb"].abs() < 0.25)]
        .groupby("state", sort=False)["mean_signal"]
        .mean()
    )
    levels = ", ".join(f"{numbers.decimal(level)} ({state})" for state, level in middle.items())
    return Chart(drawn, f"At the middle of {subject}, {tracks[present[0]]} averages {levels}.", table)


def paired_dots(
    names: Sequence[str],
    sides: Sequence[tuple[str, Sequence[float], Sequence[str]]],
    x: dict,
    colours: Sequence[str] = SIDE_COLOURS,
) -> Figure:
    """A row a name, with a dot for each side: (label, values, hover texts)."""
    rows = np.arange(len(names))
    ties = {
        "x": theme.strokes(*(np.array(values, float) for _, values, _ in sides)).tolist(),
        "y": theme.strokes(*[rows] * len(sides)).tolist(),
    }
    traces = [
        {
            "type": "scatter",
            "mode": "lines",
            "line": {"color": theme.RULE, "width": 2},
            "hoverinfo": "skip",
            "showlegend": False,
            **ties,
        }
    ]
    for (label, values, hovers), colour, symbol in zip(sides, colours, theme.SYMBOLS, strict=False):
        dots = {
            "x": list(values),
            "y": rows.tolist(),
            "marker": {"color": colour, "symbol": symbol, "size": 9},
            "cliponaxis": False,
        }
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": plain(label),
                "hovertext": list(hovers),
                "hoverinfo": "text",
                **dots,
            }
        )
    y = theme.named_axis(list(names), longest=52, range=[len(names) - 0.5, -0.5], showgrid=True)
    return theme.figure(traces, x, y, max(100 + 24 * len(names), 290), showlegend=True)


def motif_dots(table: pd.DataFrame, ours: str, theirs: str, colours: Sequence[str]) -> Chart:
    """`table` is `motif_enrichment`."""
    top, sides = table.head(10), []
    for label, found, total in (ours, "ours", "our_elements"), (theirs, "theirs", "their_elements"):
        hovers = [
            f"{plain(row['motif'])}: {row[found]:,} of {row[total]:,}; q = {numbers.decimal(row['q_value'])}"
            for _, row in top.iterrows()
        ]
        sides.append((f"{label} only ({top[total].iloc[0]:,})", top[found] / top[total], hovers))
    names = [factor + " *" * (q <= 0.05) for factor, q in zip(top["factor"], top["q_value"], strict=True)]
    x = theme.axis("Elements with the motif", tickformat=".0%", rangemode="tozero", showgrid=True)
    reading = (
        f"{(table['q_value'] <= 0.05).sum()} of {len(table):,} motifs of expressed factors differ at q ≤ 0.05 (*)."
    )
    return Chart(paired_dots(names, sides, x, colours), reading, table)
