"""Interval files on the study's genome: in its spelling, of its build, and on the chromosomes that count."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.chromosomes import Chromosomes, alias_key
from cislink.core.errors import InputError, listed
from cislink.core.inputs.genes import Genes
from cislink.core.inputs.same_build import require_fitting_peaks, require_within_chromosomes
from cislink.core.io.readers.regions import read_bed
from cislink.core.ledger import Ledger

OFF_SCALE = "on the mitochondrion, or on a sequence without genes"


def require_shared_chromosome(source: object, names: list[str], chromosomes: Chromosomes) -> None:
    if names and len(chromosomes.unmatched(names)) == len(names):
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


def load_regions(path: Path, genes: Genes, ledger: Ledger) -> pd.DataFrame:
    given = read_bed(path, allow_empty=True)  # ENCODE's own hg19 block list has such a row
    empty = given["start"] == given["end"]
    if empty.all():
        raise InputError(f"{path}: every interval ends where it starts. BED ends lie one past the last base.")
    regions = on_study_genome(path, given[~empty], genes, ledger)
    if empty.any():
        dropped = {"holds no base, since it ends where it starts": empty.sum()}
        ledger.count(f"Rows of {path.name}", len(given), dropped, kept=len(regions))
    return regions


def is_off_scale(rows: pd.DataFrame, genes: Genes) -> np.ndarray:
    """Which rows lie on the mitochondrion, or on a sequence without genes, such as a virus or a repeat's scaffold.

    Reads pile up there by copy number and not by regulation, so these rows would set their sample's scale.
    """
    nuclear = [name for name in genes.chromosomes.names if alias_key(name) != "m"]
    return ~rows["chrom"].isin(nuclear).to_numpy()


def on_scale(path: Path, rows: pd.DataFrame, genes: Genes, ledger: Ledger) -> pd.DataFrame:
    """The other rows, with a fresh index."""
    off_scale = is_off_scale(rows, genes)
    kept = rows[~off_scale].reset_index(drop=True)
    if kept.empty:
        raise InputError(f"{path}: all its rows are {OFF_SCALE}.")
    if off_scale.any():
        ledger.count(f"Regions of {path.name}", len(rows), {OFF_SCALE: off_scale.sum()}, kept=len(kept))
    return kept


def require_open_chromatin(path: Path, rows: pd.DataFrame, genes: Genes) -> None:
    """For peaks, or the rows of a table of counts, in the study's spelling."""
    require_shared_chromosome(path, intervals.chromosomes_of(rows), genes.chromosomes)
    require_fitting_peaks(path, rows, genes.table, genes.genome)


def note_stand_ins(stand_ins: Mapping[Path, str | None], ledger: Ledger) -> None:
    """`stand_ins` says for each peak file what serves as its signal, if it has none."""
    for stand_in in sorted(set(filter(None, stand_ins.values()))):
        names = listed((path.name for path, used in stand_ins.items() if used == stand_in), 3)
        ledger.notice(
            f"{names}: the peaks have no signal, so each one's {stand_in} stands in for it, and links are less "
            "accurate. For the best, give narrowPeak files, counts or reads."
        )
