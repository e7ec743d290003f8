"""Any method's links under CAPP's test: is the gene higher (or lower) where the element is active?"""

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.compare import CATEGORIES, Comparison
from cislink.core.methods.panel.capp import Options
from cislink.core.methods.panel.error_rates import benjamini_hochberg
from cislink.core.methods.panel.ranks import RankTests, rank_rows
from cislink.core.study.study import Study

FDR = 0.1
_LINKS_A_BLOCK = 400


def element_under(regions: pd.DataFrame, elements: pd.DataFrame) -> np.ndarray:
    """For each region, the element that overlaps it most, or -1."""
    element, region = intervals.overlaps(elements, regions)
    starts, ends = ([regions[side].to_numpy()[region], elements[side].to_numpy()[element]] for side in ("start", "end"))
    order = np.lexsort((element, np.minimum(*ends) - np.maximum(*starts)))
    found = np.full(len(regions), -1)
    found[region[order]] = element[order]
    return found


def panel_element_of(study: Study, regions: pd.DataFrame) -> np.ndarray:
    return element_under(regions, study.panel.elements)


def least_samples(study: Study) -> int:
    runs = [run for run in map(study.method, study.methods) if run.kind == "capp"]
    return runs[0].options["min_samples"] if runs else Options().min_samples


def retested(study: Study, links: pd.DataFrame, effect: str) -> pd.DataFrame:
    """`p_value` and `q_value` of each link (chrom, start, end, gene_row); missing where it cannot be tested.

    An element takes the states of the panel's element under it. The correction runs over these links alone.
    """
    panel, least = study.panel, least_samples(study)
    element, gene_row = panel_element_of(study, links), links["gene_row"].to_numpy()
    varies = np.append(
        np.ptp(panel.expression, axis=1) > 0 if panel.expression.size else [False] * len(study.genes), False
    )
    rows = np.flatnonzero((element >= 0) & varies[np.minimum(gene_row, len(study.genes))])
    rows = rows[np.argsort(gene_row[rows], kind="stable")]
    states = panel.states(element[rows])[:, panel.samples["tested"]]
    active = np.count_nonzero(states, axis=1)
    testable = np.minimum(active, states.shape[1] - active) >= least
    rows, states = rows[testable], states[testable]
    genes, column = np.unique(gene_row[rows], return_inverse=True)
    p = np.full(len(links), np.nan)
    ranks = rank_rows(panel.expression[genes]) if len(rows) else None
    for start in range(0, len(rows), _LINKS_A_BLOCK):
        block = slice(start, start + _LINKS_A_BLOCK)
        first, last = column[block][[0, -1]]
        assert ranks is not None
        tests = RankTests(states[block], ranks[np.arange(first, last + 1)])
        tails = tests.p_less() if effect == "silencer" else tests.p_greater()
        p[rows[block]] = tails[np.arange(len(tails)), column[block] - first]
    q = np.full(len(links), np.nan)
    q[rows] = benjamini_hochberg(np.sort(p[rows])).at(p[rows])
    return pd.DataFrame({"p_value": p, "q_value": q})


def retest_table(comparison: Comparison, other: int) -> pd.DataFrame:
    """How many of the other side's links pass the test at q ≤ FDR: all of them, and then each category.

    Our links follow, unless the same samples chose them, which would make passing a foregone conclusion.
    """
    ours, theirs = comparison.sides[0], comparison.sides[other]
    q = retested(comparison.study, theirs.links, comparison.effect)["q_value"]
    found = comparison.categories(other)[1]
    groups = [(f"{theirs.title}: all", False, q)]
    groups += [(CATEGORIES[place], False, q[found == place]) for place in np.unique(found)]
    if not ours.run.on_panel:
        groups.append(
            (f"{ours.title}: all", True, retested(comparison.study, ours.links, comparison.effect)["q_value"])
        )
    rows = [(group, is_ours, len(each), each.count(), (each <= FDR).sum()) for group, is_ours, each in groups]
    return pd.DataFrame(rows, columns=["group", "ours", "links", "tested", "significant"])
