"""The evidence for one pair: the panel's samples, or the gene's competing elements."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from cislink.components.figures import basic, theme
from cislink.components.figures.theme import Chart, plain
from cislink.components.figures.tracks import pair_target
from cislink.components.view import target
from cislink.core import numbers

_NAMED_SAMPLES = 48
_FOLD_TICKS = [0, 1, 3, 10, 30, 100, 300]
_COMPETITORS = 8
_LEAST_FALL = 0.0005  # a smaller one would read as 0.0%
HEIGHT = 320


def _points(samples: pd.DataFrame, x: np.ndarray, chosen: Collection[str], **marker: object) -> theme.Trace:
    is_chosen = samples["sample"].isin(chosen).to_numpy()
    ring = {"color": np.where(is_chosen, theme.INK, "white").tolist(), "width": np.where(is_chosen, 2, 0.6).tolist()}
    return {
        **{"type": "scatter", "mode": "markers", "x": list(x), "y": list(samples["expression"])},
        "marker": {"size": np.where(is_chosen, 12, 8).tolist(), "line": ring, "opacity": 1, **marker},
        "hovertext": [
            f"{plain(row.sample)}<br>{plain(row.group)}".removesuffix("<br>") for row in samples.itertuples()
        ],
        "hovertemplate": "%{hovertext}<br>expression %{y:.2f}<extra></extra>",
        "customdata": [target(sample=name) for name in samples["sample"]],
    }


def _expression_axis(gene: str, unit: str) -> str:
    return f"<i>{plain(gene, 20)}</i>, log₂({unit} + 1)"


def by_state(samples: pd.DataFrame, gene: str, unit: str, colour: str, chosen: Collection[str]) -> Chart:
    tested = samples.dropna(subset="expression").sort_values(["active", "expression"])
    gap = max(len(tested) // 20, 1)
    x = np.arange(len(tested)) + gap * tested["active"].to_numpy()
    traces, titles, medians = [], [], {}
    for active, name in (False, "Inactive"), (True, "Active"):
        in_state, at = tested[tested["active"] == active], x[tested["active"] == active]
        if len(in_state):
            shade, summary = colour if active else "#8A96A6", basic.five_numbers(in_state["expression"].to_numpy())
            medians[name] = 2 ** summary["median"] - 1
            traces.append(
                basic.box(summary, at.mean(), shade, width=len(in_state), hoverinfo="skip", whiskerwidth=0.15)
            )
            traces.append(_points(in_state, at, chosen, color=shade, symbol="circle" if active else "diamond"))
            titles.append(
                {"text": f"{name} ({len(in_state)})", "x": at.mean(), "y": 1, "yref": "paper", "yanchor": "bottom"}
            )
    names = [plain(name, 18) for name in tested["sample"]] if len(tested) <= _NAMED_SAMPLES else []
    font = {"size": 11 if len(tested) <= 24 else 9}
    across = theme.axis(
        "" if names else "Samples, by expression",
        tickvals=x[: len(names)].tolist(),
        ticktext=names,
        tickangle=-90,
        tickfont=font,
        ticks="",
    )
    drawn = theme.figure(
        traces,
        across,
        _expression_axis(gene, unit),
        HEIGHT,
        showlegend=False,
        annotations=titles,
        margin={"t": 22},
        **theme.roomy(len(names)),
    )
    levels = [f"{numbers.decimal(level)} {unit} where {name.lower()}" for name, level in reversed(medians.items())]
    return Chart(drawn, f"Median {gene}: {'; '.join(levels)}.", samples)


def by_accessibility(samples: pd.DataFrame, gene: str, unit: str, chosen: Collection[str]) -> Chart:
    tested = samples.dropna(subset="expression")
    traces = [
        _points(
            in_group,
            np.log2(1 + in_group["fold_over_threshold"].to_numpy()),
            chosen,
            color=theme.SERIES[place % len(theme.SERIES)],
            symbol=theme.SYMBOLS[place % len(theme.SYMBOLS)],
        )
        | {"name": plain(group or "no group", 22)}
        for place, (group, in_group) in enumerate(tested.groupby("group"))
    ]
    ticks = {
        "tickvals": np.log2(1 + np.array(_FOLD_TICKS)).tolist(),
        "ticktext": ["0", *(f"{fold}×" for fold in _FOLD_TICKS[1:])],
    }
    x = theme.axis("Accessibility (1× is the threshold for being active)", **ticks)
    legend = {"orientation": "v", "x": 1.01, "y": 1, "yanchor": "top"}
    drawn = theme.figure(
        traces,
        x,
        _expression_axis(gene, unit),
        HEIGHT,
        shapes=[theme.rule_at(1)],
        showlegend=len(traces) > 1,
        legend=legend,
    )
    ranks = tested[["fold_over_threshold", "expression"]].rank()
    if (ranks.nunique() > 1).all():
        reading = (
            f"Over {len(tested)} samples, the rank correlation is {numbers.decimal(round(ranks.corr().iloc[0, 1], 2))}."
        )
    else:
        reading = "One of the two is the same in every sample, so they cannot be correlated."
    return Chart(drawn, reading, samples)


def score_by_sample(scores: pd.DataFrame, label: str, threshold: float | None, chosen: Collection[str]) -> Chart:
    """`scores` has a row a sample: `score` (missing if unscored or ruled out), `called`, `open` and `ruled_out`."""
    ranked = scores.sort_values(["score", "open"], ascending=False, kind="stable", ignore_index=True)
    is_chosen = ranked["sample"].isin(chosen)
    rows = ranked[(ranked.index < _NAMED_SAMPLES) | (is_chosen & (is_chosen.cumsum() <= _NAMED_SAMPLES))]
    x, unscored = np.arange(len(rows)), rows["score"].isna().to_numpy()
    outline = {"color": theme.INK, "width": np.where(rows["sample"].isin(chosen), 1.5, 0).tolist()}
    bars = {
        **{"type": "bar", "x": x.tolist(), "y": list(rows["score"]), "hovertext": list(map(plain, rows["sample"]))},
        "marker": {"color": np.where(rows["called"], theme.ENHANCER, theme.INACTIVE).tolist(), "line": outline},
        "hovertemplate": "%{hovertext}: %{y:.2~r}<extra></extra>",
        "customdata": [target(sample=name) for name in rows["sample"]],
    }
    words = np.select([rows["ruled_out"], rows["open"]], ["ruled out", "not scored"], "closed")
    reasons = [
        {"text": str(text), "x": int(at), "y": 0, "yanchor": "bottom", "textangle": -90}
        for at, text in zip(x[unscored], words[unscored], strict=True)
    ]
    font = {"size": 11 if len(rows) <= 24 else 9}
    drawn = theme.figure(
        [bars],
        theme.named_axis(list(rows["sample"]), longest=18, tickangle=-90, tickfont=font, range=[-0.6, len(rows) - 0.4]),
        theme.axis(plain(label), rangemode="tozero"),
        HEIGHT,
        shapes=[] if threshold is None else [theme.rule_at(threshold, "y")],
        annotations=[reason | {"font": font} for reason in reasons],
        **theme.roomy(len(rows)),
    )
    linked, opened = scores["called"].sum(), scores["open"].sum()
    reading = f"A link in {linked:,} of {len(scores):,} samples; the element is open in {opened:,}."
    if ruled_out := scores["ruled_out"].sum():
        reading += f" In {ruled_out:,} a link is ruled out, as where the gene is off."
    if len(rows) < len(ranked):
        reading += f" The {_NAMED_SAMPLES} highest scores are drawn."
    return Chart(drawn, reading, ranked)


def _place_names(elements: pd.DataFrame, gene: pd.Series) -> list[str]:
    upstream = (elements["start"] < gene["tss"]) == (gene["strand"] == "+")
    sides = np.where(upstream, " upstream", " downstream")
    return np.where(
        elements["self_promoter"], "own promoter", elements["distance"].map(numbers.length) + sides
    ).tolist()


def _errors(rows: pd.DataFrame, column: str, low: str, high: str) -> dict:
    spread = {"array": list(rows[high] - rows[column]), "arrayminus": list(rows[column] - rows[low])}
    return {
        "type": "data",
        "visible": bool(rows[low].notna().any()),
        "color": theme.INK,
        "thickness": 1,
        "width": 2,
        **spread,
    }


def score_parts(competitors: pd.DataFrame, element: int, gene: pd.Series, colour: str = theme.ENHANCER) -> Chart:
    """Activity, contact and their share, for the chosen element among the gene's strongest."""
    chosen = competitors["element"] == element
    rows = competitors[chosen | (competitors.index < _COMPETITORS)]
    colours = np.where(rows["element"] == element, colour, theme.INACTIVE).tolist()
    targets = [pair_target(row.chrom, row.start, row.end, row.gene) for row in rows.itertuples()]
    traces, axes = [], {}
    for place, (column, title) in enumerate(
        {"activity": "Activity", "contact": "× Contact", "share": "→ Share"}.items()
    ):
        suffix = str(place + 1) if place else ""
        bars: theme.Trace = {
            "type": "bar",
            "orientation": "h",
            "x": list(rows[column]),
            "y": list(range(len(rows))),
            "xaxis": f"x{suffix}",
        }
        bars |= {"marker": {"color": colours}, "customdata": targets, "hovertemplate": "%{x:.3~r}<extra></extra>"}
        traces.append(
            bars
            | ({} if column == "contact" else {"error_x": _errors(rows, column, f"{column}_low", f"{column}_high")})
        )
        axes[f"xaxis{suffix}"] = theme.axis(
            title, domain=[0.37 * place, 0.37 * place + 0.26], nticks=3, tickformat=".0%" if place == 2 else ".3~r"
        )
    y = theme.named_axis(_place_names(rows, gene), autorange="reversed")
    drawn = theme.figure(traces, axes.pop("xaxis"), y, HEIGHT, showlegend=False, **axes)
    row = competitors[chosen].iloc[0]
    reading = (
        f"This element has {numbers.share(row['share'])} of the activity × contact that reaches {row['gene']}, "
        f"and ranks {row.name + 1:,} of the gene's {len(competitors):,}."
    )
    return Chart(drawn, reading, competitors.drop(columns=["element", "gene_row"]))


def removal(effects: pd.DataFrame, gene_row: int) -> Chart:
    """At least one of the genes must be `expressed`."""
    expressed = effects[effects["expressed"]]
    rank = np.arange(len(expressed))
    is_notable = (rank == 0) | ((rank < _COMPETITORS) & (expressed["share"] >= _LEAST_FALL))
    rows = expressed[is_notable | (expressed["gene_row"] == gene_row)]
    colours = np.where(rows["gene_row"] == gene_row, theme.GENE, "#CFC4E4").tolist()
    targets = [pair_target(row.chrom, row.start, row.end, row.gene) for row in rows.itertuples()]
    falls = [f"−{numbers.share(fall)}" for fall in rows["share"]]
    drawn = basic.row_bars(
        list(rows["gene"]), list(rows["share"]), "Expected fall in expression", colours, targets, falls, HEIGHT
    )
    drawn["layout"]["xaxis"]["tickformat"] = ".1~%"
    drawn["layout"]["yaxis"] |= {"autorange": False, "range": [max(len(rows), _COMPETITORS // 2) - 0.5, -0.5]}
    reading = f"Without this element, the model expects {rows['gene'].iloc[0]} to fall most, by {falls[0][1:]}."
    if silent := len(effects) - len(expressed):
        reading += f" Genes that are not expressed ({silent:,}) are left out."
    return Chart(drawn, reading, effects.drop(columns=["element", "gene_row"]))
