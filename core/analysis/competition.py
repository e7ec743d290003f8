"""A gene's competing elements, and what an activity-by-contact model expects of removing one."""

import numpy as np
import pandas as pd
from scipy import special

from cislink.core.errors import InputError
from cislink.core.memoize import remembered
from cislink.core.methods.base import Competition
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

ARITHMETIC_NOTE = (
    "Model arithmetic, not a measurement: the model adds its elements up, so it expects expression to fall by "
    "the removed element's share while the others stay as they are."
)
INTERVAL_NOTE = "95% intervals from a variational fit, which makes them too narrow."
_OF_PAIRS = ["element", "gene_row", "distance", "self_promoter", "score"]
_MEASURES = ["activity", "activity_low", "activity_high", "contact", "strength"]


def competition_for(study: Study, result: MethodResult) -> list[MethodResult]:
    """The methods whose shares can explain this one's pairs, best first."""
    if result.method.competition:
        return [result]
    if not result.method.borrows_competition:
        return []
    lenders = [other for other in study.results if other.method.competition]
    return sorted(lenders, key=lambda other: not other.method.is_standard)


def _competition(result: MethodResult) -> Competition:
    if result.method.competition is None:
        raise InputError(f"The method '{result.name}' does not share a gene out among its elements.")
    return result.method.competition


def _with_shares(result: MethodResult, gene_rows: np.ndarray, sample: str) -> pd.DataFrame:
    competition = _competition(result)
    pairs = result.all_pairs(gene_rows, sample)
    pairs = pairs[result.active_in(sample)[pairs["element"]]].reset_index(drop=True)
    strength, genes = pairs[competition.strength], pairs["gene_row"]
    pairs = pairs.reindex(columns=[*_OF_PAIRS, "activity", "contact"]).assign(called=result.called(pairs))
    pairs["strength"], pairs["total"] = strength, strength.groupby(genes).transform("sum")
    pairs["share"] = strength / pairs["total"]
    if competition.activity_shape in result.elements:
        inferred = result.elements.iloc[pairs["element"]].reset_index(drop=True)
        pairs["activity_shape"] = inferred[competition.activity_shape]
        pairs["activity_low"] = inferred[competition.activity_low]
        pairs["activity_high"] = inferred[competition.activity_high]
        # A Gamma's variance is its mean squared over its shape.
        pairs["total_variance"] = (strength**2 / pairs["activity_shape"]).groupby(genes).transform("sum")
    return pairs


def _share_bound(pairs: pd.DataFrame, quantile: float) -> np.ndarray:
    """A quantile of X / (X + rest): X is Gamma, and the rest is taken as the Gamma of its mean and variance."""
    if "total_variance" not in pairs:
        return np.full(len(pairs), np.nan)
    rest = pairs["total"] - pairs["strength"]
    rest_shape = rest**2 / (pairs["total_variance"] - pairs["strength"] ** 2 / pairs["activity_shape"])
    beta = special.betaincinv(pairs["activity_shape"], rest_shape, quantile)
    element, others = beta * pairs["strength"] / pairs["activity_shape"], (1 - beta) * rest / rest_shape
    return (element / (element + others)).fillna(pairs["share"]).to_numpy()


def _described(result: MethodResult, pairs: pd.DataFrame) -> pd.DataFrame:
    pairs = pairs.sort_values("share", ascending=False, kind="stable", ignore_index=True)
    places = result.elements[["chrom", "start", "end", "element_class"]].take(pairs["element"])
    table = pairs.reindex(columns=[*_OF_PAIRS, "called", *_MEASURES, "share"]).join(places.reset_index(drop=True))
    table["gene"] = result.genes["gene"].array.take(pairs["gene_row"])
    return table.assign(share_low=_share_bound(pairs, 0.025), share_high=_share_bound(pairs, 0.975))


@remembered(8)
def competitors(result: MethodResult, gene_row: int, sample: str) -> pd.DataFrame:
    """Every element of one gene, largest share first; none if the gene was not scored.

    `share` is `strength` over the gene's total. It is the score, except that ABC scores a gene's own promoter 1.
    `strength` is `activity` × `contact`; times the number of TSSs in ABC_TSS; and in gABC times the part of the
    element's activity that falls to this gene. The `_low` and `_high` columns are missing without IVEA's activities.
    """
    return _described(result, _with_shares(result, np.array([gene_row]), sample))


@remembered(8)
def removal_effects(result: MethodResult, element: int, sample: str | None = None) -> pd.DataFrame:
    """Every gene that the element reaches in the sample (by default its own), most affected first.

    `change` is the expected change in expression as a fraction (-0.2 is a fall of a fifth), with its interval.
    It is missing for a gene that is not `expressed`, which has nothing to lose.
    """
    place, genes, window = result.elements.iloc[element], result.genes, _competition(result).window(result)
    near = (genes["start"] - window <= place["end"]) & (genes["end"] + window >= place["start"])
    gene_rows = np.flatnonzero(near & (genes["chrom"] == place["chrom"]))
    sample = sample or place["sample"]
    pairs = _with_shares(result, gene_rows, sample)
    table = _described(result, pairs[pairs["element"] == element])
    silent = _competition(result).silent_genes(result, gene_rows, sample)
    table["expressed"] = ~table["gene_row"].isin(silent)
    falls = table[["share", "share_low", "share_high"]].where(table["expressed"], axis=0)
    return table.assign(change=-falls["share"], change_low=-falls["share_high"], change_high=-falls["share_low"])
