"""Replicates: the files and matrix columns that measure a sample, and which sample each belongs to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from scipy import sparse

from cislink.core.inputs.samples import pair_names
from cislink.core.io.readers.sample_sheet import SampleSheet
from cislink.core.settings import CellSettings

# "peaks" is the signal of called peaks, where 0 means that none was called.
Scale = Literal["counts", "linear", "log2", "peaks"]


@dataclass(frozen=True)
class Replicate:
    name: str
    sample: str
    scale: Scale
    file: Path | None = None  # where the whole file is this one replicate


def sample_names(labels: Iterable[str], sheet: SampleSheet | None) -> dict[str, str]:
    """The sample behind each label of a column or file: the sheet's, if it lists the label as a replicate."""
    samples = {label: label for label in labels}
    if sheet is None:
        return samples
    listed_samples = set(sheet.samples["sample"])
    for replicate, label in pair_names(sheet.replicates, samples).items():
        if label not in listed_samples:
            samples[label] = sheet.replicates[replicate]
    return samples


def in_columns(labels: list[str], scale: Scale, sheet: SampleSheet | None) -> list[Replicate]:
    samples = sample_names(labels, sheet)
    return [Replicate(label, samples[label], scale) for label in labels]


def in_files(files: dict[str, list[Path]], scale: Scale, sheet: SampleSheet | None) -> list[Replicate]:
    """A replicate for each file, in order. Several files under one label are numbered."""
    samples = sample_names(files, sheet)
    return [
        Replicate(label if len(paths) == 1 else f"{label} #{number}", samples[label], scale, path)
        for label, paths in files.items()
        for number, path in enumerate(paths, 1)
    ]


def columns_of(cell: CellSettings, labels: list[str]) -> list[str]:
    """Which of a matrix's columns are the cell's: those of its replicates, or else the one of its name."""
    return list((pair_names(cell.replicates, labels) or pair_names([cell.name], labels)).values())


def columns_by_sample(replicates: Sequence[Replicate]) -> dict[str, list[int]]:
    """The positions of each sample's replicates."""
    columns: dict[str, list[int]] = {}
    for column, replicate in enumerate(replicates):
        columns.setdefault(replicate.sample, []).append(column)
    return columns


def pooled(scores: sparse.csc_array, replicates: Sequence[Replicate], samples: list[str]) -> sparse.csc_array:
    """A column for each sample, from one for each replicate. Counts are summed, and other signal is averaged."""
    if [replicate.sample for replicate in replicates] == samples:
        return scores
    columns = columns_by_sample(replicates)
    weights = np.zeros((len(replicates), len(samples)))
    for place, sample in enumerate(samples):
        are_counts = all(replicates[column].scale == "counts" for column in columns[sample])
        weights[columns[sample], place] = 1 if are_counts else 1 / len(columns[sample])
    return sparse.csc_array(scores @ sparse.csc_array(weights)).sorted_indices()
