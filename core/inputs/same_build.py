"""Stopping on a file of another genome build than the study's, and on an annotation that lacks most genes.

`genome` is the study's label, stated or worked out. A build that is not known here has no lengths or landmarks.
"""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from scipy.special import bdtr, bdtrc

from cislink.core import builds, intervals
from cislink.core.errors import InputError

# Odds of a peak at a TSS, over those at a shifted TSS. Real accessibility and H3K27ac give 7 or more.
# Across hg19 and hg38 they give up to 1.6, since a few regions did not move.
_CHANCE_ODDS, _USUAL_ODDS = 2, 4
_CLEARED_REACH, _DEPLETED = 500, 1e-3
_LEAST_TESTED_SHARE = 0.25  # of a screen's elements, which were chosen for being open
_FEWEST_TESTED = 5
_SAMPLED_ROWS = 2_000
_MANY_PEAKS = 20_000  # fewer meet so few TSSs that all of those are needed
_HIGH_SIGNAL = 0.9
_GENE_REACH = 50_000
_MOST_FAR_SHARE = 2 / 3  # real peak sets have under a fifth that far from every gene
_PEAKS_A_GENE, _WHOLE_ANNOTATION = 10, 10_000
_LEAST_MOVE = 5_000
_TELOMERE, _UNMAPPED_END = 15_000, 150_000


def _other_build(source: object, build: str | None, evidence: str, genome: str) -> InputError:
    if build is None:
        return InputError(
            f"{source}: does not fit {genome}, the build of the study's genes: {evidence}. "
            f"They are probably of different genome builds. Give a file of {genome}."
        )
    return InputError(
        f"{source}: is of {build} ({evidence}), and the study's genes are of {genome}. "
        f"Files of different genome builds cannot be mixed: give this one in {genome}, or all others in {build}."
    )


def study_genome(source: object, genes: pd.DataFrame, stated: str) -> str:
    """The stated label where it names a known build, or else the build that the annotation shows."""
    shown, named = builds.build_of_promoters(builds.promoters_at(genes)), builds.build_of(stated)
    if named not in builds.SPECIES:
        return shown or stated
    if shown is not None and shown != named:
        raise InputError(
            f"{source}: its genes start where they do in {shown}, but the study's genome is {stated}. "
            f"These are different genome builds: give genes of {stated}, or set the genome to {shown}."
        )
    require_within_chromosomes(source, genes, stated)
    return stated


def require_within_chromosomes(source: object, rows: pd.DataFrame, genome: str) -> None:
    build = builds.build_of(genome)
    if build not in builds.SPECIES or not (is_past := builds.past_end(rows, build)).any():
        return
    past = rows[is_past]
    chrom, start = past.iloc[-1][["chrom", "start"]]
    evidence = (
        f"{len(past):,} of its rows lie past the end of a chromosome of {genome}, such as "
        f"{chrom}:{start:,}, where {chrom} ends at {builds.length_of(build, chrom):,}"
    )
    other = builds.other_build(build)
    fitting = None if builds.past_end(rows, other).any() else other
    raise _other_build(source, fitting, evidence, genome)


def require_same_lengths(source: object, lengths: Mapping[str, int], genome: str) -> None:
    """For a file whose header states its chromosomes' lengths. A file cut to a region may state shorter ones."""
    shown, build = builds.build_with_lengths(lengths), builds.build_of(genome)
    if shown is not None and build in builds.SPECIES and shown != build:
        raise _other_build(source, shown, "by the chromosome lengths in its header", genome)


def require_fitting_dump(source: object, extents: Mapping[str, int], bin_size: int, genome: str) -> None:
    """Text has no header, but a map's last bin lies at its chromosome's end. `extents` are the ends of those bins."""
    build = builds.build_of(genome)
    if build not in builds.SPECIES:
        return
    other = builds.other_build(build)
    for chrom, extent in extents.items():
        length, other_length = builds.length_of(build, chrom), builds.length_of(other, chrom)
        if length is None or other_length is None:
            continue
        # Contacts stop short of the end by a telomere, and by more where the end is repeats.
        ends_as_other = -bin_size < other_length - extent <= _TELOMERE + bin_size
        if extent - bin_size >= length or (ends_as_other and length - extent > _UNMAPPED_END + bin_size):
            evidence = f"its {chrom} has contacts up to {extent:,}, and ends at {length:,} in {genome}"
            raise _other_build(source, other if extent - bin_size < other_length else None, evidence, genome)


def _at_odds(chance: float, odds_ratio: float) -> float:
    """The chance whose odds are that many times as high."""
    return odds_ratio * chance / (1 + (odds_ratio - 1) * chance)


def _is_at_chance(met: np.ndarray) -> bool:
    """`met` says which TSSs and shifted copies are marked. Too few of them to tell by are never at chance."""
    hits, sites, chance = builds.hits_and_chance(met)
    near_chance = hits < sites * _at_odds(chance, _CHANCE_ODDS)
    return bool(near_chance and bdtr(hits, sites, _at_odds(chance, _USUAL_ODDS)) < builds.RARE)


def _unmarked_promoters(source: object, met: np.ndarray, mark: str) -> InputError:
    hits, sites, chance = builds.hits_and_chance(met)
    return InputError(
        f"{source}: {hits / sites:.1%} of the annotation's TSSs have {mark}, as do {chance:.1%} of the sites "
        "some kb beside them, so it does not mark promoters. This file and the genes are probably of different "
        "genome builds; or else it is not accessibility or H3K27ac."
    )


def _spaced(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    return rows.iloc[:: 1 + len(rows) // most]


def _avoids_promoters(peaks: pd.DataFrame, genes: pd.DataFrame) -> bool:
    """Only a file of the same build can: its promoters were taken out on purpose."""
    windows = builds.with_shifted_copies(intervals.around(genes, "tss", _CLEARED_REACH, _CLEARED_REACH))
    hits, sites, chance = builds.hits_and_chance(intervals.overlaps_any(windows, peaks))
    return bool(hits < sites * chance / 2 and bdtr(hits, sites, chance) < _DEPLETED)


def require_fitting_peaks(source: object, peaks: pd.DataFrame, genes: pd.DataFrame, genome: str) -> None:
    """For peaks, or the rows of a table of counts. Open chromatin marks most promoters, and lies among genes."""
    build = builds.build_of(genome)
    shown = builds.build_of_promoters(peaks) if build in builds.SPECIES else None
    if shown not in (None, build):
        raise _other_build(source, shown, "by the promoters that it marks", genome)
    require_within_chromosomes(source, peaks, genome)
    annotated = genes[genes["chrom"].isin(intervals.chromosomes_of(peaks))]
    if shown is None:
        probed = _spaced(annotated, _SAMPLED_ROWS) if len(peaks) > _MANY_PEAKS else annotated
        met = intervals.overlaps_any(builds.with_shifted_copies(builds.promoters_at(probed)), peaks)
        if _is_at_chance(met) and not _avoids_promoters(peaks, annotated):
            raise _unmarked_promoters(source, met, "one of its peaks")
    if len(annotated) < _WHOLE_ANNOTATION:
        _require_whole_annotation(source, peaks, annotated)


def _require_whole_annotation(source: object, peaks: pd.DataFrame, genes: pd.DataFrame) -> None:
    """With most genes left out, their promoters pass for enhancers, and the few that remain have no rivals."""
    among_genes = peaks[peaks["chrom"].isin(intervals.chromosomes_of(genes))]
    if len(among_genes) <= _PEAKS_A_GENE * len(genes):
        return
    surroundings = genes.assign(start=genes["start"] - _GENE_REACH, end=genes["end"] + _GENE_REACH)
    far_share = 1 - intervals.overlaps_any(_spaced(among_genes, _SAMPLED_ROWS), surroundings).mean()
    if far_share > _MOST_FAR_SHARE:
        raise InputError(
            f"The annotation has too few genes ({len(genes):,}) for {source}: {far_share:.0%} of its peaks lie over "
            f"{_GENE_REACH // 1000} kb from every gene, where under a fifth is usual. Links depend on a gene's "
            "neighbours, so give the whole annotation, and look up or filter your genes in the results."
        )


def promoter_probes(genes: pd.DataFrame) -> pd.DataFrame:
    """The windows in which `require_signal_at_promoters` counts."""
    return builds.with_shifted_copies(builds.promoters_at(_spaced(genes, _SAMPLED_ROWS)))


def require_signal_at_promoters(
    source: object, count: Callable[[pd.DataFrame], np.ndarray], genes: pd.DataFrame
) -> None:
    """For reads and tracks. `count` gives their signal in regions, or NaN on a chromosome that they lack."""
    signal = builds.by_shift(count(promoter_probes(genes)))
    signal = signal[:, ~np.isnan(signal).any(axis=0) & (signal > 0).any(axis=0)]
    if signal.size and _is_at_chance(is_high := (signal > np.quantile(signal[1:], _HIGH_SIGNAL)).ravel()):
        raise _unmarked_promoters(source, is_high, "a high signal")


def require_tested_elements(source: object, tested: pd.DataFrame, elements: pd.DataFrame) -> None:
    """A screen perturbs open chromatin, so its elements meet the study's more often than by chance."""
    distinct = tested[intervals.COORDINATES].drop_duplicates()
    hits, sites, chance = builds.hits_and_chance(intervals.overlaps_any(builds.with_shifted_copies(distinct), elements))
    usual = max(_at_odds(chance, _USUAL_ODDS), _LEAST_TESTED_SHARE)
    near_chance = hits <= sites * _at_odds(chance, _CHANCE_ODDS)
    if sites >= _FEWEST_TESTED and near_chance and (hits == 0 or bdtr(hits, sites, usual) < builds.RARE):
        raise InputError(
            f"{source}: {hits:,} of its {sites:,} tested elements meet one of the study's, which is no more than by "
            "chance. It is probably of another genome build: give its genome."
        )


def require_near_their_genes(source: object, links: pd.DataFrame, genes: pd.DataFrame, genome: str) -> None:
    """For rows with a `gene_row`. Links lie to both sides of their genes, so no lift brings most of them nearer."""
    build = builds.build_of(genome)
    if build not in builds.SPECIES:
        return
    require_within_chromosomes(source, links, genome)
    other = builds.other_build(build)
    known = links[links["gene_row"] >= 0]
    centres = known.groupby(["chrom", "gene_row"], observed=True)["start"].median().reset_index()
    tss, given = genes["tss"].to_numpy()[centres["gene_row"]], centres["start"].to_numpy()
    lifted = builds.as_if_lifted(centres, "start", other)
    nearer = (np.abs(lifted - tss) < np.abs(given - tss))[np.abs(lifted - given) > _LEAST_MOVE]
    if nearer.any() and nearer.mean() > 2 / 3 and bdtrc(nearer.sum() - 1, len(nearer), 0.5) < builds.RARE:
        raise InputError(
            f"{source}: is of another genome build, {other}: read so, its elements lie nearer to {nearer.mean():.0%} "
            f"of their genes. The study is of {genome}. Give the file's genome, so that it is lifted."
        )
