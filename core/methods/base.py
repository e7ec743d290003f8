"""What a method is given and what it returns. Nothing else needs to know a method's rules."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from cislink.core.methods.context import Context
    from cislink.core.settings import Settings, StudySettings


@dataclass(frozen=True)
class Cutoff:
    """One condition that a link meets, and one slider in the dashboard. A missing value passes."""

    key: str  # its name in a page's address and in `Study.links(cutoffs=)`
    label: str
    column: str
    keep: Literal["at_most", "at_least", "above"]
    value: float | dict[str, float]  # for all samples, or for each
    steps: list[float]  # ascending; the stored pairs hold every link at every step

    @property
    def loosest(self) -> float:
        return self.steps[-1] if self.keep == "at_most" else self.steps[0]

    @property
    def sign(self) -> str:
        return {"at_most": "≤", "at_least": "≥", "above": ">"}[self.keep]

    def describe(self, value: float | None = None) -> str:
        limit = self.value if value is None else value
        limits = sorted(set(limit.values())) if isinstance(limit, dict) else [limit]
        return f"{self.label} {self.sign} {' or '.join(f'{each:g}' for each in limits)}"

    def allows(self, value: float) -> bool:
        """Whether the stored pairs hold every link at this threshold."""
        return value <= self.loosest if self.keep == "at_most" else value >= self.loosest

    def passes(self, pairs: pd.DataFrame, value: float | None = None) -> np.ndarray:
        limit: Any = self.value if value is None else value
        if isinstance(limit, dict):
            limit = pairs["sample"].map(limit).to_numpy(float)
        fails = {"at_most": np.greater, "at_least": np.less, "above": np.less_equal}[self.keep]
        return ~fails(pairs[self.column].to_numpy(), limit)


def is_called(pairs: pd.DataFrame, rule: list[Cutoff], values: Mapping[str, float] | None = None) -> np.ndarray:
    """Which pairs are links, with the rule's own cut-offs or with `values` in their place."""
    called = pairs["eligible"].to_numpy(copy=True) if "eligible" in pairs else np.ones(len(pairs), bool)
    for cutoff in rule:
        called &= cutoff.passes(pairs, (values or {}).get(cutoff.key))
    return called


@dataclass(frozen=True)
class Prediction:
    """A method's answer.

    `pairs` holds the links and the pairs near enough to a call for the sliders. It needs `element` (a row
    of `elements`), `gene_row` and `score`. It may have `effect` (else enhancer), `self_promoter` (else true
    within 500 bases of the TSS), `eligible` (false bars a pair from being a link), any measure of the link
    table, and columns of the method's own.

    `elements` has chrom, start, end and element_class, sorted by position, and may have more. With a
    `sample` column, each element and its pairs belong to that sample. None stands for the panel's elements.
    """

    pairs: pd.DataFrame
    rule: list[Cutoff]
    elements: pd.DataFrame | None = None
    funnel: list[tuple[str, int]] = field(default_factory=list)  # counts on the way to the scored pairs
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # read back through `Stored.table`
    summary: dict[str, Any] = field(default_factory=dict)  # JSON, for the manifest
    extra_genes: pd.DataFrame | None = None  # chrom, gene, gene_id: outside the annotation, with the rows after it
    score_label: str | None = None  # where it depends on the input


@dataclass(frozen=True)
class Reason:
    """Why a method did not score a pair."""

    code: str
    sentence: str


class StoredPanel(Protocol):
    """The panel as a results folder holds it."""

    @property
    def samples(self) -> pd.DataFrame:
        """sample, group, tested (it has expression) and the sample sheet's other columns."""

    @property
    def expression(self) -> np.ndarray:
        """Genes by tested samples, as log(level + 1). A gene without expression is NaN throughout."""

    def states(self, elements: np.ndarray) -> np.ndarray:
        """Those elements by all samples: true where active."""

    def accessibility(self, elements: np.ndarray) -> np.ndarray:
        """Those elements by all samples: the raw score."""


class Stored(Protocol):
    """One method's part of a results folder, from which it recomputes what was not kept."""

    summary: dict[str, Any]

    @property
    def options(self) -> Any:
        """An instance of `Method.options`. One that is newer than the folder has its default."""

    @property
    def genes(self) -> pd.DataFrame: ...

    @property
    def elements(self) -> pd.DataFrame: ...

    @property
    def pairs(self) -> pd.DataFrame: ...

    @property
    def panel(self) -> StoredPanel: ...

    def table(self, name: str, where: tuple[str, int, int] | None = None) -> pd.DataFrame:
        """One of `Prediction.tables`, whole or where low <= column <= high, for a table sorted by it."""


@dataclass(frozen=True)
class Method:
    """A module named in the registry has one of these as `METHOD`."""

    title: str
    about: str  # one sentence for the dashboard
    score_label: str
    options: type[Settings]
    lacks: Callable[[StudySettings], str | None]  # what the study must add before the method can run
    predict: Callable[[Context, Any], Prediction]
    # What its files lack, which the study file cannot show. A method that nobody asked for then stands aside.
    files_lack: Callable[[StudySettings], str | None] | None = None
    # Every scored pair of the given genes (ascending rows of one chromosome); None if all are stored.
    rescore: Callable[[Stored, np.ndarray], pd.DataFrame] | None = None
    # For an element and a gene row that were not scored together.
    passed_over: Callable[[Stored, int, int], Reason] | None = None
    # Reads and matches the method's inputs without predicting, for `cislink check`.
    check: Callable[[Context, Any], object] | None = None
    # Sentences on one scored pair (a table of one row) that only this method can give, for `cislink explain`.
    explain_score: Callable[[Stored, pd.DataFrame, Callable[[pd.DataFrame], np.ndarray]], list[str]] | None = None
