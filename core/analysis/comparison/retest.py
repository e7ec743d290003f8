"""Any method's links under CAPP's test: is the gene higher (or lower) where the element is active?"""

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.comparison.sides import CATEGORIES, Comparison
from cislink.core.analysis.enrichment import q_values
from cislink.core.memoize import remembered
from cislink.core.methods.panel.capp import Options, is_testable
from cislink.core.methods.panel.ranks import Ranks, paired_tests, rank_pieces
from cislink.core.schema import EFFECTS
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

FDR = 0.1
_CELLS_A_BLOCK = 500_000


def panel_element_of(study: Study, regions: pd.DataFrame) -> np.ndarray:
    return intervals.most_overlapped(regions, study.panel.elements)


@remembered(1)
def _panel_rows(result: MethodResult) -> np.ndarray:
    """For each of a method's elements, the panel's element under it, or -1."""
    elements, panel = result.elements, result.panel.elements
    if result.shares_all_elements:
        return np.arange(len(elements))
    if not result.shared_samples:
        return intervals.most_overlapped(elements, panel)
    # The elements that belong to no one sample are the panel's, in its order.
    is_shared = elements["sample"].isna().to_numpy()
    rows = np.cumsum(is_shared) - 1
    rows[~is_shared] = intervals.most_overlapped(elements[~is_shared], panel)
    return rows


def least_samples(study: Study) -> int:
    """In each state: as many as the study's own run of this test asked for."""
    for result in study.results:
        if least := result.method.least_samples_a_state:
            return least(result)
    return Options.model_fields["min_samples"].default


@remembered(1)
def _gene_ranks(study: Study) -> Ranks:
    shape = len(study.genes), int(study.panel.samples["tested"].sum())
    return rank_pieces(lambda genes: np.nan_to_num(study.panel.expression_of(genes)), shape)


def _p_values(study: Study, element: np.ndarray, gene_row: np.ndarray, effect: str) -> np.ndarray:
    """Of pairs of a panel's element and a gene; missing where a state has too few samples."""
    tested, least, ranks = study.panel.samples["tested"].to_numpy(), least_samples(study), _gene_ranks(study)
    p = np.full(len(element), np.nan)
    for block in np.array_split(np.arange(len(p)), len(p) * len(tested) // _CELLS_A_BLOCK + 1):
        states = study.panel.states(element[block])
        states = states if tested.all() else np.compress(tested, states, axis=1)
        testable = is_testable(states, least)
        tests = paired_tests(states[testable], ranks[gene_row[block[testable]]])
        p[block[testable]] = (tests.p_less() if effect == "silencer" else tests.p_greater()).ravel()
    return p


class _TestedPairs:
    """Each pair is tested once: its p-value is the same whichever method, sample or threshold makes it a link."""

    def __init__(self, effect: str) -> None:
        self._effect = effect
        # Ascending keys and their p-values, which are replaced together. The last key is beyond every pair's.
        self._known = np.array([np.iinfo(np.int64).max]), np.array([np.nan])

    def p_values(self, study: Study, element: np.ndarray, gene_row: np.ndarray) -> np.ndarray:
        # In the order of the genes, a gene's ranks stay in the processor's cache.
        elements = len(study.panel.elements)
        keys, of_pair = np.unique(gene_row.astype(np.int64) * elements + element, return_inverse=True)
        known_keys, known_p = self._known
        places = np.searchsorted(known_keys, keys)
        p, new = known_p[places], np.flatnonzero(known_keys[places] != keys)
        if len(new):
            p[new] = _p_values(study, keys[new] % elements, keys[new] // elements, self._effect)
            self._known = np.insert(known_keys, places[new], keys[new]), np.insert(known_p, places[new], p[new])
        return p[of_pair]


@remembered(len(EFFECTS))
def _tested_pairs(study: Study, effect: str) -> _TestedPairs:
    return _TestedPairs(effect)


def retested(study: Study, result: MethodResult, links: pd.DataFrame, effect: str) -> pd.DataFrame:
    """`p_value` and `q_value` of each of a method's links; missing where it cannot be tested.

    An element takes the states of the panel's element under it. The correction runs over these links alone.
    """
    element, gene_row = _panel_rows(result)[links["element"].to_numpy()], links["gene_row"].to_numpy()
    varies = np.append(_gene_ranks(study).variance > 0, False)  # the last stands for every gene outside the annotation
    rows = np.flatnonzero((element >= 0) & varies[np.minimum(gene_row, len(study.genes))])
    p = np.full(len(links), np.nan)
    p[rows] = _tested_pairs(study, effect).p_values(study, element[rows], gene_row[rows])
    return pd.DataFrame({"p_value": p, "q_value": q_values(p)})


def retest_table(comparison: Comparison, other: int, by_category: bool) -> pd.DataFrame:
    """How many of the other side's links pass the test at q ≤ FDR: all of them, and then each category if asked.

    Our links follow, unless the same samples chose them, which would make passing a foregone conclusion.
    """
    ours, theirs = comparison.sides[0], comparison.sides[other]
    q = retested(comparison.study, theirs.result, theirs.links, comparison.effect)["q_value"]
    groups = [(f"{theirs.title}: all", False, q)]
    if by_category:
        categories = comparison.categories(other)[1]
        groups += [(CATEGORIES[category], False, q[categories == category]) for category in np.unique(categories)]
    if not ours.result.on_panel:
        our_q = retested(comparison.study, ours.result, ours.links, comparison.effect)["q_value"]
        groups.append((f"{ours.title}: all", True, our_q))
    rows = [(group, is_ours, len(q), q.count(), (q <= FDR).sum()) for group, is_ours, q in groups]
    return pd.DataFrame(rows, columns=["group", "ours", "links", "tested", "significant"])
