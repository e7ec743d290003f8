"""A genome's sequence, from FASTA or UCSC's .2bit."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.chromosomes import Chromosomes
from cislink.core.errors import InputError, listed
from cislink.core.io.text.files import unpacked

TWO_BIT_MAGIC = (b"\x1a\x41\x27\x43", b"\x43\x27\x41\x1a")  # in either byte order


def sequence_format(path: Path) -> str:
    """`fasta` or `twobit`, by the file's first bytes."""
    with unpacked(path) as stream:
        opening = stream.read(1_000)
    if opening.startswith(TWO_BIT_MAGIC):
        return "twobit"
    if opening.lstrip().startswith(b">"):
        return "fasta"
    raise InputError(f"{path}: is neither a FASTA file, whose first line starts with '>', nor a .2bit file.")


@contextmanager
def _two_bit_records(path: Path) -> Iterator[Any]:
    """Biopython's records, which read their bases only when asked."""
    from Bio.SeqIO.TwoBitIO import TwoBitIterator

    with unpacked(path) as stream:
        try:
            yield TwoBitIterator(stream)
        except (ValueError, RuntimeError) as error:
            raise InputError(f"{path}: is cut off or damaged ({error}). Copy or download it again.") from error


def stated_lengths(path: Path) -> dict[str, int]:
    """The chromosomes' lengths in a .2bit file. A FASTA file tells none until it is read."""
    if sequence_format(path) == "fasta":
        return {}
    with _two_bit_records(path) as records:
        return {record.id: len(record) for record in records}


def _wanted_chromosomes(path: Path, wanted: Chromosomes) -> Iterator[tuple[str, bytes]]:
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    if sequence_format(path) == "fasta":
        with unpacked(path) as stream:
            for title, bases in SimpleFastaParser(io.TextIOWrapper(stream, "ascii", "replace")):
                if title and (chrom := wanted.match(title.split()[0])):
                    yield chrom, bases.encode("ascii", "replace")
    else:
        with _two_bit_records(path) as records:
            for record in records:
                if chrom := wanted.match(record.id):
                    yield chrom, bytes(record.seq)


def read_sequences(path: Path, regions: pd.DataFrame) -> list[bytes]:
    """Each region's bases in upper case; none where the file lacks the region, or has only N there.

    One chromosome is held at a time.
    """
    rows_of = regions.groupby("chrom", observed=True).indices
    starts, ends = (regions[column].to_numpy() for column in ("start", "end"))
    sequences, too_short = [b""] * len(regions), []
    for chrom, bases in _wanted_chromosomes(path, Chromosomes(intervals.chromosomes_of(regions))):
        rows = rows_of[chrom]
        if (starts[rows] >= len(bases)).any():
            too_short.append(chrom)
        for row, start, end in np.column_stack([rows, starts[rows].clip(0), ends[rows]]).tolist():
            sequence = bases[start:end].upper()
            if sequence.strip(b"N"):
                sequences[row] = sequence
    if len(too_short) > 1:  # one alone may be an excerpt
        raise InputError(
            f"{path}: the study has elements past the end of its {listed(too_short)}. It is probably of another "
            "genome build."
        )
    return sequences
