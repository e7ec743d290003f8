"""Any method's links under CAPP's test: is the gene higher (or lower) where the element is active?"""

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.comparison.sides import CATEGORIES, Comparison
from cislink.core.analysis.enrichment import q_values
from cislink.core.memoize import remembered
from cislink.core.methods.panel.capp import Options, is_testable
from cislink.core.methods.panel.ranks import Ranks, paired_tests, rank_rows
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

FDR = 0.1
_CELLS_A_BLOCK = 500_000


def element_under(regions: pd.DataFrame, elements: pd.DataFrame) -> np.ndarray:
    """For each region, the element that overlaps it most, or -1."""
    region, element = intervals.overlaps(regions, elements)
    shared_start = np.maximum(regions["start"].to_numpy()[region], elements["start"].to_numpy()[element])
    shared_end = np.minimum(regions["end"].to_numpy()[region], elements["end"].to_numpy()[element])
    longest_last = np.lexsort((element, shared_end - shared_start))
    under = np.full(len(regions), -1)
    under[region[longest_last]] = element[longest_last]
    return under


def panel_element_of(study: Study, regions: pd.DataFrame) -> np.ndarray:
    return element_under(regions, study.panel.elements)


@remembered(1)
def _panel_rows(result: MethodResult) -> np.ndarray:
    """For each of a method's elements, the panel's element under it, or -1."""
    elements, panel = result.elements, result.panel.elements
    if result.on_panel:
        return np.arange(len(elements))
    if not result.shared_samples:
        return element_under(elements, panel)
    # The elements that belong to no one sample are the panel's, in its order.
    is_shared = elements["sample"].isna().to_numpy()
    rows = np.cumsum(is_shared) - 1
    rows[~is_shared] = element_under(elements[~is_shared], panel)
    return rows


def least_samples(study: Study) -> int:
    """In each state: as many as the study's own run of this test asked for."""
    for result in study.results:
        if least := result.method.least_samples_a_state:
            return least(result)
    return Options.model_fields["min_samples"].default


@remembered(4)
def _gene_ranks(study: Study) -> Ranks:
    return rank_rows(np.nan_to_num(study.panel.expression))


def retested(study: Study, result: MethodResult, links: pd.DataFrame, effect: str) -> pd.DataFrame:
    """`p_value` and `q_value` of each of a method's links; missing where it cannot be tested.

    An element takes the states of the panel's element under it. The correction runs over these links alone.
    """
    panel, ranks = study.panel, _gene_ranks(study)
    element = _panel_rows(result)[links["element"].to_numpy()]
    gene_row = links["gene_row"].to_numpy()
    varies = np.append(ranks.variance > 0, False)  # the last stands for every gene outside the annotation
    rows = np.flatnonzero((element >= 0) & varies[np.minimum(gene_row, len(study.genes))])
    tested, least = panel.samples["tested"].to_numpy(), least_samples(study)
    rows = rows[np.argsort(gene_row[rows], kind="stable")]  # a gene's ranks then stay in the processor's cache
    p, q = np.full((2, len(links)), np.nan)
    for block in np.array_split(rows, len(rows) * len(tested) // _CELLS_A_BLOCK + 1):
        states = panel.states(element[block])
        states = states if tested.all() else np.compress(tested, states, axis=1)
        testable = is_testable(states, least)
        tests = paired_tests(states[testable], ranks[gene_row[block[testable]]])
        p[block[testable]] = (tests.p_less() if effect == "silencer" else tests.p_greater()).ravel()
    q[~np.isnan(p)] = q_values(p[~np.isnan(p)])
    return pd.DataFrame({"p_value": p, "q_value": q})


def retest_table(comparison: Comparison, other: int) -> pd.DataFrame:
    """How many of the other side's links pass the test at q ≤ FDR: all of them, and then each category.

    Our links follow, unless the same samples chose them, which would make passing a foregone conclusion.
    """
    ours, theirs = comparison.sides[0], comparison.sides[other]
    q = retested(comparison.study, theirs.result, theirs.links, comparison.effect)["q_value"]
    categories = comparison.categories(other)[1]
    groups = [(f"{theirs.title}: all", False, q)]
    groups += [(CATEGORIES[category], False, q[categories == category]) for category in np.unique(categories)]
    if not ours.result.on_panel:
        our_q = retested(comparison.study, ours.result, ours.links, comparison.effect)["q_value"]
        groups.append((f"{ours.title}: all", True, our_q))
    rows = [(group, is_ours, len(q), q.count(), (q <= FDR).sum()) for group, is_ours, q in groups]
    return pd.DataFrame(rows, columns=["group", "ours", "links", "tested", "significant"])
