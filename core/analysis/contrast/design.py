"""Which samples a contrast compares, and the linear model that compares them."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cislink.core.errors import InputError, listed, suggestion
from cislink.core.memoize import remembered
from cislink.core.study.measurements import AssayName
from cislink.core.study.study import Study

ASSAYS: tuple[AssayName, ...] = ("accessibility", "expression")
Names = str | Iterable[str]

_NOT_DESCRIPTIVE = ["replicate", "scale"]
_CONTROL_NAME = re.compile(
    r"(?:^|[\W_])(?:control|ctr?l|untreated|unstim\w*|vehicle|veh|dmso|mock|wt|wild.?type|normal|healthy)(?:$|[\W_\d])",
    re.IGNORECASE,
)
_MOSTLY_DISTINCT = 0.75
_QUICK_SAMPLES, _QUICK_VALUES = 100, 30_000_000


@dataclass(frozen=True)
class Design:
    """Each side is one or more values of the sheet's column `by`. Fold changes are test over control."""

    test: tuple[str, ...]
    control: tuple[str, ...]
    by: str = "sample"
    covariates: tuple[str, ...] = ()
    without: tuple[str, ...] = ()  # samples or replicates that are left out

    def __post_init__(self) -> None:
        if not self.test or not self.control:
            raise InputError("A contrast needs a test side and a control side. Name at least one of each.")
        if on_both := [name for name in self.test if name in self.control]:
            raise InputError(f"{listed(on_both)} cannot be on both sides of a contrast.")

    @property
    def test_label(self) -> str:
        return listed(self.test, 3)

    @property
    def control_label(self) -> str:
        return listed(self.control, 3)

    def __str__(self) -> str:
        return f"{self.test_label} against {self.control_label}"


@dataclass(frozen=True)
class Units:
    """What one assay compares: samples, or the replicates of two samples. Never cells."""

    kind: str  # "sample" or "replicate"
    table: pd.DataFrame  # a row a unit, controls first: unit, sample, is_test, and the covariates
    replicates: pd.DataFrame  # the assay's replicates that take part, each with its `unit_row`

    def count(self, is_test: bool) -> int:
        return int((self.table["is_test"] == is_test).sum())

    @property
    def are_replicated(self) -> bool:
        return len(self.table) > 2


@remembered(1)
def sheet_of(study: Study) -> pd.DataFrame:
    """Every replicate of either assay, with its sample and the sheet's columns. An empty cell is missing."""
    rows = pd.concat([study.measurements.replicates(assay) for assay in ASSAYS], ignore_index=True)
    return rows.mask(rows == "")


@remembered(1)
def values_by_column(study: Study) -> dict[str, list[str]]:
    """The columns that can split the samples in two, with their values in the study's order."""
    sheet = sheet_of(study)
    values = {str(column): list(sheet[column].dropna().unique()) for column in sheet if column not in _NOT_DESCRIPTIVE}
    return {column: names for column, names in values.items() if len(names) > 1}


def replicate_names(study: Study) -> list[str]:
    """What can be left out of a contrast: the samples, and their replicates."""
    return list(pd.unique(sheet_of(study)[["sample", "replicate"]].to_numpy().ravel()))


def _split(given: Names | None, known: Iterable[str]) -> tuple[str, ...]:
    """Text is one name if there is such a name, and else a list with commas."""
    if given is None:
        return ()
    if not isinstance(given, Iterable):
        return (str(given),)
    if isinstance(given, str):
        given = [given] if given in known else next(csv.reader(given.splitlines(), skipinitialspace=True), [])
    return tuple(dict.fromkeys(str(name) for name in given if name != ""))


def _column_holding(columns: dict[str, list[str]], test: Names, control: Names) -> str:
    """The column that has all the names: `sample` or `group` first, and else the only other one."""
    missing = {
        column: [name for side in (test, control) for name in _split(side, values) if name not in values]
        for column, values in columns.items()
    }
    holders = [column for column, names in missing.items() if not names]
    if len(holders) > 1 and holders[0] not in ("sample", "group"):
        raise InputError(f"These values are in several columns ({listed(holders)}). Say which one to compare by.")
    if holders:
        return holders[0]
    nearest = min(missing, key=lambda column: len(missing[column]))
    unknown = missing[nearest][0]
    known = dict.fromkeys(value for values in columns.values() for value in values)
    if unknown in known:
        raise InputError(f"'{unknown}' is not a value of the column '{nearest}'. Both sides must be of one column.")
    raise InputError(f"No sample, group or other value is named '{unknown}'. {suggestion(unknown, known)}")


def _require_known(names: Iterable[str], known: Iterable[str], what: str) -> None:
    known = list(known)
    for name in names:
        if name not in known:
            raise InputError(f"There is no {what} '{name}'. {suggestion(name, known)}")


def design_of(
    study: Study, test: Names, control: Names, by: str | None = None, covariates: Names = (), without: Names = ()
) -> Design:
    """The design that a user asked for, checked against the study."""
    columns = values_by_column(study)
    if not columns:
        raise InputError(f"{study.name} has fewer than two samples, so there is nothing to contrast.")
    if by is None:
        test, control = (side if isinstance(side, str) else _split(side, ()) for side in (test, control))
        by = _column_holding(columns, test, control)
    _require_known([by], columns, "column with two or more values named")
    replicates = replicate_names(study)
    design = Design(
        _split(test, columns[by]),
        _split(control, columns[by]),
        by,
        _split(covariates, columns),
        _split(without, replicates),
    )
    _require_known(design.test + design.control, columns[by], by)
    _require_known(design.covariates, columns, "column with two or more values named")
    _require_known(design.without, replicates, "sample or replicate")
    return design


def _default_sides(values: list[str], by: str) -> Design:
    control = next((value for value in values if _CONTROL_NAME.search(value)), values[0])
    return Design((next(value for value in values if value != control),), (control,), by)


def is_quick(study: Study, design: Design) -> bool:
    """Whether it is small enough to compute without being asked for."""
    samples = sum(map(len, samples_by_side(study, design)))
    return samples <= _QUICK_SAMPLES and samples * len(study.measurements.elements) <= _QUICK_VALUES


def has_two_conditions(study: Study) -> bool:
    """Whether the sheet sets out an experiment: it has two groups, or names a control."""
    columns = values_by_column(study)
    if not columns or (by := default_design(study).by) == "sample":
        return False
    return len(columns[by]) == 2 or any(map(_CONTROL_NAME.search, columns[by]))


@remembered(8)
def default_design(study: Study, by: str | None = None) -> Design:
    """A design to open on. The control is named like one, or else comes first. With no column given, it takes one
    that names a control, else the groups, else two samples; and nothing so large that it would keep a visitor waiting.
    """
    columns = values_by_column(study)
    if by is not None:
        return _default_sides(columns[by], by)
    with_control = [name for name, values in columns.items() if any(map(_CONTROL_NAME.search, values))]
    for column in [*with_control, "group"]:
        if column in columns and column != "sample":
            design = _default_sides(columns[column], column)
            if is_quick(study, design):
                return design
    return default_design(study, next(iter(columns)))


def _taking_part(replicates: pd.DataFrame, design: Design) -> pd.DataFrame:
    """The replicates on either side, with `is_test`."""
    rows = replicates.mask(replicates == "")
    left_out = rows["sample"].isin(design.without) | rows["replicate"].isin(design.without)
    rows = rows[rows[design.by].isin(design.test + design.control) & ~left_out]
    return rows.assign(is_test=rows[design.by].isin(design.test)).sort_values("is_test", kind="stable")


@remembered(8)
def samples_by_side(study: Study, design: Design) -> tuple[list[str], list[str]]:
    """The test's samples, and the control's."""
    rows = _taking_part(sheet_of(study), design)
    test, control = (list(rows["sample"][rows["is_test"] == side].unique()) for side in (True, False))
    if not test or not control:
        raise InputError(f"All of {design.control_label if test else design.test_label} is left out. Keep a sample.")
    return test, control


def _require_one_value_a_sample(study: Study, design: Design) -> None:
    by_sample = _taking_part(sheet_of(study), design).groupby(["sample", "is_test"])
    for covariate in design.covariates:
        values = by_sample[covariate].nunique()
        if values.max() > 1:
            raise InputError(
                f"'{covariate}' cannot be allowed for: it differs between the replicates of {values.idxmax()[0]}, "
                "and here each sample is one unit. Leave it out, or compare two samples."
            )


def units_of(study: Study, design: Design, assay: AssayName) -> Units:
    """Replicates of one sample say nothing of how samples differ, so between groups they are pooled."""
    test, control = samples_by_side(study, design)
    kind = "replicate" if len(test) == len(control) == 1 else "sample"
    if kind == "sample":
        _require_one_value_a_sample(study, design)
    rows = _taking_part(study.measurements.replicates(assay), design)
    by_unit = rows.groupby(["is_test", "sample", kind], sort=False)
    table = by_unit.head(1)[["sample", "is_test"]].assign(unit=rows[kind]).reset_index(drop=True)
    for covariate in design.covariates:
        table[covariate] = by_unit[covariate].first().to_numpy()
    return Units(kind, table, rows.assign(unit_row=by_unit.ngroup()))


def is_quantity(values: pd.Series) -> bool:
    """Ages and doses are quantities. Whole numbers that mostly repeat, as of donors or batches, are labels."""
    numbers = pd.to_numeric(values, errors="coerce")
    if not np.isfinite(numbers).all():
        return False
    return bool((numbers % 1 != 0).any() or numbers.nunique() > _MOSTLY_DISTINCT * len(numbers))


def _terms(values: pd.Series) -> np.ndarray:
    if is_quantity(values):
        numbers = pd.to_numeric(values).to_numpy(float)
        return (numbers - numbers.mean())[:, None]
    return pd.get_dummies(values, drop_first=True).to_numpy(float)


def model_matrix(units: Units, design: Design, assay: str) -> np.ndarray:
    """Units by terms: the mean, the covariates, and last the condition. Two units leave no room for covariates."""
    condition, others = units.table["is_test"].to_numpy(float), np.ones((len(units.table), 1))
    covariates = design.covariates if units.are_replicated else ()
    for place, covariate in enumerate(covariates, 1):
        values = units.table[covariate]
        if values.isna().any():
            lacking = listed(units.table["unit"][values.isna()])
            raise InputError(
                f"The sheet gives no '{covariate}' for the {assay} of {lacking}. Fill it in, or leave it out."
            )
        others = np.column_stack([others, _terms(values)])
        rank = np.linalg.matrix_rank(np.column_stack([others, condition]))
        so_far = " with ".join(f"'{name}'" for name in covariates[:place])
        if rank == np.linalg.matrix_rank(others):
            raise InputError(
                f"{so_far} already separates {design.test_label} from {design.control_label} in {assay}, so its effect "
                "cannot be told from the condition's. Leave it out; any change may then be due to either."
            )
        if rank == len(condition):
            raise InputError(
                f"With {so_far}, the model has as many terms as {assay} has {units.kind}s ({rank}), "
                "and none is left to measure the noise. Leave a covariate out."
            )
    return np.column_stack([others, condition])
