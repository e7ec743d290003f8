"""ABC's measure of an element's activity, which ABC_TSS, gABC and the learned model take too."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core import intervals
from cislink.core.errors import InputError
from cislink.core.inputs.cell_elements import xy_doubling
from cislink.core.inputs.cells import Assay, Cell, promoter_windows
from cislink.core.inputs.genes import classify_elements
from cislink.core.inputs.study_samples import Sample
from cislink.core.io.readers.quantile_reference import read_quantile_reference
from cislink.core.methods.cells import shared
from cislink.core.methods.cells.alone import map_of, measured_elements
from cislink.core.methods.cells.choice import SampleOptions
from cislink.core.methods.cells.model import REASON_CODES, SCORED, CellTables
from cislink.core.methods.context import Context
from cislink.core.settings import InputFile

_LEAST_TPM = 1
_LEAST_PROMOTER_QUANTILE = 0.3
_QUANTILE_OFFSET = 0.0001
SCORE_STEPS = [0.005, 0.0075, 0.01, 0.0125, 0.015, 0.02, 0.025, 0.03, 0.04, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3]


class ActivityOptions(SampleOptions):
    quantile_reference: InputFile | None = None
    include_tss: bool = True
    double_xy: bool = True


def quantile_normalised(levels: pd.Series, curve: pd.Series) -> np.ndarray:
    """The curve's value at each level's rank from the top, with its end segments extended."""
    places = len(levels) - levels.rank().to_numpy()
    ranks, values = curve.index.to_numpy(), curve.to_numpy()
    left = np.clip(np.searchsorted(ranks, places) - 1, 0, len(ranks) - 2)
    return np.maximum(values[left] + (places - ranks[left]) * (np.diff(values) / np.diff(ranks))[left], 0)


def activity_tables(context: Context, sample: Sample, options: ActivityOptions) -> CellTables:
    """For a sample that is scored alone."""

    def make() -> CellTables:
        source, cell = map_of(context, sample.settings), context.cell(sample.name)
        promoters = _levels(cell, promoter_windows(context.genes.table), options, are_elements=False)
        tpm = np.full(len(promoters), np.nan) if cell.expression is None else cell.expression["tpm"].to_numpy()
        return CellTables(cell.name, _elements(context, cell, options), _genes(promoters, tpm), source)

    key = options.quantile_reference, options.include_tss, options.double_xy
    return context.shared(("activity", sample.name, key), make)


@dataclass(frozen=True)
class _PanelColumn:
    sample: str
    open_elements: np.ndarray
    accessibility: np.ndarray
    tpm: np.ndarray


@dataclass(frozen=True)
class _Promoters:
    overlaps: sparse.csc_array  # genes by the panel's elements
    is_covered: np.ndarray  # for each gene, whether its chromosome has elements

    @classmethod
    def among(cls, elements: pd.DataFrame, genes: pd.DataFrame) -> "_Promoters":
        gene, element = intervals.overlaps(promoter_windows(genes), elements)
        overlaps = sparse.csc_array((np.ones(len(gene)), (gene, element)), (len(genes), len(elements)))
        return cls(overlaps, genes["chrom"].isin(intervals.chromosomes_of(elements)).to_numpy())

    def signal(self, column: _PanelColumn) -> np.ndarray:
        return np.where(self.is_covered, self.overlaps[:, column.open_elements] @ column.accessibility, np.nan)


def shared_activity_tables(
    context: Context,
    samples: list[Sample],
    options: ActivityOptions,
    step: str,
    finish: Callable[[CellTables], CellTables],
) -> shared.SharedTables | None:
    """For samples on the panel's elements. `finish`, which must pickle, turns each one's tables into the method's."""
    if not samples:
        return None
    names, matrix = [sample.name for sample in samples], context.open_accessibility
    tpm, columns = context.tpm(names), []
    for position, sample in enumerate(samples):
        assert sample.panel_column is not None
        entries = slice(*matrix.indptr[sample.panel_column : sample.panel_column + 2])
        if entries.start == entries.stop:
            raise InputError(f"Sample {sample.name}: none of the elements is open in it. Check its data, or remove it.")
        columns.append(_PanelColumn(sample.name, matrix.indices[entries], matrix.data[entries], tpm[:, position]))
    promoters = _Promoters.among(context.panel.elements, context.genes.table)
    task = partial(_tables_on_panel, context.panel.elements, promoters, options.quantile_reference, finish)
    return shared.gathered(names, context.workers.map(step, task, columns))


def _tables_on_panel(
    panel_elements: pd.DataFrame,
    promoters: _Promoters,
    reference: Path | None,
    finish: Callable[[CellTables], CellTables],
    column: _PanelColumn,
) -> shared.SampleTables:
    elements = panel_elements.take(column.open_elements)
    genes = _genes(pd.DataFrame({"accessibility": promoters.signal(column)}), column.tpm)
    elements = elements.assign(accessibility=column.accessibility, activity=column.accessibility)
    if reference:
        _normalise(elements, ["accessibility"], reference)
    tables = finish(CellTables(column.sample, elements, genes, None))
    measures = tables.elements.drop(columns=[*panel_elements, "accessibility"])
    return shared.compact(measures), shared.compact(tables.genes)


def _levels(cell: Cell, regions: pd.DataFrame, options: ActivityOptions, are_elements: bool) -> pd.DataFrame:
    def level(assay: Assay) -> np.ndarray:
        factor = xy_doubling(regions) if options.double_xy and assay.is_coverage else 1
        return assay.level(regions, are_elements) * factor

    assays = {"accessibility": cell.accessibility, "h3k27ac": cell.h3k27ac}
    return pd.DataFrame({name: level(assay) for name, assay in assays.items() if assay}, regions.index)


def _geometric_mean(levels: pd.DataFrame) -> pd.Series:
    return levels.prod(axis=1, skipna=False) ** (1 / levels.shape[1])


def _elements(context: Context, cell: Cell, options: ActivityOptions) -> pd.DataFrame:
    elements = cell.elements("the ABC family", context.ledger, options.include_tss, options.double_xy)
    levels = _levels(cell, elements, options, are_elements=True)
    elements = measured_elements(
        elements.join(levels).assign(activity=_geometric_mean(levels)),
        "activity",
        f"Elements of {cell.name} for the ABC family",
        [*cell.settings.accessibility, *cell.settings.h3k27ac],
        context,
    )
    elements["element_class"] = classify_elements(elements, context.genes.table)
    if options.quantile_reference:
        _normalise(elements, list(levels), options.quantile_reference)
    return elements


def _normalise(elements: pd.DataFrame, assays: list[str], reference: Path) -> None:
    is_promoter = elements["element_class"] == "promoter"
    for group, curves in read_quantile_reference(reference).items():
        rows = is_promoter == (group == "promoter")
        for assay in assays:
            elements.loc[rows, assay] = quantile_normalised(elements[assay][rows], curves[assay])
    elements["activity"] = _geometric_mean(elements[assays])


def _genes(promoter_levels: pd.DataFrame, tpm: np.ndarray) -> pd.DataFrame:
    """What ABC reports of each gene, from each assay's signal at its promoter. None of it enters an ABC score."""
    quantiles = promoter_levels.rank(pct=True)
    promoter = (quantiles + _QUANTILE_OFFSET).prod(axis=1, skipna=False).rank(pct=True)
    # Where most promoters have no signal, as with peaks and all of GENCODE, their shared rank would pass.
    is_open = (promoter >= _LEAST_PROMOTER_QUANTILE) & (promoter_levels > 0).any(axis=1)
    expressed = (tpm >= _LEAST_TPM) | (np.isnan(tpm) & is_open)
    reason = pd.Categorical.from_codes(np.full(len(tpm), REASON_CODES.categories.get_loc(SCORED)), dtype=REASON_CODES)
    genes = quantiles.add_suffix("_quantile")
    return genes.assign(promoter_quantile=promoter, tpm=tpm, expressed=expressed, reason=reason)
