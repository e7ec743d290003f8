"""Signal along a window: coverage where the study has it, and else its elements' accessibility as bars."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cislink.core import intervals, numbers
from cislink.core.analysis.stack import StackRow, measured_mean, sample_columns
from cislink.core.inputs.tracks import ACCESSIBILITY, H3K27AC
from cislink.core.io.readers.coverage import BIN
from cislink.core.memoize import remembered
from cislink.core.study.search import Region
from cislink.core.study.study import Study
from cislink.core.study.tracks import SavedTrack, read_bins, saved_tracks

_COLUMNS = 1_200  # across the window, which is 200 an inch in print
_LEAST_BAR = 3  # columns
_MOST_FILES_A_ROW = 16  # a larger group's accessibility is drawn from its elements, which is far quicker
_PER_MILLION = "per million"


@dataclass(frozen=True)
class Profile:
    """`heights[i]` holds from `edges[i]` to `edges[i + 1]`. Profiles of one name and unit share a scale."""

    name: str
    unit: str
    edges: np.ndarray
    heights: np.ndarray  # empty where there is no measurement on this chromosome
    remark: str = ""  # what the results folder did not keep


def _unmeasured(name: str, unit: str) -> Profile:
    return Profile(name, unit, np.empty(0), np.empty(0))


def _mean(signals: list[np.ndarray]) -> np.ndarray:
    return signals[0] if len(signals) == 1 else np.mean(signals, axis=0)


def coverage_profile(study: Study, files: list[SavedTrack], region: Region) -> Profile:
    """The mean of the files' samples, each the mean of its replicates. A column shows its most extreme bin."""
    name, unit = files[0].name, files[0].unit
    by_sample: dict[str, list[np.ndarray]] = {}
    for file in files:
        if (bins := read_bins(study, file, region)) is not None:
            by_sample.setdefault(file.sample, []).append(bins)
    if not by_sample:
        return _unmeasured(name, unit)
    means = _mean([_mean(replicates) for replicates in by_sample.values()])
    firsts = np.arange(0, len(means), -(-len(means) // _COLUMNS))
    highest, lowest = np.maximum.reduceat(means, firsts), np.minimum.reduceat(means, firsts)
    edges = (region.start // BIN + np.append(firsts, len(means))) * BIN
    return Profile(name, unit, edges, np.where(highest >= -lowest, highest, lowest), _averaging(files))


def _averaging(files: list[SavedTrack]) -> str:
    coarsest = max(files, key=lambda file: file.floor * file.factor)
    if not coarsest.floor:
        return ""
    height = f"{numbers.decimal(coarsest.floor * coarsest.factor)} {coarsest.unit}".strip()
    return f"{coarsest.name} under {height} is averaged over {numbers.length(coarsest.floor_bases)}."


def _bar_profile(name: str, elements: pd.DataFrame, values: np.ndarray, region: Region) -> Profile:
    """Each element is a bar wide enough to see. Where bars overlap, the higher shows."""
    column_bases = (region.end - region.start) / _COLUMNS
    first = np.floor((elements["start"].to_numpy() - region.start) / column_bases).astype(int)
    stop = np.ceil((elements["end"].to_numpy() - region.start) / column_bases).astype(int)
    first -= np.maximum(_LEAST_BAR - (stop - first), 0) // 2
    stop = np.maximum(stop, first + _LEAST_BAR)
    element, column = intervals.expand_ranges(first.clip(0, _COLUMNS), stop.clip(0, _COLUMNS))
    heights = np.zeros(_COLUMNS)
    np.fmax.at(heights, column, values[element])
    return Profile(name, _PER_MILLION, np.linspace(region.start, region.end, _COLUMNS + 1), heights)


@remembered(2)
def _window_accessibility(study: Study, region: Region) -> tuple[pd.DataFrame, np.ndarray]:
    """The window's elements, and their accessibility in every sample."""
    elements = study.measurements.elements
    rows = np.flatnonzero(intervals.in_region(elements, region.chrom, region.start, region.end))
    return elements.take(rows), study.measurements.accessibility(rows)


@remembered(1)
def _measured_chromosomes(study: Study) -> list[str]:
    return intervals.chromosomes_of(study.measurements.elements)


@remembered(16)
def _h3k27ac_levels(study: Study, samples: tuple[str, ...]) -> np.ndarray:
    """For every element, the mean of the samples' replicates, each per million of its total."""
    replicates = study.measurements.replicates("h3k27ac")
    values = study.measurements.replicate_values("h3k27ac", replicates[replicates["sample"].isin(samples)])[1]
    return measured_mean(1e6 * values / np.nansum(values, axis=0)).astype(np.float32)


def _element_profiles(study: Study, row: StackRow, region: Region, names: list[str]) -> list[Profile]:
    columns = sample_columns(study, row)
    if not study.measurements.samples["has_h3k27ac"].to_numpy()[columns].any():
        names = [name for name in names if name != H3K27AC]
    if not len(columns) or not names:
        return []
    elements, accessibility = _window_accessibility(study, region)
    profiles = []
    for name in names:
        if name == ACCESSIBILITY:
            values = measured_mean(accessibility[:, columns])
        else:
            values = _h3k27ac_levels(study, row.samples)[elements.index]
        is_missing = np.isnan(values).all() if len(values) else region.chrom not in _measured_chromosomes(study)
        profiles.append(_unmeasured(name, _PER_MILLION) if is_missing else _bar_profile(name, elements, values, region))
    return profiles


def row_profiles(study: Study, row: StackRow, region: Region, hidden: frozenset[str]) -> list[Profile]:
    """The row's accessibility, and then each other signal that its samples have, except those of `hidden` names."""
    by_name: dict[str, list[SavedTrack]] = {}
    for file in saved_tracks(study):
        if file.kind == "coverage" and file.sample in row.samples and file.name not in hidden:
            by_name.setdefault(file.name, []).append(file)
    covered = by_name.get(ACCESSIBILITY, [])
    if len({file.sample for file in covered}) < len(row.samples) or len(covered) > _MOST_FILES_A_ROW:
        by_name.pop(ACCESSIBILITY, None)
    from_elements = [name for name in (ACCESSIBILITY, H3K27AC) if name not in by_name and name not in hidden]
    profiles = [coverage_profile(study, of_name, region) for of_name in by_name.values()]
    profiles = _element_profiles(study, row, region, from_elements) + profiles
    return sorted(profiles, key=lambda profile: profile.name != ACCESSIBILITY)
