"""Aligned reads, streamed from BAM, tagAlign and 10x fragments files."""

import array
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from cislink.core.errors import InputError
from cislink.core.intervals import by_chromosome
from cislink.core.io.readers.regions import regions_in
from cislink.core.io.text.files import first_bytes, first_lines
from cislink.core.io.text.layout import holds_no_row
from cislink.core.io.text.table import table_chunks

ReadFormat = Literal["bam", "tagAlign", "fragments"]
Spans = tuple[str, np.ndarray, np.ndarray]  # a chromosome, and its reads' starts and ends

_BATCH = 2**20
_TAG = re.compile(r"\S+\s\d+\s\d+\s\S+\s\S+\s[+-]")
_PRIMARY_CHROMOSOME = re.compile(r"(chr)?([1-9XY]|[IVX]+$|[ZW]$)", re.I)
_LEAST_PILE = 4  # reads over one base, somewhere in the file
_ROWS_TO_JUDGE = 100


def read_format(path: Path) -> ReadFormat | None:
    """The kind of reads that the file holds, told from its first bytes."""
    opening = first_bytes(path, 4)
    if opening.startswith(b"BAM\1"):
        return "bam"
    if opening.startswith((b"CRAM", b"@HD", b"@SQ")):
        raise InputError(f"{path}: SAM and CRAM are not read. Convert it with `samtools view -b`.")
    lines = first_lines(path, 2**17).decode().splitlines()
    rows = list(itertools.islice((line.strip() for line in lines if not holds_no_row(line.strip())), 20))
    if rows and all(_TAG.fullmatch(row) for row in rows):
        return "tagAlign"
    barcode = r"[A-Za-z]" if "fragments" in path.name.lower() else r"[ACGTN]{8}"
    fragment = re.compile(rf"\S+\s\d+\s\d+\s(?![\d.]+e)\S*{barcode}\S*(\s\d+(\s[+.-])?)?")
    return "fragments" if rows and all(fragment.fullmatch(row) for row in rows) else None


@dataclass
class ReadStream:
    """Iterate it once for the reads. After that, `total` is the library's size."""

    path: Path
    format: ReadFormat

    def __post_init__(self) -> None:
        self.total = 0
        self.lengths: dict[str, int] = {}  # of the chromosomes, where the file states them

    def __iter__(self) -> Iterator[Spans]:
        return self._alignments() if self.format == "bam" else self._tags()

    def _tags(self) -> Iterator[Spans]:
        """ABC's library size leaves out the mitochondrion and unplaced scaffolds."""
        primary = every = 0
        piled = self.format == "fragments"
        for table in table_chunks(self.path, header=False):
            table.keep([0, 1, 2])
            regions = regions_in(table, [0, 1, 2])
            for chrom, rows in by_chromosome(regions):
                starts, ends = rows["start"].to_numpy(), rows["end"].to_numpy()
                if self.format == "fragments":  # each half stands for one of the two cuts
                    middles = (starts + ends) // 2
                    starts, ends = np.r_[starts, np.minimum(middles + 1, ends)], np.r_[middles, ends]
                piled = piled or bool((np.sort(starts)[_LEAST_PILE - 1 :] < np.sort(ends)[: 1 - _LEAST_PILE]).any())
                every += len(starts)
                primary += len(starts) * bool(_PRIMARY_CHROMOSOME.match(chrom))
                yield chrom, starts, ends
        if not piled and every >= _ROWS_TO_JUDGE:
            raise InputError(
                f"{self.path}: has the six columns of reads, but its rows never pile up, so they seem to be peaks. "
                "Give reads or a narrowPeak file; or, if its scores are the signal, keep only columns 1, 2, 3 and 5."
            )
        self.total = primary or every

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
                    self.total += int(np.count_nonzero(ends))
                    for reference, rows in pd.Series(references).groupby(references).indices.items():
                        if reference >= 0:
                            spanned = np.maximum(ends[rows], starts[rows] + 1)
                            yield bam.references[reference], starts[rows], spanned
        except (OSError, ValueError) as error:
            raise InputError(f"{self.path}: is not a whole BAM file of aligned reads ({error}).") from error
