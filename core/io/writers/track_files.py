"""Writing bigWig and FASTA files, for simulated studies."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from xopen import xopen


def write_bigwig(path: Path, lengths: dict[str, int], rows: pd.DataFrame) -> None:
    """`rows` has chrom, start, end and value, sorted and without overlaps."""
    import pybigtools

    columns = (rows[name].tolist() for name in ("chrom", "start", "end", "value"))
    pybigtools.open(str(path), "w").write(lengths, zip(*columns, strict=True))


def write_fasta(path: Path, sequences: Iterable[tuple[str, bytes]]) -> None:
    with xopen(path, "wb", compresslevel=1, threads=0) as file:
        for title, bases in sequences:
            file.writelines([f">{title}\n".encode(), bases, b"\n"])
