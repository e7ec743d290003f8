"""The genes that are particular to a sample: more strongly linked there than elsewhere, and more highly expressed."""

import numpy as np
import pandas as pd

from cislink.core.analysis.links import Links
from cislink.core.analysis.sample_expression import log_expression
from cislink.core.errors import InputError
from cislink.core.memoize import remembered
from cislink.core.study.study import Study

_UPPER_QUARTILE = 0.75


def enhancing_in(links: Links, sample: str | None) -> np.ndarray:
    """For each link, whether it is an enhancer's and active in the sample. A gene's own promoter is no enhancer."""
    return links.active_in(sample) & ~links.silences & ~links.self_promoter


@remembered(1)
def _summed_scores(links: Links) -> np.ndarray:
    """Genes by the method's samples: the sum of the scores of the gene's enhancer links there."""
    sums = np.zeros((len(links.result.genes), len(links.result.samples)), np.float32)
    enhances = enhancing_in(links, None)
    for column, sample in enumerate(links.result.samples):
        places, scores = links.in_sample(sample)
        weights = np.where(enhances[places], np.nan_to_num(scores, nan=1), 0)  # an import may give no scores
        sums[:, column] = np.bincount(links.gene_row[places], weights, len(sums))
    return sums


def _quantile_of_known(values: np.ndarray, share: float) -> np.ndarray:
    """Of each row, leaving out what is missing. NumPy's own takes a row at a time."""
    ordered = np.sort(values, axis=1)
    place = share * np.maximum(np.count_nonzero(~np.isnan(values), axis=1) - 1, 0)
    rows = np.arange(len(values))
    below, above = ordered[rows, np.floor(place).astype(int)], ordered[rows, np.ceil(place).astype(int)]
    return below + (above - below) * (place % 1)


def _expression_evidence(study: Study, gene_rows: np.ndarray, members: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's log2 expression in these samples, and the upper quartile of the other samples'."""
    level, elsewhere = np.full((2, len(gene_rows)), np.nan)
    annotated = gene_rows < len(study.genes)
    levels, is_member = log_expression(study)[gene_rows[annotated]], study.samples["sample"].isin(members).to_numpy()
    if is_member.any():
        level[annotated] = pd.DataFrame(levels[:, is_member]).mean(axis=1)
    if not is_member.all():
        elsewhere[annotated] = _quantile_of_known(levels[:, ~is_member], _UPPER_QUARTILE)
    return level, elsewhere


def _expression_weight(level: np.ndarray, elsewhere: np.ndarray) -> np.ndarray:
    if np.isnan(level).all():  # the sample has no RNA, and its links alone decide
        return np.ones(len(level))
    return level if np.isnan(elsewhere).all() else level * (level - elsewhere)


@remembered(32)
def specific_genes(links: Links, study: Study, sample: str) -> pd.DataFrame:
    """A sample's or group's specific genes, best first, indexed by gene row.

    score = √gain × level × fold. The gain is the gene's summed link scores here, less their mean in the other samples;
    the level its log2 expression here; and the fold that less the other samples' upper quartile. The root and the level
    keep faint genes with many elements around them from the top. Without other samples, nothing is subtracted.
    """
    link_counts = np.bincount(links.gene_row[enhancing_in(links, sample)], minlength=len(links.result.genes))
    members, gene_rows = links.result.members(sample), np.flatnonzero(link_counts)
    is_member = pd.Index(links.result.samples).isin(members)
    sums = _summed_scores(links)[gene_rows]
    here = sums[:, is_member].mean(axis=1)
    others = np.full(len(here), np.nan) if is_member.all() else sums[:, ~is_member].mean(axis=1)
    level, elsewhere = _expression_evidence(study, gene_rows, members)
    gain, weight = here - np.nan_to_num(others), _expression_weight(level, elsewhere)
    table = links.result.genes.take(gene_rows)[["gene", "gene_id", "chrom"]].assign(
        score=np.sqrt(gain.clip(0)) * weight,
        links=link_counts[gene_rows],
        link_score=here,
        link_score_elsewhere=others,
        expression=2**level - 1,
        log2_fold=level - elsewhere,
    )
    table = table[(gain > 0) & (weight > 0)].sort_values("score", ascending=False, kind="stable")
    table.insert(0, "sample", sample)
    table.insert(2, "rank", np.arange(1, len(table) + 1))
    return table


def specific_table(study: Study, links: Links, sample: str | None = None) -> pd.DataFrame:
    """A row a sample and specific gene, with its rank and the evidence. By default, all the method's samples."""
    samples = links.result.samples if sample is None else [sample]
    if not samples:
        raise InputError(f"The links of '{links.result.name}' belong to no sample. Choose another method.")
    return pd.concat([specific_genes(links, study, name) for name in samples], ignore_index=True)
