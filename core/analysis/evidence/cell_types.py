"""Which samples' active elements hold more of a list's variants than they should."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import betainc

from cislink.core import intervals
from cislink.core.analysis.comparison.ranking import elements_in
from cislink.core.analysis.comparison.retest import element_under
from cislink.core.analysis.enrichment import q_values
from cislink.core.memoize import remembered
from cislink.core.study.study import Study

_ELEMENTS_A_PART = 100_000


@dataclass(frozen=True)
class _Background:
    samples: list[str]
    elements: pd.DataFrame
    states: Callable[[np.ndarray], np.ndarray]
    bases: np.ndarray  # active in each sample (columns), among the elements active in 0, 1, 2 ... samples (rows)


@remembered(4)
def _background(study: Study, method: str | None) -> _Background:
    states: Callable[[np.ndarray], np.ndarray]
    if study.has_panel:
        samples, elements, states = list(study.panel.samples["sample"]), study.panel.elements, study.panel.states
    else:
        result = study.method(method)
        samples, elements = result.samples or ["all elements"], intervals.merge(result.elements)
        own = [intervals.overlaps_any(elements, result.elements[elements_in(result, sample)]) for sample in samples]
        states = partial(np.take, np.array(own).T, axis=0)
    lengths, bases = (elements["end"] - elements["start"]).to_numpy(float), np.zeros((len(samples) + 1, len(samples)))
    for part in np.array_split(np.arange(len(elements)), 1 + len(elements) // _ELEMENTS_A_PART):
        active = states(part)
        by_breadth = (lengths[part], (np.count_nonzero(active, axis=1), np.arange(len(part))))
        bases += sparse.csc_array(by_breadth, (len(bases), len(part))) @ active
    return _Background(samples, elements, states, bases)


def cell_type_enrichment(study: Study, variants: pd.DataFrame, method: str | None = None) -> pd.DataFrame:
    """For each sample of the panel (or else of `method`): the variants' weight in its active elements.

    A variant's element is set against those that are active in as many samples, so that being open everywhere
    earns nothing. With a single sample, the background can only be the genome.
    """
    known = _background(study, None if study.has_panel else method)
    placed = variants.dropna(subset="weight").sort_values("weight").drop_duplicates(["chrom", "start"], keep="last")
    element = element_under(placed, known.elements)
    inside = known.states(element) & (element >= 0)[:, None]
    breadth = np.count_nonzero(inside, axis=1)
    if len(known.samples) > 1:
        weights = placed["weight"].to_numpy() * (breadth > 0)
        chances = known.bases * np.arange(len(known.bases))[:, None] / known.bases.sum(axis=1, keepdims=True).clip(1)
        expected = np.bincount(breadth, weights, len(chances)) @ chances
    else:
        weights = placed["weight"].to_numpy()
        expected = weights.sum() * known.bases[1] / sum(study.record.chromosomes.values())
    observed, total = weights @ inside, weights.sum() or 1
    # Variants of one locus are not independent, so the binomial has as many trials as the loci are worth.
    trials = total**2 / ((pd.Series(weights).groupby(placed["locus"].to_numpy()).sum() ** 2).sum() or 1)
    hits = observed / total * trials
    p = np.where(hits > 0, betainc(hits.clip(1e-9), (trials - hits).clip(0) + 1, (expected / total).clip(0, 1)), 1)
    table = pd.DataFrame(
        {"sample": known.samples, "variants": inside.sum(axis=0), "weight": observed, "expected": expected}
    )
    table = table.assign(fold=observed / table["expected"].replace(0, np.nan), p_value=p, q_value=q_values(p))
    return table.sort_values(["p_value", "sample"], ignore_index=True)
