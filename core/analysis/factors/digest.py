"""The step of a run that reads the sequence and the binding sites, and makes the factors' tables."""

from pathlib import Path

import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.evidence.motifs import motif_tables, strongest_elements
from cislink.core.analysis.factors.finding import expressed_motifs, measured_sites, motif_sites
from cislink.core.analysis.factors.ranking import sample_effects
from cislink.core.errors import InputError
from cislink.core.inputs.evidence import Evidence
from cislink.core.io.readers.sequence import read_sequences
from cislink.core.ledger import Ledger
from cislink.core.study.study import Study
from cislink.core.workers import Workers


def _read_counted(path: Path, regions: pd.DataFrame, ledger: Ledger, workers: Workers) -> list[bytes]:
    workers.progress("Reading the sequence", 0, 1)
    sequences = read_sequences(path, regions)
    workers.progress("Reading the sequence", 1, 1)
    read, absent = sum(map(bool, sequences)), sequences.count(b"")
    ledger.count("Regions to read the sequence of", len(regions), {"not in the file, or all N": absent}, kept=read)
    if absent and not read:
        raise InputError(f"{path}: holds none of the study's elements. Give the whole genome, of the study's build.")
    if absent > read:
        ledger.notice(f"{path.name} holds only {read:,} of the {len(regions):,} regions to scan for motifs.")
    return sequences


def factor_tables(
    study: Study, evidence: Evidence, sequence: Path | None, ledger: Ledger, workers: Workers
) -> dict[str, pd.DataFrame]:
    """Measured sites come before motifs. The sequence also serves the comparison of methods."""
    elements, tables = study.measurements.elements, {}
    motifs, sequences = [], None
    if sequence:
        motifs = expressed_motifs(study, evidence.motifs, ledger)
        strongest, windows = strongest_elements(study)
        regions = pd.concat([windows, elements[intervals.COORDINATES].astype({"chrom": "str"})], ignore_index=True)
        bases = _read_counted(sequence, regions, ledger, workers)
        in_windows, sequences = bases[: len(windows)], bases[len(windows) :]
        if len(windows):
            matrices = [named.motif for named in motifs]
            tables = motif_tables(strongest, windows, in_windows, matrices, evidence.footprints, workers)
    if study.samples.empty:
        ledger.notice("Factors are ranked by accessibility, which a study of imports alone does not have.")
        return tables
    if evidence.binding_sites is not None:
        sites = measured_sites(study, evidence.binding_sites, sequences, ledger)
    elif motifs and sequences:
        sites = motif_sites(study, motifs, sequences, evidence.footprints, workers)
    else:
        return tables
    workers.progress("Ranking factors", 0, 1)
    effects = sample_effects(study, sites)
    workers.progress("Ranking factors", 1, 1)
    return tables | sites.tables() | {"factor_effects": effects}
