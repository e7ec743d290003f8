"""Methods against outside evidence: CRISPR, eQTLs, trait variants and planted truth."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle

import numpy as np
import pandas as pd

from cislink.components.figures import basic, theme
from cislink.components.figures.theme import Chart, Figure, Trace, plain
from cislink.components.view import target
from cislink.core import numbers
from cislink.core.analysis.evidence.tested_pairs import BASELINE
from cislink.core.errors import listed
from cislink.core.numbers import counted
from cislink.core.study.study import Study

_HEIGHT = 360
_CURVE_POINTS = 400


@dataclass(frozen=True)
class Look:
    title: str
    colour: str
    dash: str
    chosen: bool = False

    def line(self, x: pd.Series, y: pd.Series, **more: object) -> Trace:
        drawn = basic.curve(x, y, self.title, self.colour, self.dash, width=3 if self.chosen else 1.5, **more)
        return drawn | {"name": plain(self.title, 18), "zorder": int(self.chosen)}


def method_looks(study: Study, chosen: str) -> dict[str, Look]:
    """Each method keeps one colour and dash on the whole page. The chosen one is drawn thicker."""
    colours = cycle([*(colour for colour in theme.SERIES if colour != theme.INK), "#9E2A5A", "#5A3A22", "#4A5568"])
    looks = {
        name: Look(study.method(name).title, colour, ("solid", "dash", "dashdot")[place // 4 % 3], name == chosen)
        for place, (name, colour) in enumerate(zip(study.methods, colours, strict=False))
    }
    return looks | {BASELINE: Look("Distance", theme.INK, "dot")}


def _lines(table: pd.DataFrame, x: str, y: str, looks: Mapping[str, Look], **more: object) -> list[Trace]:
    return [looks[name].line(rows[x], rows[y], **more) for name, rows in table.groupby("method", sort=False)]


def _dot(x: float, y: float, look: Look, label: str) -> Trace:
    marker = {"color": look.colour, "size": 11 if look.chosen else 8, "line": {"color": "white", "width": 1.5}}
    hover = {"hoverinfo": "text", "hovertext": f"{plain(look.title)} {label}", "showlegend": False, "zorder": 2}
    return {"type": "scatter", "mode": "markers", "x": [x], "y": [y], "marker": marker, "cliponaxis": False, **hover}


def precision_recall(curves: pd.DataFrame, calls: pd.DataFrame, looks: Mapping[str, Look], reading: str) -> Chart:
    """A curve a method, and a dot where each of `calls` sets its threshold."""
    # Recall moves only at a true pair, so the points on either side of one hold the whole shape.
    recall = curves.groupby("method", sort=False)["recall"]
    corners = curves[(recall.diff() != 0) | (recall.diff(-1) != 0)].groupby("method", sort=False)
    every_nth = corners["recall"].transform("size") // _CURVE_POINTS + 1
    is_drawn = (corners.cumcount() % every_nth == 0).reindex(curves.index, fill_value=False)
    for call in calls.itertuples():  # a line must run through its dot
        is_at_dot = (curves["precision"] == call.precision) & (curves["recall"] == call.recall)
        is_drawn |= is_at_dot & (curves["method"] == call.method)
    dots = [
        _dot(
            row.recall,
            row.precision,
            looks[row.method],
            f"as called: precision {numbers.share(row.precision)}, recall {numbers.share(row.recall)}",
        )
        for row in calls.dropna(subset=["precision", "recall"]).itertuples()
    ]
    traces = [*_lines(curves[is_drawn], "recall", "precision", looks), *dots]
    drawn = theme.figure(traces, basic.share_axis("Recall"), basic.share_axis("Precision"), _HEIGHT, showlegend=True)
    return Chart(drawn, reading, curves)


def _intervals(
    rows: pd.DataFrame, column: str, labels: list[str], looks: Mapping[str, Look], x: dict, rule: float
) -> Figure:
    """A row a method: a dot on the line from `lower` to `upper`, and its label at the right."""
    traces, notes = [], []
    for place, (row, label) in enumerate(zip(rows.itertuples(), labels, strict=True)):
        look = looks[row.method]
        span = {"x": [row.lower, row.upper], "y": [place] * 2, "line": {"color": look.colour, "width": 2}}
        traces.append({"type": "scatter", "mode": "lines", "hoverinfo": "skip", **span})
        dot = _dot(getattr(row, column), place, look, f"{label}, from {row.lower:.3f} to {row.upper:.3f}")
        traces.append(dot | ({} if row.method == BASELINE else {"customdata": [target(method=row.method)]}))
        notes.append(
            {"xref": "paper", "x": 1, "xanchor": "left", "y": place, "text": label, "font": {"color": theme.INK}}
        )
    y = theme.named_axis([looks[name].title for name in rows["method"]], range=[len(rows) - 0.5, -0.5])
    marks = {"shapes": [theme.rule_at(rule)], "annotations": notes, "margin": {"r": 12 + 6 * max(map(len, labels))}}
    return theme.figure(traces, x, y, _HEIGHT - 40, showlegend=False, **marks)


def areas(table: pd.DataFrame, looks: Mapping[str, Look], area_name: str) -> Chart:
    """`table` is `Benchmark.table`."""
    rows = table.sort_values("auprc", ascending=False)
    baseline = rows.set_index("method")["auprc"][BASELINE]
    x = theme.axis(f"{area_name}, with its 95% interval", range=[0, 1.02], showgrid=True)
    drawn = _intervals(rows, "auprc", [f"{area:.3f}" for area in rows["auprc"]], looks, x, baseline)
    better = int((rows["difference_lower"] > 0).sum())
    return Chart(
        drawn, f"{better} of {len(rows) - 1} methods beat distance alone ({baseline:.3f}) by more than chance.", table
    )


def variant_folds(table: pd.DataFrame, looks: Mapping[str, Look]) -> Chart:
    """`table` has a method's `enrichment_in_links` in each row."""
    rows = table.sort_values("fold", ascending=False)
    labels = [f"{row.fold:.2f}× ({counted(row.linked_variants, 'variant')})" for row in rows.itertuples()]
    x = theme.axis(
        "Variants per base: linked ÷ unlinked, with its 95% interval",
        range=[0, 1.08 * max(*rows["upper"], 1)],
        showgrid=True,
    )
    richer = [looks[name].title for name in rows["method"][rows["lower"] > 1]]
    reading = (
        f"The interval lies above 1, so that linked elements are richer, for {listed(richer)}."
        if richer
        else "No interval lies above 1, so these variants lend no method support."
    )
    return Chart(_intervals(rows, "fold", labels, looks, x, 1), reading, table)


def yields(table: pd.DataFrame, looks: Mapping[str, Look]) -> Chart:
    """`table` has each method's `pairs` at each `rate` of empirical FDR."""
    reached = table[(table["pairs"] > 0) & (table["rate"] < 1)]
    least = reached.drop_duplicates("method")
    lowest = [
        f"{looks[row.method].title} {numbers.share(row.rate)} ({counted(row.pairs, 'pair')})"
        for row in least.itertuples()
    ]
    x = basic.share_axis("Empirical FDR that you accept")
    drawn = theme.figure(
        _lines(reached, "rate", "pairs", looks, shape="hv"),
        x,
        basic.log_axis("Pairs found"),
        _HEIGHT - 40,
        showlegend=True,
    )
    return Chart(
        drawn,
        f"The lowest empirical FDR within reach: {'; '.join(lowest)}."
        if lowest
        else "No pair stands out from the decoys.",
        table,
    )


def verified_by_rank(table: pd.DataFrame, looks: Mapping[str, Look]) -> Chart:
    ends = table.groupby("method")["top"].max()
    top = 10 ** int(np.log10(max(ends[ends > 0].min() if ends.any() else 1, 1)))
    within = table[table["top"] <= top].groupby("method")["verified"].max()
    reading = (
        f"The most pairs that CRISPR verified among a method's top {top:,} is {within.max():,}: "
        f"{listed(looks[name].title for name in within.index[within == within.max()])}."
        if within.any()
        else f"No method has a verified pair among its top {top:,}. Few of all pairs were ever tested."
    )
    traces = _lines(table[table["top"] > 0], "top", "verified", looks, shape="hv")
    y = theme.axis("Verified pairs found", rangemode="tozero")
    return Chart(
        theme.figure(traces, basic.log_axis("Top pairs of the method"), y, _HEIGHT, showlegend=True),
        reading,
        table,
    )


def by_expression(table: pd.DataFrame, looks: Mapping[str, Look]) -> Chart:
    levels = table.drop_duplicates("above_tpm")
    placed = table.assign(place=pd.factorize(table["above_tpm"])[0])
    ticks = {"tickvals": list(range(len(levels))), "ticktext": [f">{level}" for level in levels["above_tpm"]]}
    x, y = theme.axis("Expression of the gene (per million)", **ticks), theme.axis("AUPRC", rangemode="tozero")
    last = table[table["above_tpm"] == levels["above_tpm"].iloc[-1]].nlargest(1, "auprc").iloc[0]
    reading = (
        f"On the {last['pairs']:,} pairs with a gene above {last['above_tpm']} per million, "
        f"{looks[last['method']].title} leads with {last['auprc']:.3f}."
    )
    return Chart(
        theme.figure(_lines(placed, "place", "auprc", looks), x, y, _HEIGHT, showlegend=True),
        reading,
        table,
    )


def eqtl_bars(table: pd.DataFrame, looks: Mapping[str, Look], top: int) -> Chart:
    """`table` has method, pairs and supported."""
    rows = table.assign(share=table["supported"] / table["pairs"]).sort_values("share", ascending=False)
    chosen = [looks[name] for name in rows["method"]]
    labels = [f"{row.share:.1%} of {row.pairs:,}" for row in rows.itertuples()]
    drawn = basic.row_bars(
        [look.title for look in chosen],
        rows["share"].tolist(),
        "Pairs with an eQTL of their gene",
        [look.colour for look in chosen],
        labels=labels,
        height=_HEIGHT - 40,
    )
    drawn["layout"]["xaxis"] |= {"tickformat": ".0%", "range": [0, 1.5 * rows["share"].max() or 1]}
    which = "best pair" if top == 1 else f"top {top} pairs"
    return Chart(
        drawn,
        f"Of each gene's {which}, {chosen[0].title} has most support: {rows['share'].iloc[0]:.1%} hold an eQTL of that "
        "gene.",
        rows,
    )


def variant_densities(table: pd.DataFrame) -> Chart:
    """`table` is `variants_by_element_type` for each `source`."""
    rows = table[table["elements"] > 0]
    types = [name if name == "dual" else f"exclusive {name}" for name in rows["element_type"]]
    names = [f"{source}, {name}" for source, name in zip(rows["source"], types, strict=True)]
    labels = [f"{row.per_gb:,.0f} ({row.variants:,})" for row in rows.itertuples()]
    colours = [theme.TYPE_COLOURS[kind] for kind in rows["element_type"]]
    drawn = basic.row_bars(
        names,
        rows["per_gb"].tolist(),
        "Variants per Gb (and their number)",
        colours,
        labels=labels,
        height=min(_HEIGHT - 40, 90 + 50 * len(rows)),
    )
    drawn["layout"]["xaxis"] |= {"range": [0, 1.6 * rows["per_gb"].max() or 1], "exponentformat": "SI"}
    parts = []
    for source, chosen in rows.groupby("source", sort=False):
        kinds = chosen.set_index("element_type")
        if {"dual", "enhancer"} <= set(kinds.index) and kinds["per_gb"]["enhancer"]:
            ratio = kinds["per_gb"]["dual"] / kinds["per_gb"]["enhancer"]
            parts.append(
                f"{ratio:.2g} times for {source} (p\u00a0=\u00a0{numbers.decimal(kinds['p_value']['enhancer'])})"
            )
    reading = (
        f"Dual elements against exclusive enhancers: {', '.join(parts)}."
        if parts
        else "No variant lies in an exclusive enhancer, so there is no ratio to give."
    )
    return Chart(drawn, reading, table)
