"""What the learned model takes from a study: each sample's open elements, and all the samples together."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cislink.core.errors import InputError
from cislink.core.inputs.genes import match_genes
from cislink.core.inputs.replicates import Scale
from cislink.core.inputs.study_samples import Sample
from cislink.core.io.readers.gene_sets import read_gene_list
from cislink.core.methods.cells.across_samples import AcrossSamples, across_samples
from cislink.core.methods.cells.activity import ActivityOptions, activity_tables
from cislink.core.methods.cells.learned_features import joined_peaks, with_features
from cislink.core.methods.cells.model import CellTables
from cislink.core.methods.context import Context
from cislink.core.methods.states import is_open


def _housekeeping(context: Context, path: Path) -> np.ndarray:
    names = read_gene_list(path)
    rows = match_genes(context.genes.table, names)
    if (rows < 0).all():
        raise InputError(f"{path}: none of its genes is in the annotation. List one symbol or identifier a line.")
    matched = np.unique(rows[rows >= 0])
    dropped = {"not in the annotation": names.drop(matched)}
    context.ledger.count("Housekeeping genes", len(names), dropped, kept=len(matched))
    return rows >= 0


def feature_maker(context: Context, options: Any) -> Callable[[CellTables], CellTables]:
    """A picklable function that gives one sample's tables the features that need no other sample."""
    housekeeping = _housekeeping(context, options.housekeeping) if options.housekeeping else None
    return partial(with_features, genes=context.genes.table, housekeeping=housekeeping, options=options)


def _lists_closed_elements(context: Context, sample: Sample) -> bool:
    """Whether the cell has signal on elements that were not called in it: a matrix's rows, or the study's own list."""
    if sample.settings.peaks or not sample.settings.accessibility:
        return False
    accessibility = context.cell(sample.name).accessibility
    if accessibility.is_coverage and sample.panel_column is not None:
        return False  # it was counted on the elements that are open in the panel
    return context.given_elements is not None or any(replicate.file is None for replicate in accessibility.replicates)


def own_open_elements(context: Context, sample: Sample) -> CellTables:
    """Of a sample that is scored alone."""

    def make() -> CellTables:
        given = activity_tables(context, sample, ActivityOptions())
        signal = given.elements["accessibility"].to_numpy()
        scale: Scale = "peaks"
        if _lists_closed_elements(context, sample):
            scale = context.cell(sample.name).accessibility.replicates[0].scale
        # A rank would give a closed element some activity, and distance alone could then make it a link.
        opened = given.elements[is_open(signal, given.elements, scale)]
        if opened.empty:
            raise InputError(f"Cell {sample.name}: none of its elements has any accessibility. Check its files.")
        elements = joined_peaks(opened, context.genes.table)
        dropped = {
            "is closed": len(given.elements) - len(opened),
            "joined to a narrow peak under 500 bases away": len(opened) - len(elements),
        }
        what = f"Elements of {sample.name} for the learned model"
        context.ledger.count(what, len(given.elements), dropped, kept=len(elements))
        return replace(given, elements=elements)

    return context.shared(("open elements", sample.name), make)


def other_samples(context: Context) -> AcrossSamples | None:
    """From every sample of the study, whichever are scored. None where they are all of one cell type."""

    def make() -> AcrossSamples:
        on_panel = [sample for sample in context.samples.values() if sample.on_panel]
        alone = [sample for sample in context.samples.values() if not sample.on_panel]
        names = [sample.name for sample in (*on_panel, *alone)]
        genes = context.genes.table
        expression = context.rna.per_million(names) if context.rna else np.full((len(genes), len(names)), np.nan)
        has_own_expression = any(sample.settings.expression for sample in context.samples.values())
        tpm = context.tpm(names) if has_own_expression else None
        cells = [own_open_elements(context, sample).elements for sample in alone]
        if not on_panel:
            return across_samples(None, None, cells, genes, expression, tpm)
        scores = context.open_accessibility
        if len(on_panel) < scores.shape[1]:
            scores = scores[:, [sample.panel_column for sample in on_panel]]
        return across_samples(context.panel.elements, scores, cells, genes, expression, tpm)

    if len(context.samples) < 2:
        return None
    across = context.shared("across samples", make)
    return across if across.trust > 0 else None


def with_other_samples(cell: CellTables, across: AcrossSamples | None) -> CellTables:
    """For a sample that is scored alone."""
    if across is None:
        return cell
    return replace(cell, elements=cell.elements.join(across.of_own_elements(cell.elements)))
