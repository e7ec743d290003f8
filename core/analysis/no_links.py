"""The true reason why a study, a region or a gene has no link, and what would give it one."""

import numpy as np

from cislink.core import intervals
from cislink.core.analysis.links import Links
from cislink.core.errors import listed
from cislink.core.memoize import remembered
from cislink.core.numbers import counted
from cislink.core.study.result import MethodResult
from cislink.core.study.search import Region


def why_no_links(links: Links) -> str:
    """For a method that calls none at all."""
    result = links.result
    if result.why_empty:
        return result.why_empty
    passing = np.ones(len(result.pairs), bool)
    for cutoff in result.rule:
        before = int(passing.sum())
        passing &= cutoff.passes(result.pairs, links.cutoffs.get(cutoff.key))
        if passing.any():
            continue
        rule = cutoff.describe(links.cutoffs.get(cutoff.key))
        if not before:
            return f"No pair has {rule}, or comes near it. More samples, or more varied ones, would add power."
        if result.pairs[cutoff.column].isna().all():
            return f"The {cutoff.label_in_sentence} could not be measured in this study, so no pair has {rule}."
        return f"{counted(before, 'pair')} came close, but none has {rule}. Loosen that threshold."
    return "The method scored no pair that can be a link."


def _no_data_on(result: MethodResult, chrom: str) -> str | None:
    covered = intervals.chromosomes_of(result.elements)
    if chrom in covered:
        return None
    return f"{result.title} has no data on {chrom}: its elements lie only on {listed(covered, 8)}."


def _would_loosening_help(links: Links, chosen: np.ndarray) -> bool:
    """Whether any of these stored pairs is a link with every slider at its loosest."""
    result = links.result
    loosest = {cutoff.key: cutoff.loosest for cutoff in result.rule}
    return bool(result.called(result.pairs[chosen], loosest).any())


def why_none_in_region(links: Links, region: Region) -> str:
    """For a window in which no link has an end."""
    result = links.result
    if no_data := _no_data_on(result, region.chrom):
        return no_data
    if not len(links):
        return why_no_links(links)
    inside = intervals.in_region(result.elements, region.chrom, region.start, region.end)
    if not inside.any():
        return f"{result.title} has no element here. Zoom out."
    if _would_loosening_help(links, inside[result.pairs["element"].to_numpy()]):
        return "A looser threshold would give some."
    return f"It has {counted(inside.sum(), 'element')}, and no threshold would link any. Click one to see why."


def _nearest_element(result: MethodResult, chrom: str, tss: int) -> int:
    rows = np.flatnonzero(result.elements["chrom"] == chrom)
    starts, ends = (result.elements[side].to_numpy()[rows] for side in ("start", "end"))
    return int(rows[intervals.distance_to(starts, ends, np.array(tss)).argmin()])


@remembered(32)
def why_gene_has_none(links: Links, gene_row: int, sample: str | None = None) -> str | None:
    """None where the gene has a link, or with a sample or group, a link that is active there."""
    result = links.result
    gene = result.genes.iloc[gene_row]
    name = gene["gene"]
    if static := int(links.gene_degrees[gene_row]):
        if sample is None or links.active_in(sample)[links.gene_row == gene_row].any():
            return None
        return f"{name} has {counted(static, 'link')} in other samples, and none in {sample}."
    if no_data := _no_data_on(result, gene["chrom"]):
        return no_data
    if result.why_empty:
        return result.why_empty
    if _would_loosening_help(links, result.pairs["gene_row"].to_numpy() == gene_row):
        return f"{name} has no link at these thresholds. Looser ones would give it some."
    if scored := result.all_pairs(np.array([gene_row]), sample)["element"].nunique():
        return f"{result.title} scored {counted(scored, 'pair')} of {name}, and none comes near being a link."
    if gene_row >= len(result.genes.dropna(subset="tss")):
        return f"{result.title} scored no pair of {name}."
    reason = result.passed_over(_nearest_element(result, gene["chrom"], gene["tss"]), gene_row, sample)
    return f"{result.title} scored no pair of {name}, not even with its nearest element. {reason.sentence}"
