"""A method's pairs from the strongest down: its links first, and then those that it did not call."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.methods.pairs import pair_keys, strength_order
from cislink.core.schema import EFFECTS
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

_KEPT = ["element", "gene_row", "effect", "score", "effect_size", "distance"]
_MOST_RESERVE = 100_000
_RESERVE_FACTOR = 3  # only some of a panel's pairs are active in any one sample


def rivals(study: Study) -> list[MethodResult]:
    """The study's methods but the baselines, which have no ranking to speak of."""
    return [result for result in study.results if not result.method.is_baseline]


def if_known(result: MethodResult, sample: str | None) -> str | None:
    """The sample or group, if the method has it. One that does not is taken whole, as with no sample."""
    return sample if result.knows(sample) else None


def elements_in(result: MethodResult, sample: str | None) -> np.ndarray:
    """Which elements count in this sample or group."""
    known = if_known(result, sample)
    return np.ones(len(result.elements), bool) if known is None else result.active_in(known)


def located(result: MethodResult, pairs: pd.DataFrame) -> pd.DataFrame:
    """The pairs with their elements' chrom, start and end, and a fresh index."""
    places = result.elements[intervals.COORDINATES].take(pairs["element"].to_numpy()).reset_index(drop=True)
    return pd.concat([places, pairs.reset_index(drop=True)], axis=1)


def can_be_link(pairs: pd.DataFrame) -> np.ndarray:
    """Neither a gene's own promoter nor barred by the method."""
    return ~pairs["self_promoter"].to_numpy() & np.asarray(pairs.get("eligible", True))


def _repeats_pairs(result: MethodResult) -> bool:
    """Whether a pair can stand twice, since samples have elements of their own."""
    with_own_elements = 0 if result.on_panel else len(result.samples) - len(result.shared_samples)
    return with_own_elements + bool(result.shared_samples) > 1


def _uncalled_reserve(result: MethodResult, sample: str | None, effect: str) -> pd.DataFrame:
    pairs = result.table("reserve")
    return pairs[(pairs["effect"] == effect) & elements_in(result, sample)[pairs["element"]]].assign(called=False)


def contenders(
    result: MethodResult,
    sample: str | None,
    effect: str,
    cutoffs: Mapping[str, float] | None = None,
    called_only: bool = False,
) -> pd.DataFrame:
    """The pairs to rank, with `called` and their scores in the sample. In several, a pair stands at its best."""
    pairs = result.pairs_in(if_known(result, sample))
    called = result.called(pairs, cutoffs)
    wanted = can_be_link(pairs) & (pairs["effect"] == effect).to_numpy()
    pool = pairs.filter(_KEPT).assign(called=called)[wanted & called if called_only else wanted]
    if not called_only and result.has_table("reserve"):
        pool = pd.concat([pool, _uncalled_reserve(result, sample, effect)])
    if _repeats_pairs(result):
        distinct = strongest(result, pool).drop_duplicates([*intervals.COORDINATES, "gene_row"])
        return distinct.drop(columns=intervals.COORDINATES)
    return pool


def strongest(result: MethodResult, pool: pd.DataFrame, most: int | None = None) -> pd.DataFrame:
    """The `contenders` in order and located, or the first `most` of them."""
    is_link = pool["called"].to_numpy()
    order = strength_order(pool, most if is_link.all() else None)
    order = np.r_[order[is_link[order]], order[~is_link[order]]]
    return located(result, pool.take(order[:most]))


def ranked(
    result: MethodResult, sample: str | None, effect: str, cutoffs: Mapping[str, float] | None = None
) -> pd.DataFrame:
    """All of the `contenders`, in order and located."""
    return strongest(result, contenders(result, sample, effect, cutoffs))


def reserve(result: MethodResult, study: Study) -> pd.DataFrame | None:
    """The next pairs after a panel method's stored ones, for ranking as far as the study's imports go.

    It takes a second pass over all pairs, which a study that imports nothing is spared.
    """
    others = [other.pairs[other.called(other.pairs)] for other in rivals(study) if other.imported]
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
