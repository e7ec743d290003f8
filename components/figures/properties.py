"""Distributions by type of link: the panels of the CAPP paper's figure 2."""

import numpy as np
import pandas as pd

from cislink.components.figures import basic, theme
from cislink.components.figures.theme import Chart
from cislink.core import numbers
from cislink.core.analysis.properties import Group

_LOOKS = {
    "enhancer": (theme.ENHANCER, "solid"),
    "exclusive enhancer": (theme.ENHANCER, "solid"),
    "exclusive silencer": (theme.SILENCER, "6px,3px"),
    "dual": (theme.DUAL, "2px,2px"),
    "dual enhancer": (theme.DUAL, "2px,2px"),
    "dual silencer": ("#9A6700", "8px,3px,2px,3px"),
}
_COUNT_TICKS = [step * 10**power for power in range(6) for step in (1, 2, 5)]
HEIGHT = 290


def _medians(groups: dict[str, Group], is_length: bool) -> str:
    write = numbers.length if is_length else numbers.decimal
    medians = pd.Series({kind: np.median(group.values) for kind, group in groups.items()})
    low, high = write(medians.min()), write(medians.max())
    if low != high:
        return f"Medians run from {low} ({medians.idxmin()}s) to {high} ({medians.idxmax()}s)."
    mean = np.concatenate([group.values for group in groups.values()]).mean()
    median = f"{low} for every type" if len(groups) > 1 else low
    return f"The median is {median}, and the mean {write(mean)}."


def _shares_within(groups: dict[str, Group], bases: int) -> str:
    lengths = np.concatenate([group.values for group in groups.values()])
    return f"{numbers.share((lengths <= bases).mean())} of the links span at most {numbers.length(bases)}."


def cumulative_by_type(groups: dict[str, Group], title: str, of: str, scale: str) -> Chart:
    """`scale` is "length", "count" (from 1, on a log axis), "from zero" (likewise) or "linear"."""
    traces, tables = [], []
    shift = 1 if scale == "from zero" else 0  # a log axis has no place for 0
    for kind, group in groups.items():
        steps = basic.cumulative(group.values)
        x = np.r_[steps["value"][0], steps["value"]] + shift
        name = f"{kind.capitalize()} ({len(group.values):,})"
        trace = basic.curve(np.maximum(x, 1), np.r_[0, steps["share"]], name, *_LOOKS[kind], shape="hv")
        traces.append(
            trace
            | {
                "text": np.r_[steps["value"][0], steps["value"]].tolist(),
                "hovertemplate": "%{y:.0%} have at most %{text:,}<extra></extra>",
            }
        )
        tables.append(steps.assign(type=kind))
    if scale == "length":
        x_axis = basic.log_axis(title, **basic.LENGTH_TICKS)
    elif scale == "linear":
        x_axis = theme.axis(title, rangemode="tozero")
    else:
        counts = [0, *_COUNT_TICKS] if shift else _COUNT_TICKS
        x_axis = basic.log_axis(title, tickvals=[count + shift for count in counts], ticktext=counts)
    legend: dict[str, object] = {"orientation": "v", "bgcolor": "rgba(255,255,255,0.8)"}
    legend |= (
        {"x": 0.02, "y": 1, "yanchor": "top"}
        if scale in ("length", "linear")
        else {"x": 1, "xanchor": "right", "y": 0.03}
    )
    drawn = theme.figure(
        traces, x_axis, basic.share_axis(f"Cumulative share of {of}"), HEIGHT, showlegend=True, legend=legend
    )
    reading = _shares_within(groups, 100_000) if scale == "length" else _medians(groups, is_length=False)
    return Chart(drawn, reading, pd.concat(tables))


def boxes_by_type(groups: dict[str, Group], title: str, is_length: bool = False) -> Chart:
    summaries = {}
    for kind, group in groups.items():
        summary = basic.five_numbers(group.values)
        if is_length:  # the whiskers go by the log scale that they are drawn on, which has no place for 0
            logs = basic.five_numbers(np.log10(np.maximum(group.values, 1)))
            summary["lowerfence"] = min(round(10 ** logs["lowerfence"]), summary["q1"])
            summary["upperfence"] = max(round(10 ** logs["upperfence"]), summary["q3"])
        summaries[kind] = summary | {"n": len(group.values)}
    traces = [
        basic.box(summary, at, _LOOKS[kind][0], width=0.5) for at, (kind, summary) in enumerate(summaries.items())
    ]
    names = [f"{kind.capitalize().replace(' ', '<br>')}<br>({summary['n']:,})" for kind, summary in summaries.items()]
    middle, half = (len(names) - 1) / 2, max(len(names), 3) / 2
    x = theme.axis(
        tickvals=list(range(len(names))), ticktext=names, tickangle=0, ticks="", range=[middle - half, middle + half]
    )
    y = basic.log_axis(title, **basic.LENGTH_TICKS) if is_length else theme.axis(title, rangemode="tozero")
    table = pd.DataFrame(summaries).T.rename_axis("type").reset_index()
    return Chart(theme.figure(traces, x, y, HEIGHT), _medians(groups, is_length), table)


def tau_distribution(tau: pd.Series, is_target: np.ndarray) -> Chart:
    edges = np.linspace(0, 1, 21)
    table, traces, medians = pd.DataFrame({"tau_from": edges[:-1], "tau_to": edges[1:]}), [], []
    for name, colour, values in (
        ("Other genes" if is_target.any() else "Expressed genes", theme.INACTIVE, tau[~is_target]),
        ("Linked genes", theme.GENE, tau[is_target]),
    ):
        if len(values):
            counts, column = np.histogram(values.clip(0, 1), edges)[0], name.lower().replace(" ", "_")
            table[f"share_of_{column}"], table[column] = counts / len(values), counts
            bars = {"x": (edges[:-1] + 0.025).tolist(), "y": table[f"share_of_{column}"].tolist()}
            look = {"marker": {"color": colour}, "hovertemplate": "%{y:.1%}<extra></extra>"}
            traces.append({"type": "bar", "name": f"{name} ({len(values):,})", **bars, **look})
            medians.append(f"{values.median():.2f} for {name.lower()}")
    x, y = (
        theme.axis("τ (0: everywhere alike, 1: one sample)", range=[0, 1]),
        theme.axis("Share of genes", tickformat=".0%"),
    )
    return Chart(
        theme.figure(traces, x, y, HEIGHT, bargap=0.15, showlegend=True),
        f"Median: {'; '.join(reversed(medians))}.",
        table,
    )


def tau_by_enhancers(groups: dict[str, np.ndarray]) -> Chart:
    """`groups` has the genes' τ for each range of enhancer counts, from the fewest."""
    summaries = {name: basic.five_numbers(tau) | {"n": len(tau)} for name, tau in groups.items()}
    traces = [basic.box(summary, at, theme.GENE, width=0.5) for at, summary in enumerate(summaries.values())]
    names = [f"{name}<br>({len(tau):,})" for name, tau in groups.items()]
    x = theme.axis("Enhancers of the gene", tickvals=list(range(len(names))), ticktext=names, tickangle=0, ticks="")
    (fewest, low), *_, (most, high) = groups.items()
    reading = f"Median τ is {np.median(low):.2f} for genes with {fewest}, and {np.median(high):.2f} with {most}."
    table = pd.DataFrame(summaries).T.rename_axis("enhancers").reset_index()
    return Chart(theme.figure(traces, x, theme.axis("τ", range=[0, 1.02]), HEIGHT), reading, table)
