"""The genes that are particular to a sample: more strongly linked there than elsewhere, and more highly expressed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cislink.core.analysis.links import Links
from cislink.core.analysis.sample_expression import log_expression
from cislink.core.analysis.samples import MOST_AT_ONCE, spread_samples
from cislink.core.errors import InputError
from cislink.core.memoize import remembered
from cislink.core.statistics import quantile_of_known
from cislink.core.study.study import Study

METHODS_TEXT = (
    "A sample's genes were ranked by the root of their summed enhancer link scores above the other samples' mean, "
    "times their log2 expression, times its excess over the other samples' upper quartile. Without expression, the "
    "links alone decided."
)
_UPPER_QUARTILE = 0.75


def enhancing_in(links: Links, sample: str) -> np.ndarray:
    """For each link, whether it is an enhancer's and active in the sample. A gene's own promoter is no enhancer."""
    return links.active_in(sample) & ~links.silences & ~links.self_promoter


@remembered(2 * MOST_AT_ONCE)
def _summed_scores(links: Links, sample: str) -> np.ndarray:
    """For every gene, the sum of the scores of its enhancer links in the sample."""
    places, scores = links.in_sample(sample)
    weights = np.where(np.isnan(scores), 1, scores)  # an import may give no scores
    weights[links.silences[places] | links.self_promoter[places]] = 0
    return np.bincount(links.gene_row[places], weights, len(links.result.genes)).astype(np.float32)


def _mean_summed_scores(links: Links, samples: Sequence[str]) -> np.ndarray:
    if not samples:
        return np.full(len(links.result.genes), np.nan)
    total = np.zeros(len(links.result.genes), np.float32)
    for sample in samples:
        total += _summed_scores(links, sample)
    return total / len(samples)


def _others(samples: Sequence[str], members: list[str]) -> list[str]:
    """Of very many samples, an even spread stands for all."""
    return [name for name in spread_samples(samples) if name not in members]


def _expression_evidence(study: Study, gene_rows: np.ndarray, members: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's log2 expression in these samples, and the upper quartile of the other samples'."""
    names, annotated = pd.Index(study.samples["sample"]), gene_rows < len(study.genes)

    def levels_in(samples: list[str]) -> np.ndarray:
        return log_expression(study, gene_rows[annotated], np.flatnonzero(names.isin(samples)))

    level, elsewhere = np.full((2, len(gene_rows)), np.nan)
    level[annotated] = pd.DataFrame(levels_in(members)).mean(axis=1)
    if others := _others(names.tolist(), members):
        elsewhere[annotated] = quantile_of_known(levels_in(others), _UPPER_QUARTILE)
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
    here = _mean_summed_scores(links, members)[gene_rows]
    others = _mean_summed_scores(links, _others(links.result.samples, members))[gene_rows]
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


def gene_kind(links: Links, sample: str) -> str:
    """What to call the sample's first genes: without another sample, none is known to be specific."""
    return "specific" if len(links.result.members(sample)) < len(links.result.samples) else "strongly linked"


def specific_table(study: Study, links: Links, sample: str | None = None) -> pd.DataFrame:
    """A row a sample and specific gene, with its rank and the evidence. By default, all the method's samples."""
    samples = links.result.samples if sample is None else [sample]
    if not samples or not len(links):
        raise InputError(f"The method '{links.result.name}' has no links of any sample. Choose another method.")
    return pd.concat([specific_genes(links, study, name) for name in samples], ignore_index=True)
