"""Replicates: the files and matrix columns that measure a sample, and which sample each belongs to."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from scipy import sparse

from cislink.core.errors import listed
from cislink.core.inputs.samples import pair_names, without_file_marks
from cislink.core.io.readers.sample_sheet import SampleSheet
from cislink.core.ledger import Ledger
from cislink.core.settings import CellSettings

# "peaks" is the signal of called peaks, where 0 means that none was called.
Scale = Literal["counts", "linear", "log2", "peaks"]
_NUMBERED_REPLICATE = re.compile(r"(.+?)[._ -](?:bio|tech)?rep(?:licate)?[._ -]?\d+", re.I)
_SHORT_REPLICATE = re.compile(r"(.+)[._-][rR]\d")
_NUMBERED_FILE = re.compile(r" #\d+$")  # as `in_files` names them


@dataclass(frozen=True)
class Replicate:
    name: str
    sample: str
    scale: Scale
    file: Path | None = None  # where the whole file is this one replicate


def _stems(labels: Iterable[str]) -> dict[str, str]:
    """`WT` for each label like `WT_REP2`, or like `WT_r2` unless all such have one stem, as `patient_R2` may."""
    stems = {label: match[1] for label in labels if (match := _NUMBERED_REPLICATE.fullmatch(label))}
    short = {label: match[1] for label in labels if (match := _SHORT_REPLICATE.fullmatch(label))}
    return stems | short if len(set(short.values())) > 1 else stems


def sample_names(labels: Iterable[str], sheet: SampleSheet | None) -> dict[str, str]:
    """The sample behind each label of a column or file. The sheet has the last word, and otherwise the label tells."""
    names = {label: without_file_marks(label) for label in labels}
    if len(set(names.values())) < len(names):  # their folders tell them apart
        names = {label: label for label in names}
    stems = _stems(names.values())
    samples = {label: stems.get(name, name) for label, name in names.items()}
    if sheet is None:
        return samples
    listed_samples = set(sheet.samples["sample"])
    for label in pair_names(names, listed_samples):
        samples[label] = names[label]
    for replicate, label in pair_names(sheet.replicates, samples).items():
        if label not in listed_samples:
            samples[label] = sheet.replicates[replicate]
    return samples


def note_pooled_by_name(measured: Sequence[Replicate], sheet: SampleSheet | None, ledger: Ledger) -> None:
    """For the replicates of one assay."""
    names = {replicate.name for replicate in measured}
    in_sheet = pair_names(names, sheet.replicates if sheet else [])
    labels: dict[str, set[str]] = {}
    for replicate in measured:
        if replicate.name not in in_sheet and not _NUMBERED_FILE.search(replicate.name):
            labels.setdefault(replicate.sample, set()).add(without_file_marks(replicate.name))
    if pooled := {sample: sorted(replicates) for sample, replicates in sorted(labels.items()) if len(replicates) > 1}:
        sample, replicates = next(iter(pooled.items()))
        ledger.notice(
            f"Replicates are told by their names, and count as one sample each for {listed(pooled, 3)}: "
            f"{sample} is {listed(replicates, 3)}. To keep them apart, list each as a sample in a sample sheet."
        )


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
