"""What can be said of any method's pair, from its rule and the link table's columns alone."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cislink.core import intervals, numbers
from cislink.core.analysis.comparison.ranking import rivals
from cislink.core.analysis.scored_pair import scored_rows
from cislink.core.errors import listed
from cislink.core.memoize import remembered
from cislink.core.methods.base import Cutoff
from cislink.core.study.result import MethodResult
from cislink.core.study.search import Region
from cislink.core.study.study import Study


def _against(cutoff: Cutoff, pair: pd.DataFrame, limit: float) -> str:
    value, label = pair[cutoff.column].item(), cutoff.label_in_sentence
    if np.isnan(value) and cutoff.missing_passes:
        return f"{label} is not measured, which does not count against it"
    if np.isnan(value):
        return f"{label} could not be measured (needs {cutoff.sign} {limit:g})"
    if cutoff.is_rank:
        return f"it ranks {value:,} among the gene's elements (needs the top {limit:g})"
    in_loop = cutoff.column == "contact" and np.isinf(value)
    shown = "within a loop" if in_loop else numbers.beside(value, limit)
    return f"{label} is {shown} (needs {cutoff.sign} {limit:g})"


def thresholds(result: MethodResult, pair: pd.DataFrame, cutoffs: Mapping[str, float]) -> list[str]:
    """The verdict, with the conditions that the pair fails and those that it meets."""
    row, is_link = pair.iloc[0], result.called(pair, cutoffs)[0]
    failed, met = [], []
    for cutoff in result.rule:
        limit = cutoffs.get(cutoff.key, cutoff.value)
        limit = limit[row["sample"]] if isinstance(limit, dict) else limit
        if not cutoff.passes(pair, limit)[0]:
            failed.append(_against(cutoff, pair, limit))
        elif not cutoff.is_off(limit) and (is_link or pd.notna(row[cutoff.column])):
            met.append(_against(cutoff, pair, limit))
    if is_link:
        kind = "an enhancer" if row["effect"] == "enhancer" else "a silencer"
        return [f"It is {kind} link: {'; '.join(met)}." if met else f"It is {kind} link."]
    if not row.get("eligible", True):
        why_barred = result.method.why_barred
        failed.insert(0, why_barred(result, row) if why_barred else "the method marks it as not called")
    sentences = [f"It is not a link: {'; '.join(failed)}."]
    if met:
        sentences.append(f"It meets the rest: {'; '.join(met)}.")
    return sentences


def _links_of(
    result: MethodResult, gene_row: int, cutoffs: Mapping[str, float] | None = None, sample: str | None = None
) -> pd.DataFrame:
    pairs = result.pairs_in(sample, np.flatnonzero(result.pairs["gene_row"].to_numpy() == gene_row))
    return pairs[result.called(pairs, cutoffs)]


def _linking_samples(result: MethodResult, elements: np.ndarray, gene_row: int) -> list[str]:
    """The samples in which a single-sample method links any of those elements to the gene, strongest first."""
    pairs = pd.concat([scored_rows(result, element, gene_row) for element in np.unique(elements).tolist()])
    links = pairs[result.called(pairs)].sort_values("score", ascending=False, kind="stable")
    return list(links["sample"].dropna().unique())


def across_samples(result: MethodResult, scored: pd.DataFrame, cutoffs: Mapping[str, float] | None) -> str:
    """Where else a shared pair is a link. `scored` has its row for each sample that scores it."""
    called = result.called(scored, cutoffs)
    linking = scored[called].sort_values("score", ascending=False, kind="stable")["sample"]
    sentence = f"It is a link in {len(linking):,} of {len(result.shared_samples):,} samples"
    if len(linking):
        sentence += f" ({listed(linking)})"
    return f"{sentence}, and its element is open in {len(scored):,}."


def _activity_and_contact(result: MethodResult, row: pd.Series, cutoffs: Mapping[str, float] | None) -> str:
    levels = row[["activity", "contact"]].astype(float)
    activity, contact = map(numbers.decimal, levels)
    sentence = f"Its activity is {activity} and its contact {contact}"
    links = _links_of(result, row["gene_row"], cutoffs, row.get("sample"))
    links = links[(links["element"] != row["element"]) & ~links["self_promoter"]]
    if links.empty:
        return f"{sentence}."
    usual = links[levels.index].median()
    sentence += f", against medians of {' and '.join(map(numbers.decimal, usual))} over the gene's other links"
    if low := list(levels.index[levels < usual / 2]):
        sentence += f": low {' and '.join(low)}"
    return f"{sentence}."


def measures(result: MethodResult, pair: pd.DataFrame, cutoffs: Mapping[str, float] | None) -> list[str]:
    """Where the element lies, and the evidence that the link table holds."""
    row, sentences = pair.iloc[0], []
    if row["self_promoter"]:
        sentences.append("The element is the gene's own promoter.")
    elif pd.notna(row["distance"]):
        sentences.append(f"The element lies {numbers.length(row['distance'])} from the TSS.")
    if "activity" in row and "contact" in row:
        sentences.append(_activity_and_contact(result, row, cutoffs))
    if pd.notna(rate := row.get("empirical_fdr")) and rate < 1:
        share = f"about {numbers.share(rate)}" if rate >= 0.01 else "under 1%"
        sentences.append(f"Of the {row['effect']} pairs at least this strong, {share} are likely false.")
    return sentences


def _same_gene(result: MethodResult, other: MethodResult, gene_row: int, annotated: int) -> int:
    """Genes outside the annotation have other rows in each import."""
    if gene_row < annotated:
        return gene_row
    return int(np.append(np.flatnonzero(other.genes["gene"] == result.genes["gene"][gene_row]), -1)[0])


@remembered(32)
def links_elsewhere(study: Study, result: MethodResult, gene_row: int) -> dict[MethodResult, int]:
    """How many links each other method gives the gene, for those that give it any. The nearest gene is no evidence."""
    others = [other for other in rivals(study) if other is not result]
    counts = {other: len(_links_of(other, _same_gene(result, other, gene_row, len(study.genes)))) for other in others}
    return {other: count for other, count in counts.items() if count}


def agreement(
    study: Study, result: MethodResult, region: Region, sample: str, gene_row: int, effect: str | None
) -> list[str]:
    """Which other methods link an overlapping element to the gene, at their own thresholds."""
    linking, silent = [], []
    for other in (study.method(name) for name in study.methods if name != result.name):
        by_sample = not other.on_panel and bool(other.samples)
        if sample and by_sample and sample not in other.samples:
            continue
        same_gene = _same_gene(result, other, gene_row, len(study.genes))
        links = _links_of(other, same_gene, sample=sample if sample and by_sample else None)
        elements = other.elements[intervals.COORDINATES].take(links["element"])
        links = links[intervals.in_region(elements, region.chrom, region.start, region.end)]
        if links.empty:
            silent.append(other.title)
            continue
        notes = []
        if by_sample and not sample:
            notes.append(f"in {listed(_linking_samples(other, links['element'].to_numpy(), same_gene), 3)}")
        if (effect or "enhancer") not in set(links["effect"]):
            notes.append(f"as {links['effect'].iloc[0]}")
        linking.append(f"{other.title} ({', '.join(notes)})" if notes else other.title)
    if not linking:
        return ["No other method links them."] if silent else []
    sentence = f"Other methods that link them: {', '.join(linking)}."
    if silent:
        sentence += f" These do not: {', '.join(silent)}."
    return [sentence]
