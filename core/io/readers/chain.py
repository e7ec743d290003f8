"""Moving intervals to another genome build through a UCSC chain file."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core import builds, intervals
from cislink.core.chromosomes import Chromosomes
from cislink.core.errors import InputError
from cislink.core.io.text.files import line_chunks

_MOST_STRETCH = 2
_CHAIN_LINE = re.compile(rb"(?m)^chain\s+\S+\s+(\S+)\s+(\d+)\s+\S\s+\d+\s+\d+\s+(\S+)\s+(\d+)")


def chain_builds(chain: Path) -> tuple[str | None, str | None]:
    """The builds that a chain lifts from and to, where its chromosomes' lengths show them."""
    lines = _CHAIN_LINE.findall(next(line_chunks(chain), b""))
    old = {name.decode(errors="replace"): int(length) for name, length, _, _ in lines}
    new = {name.decode(errors="replace"): int(length) for _, _, name, length in lines}
    return builds.build_with_lengths(old), builds.build_with_lengths(new)


def lift(regions: pd.DataFrame, chain: Path) -> pd.DataFrame:
    """The rows that can be lifted, at their new place and with their index.

    Both ends must map to one place each, on one chromosome and strand, at half to twice the old length.
    """
    from liftover import ChainFile

    # The library reads a cut-off file without a word, so the file is unpacked once here too.
    if not any([b"chain" in chunk for chunk in line_chunks(chain)]):  # noqa: C419
        raise InputError(f"{chain}: is not a chain file, such as hg19ToHg38.over.chain.gz.")
    try:
        converter = ChainFile(str(chain))
    except (ValueError, IndexError, RuntimeError) as error:
        raise InputError(f"{chain}: is not a whole chain file ({error}).") from error
    known, rows = Chromosomes(converter.keys()), []
    for chrom, part in intervals.by_chromosome(regions):
        if name := known.match(chrom):
            places = cache(converter[name].__getitem__)
            for row, start, end in zip(part.index, part["start"].tolist(), part["end"].tolist(), strict=True):
                first, last = places(start), places(end - 1)
                if len(first) == len(last) == 1 and first[0][::2] == last[0][::2]:
                    low, high = sorted((first[0][1], last[0][1]))
                    if 1 / _MOST_STRETCH <= (high + 1 - low) / (end - start) <= _MOST_STRETCH:
                        rows.append((row, first[0][0], low, high + 1))
    moved = pd.DataFrame(rows, columns=["row", *intervals.COORDINATES]).sort_values("row")
    bounds = {column: moved[column].to_numpy(np.int64) for column in ("start", "end")}
    return regions.loc[moved["row"]].assign(chrom=pd.Categorical(moved["chrom"].astype("str")), **bounds)
