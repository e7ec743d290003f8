"""A method's pairs from the strongest down: its links first, and then those that it did not call."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.memoize import remembered
from cislink.core.methods.pairs import pair_keys, strength_order
from cislink.core.schema import EFFECTS
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

_KEPT = ["element", "gene_row", "effect", "score", "effect_size", "distance"]
_MOST_RESERVE = 500_000
_RESERVE_FACTOR = 3  # only some of a panel's pairs are active in any one sample


def rivals(study: Study) -> list[MethodResult]:
    """The study's methods but the baselines, which have no ranking to speak of."""
    return [result for result in study.results if not result.method.is_baseline]


def elements_in(result: MethodResult, sample: str | None) -> np.ndarray:
    """Which elements count in this sample. A method that does not know the sample counts whole."""
    return result.active_in(sample) if sample and sample in result.samples else np.ones(len(result.elements), bool)


def located(result: MethodResult, pairs: pd.DataFrame) -> pd.DataFrame:
    """The pairs with their elements' chrom, start and end, and a fresh index."""
    places = result.elements[intervals.COORDINATES].take(pairs["element"]).reset_index(drop=True)
    return pd.concat([places, pairs.reset_index(drop=True)], axis=1)


def can_be_link(pairs: pd.DataFrame) -> np.ndarray:
    """Neither a gene's own promoter nor barred by the method."""
    return ~pairs["self_promoter"].to_numpy() & np.asarray(pairs.get("eligible", True))


@remembered(16)
def _pool(result: MethodResult) -> tuple[pd.DataFrame, np.ndarray]:
    """The stored pairs and then the reserve, with the positions of those that can be links, strongest first."""
    pool, usable = result.pairs.filter(_KEPT), can_be_link(result.pairs)
    if result.has_table("reserve"):
        pool = pd.concat([pool, result.table("reserve")], ignore_index=True)
        usable = np.r_[usable, np.ones(len(pool) - len(usable), bool)]
    order = strength_order(pool)
    return pool, order[usable[order]].astype(np.int32)


def ranked(
    result: MethodResult, sample: str | None, effect: str, cutoffs: Mapping[str, float] | None = None
) -> pd.DataFrame:
    """Located pairs with `called`. A pair that several samples share stands once, at its best score."""
    pool, order = _pool(result)
    order = order[((pool["effect"] == effect).to_numpy() & elements_in(result, sample)[pool["element"]])[order]]
    called = np.r_[result.called(result.pairs, cutoffs), np.zeros(len(pool) - len(result.pairs), bool)][order]
    pool = located(result, pool.take(np.r_[order[called], order[~called]]).assign(called=np.sort(called)[::-1]))
    if not result.on_panel and len(result.samples) > 1:
        return pool.drop_duplicates([*intervals.COORDINATES, "gene_row"], ignore_index=True)
    return pool


def reserve(result: MethodResult, study: Study) -> pd.DataFrame | None:
    """The next pairs after a panel method's stored ones, for ranking as far as the study's other methods go."""
    others = [other.pairs[other.called(other.pairs)] for other in rivals(study) if not other.on_panel]
    if not others or not result.on_panel or result.method.rescore is None:
        return None
    wanted = {}
    for effect in EFFECTS:
        most = min(_RESERVE_FACTOR * max((links["effect"] == effect).sum() for links in others), _MOST_RESERVE)
        wanted[effect] = max(most - (result.pairs["effect"] == effect).sum(), 0)
    if not any(wanted.values()):
        return None
    stored, best = pd.Index(pair_keys(result.pairs)), result.pairs.filter(_KEPT).iloc[:0]
    for batch in result.pair_batches():
        new = batch.filter(_KEPT)[can_be_link(batch) & (stored.get_indexer(pair_keys(batch)) < 0)]
        best = pd.concat([best, new], ignore_index=True)
        best = pd.concat([_top(best[best["effect"] == effect], most) for effect, most in wanted.items()])
    return best


def _top(pairs: pd.DataFrame, most: int) -> pd.DataFrame:
    if len(pairs) <= most or not most:
        return pairs.iloc[:most]
    scores = pairs["score"].to_numpy()
    return pairs[scores >= np.partition(scores, -most)[-most]]
