"""The samples and groups that a locus stacks, each with its own links and expression."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cislink.core.analysis.links import Links
from cislink.core.errors import InputError, suggestion
from cislink.core.memoize import remembered
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

MOST_ROWS = 12
_STACKED_UNASKED = 4


@dataclass(frozen=True)
class StackRow:
    label: str
    samples: tuple[str, ...]


@remembered(1)
def stackable(study: Study) -> dict[str, StackRow]:
    """Every sample, those of imports too, and then every group."""
    imported = [sample for result in study.results for sample in result.samples]
    rows = {sample: StackRow(sample, (sample,)) for sample in [*study.samples["sample"], *imported]}
    return rows | {group: StackRow(group, tuple(members)) for group, members in study.groups.items()}


def stack_rows(study: Study, asked: Mapping[str, Sequence[str]]) -> tuple[list[StackRow], list[str]]:
    """The rows, and the names that the study does not have. A label without samples is itself a sample or group."""
    known, rows, unknown = stackable(study), [], []
    for label, members in asked.items():
        names = members or [label]
        unknown += [name for name in names if name not in known]
        samples = [sample for name in names if name in known for sample in known[name].samples]
        if samples:
            rows.append(StackRow(label, tuple(dict.fromkeys(samples))))
    return rows, unknown


def require_rows(study: Study, asked: Sequence[str] | Mapping[str, Sequence[str]]) -> list[StackRow]:
    """The rows of these samples or groups, or of labels with their samples. An unknown name is refused."""
    if not isinstance(asked, Mapping):
        asked = dict.fromkeys([asked] if isinstance(asked, str) else asked, ())
    rows, unknown = stack_rows(study, asked)
    if unknown:
        raise InputError(
            f"This study has no sample or group '{unknown[0]}'. {suggestion(unknown[0], stackable(study))}"
        )
    if len(rows) > MOST_ROWS:
        raise InputError(f"A locus stacks at most {MOST_ROWS} samples or groups, not {len(rows)}.")
    return rows


def default_stack(study: Study, sample: str | None) -> list[StackRow]:
    """The chosen sample; or with none, all of a few. A larger panel has its heat map instead."""
    if sample:
        return stack_rows(study, {sample: ()})[0]
    samples = study.samples["sample"]
    if len(samples) > _STACKED_UNASKED and study.has_panel:
        return []
    return [stackable(study)[sample] for sample in samples[:_STACKED_UNASKED]]


@remembered(2 * MOST_ROWS)
def sample_columns(study: Study, row: StackRow) -> np.ndarray:
    """Where the row's samples are in the study's matrices. An import's own sample is in none."""
    columns = pd.Index(study.samples["sample"]).get_indexer(row.samples)
    return columns[columns >= 0]


def measured_mean(values: np.ndarray) -> np.ndarray:
    """The mean along the last axis, of the values that are not missing."""
    counts = np.count_nonzero(~np.isnan(values), axis=-1)
    return np.nansum(values, axis=-1) / np.where(counts > 0, counts, np.nan)


def gene_expression(study: Study, gene_row: int | None) -> np.ndarray:
    """The gene's level in each of the study's samples. An import's own gene has none."""
    if gene_row is None or gene_row >= len(study.genes):
        return np.full(len(study.samples), np.nan)
    return study.measurements.expression[gene_row]


def telling_samples(study: Study, gene_row: int | None, among: Sequence[str] | None = None) -> list[str]:
    """The samples in which the gene's expression is highest, middling and lowest."""
    levels = pd.Series(gene_expression(study, gene_row), study.samples["sample"]).dropna()
    if among is not None:
        levels = levels[levels.index.isin(among)]
    if levels.nunique() < 2:
        return []
    ranked = levels.sort_values(ascending=False, kind="stable").index
    return list(dict.fromkeys(ranked[[0, len(ranked) // 2, -1]]))


def scored_samples(result: MethodResult, samples: Iterable[str]) -> tuple[str, ...]:
    """Those that the method has."""
    known = set(result.samples)
    return tuple(sample for sample in dict.fromkeys(samples) if sample in known)


@remembered(2 * MOST_ROWS)
def links_of_samples(links: Links, samples: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The stored rows, ascending, of the links that any of the samples has, and each one's highest score among them."""
    places = np.flatnonzero(links.active_in(samples))
    return links.rows[places], links.scores_in(samples)[places]


def scores_among(links: Links, samples: tuple[str, ...], stored_rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of those pairs, whether it is a link in any of the samples, and if so its highest score among them."""
    rows, scores = links_of_samples(links, samples)
    wanted = stored_rows.astype(rows.dtype)
    places = np.searchsorted(rows, wanted)
    is_link = np.searchsorted(rows, wanted, "right") > places
    wanted_scores = np.full(len(wanted), np.nan)
    wanted_scores[is_link] = scores[places[is_link]]
    return is_link, wanted_scores


def gene_link_count(links: Links, gene_row: int, row: StackRow) -> int | None:
    """None where the method has not scored the row."""
    if not (samples := scored_samples(links.result, row.samples)):
        return None
    rows = links_of_samples(links, samples)[0]
    return int(np.count_nonzero(links.result.pairs["gene_row"].to_numpy()[rows] == gene_row))
