"""Which samples' active elements hold more of a list's variants than they should."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import betainc

from cislink.core import intervals
from cislink.core.analysis.comparison.retest import element_under
from cislink.core.analysis.enrichment import q_values
from cislink.core.memoize import remembered
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

ENRICHED_Q = 0.05
_ELEMENTS_A_PART = 100_000


@dataclass(frozen=True)
class _Background:
    samples: list[str]
    elements: pd.DataFrame
    states: Callable[[np.ndarray], np.ndarray]  # those elements by samples: true where active
    bases: np.ndarray  # active in each sample (columns), among the elements active in 0, 1, 2 ... samples (rows)


def _counted(samples: list[str], elements: pd.DataFrame, states: Callable[[np.ndarray], np.ndarray]) -> _Background:
    lengths = (elements["end"] - elements["start"]).to_numpy(float)
    bases = np.zeros((len(samples) + 1, len(samples)))
    for part in np.array_split(np.arange(len(elements)), 1 + len(elements) // _ELEMENTS_A_PART):
        active = states(part)
        lengths_by_breadth = (lengths[part], (np.count_nonzero(active, axis=1), np.arange(len(part))))
        bases += sparse.csc_array(lengths_by_breadth, (len(bases), len(part))) @ active
    return _Background(samples, elements, states, bases)


@remembered(1)
def _panel_background(study: Study) -> _Background:
    return _counted(list(study.panel.samples["sample"]), study.panel.elements, study.panel.states)


@remembered(1)
def _method_background(result: MethodResult) -> _Background:
    """Samples may have elements of their own. Those that overlap are joined, and active in each of their samples."""
    joined = intervals.merge(result.elements)
    if not result.samples:
        return _counted(["all elements"], joined, lambda rows: np.ones((len(rows), 1), bool))
    first_parts = np.searchsorted(element_under(result.elements, joined), np.arange(len(joined) + 1))

    def states(rows: np.ndarray) -> np.ndarray:
        row, part = intervals.expand_ranges(first_parts[rows], first_parts[rows + 1])
        of_parts = result.states(part)
        if len(part) == len(rows):
            return of_parts
        return np.logical_or.reduceat(of_parts, np.searchsorted(row, np.arange(len(rows))))

    return _counted(result.samples, joined, states)


def _binomial_tail(shares: np.ndarray, chances: np.ndarray, trials: float) -> np.ndarray:
    """P(at least k hits of n) = I_p(k, n - k + 1), which holds for fractions of a hit too."""
    hits = shares * trials
    return np.where(hits > 0, betainc(hits.clip(1e-9), (trials - hits).clip(0) + 1, chances.clip(0, 1)), 1)


def cell_type_enrichment(study: Study, variants: pd.DataFrame, result: MethodResult) -> pd.DataFrame:
    """The variants' weight in each sample's active elements. The samples are the method's, unless the panel has more.

    A variant's element is set against those that are active in as many samples, so that being open everywhere
    earns nothing. With a single sample, the background can only be the genome.
    """
    uses_panel = result.on_panel or (study.has_panel and len(study.panel.samples) > len(result.samples))
    background = _panel_background(study) if uses_panel else _method_background(result)
    sites = variants.dropna(subset="weight").sort_values("weight").drop_duplicates(["chrom", "start"], keep="last")
    element = element_under(sites, background.elements)
    in_active = background.states(element.clip(0)) & (element >= 0)[:, None]
    weights, bases = sites["weight"].to_numpy(), background.bases
    if len(background.samples) > 1:
        breadth = np.count_nonzero(in_active, axis=1)
        weights = np.where(breadth > 0, weights, 0)
        # An element that is active in k samples counts its bases k times in its row.
        chance_by_breadth = bases * np.arange(len(bases))[:, None] / bases.sum(axis=1, keepdims=True).clip(1)
        expected = np.bincount(breadth, weights, len(bases)) @ chance_by_breadth
    else:
        expected = weights.sum() * bases[1] / sum(study.record.chromosomes.values())
    observed, total = weights @ in_active, weights.sum() or 1
    # Variants of one locus are not independent, so the trials are Kish's effective number of loci: (Σw)² / Σw².
    locus_weights = pd.Series(weights).groupby(sites["locus"].to_numpy()).sum()
    p = _binomial_tail(observed / total, expected / total, total**2 / ((locus_weights**2).sum() or 1))
    table = pd.DataFrame(
        {"sample": background.samples, "variants": in_active.sum(axis=0), "weight": observed, "expected": expected}
    )
    table = table.assign(fold=observed / table["expected"].replace(0, np.nan), p_value=p, q_value=q_values(p))
    return table.sort_values(["p_value", "sample"], ignore_index=True)


def enriched_samples(table: pd.DataFrame) -> list[str]:
    """From `cell_type_enrichment`, with the strongest evidence first."""
    return table["sample"][table["q_value"] <= ENRICHED_Q].tolist()
