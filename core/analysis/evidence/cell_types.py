"""Which samples' active elements hold more of a list's variants than they should."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import betainc

from cislink.core import intervals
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
    first_parts = np.searchsorted(intervals.most_overlapped(result.elements, joined), np.arange(len(joined) + 1))

    def states(rows: np.ndarray) -> np.ndarray:
        row, part = intervals.expand_ranges(first_parts[rows], first_parts[rows + 1])
        of_parts = result.states(part)
        if len(part) == len(rows):
            return of_parts
        return np.logical_or.reduceat(of_parts, np.searchsorted(row, np.arange(len(rows))))

    return _counted(result.samples, joined, states)


def _chances(study: Study, background: _Background, breadth: np.ndarray) -> np.ndarray:
    """Sites by samples: the chance of lying in an active element, for a site whose element is active in so many."""
    bases = background.bases
    if len(background.samples) == 1:
        return np.full((len(breadth), 1), bases[1, 0] / sum(study.record.chromosomes.values()))
    # An element that is active in k samples counts its bases k times in its row.
    by_breadth = bases * np.arange(len(bases))[:, None] / bases.sum(axis=1, keepdims=True).clip(1)
    return by_breadth[breadth]


def _variance(sites: pd.DataFrame, in_active: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Of each sample's observed weight: the larger of two estimates.

    Σ w² p (1 - p) over elements holds if they are independent. Σ (observed - expected)² over loci, the cluster-robust
    estimate (Liang and Zeger 1986), allows for neighbours that are active together, but is too small with few loci.
    """
    element_weights = sites.groupby("element")["weight"].transform("sum").to_numpy()
    independent = (sites["weight"].to_numpy() * element_weights) @ (chances * (1 - chances))
    excess = pd.DataFrame((in_active - chances) * sites[["weight"]].to_numpy())
    return np.maximum(independent, (excess.groupby(sites["locus"].to_numpy()).sum() ** 2).sum().to_numpy())


def _binomial_tail(observed: np.ndarray, expected: np.ndarray, variance: np.ndarray, total: float) -> np.ndarray:
    """From the binomial with this mean and variance. P(at least k of n) = I_p(k, n - k + 1) holds for fractions too."""
    chance = (expected / total).clip(0, 1)
    trials = total**2 * chance * (1 - chance) / variance.clip(1e-12)
    hits = observed / total * trials
    return np.where(hits > 0, betainc(hits.clip(1e-9), (trials - hits).clip(0) + 1, chance), 1)


def cell_type_enrichment(study: Study, variants: pd.DataFrame, result: MethodResult) -> pd.DataFrame:
    """The variants' weight in each sample's active elements. The samples are the panel's, unless the method has more.

    A variant's element is set against those that are active in as many samples, so that being open everywhere
    earns nothing. With a single sample, the background can only be the genome.
    """
    uses_panel = study.has_panel and len(study.panel.samples) >= len(result.samples)
    background = _panel_background(study) if uses_panel else _method_background(result)
    sites = variants.dropna(subset="weight").sort_values("weight").drop_duplicates(["chrom", "start"], keep="last")
    element = intervals.most_overlapped(sites, background.elements)
    # A site outside every element is a unit of its own. Among several samples, it tells nothing.
    sites = sites.assign(element=np.where(element >= 0, element, -1 - np.arange(len(sites))))
    if len(background.samples) > 1:
        sites = sites[element >= 0]
    in_active = background.states(sites["element"].to_numpy().clip(0)) & (sites[["element"]].to_numpy() >= 0)
    chances, weights = _chances(study, background, np.count_nonzero(in_active, axis=1)), sites["weight"].to_numpy()
    observed, expected = weights @ in_active, weights @ chances
    p = _binomial_tail(observed, expected, _variance(sites, in_active, chances), weights.sum() or 1)
    table = pd.DataFrame(
        {"sample": background.samples, "variants": in_active.sum(axis=0), "weight": observed, "expected": expected}
    )
    table = table.assign(fold=observed / table["expected"].replace(0, np.nan), p_value=p, q_value=q_values(p))
    return table.sort_values(["p_value", "sample"], ignore_index=True)


def enriched_samples(table: pd.DataFrame) -> list[str]:
    """From `cell_type_enrichment`, with the strongest evidence first."""
    return table["sample"][table["q_value"] <= ENRICHED_Q].tolist()
