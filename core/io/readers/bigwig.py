"""Signal tracks in bigWig format. A base whose stored value is NaN or infinite counts as not covered."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Literal

import numpy as np
import pandas as pd

from cislink.core.errors import InputError
from cislink.core.io import bigwig_layout as layout
from cislink.core.io.text.files import first_bytes

_BYTE_ORDERS: dict[bytes, Literal["<", ">"]] = {
    layout.MAGIC.to_bytes(4, "little"): "<",
    layout.MAGIC.to_bytes(4, "big"): ">",
}
_SECTIONS_A_PIECE = 64  # of about a thousand values each, which keeps the work in the processor's cache
_LARGEST_SECTION = 2**20  # 65,535 items of 12 bytes

Runs = tuple[np.ndarray, np.ndarray, np.ndarray]  # the starts, ends and values of stretches of one value


def is_bigwig(path: Path) -> bool:
    return first_bytes(path, 4) in _BYTE_ORDERS


class _BigWig:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._order = file, _BYTE_ORDERS[file.read(4)]
        self._header = self._records(layout.HEADER, 0)[0]
        tree_at = self._header["chromosome_tree_at"]
        name_size = self._records(layout.CHROMOSOME_TREE, tree_at)[0]["name_size"]
        leaf, branch = layout.chromosome_leaf(name_size), layout.chromosome_branch(name_size)
        chromosomes = self._leaves(tree_at + layout.CHROMOSOME_TREE.itemsize, leaf, branch).tolist()
        self.lengths: dict[str, int] = {name.decode(): length for name, _, length in chromosomes}
        self._numbers: dict[str, int] = {name.decode(): number for name, number, _ in chromosomes}
        if self._records(layout.INDEX, self._header["index_at"])[0]["magic"] != layout.INDEX_MAGIC:
            raise ValueError("its index is missing")

    def _records(self, record: np.dtype, at: int, count: int = 1) -> np.ndarray:
        self._file.seek(at)
        return np.frombuffer(self._file.read(record.itemsize * count), record.newbyteorder(self._order), count)

    def _leaves(self, at: int, leaf: np.dtype, branch: np.dtype) -> np.ndarray:
        """All the leaves of the tree whose root is at that place, in order."""
        node = self._records(layout.NODE, at)[0]
        entries = self._records(leaf if node["is_leaf"] else branch, at + layout.NODE.itemsize, int(node["count"]))
        if node["is_leaf"]:
            return entries
        return np.concatenate([self._leaves(child, leaf, branch) for child in entries["at"].tolist()])

    @cached_property
    def _sections(self) -> dict[int, np.ndarray]:
        """The index's entries, by chromosome."""
        root = self._header["index_at"] + layout.INDEX.itemsize
        entries = self._leaves(root, layout.INDEX_LEAF, layout.INDEX_BRANCH)
        numbers, firsts = np.unique(entries["chrom"], return_index=True)
        return dict(zip(numbers.tolist(), np.split(entries, firsts)[1:], strict=True))

    def lowest_value(self) -> float:
        """NaN for a file of the first version, which has no summary."""
        summary_at = self._header["summary_at"]
        return float(self._records(layout.SUMMARY, summary_at)[0]["lowest"]) if summary_at else np.nan

    def _section(self, at: int, size: int) -> Runs:
        self._file.seek(at)
        content = self._file.read(size)
        if self._header["largest_section"]:  # else it is not packed
            inflater = zlib.decompressobj()
            content = inflater.decompress(content, _LARGEST_SECTION)
            if not inflater.eof:
                raise ValueError("a section is cut off")
        head = np.frombuffer(content, layout.SECTION.newbyteorder(self._order), 1)[0]
        kind, count = int(head["kind"]), int(head["count"])
        items = np.frombuffer(content, layout.ITEMS[kind].newbyteorder(self._order), count, layout.SECTION.itemsize)
        starts = head["start"] + head["step"] * np.arange(count) if kind == layout.FIXED_STEP else items["start"]
        ends = items["end"] if kind == layout.BED_GRAPH else starts + head["span"]
        return starts, ends, items["value"]

    def _runs(self, sections: np.ndarray) -> Runs:
        parts = [self._section(at, size) for at, size in sections[["at", "size"]].tolist()]
        starts, ends, values = (np.concatenate(column, dtype=np.float64) for column in zip(*parts, strict=True))
        return starts, ends, values

    def sums_and_bases(self, chrom: str, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Two rows: each region's sum, and its covered bases. The regions are in order of start."""
        totals = np.zeros((2, len(starts)))
        sections = self._sections.get(self._numbers.get(chrom, -1))
        if sections is None:
            return totals
        farthest_end = np.maximum.accumulate(ends)
        first_regions = np.searchsorted(farthest_end, sections["start"].astype(np.int64), side="right")
        stop_regions = np.searchsorted(starts, sections["end"].astype(np.int64))
        needed = np.flatnonzero(first_regions < stop_regions)
        for first in range(0, len(needed), _SECTIONS_A_PIECE):
            piece = needed[first : first + _SECTIONS_A_PIECE]
            near = slice(first_regions[piece[0]], stop_regions[piece[-1]])
            totals[:, near] += _integrals(self._runs(sections[piece]), starts[near], ends[near])
        return totals


def _integrals(runs: Runs, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """F(end) - F(start) of the values, and of the coverage, where F sums them up to a position."""
    run_starts, run_ends, values = runs
    is_finite = np.isfinite(values)
    widths = np.where(is_finite, run_ends - run_starts, 0)
    heights = np.stack([np.where(is_finite, values, 0), is_finite])
    before_run = np.zeros((2, len(widths)))
    np.cumsum((heights * widths)[:, :-1], axis=1, out=before_run[:, 1:])

    def up_to(positions: np.ndarray) -> np.ndarray:
        run = np.maximum(np.searchsorted(run_starts, positions) - 1, 0)
        within_run = np.clip(positions - run_starts[run], 0, widths[run])
        return before_run.take(run, axis=1) + heights.take(run, axis=1) * within_run

    return up_to(ends) - up_to(starts)


@contextmanager
def _opened(path: Path) -> Iterator[_BigWig]:
    try:
        with path.open("rb") as file:
            yield _BigWig(file)
    except (OSError, ValueError, LookupError, OverflowError, RecursionError, TypeError, zlib.error) as error:
        raise InputError(f"{path}: is not a whole bigWig file. Copy or download it again.") from error


def chromosome_lengths(path: Path) -> dict[str, int]:
    with _opened(path) as track:
        return track.lengths


def lowest_value(path: Path) -> float:
    with _opened(path) as track:
        return track.lowest_value()


def binned_means(path: Path, bin_size: int) -> dict[str, np.ndarray]:
    """The mean of each whole bin, by chromosome. A base without a value counts as 0."""
    means = {}
    with _opened(path) as track:
        for chrom, length in track.lengths.items():
            edges = np.arange(length // bin_size + 1) * bin_size
            sums, _ = track.sums_and_bases(chrom, edges[:-1], edges[1:])
            means[chrom] = (sums / bin_size).astype(np.float32)
    return means


def summarise(path: Path, regions: pd.DataFrame, statistic: str) -> np.ndarray:
    """The exact `sum` or `mean` over each region's covered bases. Chromosomes are spelled as in the file."""
    starts, ends = regions["start"].to_numpy(np.int64), regions["end"].to_numpy(np.int64)
    totals = np.zeros((2, len(regions)))
    with _opened(path) as track:
        for chrom, rows in regions.groupby("chrom", observed=True).indices.items():
            rows = rows[np.argsort(starts[rows], kind="stable")]
            totals[:, rows] = track.sums_and_bases(str(chrom), starts[rows], ends[rows])
    sums, bases = totals
    return sums if statistic == "sum" else sums / np.where(bases > 0, bases, np.nan)
