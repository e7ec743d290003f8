"""The panel: many samples' accessibility and expression, paired by name."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core.errors import InputError, listed
from cislink.core.inputs import accessibility, expression, replicates
from cislink.core.inputs.accessibility import Accessibility
from cislink.core.inputs.expression import Expression
from cislink.core.inputs.genes import Genes, classify_elements
from cislink.core.inputs.pseudobulk import Pseudobulks
from cislink.core.inputs.replicates import Replicate, Scale
from cislink.core.inputs.sample_checks import note_thin_samples, require_all_chromosomes, require_independent
from cislink.core.inputs.sample_labels import check_labels
from cislink.core.inputs.samples import files_by_sample, is_pattern, pair_names, with_sheet_columns
from cislink.core.io.readers.matrices import read_gene_matrix, read_region_matrix
from cislink.core.io.readers.sample_sheet import SampleSheet
from cislink.core.ledger import Ledger
from cislink.core.settings import PanelSettings
from cislink.core.workers import Workers


@dataclass(frozen=True)
class Panel:
    elements: pd.DataFrame  # chrom, start, end, element_class; sorted
    samples: pd.DataFrame  # sample, group, tested (it has expression), and the sample sheet's other columns
    accessibility: sparse.csc_array  # raw scores: elements by samples
    expression: np.ndarray  # log(level + 1): genes by tested samples; NaN for a gene without expression
    matrix: Path | None  # the accessibility matrix, where the scores came from one
    replicates: list[Replicate] = field(default_factory=list)  # of accessibility, by sample
    replicate_scores: sparse.csc_array | None = None  # of each replicate that is not its sample's only one
    rna: Expression | None = None  # the tested samples' expression, by replicate

    @property
    def scale(self) -> Scale:
        return self.replicates[0].scale if self.replicates else "peaks"


def _sample_files(pattern: Path | None, in_sheet: dict[str, list[Path]]) -> dict[str, list[Path]]:
    """The sheet's files, and those that fit the pattern and that the sheet gives to no sample."""
    claimed = {path.resolve() for paths in in_sheet.values() for path in paths}
    fitting = files_by_sample(pattern) if pattern else {}
    return {name: paths for name, paths in fitting.items() if paths[0].resolve() not in claimed} | in_sheet


def _expression(
    settings: PanelSettings, sheet: SampleSheet | None, genes: Genes, workers: Workers, ledger: Ledger
) -> Expression | None:
    source, scale = settings.expression, settings.expression_scale
    in_sheet = sheet.expression if sheet else {}
    if source and not is_pattern(source):
        if sheet and in_sheet:
            raise InputError(f"{sheet.path}: names expression files, but [panel] has a matrix. Keep one of them.")
        if scale is None:
            raise InputError(f'{source}: say what it holds: expression_scale = "counts", "tpm" or "log2" in [panel].')
        matrix = read_gene_matrix(source)
        columns = replicates.in_columns(matrix.samples, expression.SCALES[scale], sheet)
        return expression.from_matrix(source, matrix, columns, genes, ledger)
    if files := _sample_files(source, in_sheet):
        return expression.from_files(files, scale, sheet, genes, workers, ledger)
    if scale:
        raise InputError("[panel]: nothing reads 'expression_scale', since the study names no 'expression'.")
    return None


def _note_unused_replicates(sheet: SampleSheet, measured: list[Replicate], ledger: Ledger) -> None:
    """Where the sheet names files, its replicates' names are only labels."""
    if sheet.peaks or sheet.expression:
        return
    used = pair_names(sheet.replicates, {replicate.name for replicate in measured})
    if unused := sorted(sheet.replicates.keys() - used.keys()):
        ledger.notice(
            f"{sheet.path.name} names replicates that have no accessibility and no expression: {listed(unused)}."
        )


def _paired(
    scored: Accessibility,
    rna: Expression | None,
    samples: pd.DataFrame,
    matrix: Path | None,
    genes: Genes,
    ledger: Ledger,
) -> Panel:
    with_rna = rna.samples if rna else []
    rna_names = pair_names(scored.samples, with_rna)
    if respelled := [f"{ours} with {theirs}" for ours, theirs in sorted(rna_names.items()) if ours != theirs]:
        ledger.notice(f"Samples paired by similar names: {listed(respelled)}.")
    samples = samples.assign(tested=samples["sample"].isin(list(rna_names)))
    tested = [name for name in scored.samples if name in rna_names]
    unpaired = {
        "no expression, so left out of the tests across samples": list(samples["sample"][~samples["tested"]]),
        "no accessibility": sorted(set(with_rna) - set(rna_names.values())),
    }
    ledger.count("Samples", len(samples) + len(unpaired["no accessibility"]), unpaired, kept=len(tested))
    logs = np.empty((len(genes.table), 0))
    if rna:
        rna = rna.of_samples({theirs: ours for ours, theirs in rna_names.items()})
        logs = np.log1p(rna.levels(tested))
    require_all_chromosomes(scored.elements, scored.scores, scored.samples)
    note_thin_samples(samples, scored.scores, logs, ledger)
    check_labels(scored.elements, samples, scored.scores, genes.table, logs, ledger)
    elements = scored.elements.assign(element_class=classify_elements(scored.elements, genes.table))
    return Panel(elements, samples, scored.scores, logs, matrix, scored.replicates, scored.replicate_scores, rna)


def load_panel(
    settings: PanelSettings,
    sheet: SampleSheet | None,
    genes: Genes,
    elements: pd.DataFrame | None,
    blocklist: pd.DataFrame | None,
    workers: Workers,
    ledger: Ledger,
) -> Panel:
    rna = _expression(settings, sheet, genes, workers, ledger)
    if (path := settings.accessibility) and (scale := settings.accessibility_scale):
        if sheet and sheet.peaks:
            raise InputError(f"{sheet.path}: names peak files, but [panel] has a matrix. Keep one of them.")
        matrix = read_region_matrix(path)
        columns = replicates.in_columns(matrix.samples, scale, sheet)
        scored = accessibility.from_matrix(path, matrix, columns, genes, elements, blocklist, ledger)
        del matrix  # it may hold gigabytes
    elif files := _sample_files(settings.peaks, sheet.peaks if sheet else {}):
        peak_files = replicates.in_files(files, "peaks", sheet)
        scored = accessibility.from_peaks(peak_files, genes, elements, blocklist, workers, ledger)
    else:
        raise InputError("[panel] needs 'peaks' or 'accessibility', or a sample sheet with a 'peaks' column.")
    if rna and not pair_names(scored.samples, rna.samples):
        raise InputError(
            f"{settings.expression or 'The sample sheet'}: none of its samples ({listed(rna.samples, 4)}) "
            f"has accessibility ({listed(scored.samples, 4)}). Samples are paired by name."
        )
    replicates.note_pooled_by_name(scored.replicates, sheet, ledger)
    if rna:
        replicates.note_pooled_by_name(rna.replicates, sheet, ledger)
    if sheet:
        _note_unused_replicates(sheet, [*scored.replicates, *(rna.replicates if rna else [])], ledger)
    samples = with_sheet_columns(pd.DataFrame({"sample": scored.samples, "group": ""}), sheet)
    panel = _paired(scored, rna, samples, settings.accessibility, genes, ledger)
    declared = pair_names(scored.samples, sheet.samples["sample"] if sheet else [])
    require_independent(panel.samples, panel.accessibility, panel.expression, set(declared))
    return panel


def pseudobulk_panel(
    pooled: Pseudobulks,
    sheet: SampleSheet | None,
    genes: Genes,
    elements: pd.DataFrame | None,
    blocklist: pd.DataFrame | None,
    ledger: Ledger,
) -> Panel:
    """The panel that the pseudobulks would give as two matrices of counts."""
    columns = [Replicate(name, name, "counts") for name in pooled.samples["sample"]]
    rna = expression.from_matrix(*pooled.expression, columns, genes, ledger)
    scored = accessibility.from_matrix(*pooled.accessibility, columns, genes, elements, blocklist, ledger)
    return _paired(scored, rna, with_sheet_columns(pooled.samples, sheet), None, genes, ledger)
