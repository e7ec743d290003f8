"""The figures that only the lesson has."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from cislink.components.figures import basic, theme, tracks
from cislink.components.figures.theme import Chart, Trace, plain
from cislink.core import numbers
from cislink.core.numbers import counted

FEWEST_CALLS = 20  # a share of fewer jumps about
_HEIGHT = 290
_GREY = "#8A96A6"
_STATES = {True: ("Active", theme.ENHANCER, "circle"), False: ("Inactive", _GREY, "diamond")}
_TRUTHS = {True: ("True (planted)", "#6B9FD4", "circle"), False: ("False", theme.INK, "x-thin-open")}
_FOLDS = [0, 1, 3, 10, 30, 100]
_LEVELS = [digit * 10**power for power in range(6) for digit in (1, 3)]
_SMALL_P = 0.05


def _bars(x: Iterable[Any], y: Iterable[Any], name: str, colour: str, **more: Any) -> Trace:
    return {"type": "bar", "x": list(x), "y": list(y), "name": name, "marker": {"color": colour}, **more}


def _dots(x: Iterable[Any], y: Iterable[Any], name: str, colour: str, symbol: str, size: int, **more: Any) -> Trace:
    marker = {"color": colour, "symbol": symbol, "size": size}
    return {"type": "scatter", "mode": "markers", "x": list(x), "y": list(y), "name": name, "marker": marker, **more}


def _group_axis(samples: pd.DataFrame, title: str) -> dict[str, Any]:
    middles = samples.groupby("group")["x"].mean()
    return theme.axis(title, tickvals=list(middles), ticktext=[plain(name) for name in middles.index], ticks="")


def _side_label(text: str, y: float) -> dict[str, Any]:
    return {"text": text, "x": 1, "xref": "paper", "xanchor": "left", "y": y}


def element_states(samples: pd.DataFrame) -> Chart:
    rows = samples.assign(x=np.arange(len(samples)) + pd.factorize(samples["group"])[0])
    traces = [
        _bars(part["x"], np.log1p(part["fold_over_threshold"]), *_STATES[active][:2], hoverinfo="text")
        | {"hovertext": [f"{plain(row.sample)}: {row.fold_over_threshold:.1f}×" for row in part.itertuples()]}
        for active, part in rows.groupby("active")
    ]
    ticks = {"tickvals": np.log1p(_FOLDS).tolist(), "ticktext": ["0", *(f"{fold}×" for fold in _FOLDS[1:])]}
    drawn = theme.figure(
        traces[::-1],
        _group_axis(rows, "Samples, by family"),
        theme.axis("Accessibility, over the threshold", range=[0, np.log1p(_FOLDS[-1] * 1.3)], **ticks),
        _HEIGHT,
        **{"barmode": "overlay", "showlegend": True, "margin": {"r": 64}},
        shapes=[theme.rule_at(float(np.log1p(1)), "y")],
        annotations=[_side_label("threshold", float(np.log1p(1)))],
    )
    reading = f"This element is active in {samples['active'].sum()} of the {len(samples)} samples."
    return Chart(drawn, reading, samples.drop(columns="expression"))


def ranked_samples(samples: pd.DataFrame, gene: str, flips: list[str], reading: str) -> Chart:
    """`samples` rise in expression and say which are `flipped`. `flips` holds each one's target."""
    samples = samples.assign(cpm=2 ** samples["expression"] - 1)
    traces = []
    for active, in_state in samples.groupby("active"):
        bars = _bars(in_state.index, in_state["cpm"], *_STATES[active][:2])
        bars["marker"]["pattern"] = {"shape": "" if active else "/", "solidity": 0.15, "fillmode": "overlay"}
        labels = {"text": np.where(in_state["flipped"], "flipped", "").tolist(), "textfont": {"size": 10.5}}
        placing = {"textposition": "outside", "cliponaxis": False, "constraintext": "none"}
        clicks = {"customdata": [flips[row] for row in in_state.index]}
        traces.append(
            bars | labels | placing | clicks | {"hovertemplate": "%{y:,.0f} CPM. Click to flip.<extra></extra>"}
        )
    x = theme.named_axis(list(samples["sample"]), "Samples, from lowest to highest")
    powers = np.log10(1 + samples["cpm"].iloc[[0, -1]].to_numpy()) + [-0.5, 0.35]
    y = basic.log_axis(f"<i>{plain(gene)}</i>, CPM (log scale)", range=powers.tolist(), tickvals=_LEVELS)
    return Chart(theme.figure(traces, x, y, _HEIGHT, barmode="overlay", showlegend=True), reading, samples)


def chance_wins(ways: np.ndarray, wins: float) -> Chart:
    table = pd.DataFrame({"wins": np.arange(len(ways)), "ways": ways})
    looks = {False: ("Fewer wins", theme.INACTIVE), True: ("As many as yours, or more", theme.ACCENT)}
    traces = [
        _bars(part["wins"], part["ways"], *looks[tail], hovertemplate="%{x} wins: %{y} ways<extra></extra>")
        for tail, part in table.groupby(table["wins"] >= wins)
    ]
    yours = {"text": f"yours: {wins:g}", "x": wins, "y": 1, "yref": "paper", "yanchor": "top", "bgcolor": "white"}
    drawn = theme.figure(
        traces,
        theme.axis("Wins of the active samples", range=[-1.5, len(ways) + 0.5]),
        theme.axis("Ways to pick them", range=[0, 1.2 * ways.max()], **({"dtick": 1} if ways.max() < 6 else {})),
        250,
        **{"barmode": "overlay", "bargap": 0.15, "showlegend": True},
        **{"shapes": [theme.rule_at(wins)], "annotations": [yours]},
    )
    tail = ways[int(wins) :].sum()
    reading = (
        f"Of the {ways.sum():,} ways to pick the active samples, {tail:,} would win at least as often: "
        f"p = {tail:,} ÷ {ways.sum():,} = {numbers.decimal(tail / ways.sum())}."
    )
    return Chart(drawn, reading, table)


def p_values(tests: pd.DataFrame) -> Chart:
    edges = np.linspace(0, 1, round(1 / _SMALL_P) + 1)
    table, traces = pd.DataFrame({"p_from": edges[:-1], "p_to": edges[1:]}), []
    for planted in False, True:
        counts = np.histogram(tests["p_value"][tests["planted"] == planted], edges)[0]
        table["planted" if planted else "not_planted"] = counts
        name, colour = _TRUTHS[True][:2] if planted else ("No planted link", theme.INACTIVE)
        traces.append(
            _bars(edges[:-1] + _SMALL_P / 2, counts, name, colour, hovertemplate="%{y:,} pairs<extra></extra>")
        )
    even = len(tests) * _SMALL_P
    drawn = theme.figure(
        traces,
        theme.axis("p-value", range=[0, 1], dtick=0.1),
        theme.axis("Pairs", range=[0, 2.1 * even]),
        _HEIGHT,
        **{"barmode": "stack", "bargap": 0.08, "showlegend": True, "margin": {"r": 68}},
        **{"shapes": [theme.rule_at(even, "y")], "annotations": [_side_label("luck alone", even)]},
    )
    small = (tests["p_value"] <= _SMALL_P).sum()
    reading = f"{small:,} of {len(tests):,} pairs have p ≤ {_SMALL_P}. Luck alone would give about {even:,.0f}."
    return Chart(drawn, reading, table)


def calls_by_rule(tests: pd.DataFrame, fdr: float) -> Chart:
    rules = {f"p ≤ {_SMALL_P}": tests["p_value"] <= _SMALL_P, f"FDR {fdr:.0%}": tests["q_value"] <= fdr}
    table = pd.DataFrame(
        [
            (rule, (passes & tests["planted"]).sum(), (passes & ~tests["planted"]).sum())
            for rule, passes in rules.items()
        ],
        columns=["rule", "true", "false"],
    )
    looks = {"true": _TRUTHS[True][:2], "false": ("False", theme.INACTIVE)}
    traces = [
        _bars(table[column], table.index, *look, orientation="h", hoverinfo="skip")
        | {"text": [f"{count:,}" if count else "" for count in table[column]], "insidetextanchor": "middle"}
        for column, look in looks.items()
    ]
    totals = table["true"] + table["false"]
    drawn = theme.figure(
        traces,
        theme.axis("Pairs called", range=[0, 2.1 * len(tests) * _SMALL_P], showgrid=True),
        theme.named_axis(list(rules), autorange="reversed"),
        190,
        **{"barmode": "stack", "showlegend": True, "legend": {"traceorder": "normal"}},
        annotations=[{"text": " none", "x": 0, "y": row, "xanchor": "left"} for row in totals.index[totals == 0]],
    )
    calls = [f"{row.rule} calls {counted(row.true + row.false, 'pair')}" for row in table.itertuples()]
    return Chart(drawn, f"The rule {calls[0]}; {calls[1]}.", table)


def meeting_point(left: int, right: int) -> Trace:
    """For the contact track: lines from two places up to their cell of the map, which is ringed."""
    lines = tracks.lines(
        np.array([left, (left + right) / 2, right]), np.array([0, right - left, 0]), theme.INK, 1.2, dash="dot"
    )
    ring = {"symbol": "circle-open", "size": [0, 20, 0], "color": theme.INK, "opacity": 1, "line": {"width": 1.5}}
    return lines | {"mode": "lines+markers", "marker": ring}


def contact_by_distance(pairs: pd.DataFrame, threshold: float) -> Chart:
    traces = []
    for (kept, planted), part in reversed(list(pairs.groupby([pairs["contact"] >= threshold, "planted"]))):
        dots = _dots(part["distance"].clip(lower=1_000), part["contact"].clip(lower=1), *_TRUTHS[planted], size=5)
        traces.append(dots | {"opacity": 0.8 if kept else 0.2, "showlegend": False, "hoverinfo": "skip"})
    drawn = theme.figure(
        traces + [theme.key(name, colour, symbol) for name, colour, symbol in _TRUTHS.values()],
        basic.log_axis("Distance from the element to the gene", **basic.LENGTH_TICKS),
        basic.log_axis("Contact (log scale)"),
        _HEIGHT,
        **{"showlegend": True, "shapes": [theme.rule_at(threshold, "y")] if threshold else []},
    )
    true, passes = pairs["planted"], pairs["contact"] >= threshold
    reading = (
        f"A threshold of {threshold:g} keeps {(passes & true).sum():,} of the {true.sum():,} true pairs, "
        f"and {(passes & ~true).sum():,} of the {(~true).sum():,} false ones."
    )
    return Chart(drawn, reading, pairs[["chrom", "start", "end", "gene", "effect", "distance", "contact", "planted"]])


def by_lineage(samples: pd.DataFrame, gene: str) -> Chart:
    rows = samples.sort_values(["group", "active", "expression"])
    rows["x"] = np.arange(len(rows)) + 3 * pd.factorize(rows["group"])[0]
    traces = [
        _dots(part["x"], part["expression"], *_STATES[active], size=9, hoverinfo="text")
        | {"hovertext": [plain(name) for name in part["sample"]]}
        for active, part in rows.groupby("active")
    ]
    groups = rows.groupby("group").agg(first=("x", "min"), last=("x", "max"), level=("expression", "median"))
    ends, levels = (groups["first"] - 0.7, groups["last"] + 0.7), (groups["level"],) * 2
    medians = basic.curve(
        list(theme.strokes(*ends)), list(theme.strokes(*levels)), "Lineage's median", theme.INK, width=1
    )
    y = f"<i>{plain(gene)}</i>, log₂(CPM + 1)"
    drawn = theme.figure([*traces[::-1], medians], _group_axis(rows, "Samples, by lineage"), y, 320, showlegend=True)
    states = rows.pivot_table("expression", "group", "active").dropna()
    reading = (
        f"Within a lineage, active samples have {2 ** (states[True] - states[False]).mean():.1f} times the expression "
        "of inactive ones."
        if len(states)
        else "No lineage has both active and inactive samples, so the element cannot be told from the lineage."
    )
    return Chart(drawn, reading, samples)


def power(curve: pd.DataFrame, samples: int, targets: list[str]) -> Chart:
    looks = {"recall": ("Recall", theme.ACCENT, "solid"), "false_share": ("FDR", _GREY, "6px,3px")}
    shown = curve.assign(false_share=curve["false_share"].where(curve["called"] >= FEWEST_CALLS))
    marker = {"size": np.where(curve["samples"] == samples, 13, 6).tolist(), "opacity": 1}
    traces = [
        basic.curve(curve["samples"], shown[column], *look)
        | {"mode": "lines+markers", "marker": marker, "customdata": targets, "cliponaxis": False}
        | {"hovertemplate": "%{y:.0%} with %{x} samples<extra>%{fullData.name}</extra>"}
        for column, look in looks.items()
    ]
    x = basic.log_axis("Samples (log scale)", tickvals=list(curve["samples"]))
    drawn = theme.figure(traces, x, basic.share_axis("Share"), 440, shapes=[theme.rule_at(samples)], showlegend=True)
    row = curve.set_index("samples").loc[samples]
    reading = (
        f"With {samples} samples and a noise of {row['noise']:g}, you call {counted(row['called'], 'link')}: "
        f"{row['true']:,.0f} true and {row['false']:,.0f} false."
    )
    return Chart(drawn, reading, curve)
