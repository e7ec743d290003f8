"""The panel: many samples' accessibility and expression, paired by name."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core.errors import InputError, listed
from cislink.core.inputs import accessibility, expression
from cislink.core.inputs.accessibility import Accessibility
from cislink.core.inputs.genes import Genes, classify_elements
from cislink.core.inputs.pseudobulk import Pseudobulks
from cislink.core.inputs.sample_checks import note_odd_samples
from cislink.core.inputs.samples import files_by_sample, is_pattern, pair_names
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


def _sample_files(pattern: Path | None, in_sheet: dict[str, list[Path]]) -> dict[str, list[Path]]:
    """The sheet's files, and those that fit the pattern and that the sheet gives to no sample."""
    claimed = {path.resolve() for paths in in_sheet.values() for path in paths}
    found = files_by_sample(pattern) if pattern else {}
    return {name: paths for name, paths in found.items() if paths[0].resolve() not in claimed} | in_sheet


def _expression(
    settings: PanelSettings, sheet: SampleSheet | None, genes: Genes, workers: Workers, ledger: Ledger
) -> pd.DataFrame:
    source, scale = settings.expression, settings.expression_scale
    in_sheet = sheet.expression if sheet else {}
    if source and not is_pattern(source):
        if sheet and in_sheet:
            raise InputError(f"{sheet.path}: names expression files, but [panel] has a matrix. Keep one of them.")
        if scale is None:
            raise InputError(f'{source}: say what it holds: expression_scale = "counts", "tpm" or "log2" in [panel].')
        levels = expression.from_matrix(source, read_gene_matrix(source), scale, genes.table, ledger)
    elif files := _sample_files(source, in_sheet):
        levels = expression.from_files(files, scale, genes.table, workers, ledger)
    elif scale:
        raise InputError("[panel]: nothing reads 'expression_scale', since the study names no 'expression'.")
    else:
        return pd.DataFrame(index=genes.table.index)
    if not sheet or not sheet.replicates:
        return levels
    if unused := sorted(sheet.replicates.keys() - pair_names(sheet.replicates, levels).keys()):
        ledger.notice(f"{sheet.path.name} names replicates that have no expression: {listed(unused)}.")
    sample_of = {column: sheet.replicates[own] for own, column in pair_names(sheet.replicates, levels).items()}
    return levels.T.groupby(lambda column: sample_of.get(column, column)).mean().T


def _describe(samples: pd.DataFrame, sheet: SampleSheet | None, ledger: Ledger) -> pd.DataFrame:
    """The samples with the sheet's columns. The sheet has the last word."""
    if sheet is None:
        return samples
    names = samples["sample"]
    rows = pair_names(names, sheet.samples["sample"])
    if absent := [name for name in names if name not in rows]:
        ledger.notice(f"{sheet.path.name} has no row for {listed(absent)}, so it gives them no group.")
    if unused := sorted(set(sheet.samples["sample"]) - set(rows.values())):
        ledger.notice(f"{sheet.path.name} names samples that have no accessibility: {listed(unused)}.")
    described = sheet.samples.set_index("sample").reindex([rows.get(name) for name in names]).reset_index(drop=True)
    known = {
        name: described[name].fillna(samples[name].astype("str")) if name in described else samples[name]
        for name in samples
    }
    return described.assign(**known)


def _paired(
    scored: Accessibility,
    levels: pd.DataFrame,
    samples: pd.DataFrame,
    matrix: Path | None,
    genes: Genes,
    ledger: Ledger,
) -> Panel:
    columns = pair_names(scored.samples, levels.columns)
    if respelled := [f"{ours} with {theirs}" for ours, theirs in sorted(columns.items()) if ours != theirs]:
        ledger.notice(f"Samples paired by similar names: {listed(respelled)}.")
    samples = samples.assign(tested=samples["sample"].isin(list(columns)))
    unpaired = {
        "no expression, so states and an active network only": list(samples["sample"][~samples["tested"]]),
        "no accessibility": sorted(set(levels.columns) - set(columns.values())),
    }
    ledger.count("Samples", len(samples) + len(unpaired["no accessibility"]), unpaired)
    logs = np.log1p(levels[[columns[name] for name in scored.samples if name in columns]].to_numpy(float))
    note_odd_samples(scored.elements, samples, scored.scores, genes.table, logs, ledger)
    elements = scored.elements.assign(element_class=classify_elements(scored.elements, genes.table))
    return Panel(elements, samples, scored.scores, logs, matrix)


def load_panel(
    settings: PanelSettings,
    sheet: SampleSheet | None,
    genes: Genes,
    elements: pd.DataFrame | None,
    blocklist: pd.DataFrame | None,
    workers: Workers,
    ledger: Ledger,
) -> Panel:
    levels = _expression(settings, sheet, genes, workers, ledger)
    if (path := settings.accessibility) and (scale := settings.accessibility_scale):
        if sheet and sheet.peaks:
            raise InputError(f"{sheet.path}: names peak files, but [panel] has a matrix. Keep one of them.")
        scored = accessibility.from_matrix(path, read_region_matrix(path), scale, genes, elements, blocklist, ledger)
    elif files := _sample_files(settings.peaks, sheet.peaks if sheet else {}):
        scored = accessibility.from_peaks(files, genes, elements, blocklist, workers, ledger)
    else:
        raise InputError("[panel] needs 'peaks' or 'accessibility', or a sample sheet with a 'peaks' column.")
    if len(levels.columns) and not pair_names(scored.samples, levels.columns):
        raise InputError(
            f"{settings.expression or 'The sample sheet'}: none of its samples ({listed(levels.columns, 4)}) "
            f"has accessibility ({listed(scored.samples, 4)}). Samples are paired by name."
        )
    samples = _describe(pd.DataFrame({"sample": scored.samples, "group": ""}), sheet, ledger)
    return _paired(scored, levels, samples, settings.accessibility, genes, ledger)


def pseudobulk_panel(
    pooled: Pseudobulks,
    sheet: SampleSheet | None,
    genes: Genes,
    elements: pd.DataFrame | None,
    blocklist: pd.DataFrame | None,
    ledger: Ledger,
) -> Panel:
    """The panel that the pseudobulks would give as two matrices of counts."""
    levels = expression.from_matrix(*pooled.expression, "counts", genes.table, ledger)
    scored = accessibility.from_matrix(*pooled.accessibility, "counts", genes, elements, blocklist, ledger)
    return _paired(scored, levels, _describe(pooled.samples, sheet, ledger), None, genes, ledger)
