"""A method's links joined to the changes of their elements and genes."""

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.contrast.changes import Changes
from cislink.core.analysis.links import Links
from cislink.core.memoize import remembered
from cislink.core.study.measurements import Measurements

# What can happen to a link, and what that means.
KINDS = {
    "gained": "The element opens, and its gene follows: up for an enhancer, down for a silencer.",
    "lost": "The element closes, and its gene follows.",
    "opposite": "Both change, but the gene goes against what the link predicts.",
    "element only": "The element changes, and its gene is not seen to.",
    "gene only": "The gene changes, and this element is not seen to.",
    "unchanged": "Neither is seen to change, which is no proof that they are equal.",
    "not measured": "The element or the gene has too little signal to compare.",
}


def joint_q_values(element_p: np.ndarray, gene_p: np.ndarray) -> np.ndarray:
    """The false discovery rate of "both change", by adaptive filtering (Wang et al. 2022).

    Two lists at 5% each can give 10% of false pairs. A pair's p is the larger of its two. At a cut c, only the pairs
    whose smaller p is within c could pass falsely, and each does so with a chance of at most c.
    """
    q_value = np.full(len(element_p), np.nan)
    larger, smaller = np.maximum(element_p, gene_p), np.minimum(element_p, gene_p)
    order = np.argsort(larger)[: np.isfinite(larger).sum()]
    cuts = larger[order]
    at_risk = np.searchsorted(np.sort(smaller[order]), cuts, side="right")
    false_share = cuts * at_risk / np.arange(1, len(cuts) + 1)
    q_value[order] = np.minimum.accumulate(false_share[::-1])[::-1]
    return q_value


@remembered(1)
def _shared_rows(links: Links, measurements: Measurements) -> np.ndarray:
    """For each link, its element's row among the shared elements."""
    elements, shared = links.result.elements, measurements.elements
    if links.result.shares_all_elements:
        return links.element
    rows = np.full(len(elements), -1)
    rows[links.linked_elements] = intervals.most_overlapped(elements.take(links.linked_elements), shared)
    return rows[links.element]


def _on_sides(links: Links, sides: tuple[list[str], list[str]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each link: whether the test has it, whether the control has, and its highest score on either.

    A method that was not run on both sides cannot say where a link is, so its links count on both.
    """
    known = set(links.result.samples)
    on_side, scores = np.zeros((2, len(links)), bool), np.full(len(links), np.nan)
    for is_active, samples in zip(on_side, sides, strict=True):
        for sample in known.intersection(samples):
            places, in_sample = links.in_sample(sample)
            is_active[places], scores[places] = True, np.fmax(scores[places], in_sample)
    sides_known = sum(not known.isdisjoint(samples) for samples in sides)
    if sides_known == 2:
        return on_side[0], on_side[1], scores
    if sides_known == 1:
        either = on_side[0] | on_side[1]
        return either, either, scores
    return links.active_in(None), links.active_in(None), links.scores_in(None)


def _measures(changes: Changes | None, rows: np.ndarray, fdr: float) -> pd.DataFrame:
    columns = ["log2_fold", "p_value", "q_value", "direction"]
    if changes is None:
        return pd.DataFrame(np.nan, range(len(rows)), columns)
    return changes.table.assign(direction=changes.directions(fdr))[columns].reindex(rows).reset_index(drop=True)


def _kinds(element: pd.DataFrame, gene: pd.DataFrame, silences: np.ndarray, both: np.ndarray) -> pd.Categorical:
    """`both` says where the element and the gene are taken to change."""
    opens, moves = element["direction"].to_numpy(), gene["direction"].to_numpy()
    follows = np.where(silences, -opens, opens) == moves
    element_is_surer = ~(element["p_value"] > gene["p_value"]).to_numpy()
    conditions = {
        "not measured": np.isnan(opens) | np.isnan(moves),
        "gained": both & follows & (opens > 0),
        "lost": both & follows,
        "opposite": both,
        "element only": (opens != 0) & ((moves == 0) | element_is_surer),
        "gene only": moves != 0,
    }
    codes = np.select(
        list(conditions.values()), [list(KINDS).index(kind) for kind in conditions], list(KINDS).index("unchanged")
    )
    return pd.Categorical.from_codes(codes, list(KINDS))


def _ranks_within_gene(explaining: pd.DataFrame) -> pd.Series:
    """Among a gene's gained and lost links, by the link's score times the element's change."""
    weight = explaining["score"].abs().fillna(1) * explaining["element_log2_fold"].abs()
    return weight.groupby(explaining["gene_row"]).rank(ascending=False, method="first").astype("Int64")


def link_changes(
    links: Links,
    measurements: Measurements,
    sides: tuple[list[str], list[str]],
    elements: Changes,
    genes: Changes | None,
    fdr: float,
) -> pd.DataFrame:
    """A row for each link of either side, apart from own promoters.

    `link` is its place in `links`, and `element` its row of the shared elements.
    Without expression, the element decides alone.
    """
    in_test, in_control, scores = _on_sides(links, sides)
    chosen = np.flatnonzero((in_test | in_control) & ~links.self_promoter)
    table = pd.DataFrame(
        {
            "link": chosen,
            "element": _shared_rows(links, measurements)[chosen],
            "gene_row": links.gene_row[chosen],
            "silences": links.silences[chosen],
            "score": scores[chosen],
            "in_test": in_test[chosen],
            "in_control": in_control[chosen],
        }
    )
    # A link is gained only if the test has it, and lost only if the control has.
    opens = elements.directions(fdr).reindex(table["element"]).to_numpy()
    table = table[np.select([opens > 0, opens < 0], [in_test[chosen], in_control[chosen]], True)]
    if not links.result.shares_all_elements:  # then each sample may have its own copy of a link
        table = table.sort_values("score", ascending=False, kind="stable")
        table = table[~table.duplicated(["element", "gene_row", "silences"]) | (table["element"] < 0)]
    table = table.reset_index(drop=True)

    element = _measures(elements, table["element"].to_numpy(), fdr)
    gene = _measures(genes, table["gene_row"].to_numpy(), fdr)
    silences = table["silences"].to_numpy()
    if genes is None:
        gene["direction"] = np.where(silences, -element["direction"], element["direction"])
    both = (element["direction"].abs() * gene["direction"].abs() == 1).to_numpy()
    q_value = joint_q_values(element["p_value"].to_numpy(), gene["p_value"].to_numpy())
    q_value = np.maximum(q_value, np.maximum(element["q_value"], gene["q_value"]))
    return table.assign(
        change=_kinds(element, gene, silences, both & ~(q_value > fdr).to_numpy()),
        element_log2_fold=element["log2_fold"],
        element_q_value=element["q_value"],
        gene_log2_fold=gene["log2_fold"],
        gene_q_value=gene["q_value"],
        q_value=q_value,
    )


def surest_first(changes: pd.DataFrame) -> pd.DataFrame:
    """`link_changes` in order, each with its `rank` within its gene. Ties stay as they stand."""
    explains = changes["change"].isin(["gained", "lost"])
    smaller_change = np.fmin(changes["element_log2_fold"].abs(), changes["gene_log2_fold"].abs())
    order = np.lexsort((-smaller_change, changes["q_value"], ~explains))
    return changes.assign(rank=_ranks_within_gene(changes[explains])).take(order).reset_index(drop=True)
