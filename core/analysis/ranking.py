"""A method's pairs from the strongest down: its links first, and then those that it did not call."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.methods.pairs import pair_keys, strongest_first
from cislink.core.schema import EFFECTS
from cislink.core.study.run import Run
from cislink.core.study.study import Study

_KEPT = ["element", "gene_row", "effect", "score", "effect_size", "distance"]
_MOST_RESERVE = 500_000
_RESERVE_FACTOR = 3  # only some of a panel's pairs are active in any one sample


def rivals(study: Study) -> list[Run]:
    """The study's methods but the nearest gene, which gives every element a link and has no ranking to speak of."""
    return [run for run in map(study.method, study.methods) if run.kind != "nearest"]


def elements_in(run: Run, sample: str | None) -> np.ndarray:
    """Which elements count in this sample. A method that does not know the sample counts whole."""
    return run.active_in(sample) if sample and sample in run.samples else np.ones(len(run.elements), bool)


def located(run: Run, pairs: pd.DataFrame) -> pd.DataFrame:
    """The pairs with their elements' chrom, start and end, and a fresh index."""
    places = run.elements[intervals.COORDINATES].take(pairs["element"]).reset_index(drop=True)
    return pd.concat([places, pairs.reset_index(drop=True)], axis=1)


def can_be_link(pairs: pd.DataFrame) -> np.ndarray:
    """Neither a gene's own promoter nor barred by the method."""
    return ~pairs["self_promoter"].to_numpy() & np.asarray(pairs.get("eligible", True))


def ranked(run: Run, sample: str | None, effect: str, cutoffs: Mapping[str, float] | None = None) -> pd.DataFrame:
    """Located pairs with `called`. A pair that several samples share stands once, at its best score."""
    pairs, inside = run.pairs, elements_in(run, sample)
    parts = [pairs.filter(_KEPT).assign(called=run.called(pairs, cutoffs))[can_be_link(pairs)]]
    if run.has_table("reserve"):
        parts.append(run.table("reserve").assign(called=False))
    pool = pd.concat([part[(part["effect"] == effect) & inside[part["element"]]] for part in parts])
    pool = strongest_first(pool)
    pool = located(run, pool.take(np.argsort(~pool["called"].to_numpy(), kind="stable")))
    if not run.on_panel and len(run.samples) > 1:
        return pool.drop_duplicates([*intervals.COORDINATES, "gene_row"], ignore_index=True)
    return pool


def reserve(run: Run, study: Study) -> pd.DataFrame | None:
    """The next pairs after a panel method's stored ones, for ranking as far as the study's other methods go."""
    others = [other.pairs[other.called(other.pairs)] for other in rivals(study) if not other.on_panel]
    if not others or not run.on_panel or run.method.rescore is None:
        return None
    wanted = {}
    for effect in EFFECTS:
        most = min(_RESERVE_FACTOR * max((links["effect"] == effect).sum() for links in others), _MOST_RESERVE)
        wanted[effect] = max(most - (run.pairs["effect"] == effect).sum(), 0)
    if not any(wanted.values()):
        return None
    stored, best = pd.Index(pair_keys(run.pairs)), run.pairs.filter(_KEPT).iloc[:0]
    for batch in run.pair_batches():
        new = batch.filter(_KEPT)[can_be_link(batch) & (stored.get_indexer(pair_keys(batch)) < 0)]
        best = pd.concat([best, new], ignore_index=True)
        best = pd.concat([_top(best[best["effect"] == effect], most) for effect, most in wanted.items()])
    return best


def _top(pairs: pd.DataFrame, most: int) -> pd.DataFrame:
    if len(pairs) <= most or not most:
        return pairs.iloc[:most]
    scores = pairs["score"].to_numpy()
    return pairs[scores >= np.partition(scores, -most)[-most]]
