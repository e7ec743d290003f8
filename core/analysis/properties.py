"""What the kinds of link are like: their reach, their numbers, and their genes' specificity."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.enrichment import q_values
from cislink.core.analysis.highlights import intervening_genes
from cislink.core.analysis.links import Links
from cislink.core.memoize import remembered
from cislink.core.schema import ELEMENT_TYPES, LINK_TYPES
from cislink.core.study.study import Study

MEASURES = {
    "targets": "Targets per element",
    "regulators": "Regulators per gene",
    "length": "Regulation length",
    "intervening": "Intervening genes",
    "tau": "τ of the target",
    "breadth": "Samples expressing the target",
}
FEWEST_CLUSTERS = 10
_TILE = 2_000_000


@dataclass(frozen=True)
class Group:
    """One measure's values for one type, each with the gene whose neighbourhood it belongs to."""

    values: np.ndarray
    gene_row: np.ndarray


@remembered(4)
def gene_expression_traits(study: Study) -> pd.DataFrame | None:
    """`tau` and `breadth` (samples with any expression) of the genes that are expressed somewhere, by gene row.

    τ = Σ (1 - e / max e) / (n - 1), over n samples with e = log(level + 1) (Yanai et al. 2005).
    """
    columns = np.flatnonzero(study.samples["has_expression"])
    if (samples := len(columns)) < 2:
        return None
    highest, total = np.zeros((2, len(study.genes)))
    breadth = np.zeros(len(study.genes), int)
    for column in columns:  # one at a time, as a copy of them all may be half a gigabyte
        level = np.log1p(study.measurements.expression[:, column])
        highest = np.maximum(highest, level)
        total += level
        breadth += level > 0
    rows = np.flatnonzero(highest > 0)
    tau = (samples - total[rows] / highest[rows]) / (samples - 1)
    return pd.DataFrame({"tau": tau, "breadth": breadth[rows]}, index=rows)


def tau_by_enhancer_count(study: Study, links: Links, sample: str | None) -> dict[str, np.ndarray]:
    """The τ of the linked genes, split at the quartiles of their numbers of enhancers."""
    traits = gene_expression_traits(study)
    if traits is None:
        return {}
    enhancers = links.active_in(sample) & ~links.self_promoter & ~links.silences
    counts = np.bincount(links.gene_row[enhancers], minlength=len(study.genes))[traits.index]
    tau, counts = traits["tau"].to_numpy()[counts > 0], counts[counts > 0]
    if not len(counts):
        return {}
    highest = np.unique(np.quantile(counts, [0.25, 0.5, 0.75, 1], method="lower"))
    groups = {}
    for low, high in zip(np.r_[counts.min(), highest[:-1] + 1], highest, strict=True):
        groups[f"{low}–{high}" if high > low else f"{low}"] = tau[(counts >= low) & (counts <= high)]
    return groups


@remembered(6)
def link_properties(study: Study, links: Links, sample: str | None) -> dict[str, dict[str, Group]]:
    """By measure and type. A gene's own promoter is left out, and a gene counts once for each type that it has."""
    kept = links.active_in(sample) & ~links.self_promoter
    element, gene_row, types = links.element[kept], links.gene_row[kept], links.link_types[kept]
    per_link = {
        "length": links.result.pairs["distance"].to_numpy(float, na_value=np.nan)[links.rows[kept]],
        "intervening": intervening_genes(links)[kept],
    }
    traits = gene_expression_traits(study)
    by_measure: dict[str, dict[str, Group]] = {measure: {} for measure in MEASURES}

    def add(measure: str, kind: str, values: np.ndarray, genes: np.ndarray) -> None:
        if (known := ~np.isnan(values)).any():
            by_measure[measure][kind] = Group(values[known], genes[known])

    firsts = np.flatnonzero(np.diff(element, prepend=-1))
    targets, element_types = np.diff(firsts, append=len(element)), links.element_types[element[firsts]]
    for code, kind in enumerate(ELEMENT_TYPES):
        of_type = element_types == code
        add("targets", kind if kind == "dual" else f"exclusive {kind}", targets[of_type], gene_row[firsts][of_type])
    for code, kind in enumerate(LINK_TYPES):
        of_type = types == code
        regulators = np.bincount(gene_row[of_type])
        genes = np.flatnonzero(regulators)
        add("regulators", kind, regulators[genes], genes)
        for measure, values in per_link.items():
            add(measure, kind, values[of_type], gene_row[of_type])
        if traits is not None:
            for measure, of_genes in traits.items():
                add(str(measure), kind, of_genes.reindex(genes).to_numpy(float), genes)
    return by_measure


def gene_clusters(study: Study, genes: pd.DataFrame) -> np.ndarray:
    """For each gene, the number of its domain or, outside all domains, of its 2 Mb tile."""
    tss = genes.assign(tss=genes["tss"].fillna(0))
    clusters = intervals.on_one_axis(tss, "tss", intervals.chromosomes_of(genes)) // _TILE
    if (domains := study.table("domains")) is not None:
        gene, domain = intervals.overlaps(intervals.around(tss, "tss", 0, 1), domains)
        clusters[gene] = -1 - domain
    return pd.factorize(clusters)[0]


def _standing(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each value, the share of the sorted others that it exceeds, with ties as halves."""
    return (np.searchsorted(others, values) + np.searchsorted(others, values, "right")) / (2 * len(others))


def clustered_rank_test(
    first: np.ndarray, first_cluster: np.ndarray, second: np.ndarray, second_cluster: np.ndarray
) -> tuple[float, float, int]:
    """The chance that a value of the first exceeds one of the second, its two-sided p, and the fewer clusters.

    Both come sorted. The variance sums each cluster's influence (Obuchowski's method for clustered ROC areas),
    so values of one cluster may depend on each other in any way, within and across the two groups.
    """
    from scipy.special import stdtr

    above, below = _standing(first, second), 1 - _standing(second, first)
    chance, size = float(above.mean()), max(first_cluster.max(), second_cluster.max()) + 1
    influence = np.bincount(first_cluster, above - chance, size) / len(first)
    influence += np.bincount(second_cluster, below - chance, size) / len(second)
    clusters = int(min(np.count_nonzero(np.bincount(labels)) for labels in (first_cluster, second_cluster)))
    if clusters < FEWEST_CLUSTERS:
        return chance, np.nan, clusters
    if not influence.any():
        return chance, 1.0 if chance == 0.5 else np.nan, clusters
    error = np.sqrt((influence**2).sum() * clusters / (clusters - 1))
    return chance, float(2 * stdtr(clusters - 1, -abs(chance - 0.5) / error)), clusters


def tests_between_types(study: Study, links: Links, sample: str | None) -> pd.DataFrame:
    clusters, rows = gene_clusters(study, links.result.genes), []
    for measure, groups in link_properties(study, links, sample).items():
        if len(groups) < 2:
            continue
        ordered = {}
        for kind, group in groups.items():
            order = np.argsort(group.values)
            ordered[kind] = group.values[order], clusters[group.gene_row[order]]
        for (one, first), (other, second) in itertools.combinations(ordered.items(), 2):
            medians = np.median(first[0]), np.median(second[0])
            rows.append((MEASURES[measure], one, other, *medians, *clustered_rank_test(*first, *second)))
    names = ["measure", "first", "second", "first_median", "second_median", "first_is_larger", "p", "clusters"]
    table = pd.DataFrame(rows, columns=names).astype({"p": float})
    return table.assign(q=q_values(table["p"].to_numpy())).sort_values("p", kind="stable")
