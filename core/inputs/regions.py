"""Interval files in the study's chromosome names, and the signs of another genome build."""

from pathlib import Path

import pandas as pd

from cislink.core import intervals
from cislink.core.chromosomes import Chromosomes
from cislink.core.errors import InputError, listed
from cislink.core.inputs.genes import Genes
from cislink.core.inputs.same_build import require_within_chromosomes
from cislink.core.io.readers.regions import read_bed
from cislink.core.ledger import Ledger

_GENOME_WIDE_PEAKS = 10_000
_FEWEST_TSS = 200
_LEAST_TSS_SHARE = 0.1


def require_shared_chromosome(source: object, names: list[str], chromosomes: Chromosomes) -> None:
    if len(chromosomes.unmatched(names)) == len(names):
        raise InputError(
            f"{source}: none of its chromosomes ({listed(names, 4)}) is in the gene annotation "
            f"({listed(chromosomes.names, 4)}). Use files of one genome assembly."
        )


def note_unmatched(source: str, names: list[str], chromosomes: Chromosomes, ledger: Ledger) -> None:
    if unmatched := chromosomes.unmatched(names):
        ledger.notice(
            f"{source}: {len(unmatched):,} of {len(names):,} chromosomes have no annotated gene: {listed(unmatched)}."
        )


def on_study_genome(path: Path, rows: pd.DataFrame, genes: Genes, ledger: Ledger) -> pd.DataFrame:
    """A file's intervals, sorted and in the study's spelling, once they are seen to be of its build."""
    regions = intervals.sort(genes.chromosomes.respell(rows))
    names = intervals.chromosomes_of(regions)
    require_shared_chromosome(path, names, genes.chromosomes)
    note_unmatched(path.name, names, genes.chromosomes, ledger)
    require_within_chromosomes(path, regions, genes.genome)
    return regions


def load_regions(path: Path, chromosomes: Chromosomes, ledger: Ledger) -> pd.DataFrame:
    """A BED file's intervals, sorted, in the study's spelling."""
    given = read_bed(path, allow_empty=True)  # ENCODE's own hg19 block list has such a row
    if (empty := given["start"] == given["end"]).all():
        raise InputError(f"{path}: every interval ends where it starts. BED ends lie one past the last base.")
    if empty.any():
        ledger.count(
            f"Rows of {path.name}",
            len(given),
            {"holds no base, since it ends where it starts": empty.sum()},
            kept=(~empty).sum(),
        )
    regions = intervals.sort(chromosomes.respell(given[~empty]))
    names = intervals.chromosomes_of(regions)
    require_shared_chromosome(path, names, chromosomes)
    note_unmatched(path.name, names, chromosomes, ledger)
    return regions


def require_same_build(source: object, peaks: pd.DataFrame, genes: pd.DataFrame) -> None:
    """Open chromatin marks most promoters, so a genome-wide peak set that misses them is of another build."""
    covered = genes[genes["chrom"].isin(intervals.chromosomes_of(peaks))]
    if len(peaks) < _GENOME_WIDE_PEAKS or len(covered) < _FEWEST_TSS:
        return
    share = intervals.overlaps_any(intervals.around(covered, "tss", 0, 1), peaks).mean()
    if share < _LEAST_TSS_SHARE:
        raise InputError(
            f"{source}: only {share:.1%} of the annotation's TSSs lie in a peak, where half is usual. "
            "The peaks and the genes are probably of different genome builds."
        )
