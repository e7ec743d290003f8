"""Fitting the learned model on CRISPR pairs: once on all of them, and once without each chromosome."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from cislink.core import intervals
from cislink.core.chromosomes import alias_key
from cislink.core.errors import InputError
from cislink.core.inputs.crispr import candidate_pairs, joined_scores
from cislink.core.inputs.study_samples import Sample
from cislink.core.io.learned_model import LearnedFit, LearnedModel, Weights
from cislink.core.methods.cells import engine
from cislink.core.methods.cells.across_samples import AcrossSamples
from cislink.core.methods.cells.activity import ActivityOptions, activity_tables
from cislink.core.methods.cells.choice import sharing_and_alone
from cislink.core.methods.cells.gene_use import without_traces
from cislink.core.methods.cells.learned import LearnedOptions
from cislink.core.methods.cells.learned_features import FEATURES
from cislink.core.methods.cells.learned_inputs import feature_maker, own_open_elements, with_other_samples
from cislink.core.methods.cells.learned_model import Learned
from cislink.core.methods.cells.learned_weights import (
    OPTIONAL,
    OTHER_SAMPLES,
    THEIR_EXPRESSION,
    features_of,
    fit_name,
    groups_of,
    richest_fits,
    weights_table,
)
from cislink.core.methods.cells.model import SCORED
from cislink.core.methods.context import Context

_FEWEST = 20  # regulated pairs, and others, outside any one chromosome
_CLEARED_QUANTILE = 0.05
_DIGITS = 5


def training_pairs(
    context: Context, sample: Sample, options: LearnedOptions, across: AcrossSamples | None, crispr: pd.DataFrame
) -> pd.DataFrame:
    """A row for each element under a CRISPR pair: `tested` (that pair's position), `regulated`, `chrom`, features.

    `own_rank` is what `expression_rank` would be without the other samples.
    """
    on_panel, _ = sharing_and_alone([sample])
    opened = activity_tables(context, sample, ActivityOptions()) if on_panel else own_open_elements(context, sample)
    tables, genes = with_other_samples(feature_maker(context, options)(opened), across), context.genes.table
    across_genes = across.genes if across else None
    tables = without_traces(tables, across_genes)
    reason = np.where(genes.index.isin(crispr["gene_row"]), SCORED, "out_of_reach")
    tables = replace(tables, genes=tables.genes.assign(reason=reason, fit=""))
    no_weights = dict.fromkeys(["intercept", *FEATURES], 0.0)
    weights = pd.DataFrame({"chrom": intervals.chromosomes_of(genes), "fit": "", **no_weights})
    model = Learned(options, weights, across_genes)
    scored = engine.predict(context, "the learned model", model, None, [tables])
    assert scored.elements is not None
    pairs = candidate_pairs(crispr, scored.elements, genes).merge(scored.pairs[["element", "gene_row", *FEATURES]])
    tested = crispr.iloc[pairs["tested"]]
    chromosomes = tested["chrom"].astype("str").map(alias_key)
    own_rank = tables.genes["expression_rank"].to_numpy()[pairs["gene_row"]]
    return pairs.assign(regulated=tested["regulated"].to_numpy(), chrom=chromosomes.to_numpy(), own_rank=own_rank)


def _fit(pairs: pd.DataFrame, features: list[str]) -> Weights:
    """A perturbed region is regulated if any element under it is. A unit ridge holds the standardised slopes."""
    values = pairs[features].to_numpy()
    centre, spread = values.mean(axis=0), values.std(axis=0)
    spread[spread < 1e-9] = np.inf
    design = np.column_stack([np.ones(len(values)), (values - centre) / spread])
    _, first, region = np.unique(pairs["tested"], return_index=True, return_inverse=True)
    regulated, is_slope = pairs["regulated"].to_numpy()[first], np.arange(design.shape[1]) > 0

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, slopes = design @ weights, weights * is_slope
        hazard = np.bincount(region, np.logaddexp(0, odds))
        chance = np.maximum(-np.expm1(-hazard), 1e-300)
        gradient = (np.where(regulated, 1 - 1 / chance, 1)[region] * expit(odds)) @ design + slopes
        return np.where(regulated, -np.log(chance), hazard).sum() + slopes @ slopes / 2, gradient

    best = minimize(loss, np.zeros(design.shape[1]), jac=True, method="BFGS").x
    slopes = best[1:] / spread
    terms = np.r_[best[0] - slopes @ centre, slopes].round(_DIGITS)
    return dict(zip(["intercept", *features], terms.tolist(), strict=True))


def _is_enough(pairs: pd.DataFrame) -> bool:
    regions = pairs.drop_duplicates("tested")
    counts = pd.crosstab(regions["chrom"], regions["regulated"])
    return counts.shape[1] == 2 and bool((counts.sum() - counts >= _FEWEST).all(axis=None))


def _least_expression(pairs: pd.DataFrame) -> float:
    """A screen lacks the power to clear a weak gene, so it lists such a gene mostly where it found an effect.

    The fit takes that for a high chance of a link. It is therefore not followed below the unregulated pairs.
    """
    cleared = pairs["expression_rank"][~pairs["regulated"]].dropna()
    return round(float(cleared.quantile(_CLEARED_QUANTILE)), 2) if len(cleared) else -1


def _fit_names() -> list[str]:
    """Every choice of optional groups, but the other samples' expression comes only with their accessibility."""
    choices = (groups for size in range(len(OPTIONAL) + 1) for groups in combinations(OPTIONAL, size))
    return [fit_name(groups) for groups in choices if OTHER_SAMPLES in groups or THEIR_EXPRESSION not in groups]


def left_out_scores(pairs: pd.DataFrame, fits: dict[str, LearnedFit], across: AcrossSamples | None) -> np.ndarray:
    """As in a run, each pair gets the richest of these fits that its features allow."""
    weights = weights_table(fits, list(pairs["chrom"].unique()), across)
    chosen = pairs[["chrom"]].assign(fit=richest_fits(pairs, list(fits)).astype("str"))
    of_pairs = chosen.merge(weights, how="left").set_axis(pairs.index)
    features = of_pairs.columns.intersection(list(FEATURES))
    return expit(of_pairs["intercept"] + (of_pairs[features] * pairs[features]).sum(axis=1)).to_numpy()


def fit_model(
    pairs: pd.DataFrame,
    labels: np.ndarray,
    across: AcrossSamples | None,
    area: Callable[[np.ndarray, np.ndarray], float],
    source: str,
) -> LearnedModel:
    """A fit for each choice of optional features that `training_pairs` has. `labels` are those of all CRISPR pairs."""
    if not _is_enough(pairs):
        raise InputError(
            f"{source}: a fit needs {_FEWEST} regulated pairs and {_FEWEST} others on the study's elements, whichever "
            f"chromosome is left out. It has {pairs.query('regulated')['tested'].nunique():,} regulated on "
            f"{pairs['chrom'].nunique()} chromosomes. Give more pairs, or check the genome build."
        )
    alone = pairs.assign(expression_rank=pairs["own_rank"])
    least = _least_expression(alone)
    fits: dict[str, LearnedFit] = {}
    for name in _fit_names():
        features = features_of(name)
        seen = pairs if THEIR_EXPRESSION in groups_of(name) else alone
        usable = seen.dropna(subset=features)
        if not _is_enough(usable):
            continue
        left_out = {chrom: _fit(usable[usable["chrom"] != chrom], features) for chrom in usable["chrom"].unique()}
        fits[name] = LearnedFit(weights=_fit(usable, features), left_out=left_out, auprc=0)
        with_plainer = {other: fit for other, fit in fits.items() if groups_of(other) <= groups_of(name)}
        as_run = seen.assign(expression_rank=seen["expression_rank"].clip(lower=least))
        scores = left_out_scores(as_run, with_plainer, across)
        fits[name].auprc = round(area(labels, joined_scores(pairs.assign(score=scores), len(labels), "max")), _DIGITS)
    means = alone[list(FEATURES)].mean().dropna().round(_DIGITS).to_dict()
    counts = {"pairs": len(labels), "regulated": int(labels.sum())}
    return LearnedModel(source=source, **counts, means=means, least_expression=least, fits=fits)
