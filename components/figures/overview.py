"""Figures on how a run went: its error rates, its thresholds, its domains and its fits."""

import numpy as np
import pandas as pd

from cislink.components.figures import basic, theme
from cislink.components.figures.theme import Chart
from cislink.core import numbers
from cislink.core.analysis.trust import EVEN_ODDS, Trust
from cislink.core.io.state_model import StateModel

HEIGHT = 290
_CONTACT_GRID = [0, 1, 2, 5, 10, 20, 50, 100, 200, 500]


def real_against_null(nulls: pd.DataFrame, effect: str, trust: Trust | None) -> Chart:
    """`nulls` has p, and how many real, other-chromosome and far pairs are at least that strong."""
    looks = {
        "real": ("Real pairs", theme.TYPE_COLOURS[effect], "solid"),
        "other_chromosome": ("Decoys on other chromosomes", theme.INK, "6px,3px"),
        "far": ("Genes 5–20 Mb away", "#8A96A6", "2px,2px"),
    }
    traces = []
    for column, look in looks.items():
        rows = nulls[nulls[column] >= 0.5]
        if len(rows):
            trace = basic.curve(-np.log10(rows["p"].to_numpy()), rows[column], *look)
            traces.append(trace | {"hovertemplate": "%{y:,.0f}<extra>%{fullData.name}</extra>"})
    marks: dict = {}
    if trust:
        cut = -np.log10(trust.weakest_p)
        label = {"text": " called →", "x": cut, "y": 1, "yref": "paper", "xanchor": "left", "yanchor": "top"}
        marks = {"shapes": [theme.rule_at(cut)], "annotations": [label]}
        reading = trust.sentence
        if trust.suggests_copy_number:
            reading += f" With genes 5–20 Mb away, {trust.far:,.0f} pass, which points to copy number."
    else:
        reading = (
            f"No {effect} pair is significant at this threshold. Real links would lift the solid line above the decoys."
        )
    x = theme.axis("Strength, −log₁₀ p", rangemode="tozero")
    drawn = theme.figure(
        traces, x, basic.log_axis("Pairs at least this strong"), HEIGHT, showlegend=True, hovermode="x", **marks
    )
    return Chart(drawn, reading, nulls)


def chances(scores: np.ndarray) -> Chart:
    """The links by their probability, darker where they are likelier true than false."""
    counts, edges = np.histogram(scores, np.arange(21) / 20)
    table = pd.DataFrame({"score_from": edges[:-1], "score_to": edges[1:], "links": counts})
    table = table.iloc[np.flatnonzero(counts)[0] :]
    bars = {
        "type": "bar",
        "x": ((table["score_from"] + table["score_to"]) / 2).tolist(),
        "y": table["links"].tolist(),
        "marker": {"color": np.where(table["score_from"] >= EVEN_ODDS, theme.ACCENT, theme.PALE_ACCENT).tolist()},
        "hovertemplate": "%{y:,} links<extra></extra>",
    }
    x = theme.axis("Chance that silencing the element lowers the gene", tickformat=".0%")
    reading = (
        f"The model expects {numbers.share(scores.mean())} of these {len(scores):,} links to be true. "
        f"{(scores >= EVEN_ODDS).sum():,} are likelier true than false."
    )
    return Chart(theme.figure([bars], x, "Links", 230, bargap=0.12, showlegend=False), reading, table)


def links_by_contact(contact: np.ndarray, silences: np.ndarray, threshold: float) -> Chart:
    """For significant pairs. One whose contact was not measured passes any threshold, so it is left out."""
    grid = np.unique(np.r_[np.expm1(np.linspace(0, np.log1p(_CONTACT_GRID[-1]), 80)).round(2), threshold])
    table, traces, measured = pd.DataFrame({"threshold": grid}), [], ~np.isnan(contact)
    for effect, dash, of_effect in ("enhancer", "solid", ~silences), ("silencer", "6px,3px", silences):
        if (of_effect & measured).any():
            values = np.sort(contact[of_effect & measured])
            table[f"{effect}_links"] = passing = len(values) - np.searchsorted(values, grid)
            trace = basic.curve(
                np.log1p(grid), passing.tolist(), f"{effect.capitalize()}s", theme.TYPE_COLOURS[effect], dash
            )
            traces.append(trace | {"text": grid.tolist(), "hovertemplate": "%{y:,} links at %{text}<extra></extra>"})
    x = theme.axis(
        "Contact threshold (normalised count)", tickvals=np.log1p(_CONTACT_GRID).tolist(), ticktext=_CONTACT_GRID
    )
    y = theme.axis("Links", rangemode="tozero")
    drawn = theme.figure(traces, x, y, HEIGHT, shapes=[theme.rule_at(float(np.log1p(threshold)))], showlegend=True)
    reading = (
        f"{(contact >= threshold).sum():,} of the {measured.sum():,} significant pairs "
        f"with a measured contact reach {threshold:g}."
    )
    if not measured.all():
        reading += f" Those with no measured contact ({(~measured).sum():,}) stay links."
    return Chart(drawn, reading, table)


def domain_coverage(coverage: pd.DataFrame, merged: pd.Series) -> Chart:
    """`merged` is the row of the domains that the study uses."""
    several = coverage.loc[coverage["label"] != coverage["source"], "source"].nunique() > 1
    looks = {"genome": ("Genome", "#8A96A6"), "genes": ("Genes", theme.GENE), "elements": ("Elements", theme.ACCENT)}
    looks = {column: look for column, look in looks.items() if coverage[column].notna().any()}
    if len(coverage) == 1:
        shares, (names, colours) = list(merged[list(looks)]), zip(*looks.values(), strict=True)
        drawn = basic.row_bars(
            names, shares, "", colours, labels=[numbers.share(share) for share in shares], height=HEIGHT
        )
        drawn["layout"]["xaxis"] = basic.share_axis("Share inside a domain", range=[0, 1.12], showgrid=True, dtick=0.25)
    else:
        names = tuple(
            f"{row.source} {row.label}" if several and row.label != row.source else row.label
            for row in coverage.itertuples()
        )
        bars = {"type": "bar", "x": list(range(len(names))), "hovertemplate": "%{y:.1%}<extra>%{fullData.name}</extra>"}
        traces = [
            bars | {"y": list(coverage[column]), "name": name, "marker": {"color": colour}}
            for column, (name, colour) in looks.items()
        ]
        drawn = theme.figure(
            traces, theme.named_axis(list(names), longest=20), basic.share_axis("Share inside a domain"), HEIGHT
        )
    reading = (
        f"{merged['domains']:,} merged domains hold {numbers.share(merged['genome'])} of the genome "
        f"and {numbers.share(merged['genes'])} of the genes."
    )
    if merged["genes"] < 0.7:
        reading += " The panel's tests leave out the genes outside them; a window would cover all."
    return Chart(drawn, reading, coverage)


def domain_agreement(agreement: pd.DataFrame) -> Chart:
    rows, sources = agreement.iloc[::-1], int(agreement["sources"].max())
    names, shares = [f"{count} of {sources}" for count in rows["sources"]], list(rows["genome"])
    drawn = basic.row_bars(
        names, shares, "Share of the genome", labels=[numbers.share(share) for share in shares], height=HEIGHT
    )
    drawn["layout"]["xaxis"]["tickformat"] = ".0%"
    reading = (
        f"{numbers.share(shares[0])} of the genome is in a domain by all {sources} sources, "
        f"and {numbers.share(shares[-1])} by none."
    )
    return Chart(drawn, reading, agreement)


def state_model_curves(model: StateModel) -> Chart:
    folds = model.folds
    traces = [
        basic.curve(fold["fpr"], fold["tpr"], f"Fold {number}", theme.ACCENT, width=1)
        for number, fold in enumerate(folds, 1)
    ]
    traces.append(basic.curve([0, 1], [0, 1], "Chance", theme.RULE, "dot", width=1))
    drawn = theme.figure(
        traces,
        basic.share_axis("False positive rate"),
        basic.share_axis("True positive rate"),
        HEIGHT,
        showlegend=False,
    )
    table = pd.concat(
        pd.DataFrame({"fold": number, "fpr": fold["fpr"], "tpr": fold["tpr"]}) for number, fold in enumerate(folds, 1)
    )
    reading = (
        f"The refitted state model has a mean AUROC of {model.auroc:.2f} over {len(folds)} folds "
        f"(slope {model.slope:.4g}, intercept {model.intercept:.3g})."
    )
    return Chart(drawn, reading, table)


def convergence(trace: pd.DataFrame) -> Chart:
    fits = trace.groupby(["sample", "chrom"], observed=True, sort=False)
    traces = [
        basic.curve(
            fit["iteration"][:: len(fit) // 100 + 1],
            fit["largest_change"][:: len(fit) // 100 + 1],
            f"{sample} {chrom}",
            theme.ACCENT if fit["converged"].all() else theme.INK,
            width=1,
        )
        for (sample, chrom), fit in list(fits)[:150]
    ]
    drawn = theme.figure(
        traces, "Iteration", basic.log_axis("Largest relative change of an activity"), HEIGHT, showlegend=False
    )
    done, longest = fits["converged"].all(), fits["iteration"].max().max()
    return Chart(
        drawn,
        f"{done.sum()} of {len(done)} chromosomes converged; the slowest took {longest:,} iterations.",
        trace,
    )


def same_error(yields: pd.DataFrame, rate: float) -> Chart:
    drawn = basic.row_bars(
        list(yields["title"]), list(yields["total"]), f"Pairs at an empirical FDR of {rate:g}", height=HEIGHT
    )
    drawn["layout"]["bargap"] = 0.6
    counts = "; ".join(f"{row.title} finds {row.total:,}" for row in yields.itertuples())
    return Chart(drawn, f"With the empirical FDR held at {rate:.0%}, and no contact filter: {counts}.", yields)
