"""Aligned reads, streamed from BAM, tagAlign and 10x fragments files."""

import array
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from cislink.core.chromosomes import alias_key
from cislink.core.errors import InputError
from cislink.core.intervals import by_chromosome
from cislink.core.io.readers.regions import regions_in
from cislink.core.io.text.files import first_bytes, first_lines
from cislink.core.io.text.layout import is_number
from cislink.core.io.text.table import Table, table_chunks

ReadFormat = Literal["bam", "tagAlign", "fragments"]
Spans = tuple[str, np.ndarray, np.ndarray]  # a chromosome, and its reads' starts and ends

_BATCH = 2**20
_OPENING_BYTES = 2**17
_FEWEST_COLUMNS, _MOST_COLUMNS = 4, 6
_LONGEST_USUAL_READ = 151
_PRIMARY_CHROMOSOME = re.compile(r"[1-9xy]|[ivx]+$|[zw]$")
_LEAST_PILE = 4  # reads over one base, somewhere in the file
_ROWS_TO_JUDGE = 100


def read_format(path: Path) -> ReadFormat | None:
    """The kind of reads that the file holds, told from its first bytes."""
    opening = first_bytes(path, 4)
    if opening.startswith(b"BAM\1"):
        return "bam"
    if opening.startswith((b"CRAM", b"@HD", b"@SQ")):
        raise InputError(f"{path}: SAM and CRAM are not read. Convert it with `samtools view -b`.")
    try:
        table = Table(path, content=first_lines(path, _OPENING_BYTES))
        if not _FEWEST_COLUMNS <= table.width <= _MOST_COLUMNS:
            return None
        rows = regions_in(table, [0, 1, 2])
    except InputError:  # the reader of its kind will name the fault
        return None
    opening_rows = zip(table.first_rows, rows["end"] - rows["start"], strict=False)
    if all(_is_fragment(row, length, "fragments" in path.name.lower()) for row, length in opening_rows):
        return "fragments"
    is_stranded = not table.header and all(row[5:] in (["+"], ["-"]) for row in table.first_rows)
    return "tagAlign" if is_stranded and not _are_peaks(rows) else None


def _is_fragment(row: list[str], length: int, named_so: bool) -> bool:
    """A position, a cell's barcode and a count. Newer files add a strand, and then have the columns of reads."""
    name, count, strand = "".join(row[3:4]), row[4:5], list(filter(None, row[5:]))
    if not all(map(is_number, count)) or strand not in ([], ["+"], ["-"], ["."]) or is_number(name):
        return False
    if strand:
        is_sequence = name == "N" or len(name) == length or count == ["1000"]
        if is_sequence or name.count(":") > 2:  # a read's own bases, or a sequencer's name for it
            return False
    return re.search("[A-Za-z]" if named_so else "[ACGTN]{8}", name) is not None


def _pile_up(starts: np.ndarray, ends: np.ndarray) -> bool:
    return bool((np.sort(starts)[_LEAST_PILE - 1 :] < np.sort(ends)[: 1 - _LEAST_PILE]).any())


def _are_peaks(rows: pd.DataFrame) -> bool:
    """Rows too long for reads, which do not pile up though they are in order, or are all that there is."""
    starts, ends = rows["start"].to_numpy(), rows["end"].to_numpy()
    on_first = (rows["chrom"] == rows["chrom"][0]).to_numpy()
    would_show_piles = len(rows) < _ROWS_TO_JUDGE or np.mean(np.diff(starts) >= 0) > 0.9
    is_long = np.median(ends - starts) > _LONGEST_USUAL_READ
    return bool(is_long and would_show_piles and not _pile_up(starts[on_first], ends[on_first]))


def is_in_library(chrom: str) -> bool:
    """As in ABC, a library's size leaves out the mitochondrion and unplaced scaffolds."""
    return _PRIMARY_CHROMOSOME.match(alias_key(chrom)) is not None


@dataclass
class ReadStream:
    """Iterate it once for the reads. After that, `total` is the library's size."""

    path: Path
    format: ReadFormat

    def __post_init__(self) -> None:
        self._counts: Counter[str] = Counter()  # of aligned reads, by chromosome
        self.lengths: dict[str, int] = {}  # of the chromosomes, where the file states them

    @property
    def total(self) -> int:
        return sum(count for chrom, count in self._counts.items() if is_in_library(chrom)) or self._counts.total()

    def __iter__(self) -> Iterator[Spans]:
        return self._alignments() if self.format == "bam" else self._tags()

    def _tags(self) -> Iterator[Spans]:
        piled = self.format == "fragments"
        for table in table_chunks(self.path):
            table.keep([0, 1, 2])
            regions = regions_in(table, [0, 1, 2])
            for chrom, rows in by_chromosome(regions):
                starts, ends = rows["start"].to_numpy(), rows["end"].to_numpy()
                if self.format == "fragments":  # each half stands for one of the two cuts
                    middles = (starts + ends) // 2
                    starts, ends = np.r_[starts, np.minimum(middles + 1, ends)], np.r_[middles, ends]
                piled = piled or _pile_up(starts, ends)
                self._counts[chrom] += len(starts)
                yield chrom, starts, ends
        if not piled and self._counts.total() >= _ROWS_TO_JUDGE:
            raise InputError(
                f"{self.path}: has the six columns of reads, but its rows never pile up, so they seem to be peaks. "
                "Give it as the sample's peaks."
            )

    def _alignments(self) -> Iterator[Spans]:
        """Every placed record, whatever its flags and quality. One without an alignment spans one base."""
        try:
            import pysam
        except ImportError as error:
            raise InputError(f"{self.path}: reading BAM needs `pip install cislink[bam]`.") from error
        pysam.set_verbosity(0)
        try:
            with pysam.AlignmentFile(str(self.path), "rb") as bam:
                self.lengths = dict(zip(bam.references, bam.lengths, strict=True))
                while True:
                    fields = array.array("q")
                    for read in itertools.islice(bam, _BATCH):
                        fields.extend((read.reference_id, read.reference_start, read.reference_end or 0))
                    if not fields:
                        return
                    references, starts, ends = np.frombuffer(fields, np.int64).reshape(-1, 3).T
                    for reference, rows in pd.Series(references).groupby(references).indices.items():
                        if reference >= 0:
                            self._counts[bam.references[reference]] += int(np.count_nonzero(ends[rows]))
                            spanned = np.maximum(ends[rows], starts[rows] + 1)
                            yield bam.references[reference], starts[rows], spanned
        except (OSError, ValueError) as error:
            raise InputError(f"{self.path}: is not a whole BAM file of aligned reads ({error}).") from error
