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
from cislink.core.methods.cells.learned import LearnedOptions, feature_tables
from cislink.core.methods.cells.learned_features import FEATURES, OPTIONAL, fit_name
from cislink.core.methods.cells.learned_model import Learned
from cislink.core.methods.cells.model import SCORED
from cislink.core.methods.context import Context

_FEWEST = 20  # regulated pairs, and others, outside any one chromosome
_CLEARED_QUANTILE = 0.05
_DIGITS = 5


def training_pairs(context: Context, sample: Sample, options: LearnedOptions, crispr: pd.DataFrame) -> pd.DataFrame:
    """A row for each element under a CRISPR pair: `tested` (that pair's position), `regulated`, `chrom`, features."""
    tables, genes = feature_tables(context, sample, options), context.genes.table
    reason = np.where(genes.index.isin(crispr["gene_row"]), SCORED, "out_of_reach")
    tables = replace(tables, genes=tables.genes.assign(reason=reason, fit=""))
    no_weights = dict.fromkeys(["intercept", *FEATURES], 0.0)
    model = Learned(options, pd.DataFrame({"chrom": intervals.chromosomes_of(genes), "fit": "", **no_weights}))
    scored = engine.predict(context, "the learned model", model, None, [tables])
    assert scored.elements is not None
    pairs = candidate_pairs(crispr, scored.elements, genes).merge(scored.pairs[["element", "gene_row", *FEATURES]])
    tested = crispr.iloc[pairs["tested"]]
    chromosomes = tested["chrom"].astype("str").map(alias_key)
    return pairs.assign(regulated=tested["regulated"].to_numpy(), chrom=chromosomes.to_numpy())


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


def fit_model(
    pairs: pd.DataFrame, labels: np.ndarray, area: Callable[[np.ndarray, np.ndarray], float], source: str
) -> LearnedModel:
    """A fit for each set of optional features that `training_pairs` has. `labels` are those of all CRISPR pairs."""
    required = [name for name in FEATURES if name not in OPTIONAL]
    if not _is_enough(pairs):
        raise InputError(
            f"{source}: a fit needs {_FEWEST} regulated pairs and {_FEWEST} others on the study's elements, whichever "
            f"chromosome is left out. It has {pairs.query('regulated')['tested'].nunique():,} regulated on "
            f"{pairs['chrom'].nunique()} chromosomes. Give more pairs, or check the genome build."
        )
    least = _least_expression(pairs)
    as_run = pairs.assign(expression_rank=pairs["expression_rank"].clip(lower=least))
    fits: dict[str, LearnedFit] = {}
    scores: dict[str, pd.Series] = {}
    for extra in (list(extra) for size in range(len(OPTIONAL) + 1) for extra in combinations(OPTIONAL, size)):
        features, usable = required + extra, pairs.dropna(subset=extra)
        if not _is_enough(usable):
            continue
        left_out = {chrom: _fit(usable[usable["chrom"] != chrom], features) for chrom in usable["chrom"].unique()}
        weights = pd.DataFrame(left_out).T.loc[usable["chrom"]].set_axis(usable.index)
        own = expit(weights["intercept"] + (weights[features] * as_run.loc[usable.index, features]).sum(axis=1))
        # As in a run, a gene without expression falls back on the fit without it.
        plainer = fit_name([name for name in extra if name != "expression_rank"])
        scores[fit_name(extra)] = own = own.combine_first(scores.get(plainer, own))
        joined = joined_scores(pairs.assign(score=own), len(labels), "max")
        auprc = round(area(labels, joined), _DIGITS)
        fits[fit_name(extra)] = LearnedFit(weights=_fit(usable, features), left_out=left_out, auprc=auprc)
    means = pairs[list(FEATURES)].mean().dropna().round(_DIGITS).to_dict()
    counts = {"pairs": len(labels), "regulated": int(labels.sum())}
    return LearnedModel(source=source, **counts, means=means, least_expression=least, fits=fits)
