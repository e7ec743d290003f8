"""How each element, or each gene, changes between the two sides."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cislink.core.analysis.contrast.design import Design, Units, model_matrix, units_of
from cislink.core.analysis.contrast.moderated import moderated_test
from cislink.core.analysis.contrast.normalise import normalise
from cislink.core.errors import InputError, listed
from cislink.core.memoize import remembered
from cislink.core.study.measurements import AssayName
from cislink.core.study.study import Study

CLEAR_FOLD = 4  # without replicates, only a change this large counts
_CLEAR_Z = 3
_UNITS_A_READ = 16
_PCA_ROWS = 2_000


@dataclass(frozen=True)
class Changes:
    """One assay's side of a contrast."""

    assay: str
    scale: str  # what it was analysed as
    mixed_scales: bool  # whether its samples were given on several
    units: Units
    depths: pd.DataFrame  # a row a unit: total, tmm_factor
    # The rows compared: level, log2_fold, t, p_value, q_value and is_clear, indexed by element or gene_row.
    # Genes also have their `name` in the file, and those that the annotation lacks are numbered down from -1.
    table: pd.DataFrame
    rows_given: int
    prior_freedom: float
    variable_logs: np.ndarray  # the rows that vary most, by units

    @property
    def is_tested(self) -> bool:
        return self.units.are_replicated

    def directions(self, fdr: float) -> pd.Series:
        """1 for each row that rises, -1 for each that falls, and 0 for the rest."""
        changed = self.table["q_value"] <= fdr if self.is_tested else self.table["is_clear"]
        return np.sign(self.table["log2_fold"]).where(changed, 0).astype(np.int8)

    @cached_property
    def components(self) -> tuple[np.ndarray, np.ndarray]:
        """The units' places on the first two principal components, and each one's share of the variance."""
        centred = self.variable_logs - self.variable_logs.mean(axis=1, keepdims=True)
        variances, axes = np.linalg.eigh(centred.T @ centred)
        variances, axes = variances[::-1].clip(0), axes[:, ::-1]
        places = axes[:, :2] * np.sqrt(variances[:2])
        places *= np.where(places[0] > 0, -1, 1)  # a component's sign is arbitrary, so the first control fixes it
        return places, variances[:2] / (variances.sum() or 1)


def _common_scale(scales: set[str]) -> str:
    if len(scales) == 1:
        return next(iter(scales))
    return "peaks" if "peaks" in scales else "linear"


def _pooled(replicates: np.ndarray, scale: str) -> np.ndarray:
    """Counts add up, and are unknown where one replicate's are. Other values are averaged over those that have them."""
    if replicates.shape[1] == 1:
        return replicates[:, 0]
    if scale == "counts":
        return replicates.sum(axis=1)
    return pd.DataFrame(replicates).mean(axis=1).to_numpy()


def _unit_values(study: Study, assay: AssayName, units: Units, scale: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The assay's rows, and their values by unit. Read a few units at a time, as a large study would fill memory."""
    batches = []
    for _, replicates in units.replicates.groupby(units.replicates["unit_row"] // _UNITS_A_READ):
        rows, values = study.measurements.replicate_values(assay, replicates)
        if scale != "log2" and (are_logs := (replicates["scale"] == "log2").to_numpy()).any():
            values = np.column_stack(
                [np.exp2(each) if logs else each for each, logs in zip(values.T, are_logs, strict=True)]
            )
        columns_of_unit = replicates.groupby("unit_row").indices.values()
        batches.append(np.array([_pooled(values[:, columns], scale) for columns in columns_of_unit], np.float32))
    return rows, np.concatenate(batches).T


def _require_signal(values: np.ndarray, units: Units, assay: str, scale: str) -> None:
    has_signal = np.isfinite(values) if scale == "log2" else values > 0
    if (empty := ~has_signal.any(axis=0)).any():
        raise InputError(f"{listed(units.table['unit'][empty])} has no {assay} at all. Leave it out of the contrast.")


def _beyond_counting_noise(counts: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """With no change, a row's reads fall into two libraries binomially, in proportion to their depths."""
    reads, share = counts.sum(axis=1), depths[0] / depths.sum()
    return np.abs(counts[:, 0] - reads * share) >= _CLEAR_Z * np.sqrt(reads * share * (1 - share))


def _most_variable(logs: np.ndarray) -> np.ndarray:
    variance = logs.var(axis=1)
    complete = np.flatnonzero(np.isfinite(variance))
    if len(complete) > _PCA_ROWS:
        complete = complete[np.argpartition(-variance[complete], _PCA_ROWS)[:_PCA_ROWS]]
    return logs[complete]


@remembered(8)
def changes_in(study: Study, design: Design, assay: AssayName) -> Changes | None:
    """None where a side lacks the assay."""
    units = units_of(study, design, assay)
    smaller_side = min(units.count(is_test=True), units.count(is_test=False))
    if not smaller_side:
        return None
    model, scales = model_matrix(units, design, assay), set(units.replicates["scale"])
    scale = _common_scale(scales)
    rows, values = _unit_values(study, assay, units, scale)
    _require_signal(values, units, assay, scale)
    normalised = normalise(values, scale, smaller_side)
    table, prior_freedom = moderated_test(normalised.logs, model, normalised.at_floor)
    table["is_clear"] = table["log2_fold"].abs().round(4) >= np.log2(CLEAR_FOLD)
    if scale == "counts" and not units.are_replicated:
        table["is_clear"] &= _beyond_counting_noise(values[normalised.kept], normalised.totals * normalised.factors)
    table.index = np.flatnonzero(normalised.kept)
    if assay == "expression":
        genes = rows.take(table.index)
        table["name"] = genes["name"].array
        table.index = np.where(genes["gene_row"] >= 0, genes["gene_row"], -1 - table.index)
    return Changes(
        assay=assay,
        scale=scale,
        mixed_scales=len(scales) > 1,
        units=units,
        depths=pd.DataFrame({"total": normalised.totals, "tmm_factor": normalised.factors}),
        table=table[table["log2_fold"].notna()],
        rows_given=len(rows),
        prior_freedom=prior_freedom,
        variable_logs=_most_variable(normalised.logs),
    )
