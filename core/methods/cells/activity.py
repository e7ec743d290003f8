"""ABC's measure of an element's activity, which ABC_TSS and gABC take too."""

from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.inputs.cell_elements import xy_doubling
from cislink.core.inputs.cells import Assay, Cell, promoter_windows
from cislink.core.inputs.genes import classify_elements
from cislink.core.io.readers.quantile_reference import read_quantile_reference
from cislink.core.methods.cells.engine import map_of, measured_elements, read_cell
from cislink.core.methods.cells.model import SCORED, CellTables
from cislink.core.methods.context import Context
from cislink.core.settings import CellSettings, InputFile, Settings

_LEAST_TPM = 1
_LEAST_PROMOTER_QUANTILE = 0.3
_QUANTILE_OFFSET = 0.0001
SCORE_STEPS = [0.005, 0.0075, 0.01, 0.0125, 0.015, 0.02, 0.025, 0.03, 0.04, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3]


class ActivityOptions(Settings):
    quantile_reference: InputFile | None = None
    include_tss: bool = True
    double_xy: bool = True


def quantile_normalised(levels: pd.Series, curve: pd.Series) -> np.ndarray:
    """The curve's value at each level's rank from the top, with its end segments extended."""
    places = len(levels) - levels.rank().to_numpy()
    ranks, values = curve.index.to_numpy(), curve.to_numpy()
    left = np.clip(np.searchsorted(ranks, places) - 1, 0, len(ranks) - 2)
    return np.maximum(values[left] + (places - ranks[left]) * (np.diff(values) / np.diff(ranks))[left], 0)


def activity_tables(context: Context, settings: CellSettings, options: ActivityOptions) -> CellTables:
    def make() -> CellTables:
        source, cell = map_of(context, settings), read_cell(context, settings)
        return CellTables(cell.name, _elements(context, cell, options), _genes(context, cell, options), source)

    key = options.quantile_reference, options.include_tss, options.double_xy
    return context.shared(("activity", settings.name, key), make)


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


def _genes(context: Context, cell: Cell, options: ActivityOptions) -> pd.DataFrame:
    """What ABC reports of each gene. None of it enters a score."""
    levels = _levels(cell, promoter_windows(context.genes.table), options, are_elements=False)
    quantiles = levels.rank(pct=True)
    promoter = (quantiles + _QUANTILE_OFFSET).prod(axis=1, skipna=False).rank(pct=True)
    tpm = promoter * np.nan if cell.expression is None else cell.expression["tpm"]
    # Where most promoters have no signal, as with peaks and all of GENCODE, their shared rank would pass.
    is_open = (promoter >= _LEAST_PROMOTER_QUANTILE) & (levels > 0).any(axis=1)
    expressed = (tpm >= _LEAST_TPM) | (tpm.isna() & is_open)
    genes = quantiles.add_suffix("_quantile")
    return genes.assign(promoter_quantile=promoter, tpm=tpm, expressed=expressed, reason=SCORED)
