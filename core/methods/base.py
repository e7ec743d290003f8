"""What a method is given and what it returns. Nothing else needs to know a method's rules."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from cislink.core.methods.context import Context
    from cislink.core.methods.prose import Citation
    from cislink.core.settings import Settings, StudySettings

# What a results folder keeps for every method, beside the method's own tables.
RESERVED_TABLES = {"pairs", "elements", "extra_genes", "reserve", "conservation", "signal"}
RESERVED_TABLES |= {"shared_samples", "shared_open", "sample_pairs"}


@dataclass(frozen=True)
class Cutoff:
    """One condition that a link meets, and one slider in the dashboard."""

    key: str  # its name in a page's address and in `Study.links(cutoffs=)`
    label: str
    column: str
    keep: Literal["at_most", "at_least", "above"]
    value: float | dict[str, float]  # for all samples, or for each
    steps: list[float]  # ascending; the stored pairs hold every link at every step
    missing_passes: bool = False  # a pair whose value could not be measured is kept
    is_rank: bool = False  # the column is the pair's place among its gene's, from 1

    @property
    def label_in_sentence(self) -> str:
        """With a small first letter, unless it starts with an abbreviation."""
        return re.sub(r"^[A-Z](?=[a-z])", lambda first: first[0].lower(), self.label)

    def is_off(self, value: float | None = None) -> bool:
        """An error rate of 1 asks nothing of a pair, not even that its rate was measured."""
        limit = self.value if value is None else value
        return self.column == "empirical_fdr" and not isinstance(limit, dict) and limit >= 1

    @property
    def loosest(self) -> float:
        return self.steps[-1] if self.keep == "at_most" else self.steps[0]

    @property
    def sign(self) -> str:
        return {"at_most": "≤", "at_least": "≥", "above": ">"}[self.keep]

    def describe(self, value: float | None = None) -> str:
        limit = self.value if value is None else value
        limits = sorted(set(limit.values())) if isinstance(limit, dict) else [limit]
        return f"{self.label} {self.sign} {' or '.join(f'{number:g}' for number in limits)}"

    def allows(self, value: float) -> bool:
        """Whether the stored pairs hold every link at this threshold."""
        return value <= self.loosest if self.keep == "at_most" else value >= self.loosest

    def passes(self, pairs: pd.DataFrame, value: float | None = None) -> np.ndarray:
        limit: Any = self.value if value is None else value
        if isinstance(limit, dict):
            limit = pairs["sample"].map(limit).to_numpy(float)
        meets = {"at_most": np.less_equal, "at_least": np.greater_equal, "above": np.greater}[self.keep]
        measured = pairs[self.column].to_numpy()
        if self.missing_passes or self.is_off(value):
            return meets(measured, limit) | np.isnan(measured)
        return meets(measured, limit)


def is_called(pairs: pd.DataFrame, rule: list[Cutoff], values: Mapping[str, float] | None = None) -> np.ndarray:
    """Which pairs are links, with the rule's own cut-offs or with `values` in their place."""
    called = pairs["eligible"].to_numpy(copy=True) if "eligible" in pairs else np.ones(len(pairs), bool)
    for cutoff in rule:
        called &= cutoff.passes(pairs, (values or {}).get(cutoff.key))
    return called


@dataclass(frozen=True)
class SharedScores:
    """For samples that are scored on the same elements, so that a pair is stored once however many have it."""

    samples: list[str]
    is_open: pd.DataFrame  # the elements by those samples, packed eight to a byte
    # Given the stored pairs, a table for each sample: `sample` (its position), `pair` (ascending rows of the stored
    # pairs), and the measures that differ between samples. The rule may read only those.
    pairs_by_sample: Callable[[pd.DataFrame], Iterable[pd.DataFrame]]


@dataclass(frozen=True)
class Prediction:
    """A method's answer.

    `pairs` holds the links and the pairs near enough to a call for the sliders. It needs `element` (a row
    of `elements`), `gene_row` and `score`. It may have `effect` (else enhancer), `self_promoter` (else true
    within 500 bases of the TSS), `eligible` (false bars a pair from being a link), any measure of the link
    table, and columns of the method's own under any other name.

    `elements` has chrom, start, end and element_class, sorted by position, and may have more. With a
    `sample` column, each element and its pairs belong to that sample. None stands for the panel's elements.

    With `shared`, `sample` is a category of all the method's samples, and is missing for an element that those
    samples share. Such an element's pair stands once, with the `sample` and measures of its highest score.
    """

    pairs: pd.DataFrame
    rule: list[Cutoff]
    elements: pd.DataFrame | None = None
    funnel: list[tuple[str, int]] = field(default_factory=list)  # counts on the way to the scored pairs
    # These two are the method's own: only it reads them back, through `Stored`.
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # under any name but RESERVED_TABLES
    summary: dict[str, Any] = field(default_factory=dict)  # JSON, for the manifest
    pairs_tested: int | None = None  # stored or not
    why_empty: str | None = None  # where no pair could be tested: the cause and the cure
    extra_genes: pd.DataFrame | None = None  # chrom, gene, gene_id: outside the annotation, with the rows after it
    score_label: str | None = None  # where it depends on the input
    shared: SharedScores | None = None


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

    def expression_of(self, gene_rows: np.ndarray) -> np.ndarray:
        """Those rows of `expression`, without the cost of the rest."""

    def states(self, elements: np.ndarray) -> np.ndarray:
        """Those elements by all samples: true where active."""

    def accessibility(self, elements: np.ndarray) -> np.ndarray:
        """Those elements by all samples: the raw score."""


class Stored(Protocol):
    """One method's part of a results folder, from which it recomputes what was not kept."""

    summary: dict[str, Any]
    rule: list[Cutoff]
    why_empty: str | None

    @property
    def samples(self) -> list[str]:
        """In `rescore` and `passed_over`, only those that are asked about."""

    @property
    def shared_samples(self) -> list[str]:
        """All of `SharedScores.samples`."""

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

    def states(self, elements: np.ndarray) -> np.ndarray:
        """Those elements by `samples`: true where the element is active in the sample, or is its own."""

    def has_table(self, name: str) -> bool: ...

    def table(self, name: str, where: tuple[str, int, int] | None = None) -> pd.DataFrame:
        """One of `Prediction.tables`, whole or where low <= column <= high, for a table sorted by it."""


@dataclass(frozen=True)
class Competition:
    """Says that a gene's elements compete: each one's share of the gene is its part of one column's sum."""

    strength: str  # that column of the pairs
    window: Callable[[Stored], int]  # how far from a gene its elements can lie
    # Those of some gene rows that a sample does not express.
    silent_genes: Callable[[Stored, np.ndarray, str], np.ndarray] = lambda stored, gene_rows, sample: gene_rows[:0]
    # Columns of the elements, where a run inferred each activity as a Gamma: its shape and its 95% interval.
    activity_shape: str = "activity_shape"
    activity_low: str = "activity_low"
    activity_high: str = "activity_high"


@dataclass(frozen=True)
class DecoyCounts:
    """How many decoy pairs pass a method's test. Its pairs then have `p_value` and `empirical_fdr`."""

    # For each `effect`, `band` and cut `p`: the pairs that pass, `real` and with `other_chromosome` and `far` genes.
    by_p: pd.DataFrame
    bands: np.ndarray  # for each stored pair, its band: the family of tests in which it was judged
    yields: pd.DataFrame | None  # the `enhancer` and `silencer` pairs at each empirical FDR (`rate`), if measured


@dataclass(frozen=True)
class Method:
    """A module named in the registry has one of these as `METHOD`. The first six fields are enough for every page."""

    title: str
    about: str  # one sentence for the dashboard
    score_label: str
    options: type[Settings]
    lacks: Callable[[StudySettings], str | None]  # what the study must add before the method can run
    predict: Callable[[Context, Any], Prediction]

    # Running
    # Whether a study that neither lists its methods nor has this one's table runs it, given that it can.
    by_default: Callable[[StudySettings], bool] = lambda settings: True
    # What its files lack, which the study file cannot show. A method that nobody asked for then stands aside.
    files_lack: Callable[[StudySettings], str | None] | None = None
    # Reads and matches the method's inputs without predicting, for `cislink check`.
    check: Callable[[Context, Any], object] | None = None
    # Every scored pair of the given genes (ascending rows of one chromosome); None if all are stored.
    rescore: Callable[[Stored, np.ndarray], pd.DataFrame] | None = None

    # Explaining
    # For an element and a gene row that were not scored together.
    passed_over: Callable[[Stored, int, int], Reason] | None = None
    # For a pair that is not `eligible`: a clause such as "the gene is not expressed".
    why_barred: Callable[[Stored, pd.Series], str] | None = None
    # Sentences on one scored pair (a table of one row) that only this method can give, for `cislink explain`.
    explain_score: Callable[[Stored, pd.DataFrame, Callable[[pd.DataFrame], np.ndarray]], list[str]] | None = None
    # Its paragraph in a report; by default `about` and its options. The `citations` that it quotes are listed.
    describe: Callable[[Stored, StudySettings], str] | None = None
    citations: tuple[Citation, ...] = ()

    # Standing among the other methods
    is_baseline: bool = False  # it uses no evidence, so it is neither a rival nor support for another's link
    is_standard: bool = False  # the field's usual method, and so the first choice for a comparison
    score_is_probability: bool = False
    # For a score that is a probability: what it was fitted on, how well it did, and where that may not hold.
    accuracy: Callable[[Stored], list[str]] | None = None
    benchmark_note: str = ""  # what a reader of its CRISPR benchmark should know
    # If it chooses links by the rank test of expression between an element's states: the least samples in each.
    least_samples_a_state: Callable[[Stored], int] | None = None

    # Further cards and columns
    competition: Competition | None = None
    borrows_competition: bool = False  # its score rests on activity × contact, so another method's shares are shown
    decoy_counts: Callable[[Stored], DecoyCounts] | None = None
    # For an iterative fit: `sample`, `chrom`, `iteration`, `largest_change` and `converged`.
    convergence: Callable[[Stored], pd.DataFrame] | None = None
    # For the given pairs, with a fresh index, more of ABC's columns: see `peer_layouts.abc_columns`.
    abc_measures: Callable[[Stored, pd.DataFrame], pd.DataFrame] | None = None
