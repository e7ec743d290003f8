"""Writing the samples of a study, and what was measured in them, as `Measurements` and `SavedPanel` read them."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core import intervals
from cislink.core.inputs import replicates
from cislink.core.inputs.cell_signals import ReadSignal, Signal, load_signal
from cislink.core.inputs.cells import Assay
from cislink.core.inputs.expression import Expression
from cislink.core.inputs.genes import classify_elements
from cislink.core.inputs.replicates import Replicate
from cislink.core.inputs.samples import pair_names
from cislink.core.inputs.study_samples import ASSAY_COLUMNS
from cislink.core.io.paths import without_folders
from cislink.core.ledger import Ledger
from cislink.core.methods.context import Context
from cislink.core.methods.states import activity_thresholds
from cislink.core.study.signal_tiles import write_tiles
from cislink.core.study.tables import write_table


def _write_panel(folder: Path, context: Context) -> None:
    panel = context.panel
    write_table(folder, "panel.elements", panel.elements)
    write_table(folder, "panel.samples", panel.samples)
    measures = {
        "active_elements": context.states.sum(axis=0),
        "threshold": activity_thresholds(panel, context.state_model),
        "total_score": panel.accessibility.sum(axis=0),
    }
    write_table(folder, "panel.measures", pd.DataFrame(measures))
    write_table(folder, "panel.states", pd.DataFrame(context.packed_states).rename(columns=str))
    write_tiles(folder, "panel.accessibility", panel.accessibility)


def shared_elements(context: Context) -> pd.DataFrame:
    """The panel's, or the cells' merged. Cells that all list the same elements keep them, even where they overlap."""
    if context.settings.has_panel:
        return context.panel.elements
    cells, genes = map(context.cell, context.samples), context.genes.table
    uncounted = Ledger()  # each method counts the elements that it builds
    tables = [cell.elements("", uncounted, include_tss=True, double_xy=True)[intervals.COORDINATES] for cell in cells]
    if tables and all(table.equals(tables[0]) for table in tables):
        elements = intervals.sort(tables[0])
    else:
        elements = intervals.merge(*tables or [genes[:0]])
    return elements.assign(element_class=classify_elements(elements, genes))


def _projected(assay: Assay, elements: pd.DataFrame, context: Context) -> sparse.csc_array:
    """The shared elements by the assay's replicates."""

    def project(signal: Signal) -> np.ndarray:
        if isinstance(signal, ReadSignal) and not signal.can_count(elements):
            signal = load_signal(signal.path, "", context.genes.chromosomes, elements)
        return signal.projected(elements)

    return sparse.csc_array(np.column_stack(context.workers.here(project, assay.signals)))


def _listed(assay: str, measured: list[Replicate]) -> pd.DataFrame:
    rows = [(assay, replicate.name, replicate.sample, replicate.scale, str(replicate.file)) for replicate in measured]
    return pd.DataFrame(rows, columns=["assay", "replicate", "sample", "scale", "file"], dtype="str")


def _write_signals(folder: Path, context: Context) -> pd.DataFrame:
    """Accessibility and H3K27ac. Returns their replicates, with each one's `column` in the table replicates.signal."""
    samples = context.samples.values()
    cells = [context.cell(sample.name) for sample in samples if sample.panel_column is None]
    elements = shared_elements(context)
    measured: list[Replicate] = []
    totals, of_cells, of_replicates = [], [], []
    if context.settings.has_panel:
        panel = context.panel
        measured += panel.replicates
        totals += list(panel.accessibility.sum(axis=0))
        of_replicates.append(panel.replicate_scores)
    else:
        write_table(folder, "cells.elements", elements)
    for cell in cells:
        scores = _projected(cell.accessibility, elements, context)
        measured += cell.accessibility.replicates
        of_cells.append(replicates.pooled(scores, cell.accessibility.replicates, [cell.name]))
        totals.append(np.nansum(of_cells[-1].data))
        if scores.shape[1] > 1:
            of_replicates.append(scores)
    marked: list[Replicate] = []
    for sample in samples:
        if sample.settings.h3k27ac and (h3k27ac := context.cell(sample.name).h3k27ac):
            marked += h3k27ac.replicates
            of_replicates.append(_projected(h3k27ac, elements, context))

    write_table(folder, "samples.totals", pd.DataFrame({"total": np.array(totals, float)}))
    for name, columns in ("cells.accessibility", of_cells), ("replicates.signal", of_replicates):
        if columns:
            write_tiles(folder, name, sparse.hstack(columns, format="csc"))
    listed = pd.concat([_listed("accessibility", measured), _listed("h3k27ac", marked)], ignore_index=True)
    # A sample's only replicate of accessibility is not stored twice.
    is_stored = (listed["assay"] == "h3k27ac") | listed.duplicated(["assay", "sample"], keep=False)
    return listed.assign(column=np.where(is_stored, is_stored.cumsum() - 1, -1))


def _write_expression(folder: Path, rna: Expression, genes: pd.DataFrame) -> pd.DataFrame:
    """Returns its replicates, with each one's `column`."""
    rows = {
        "name": [*genes["gene"], *rna.other_names],
        "is_copy": ~rna.is_own_row,
        "is_measured": ~np.isnan(rna.values).all(axis=1),
    }
    write_table(folder, "replicates.expression_rows", pd.DataFrame(rows))
    write_table(folder, "replicates.expression", pd.DataFrame(rna.values, copy=False).rename(columns=str))
    return _listed("expression", rna.replicates).assign(column=range(len(rna.replicates)))


def _sheet_columns(listed: pd.DataFrame, context: Context) -> pd.DataFrame:
    """Each replicate's group and covariates: from its own row of the sheet, or else its sample's."""
    of_samples = context.sample_table.drop(columns=ASSAY_COLUMNS).set_index("sample")
    described = of_samples.loc[listed["sample"]].reset_index(drop=True)
    if sheet := context.sample_sheet:
        by_label = sheet.replicate_columns
        for _, of_assay in listed.groupby("assay"):
            sheet_names = pair_names(of_assay["replicate"].unique(), sheet.replicates)
            labels = of_assay["file"].where(
                of_assay["file"].isin(by_label.index), of_assay["replicate"].map(sheet_names)
            )
            described.update(by_label.reindex(labels).set_axis(of_assay.index))
    return described


def write_samples(folder: Path, context: Context) -> None:
    write_table(folder, "samples", context.sample_table)
    if context.settings.has_panel:
        _write_panel(folder, context)
    listed = _write_signals(folder, context)
    if context.rna:
        listed = pd.concat([listed, _write_expression(folder, context.rna, context.genes.table)], ignore_index=True)
    # Results get mailed, so they name no folders. A counter may have named its columns by their files' paths.
    names = listed.groupby("assay")["replicate"].transform(without_folders)
    write_table(folder, "replicates", listed.drop(columns="file").assign(replicate=names))
    write_table(folder, "replicates.sheet", _sheet_columns(listed, context))
