"""Moving intervals to another genome build through a UCSC chain file."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core import builds, intervals
from cislink.core.chromosomes import Chromosomes
from cislink.core.errors import InputError
from cislink.core.io.text.files import line_chunks, read_utf8

_MOST_STRETCH = 2
_CHAIN_LINE = re.compile(rb"(?m)^chain\s+\S+\s+(\S+)\s+(\d+)\s+\S\s+\d+\s+\d+\s+(\S+)\s+(\d+)")


def chain_builds(chain: Path) -> tuple[str | None, str | None]:
    """The builds that a chain lifts from and to, where its chromosomes' lengths show them."""
    lines = _CHAIN_LINE.findall(next(line_chunks(chain), b""))
    old = {name.decode(errors="replace"): int(length) for name, length, _, _ in lines}
    new = {name.decode(errors="replace"): int(length) for _, _, name, length in lines}
    return builds.build_with_lengths(old), builds.build_with_lengths(new)


def _blocks(chain: Path) -> pd.DataFrame:
    """A chain's gapless blocks: each one's place in the old build, and that of its first base in the new.

    A header line gives where a chain begins in both. Each further line is a block's size and the gaps after it.
    """
    _, *chains = re.split(rb"(?m)^chain[ \t]", re.sub(rb"(?m)^#.*", b"", read_utf8(chain)))
    if not chains:
        raise InputError(f"{chain}: is not a chain file, such as hg19ToHg38.over.chain.gz.")
    heads, lines = [], []
    try:
        for text in chains:
            head, _, body = text.partition(b"\n")
            _, chrom, _, _, start, end, new_chrom, new_length, strand, new_start, *_ = head.decode().split()
            heads.append((chrom, int(start), int(end), new_chrom, int(new_length), strand == "-", int(new_start)))
            lines.append(np.array([*body.split(), 0, 0], np.int64).reshape(-1, 3))  # the last block has no gaps
    except (ValueError, OverflowError) as error:
        raise InputError(f"{chain}: is not a whole chain file. Copy or download it again.") from error
    columns = ["chrom", "start", "end", "new_chrom", "new_length", "reversed", "new_start"]
    chain_of_block = np.repeat(np.arange(len(heads)), list(map(len, lines)))
    blocks = pd.DataFrame(heads, columns=columns).take(chain_of_block).reset_index(drop=True)
    sizes, old_gaps, new_gaps = np.concatenate(lines).T
    for column, steps in ("start", sizes + old_gaps), ("new_start", sizes + new_gaps):
        blocks[column] += pd.Series(steps).groupby(chain_of_block).cumsum() - steps
    is_last = np.r_[np.diff(chain_of_block) > 0, True]
    if (blocks["start"] + sizes != blocks["end"])[is_last].any():
        raise InputError(f"{chain}: is not a whole chain file. Copy or download it again.")
    return blocks.assign(end=blocks["start"] + sizes)


def _lift_bases(bases: pd.DataFrame, blocks: pd.DataFrame) -> pd.DataFrame:
    """Each base that maps to one place: its new `chrom` and `position`, and whether `reversed`. Indexed by row."""
    row, block = intervals.overlaps(bases, blocks)
    is_unique = np.bincount(row)[row] == 1
    row, hits = row[is_unique], blocks.take(block[is_unique]).set_axis(row[is_unique])
    along = hits["new_start"] + bases["start"].to_numpy()[row] - hits["start"]
    position = along.mask(hits["reversed"], hits["new_length"] - 1 - along)
    return pd.DataFrame({"chrom": hits["new_chrom"], "position": position, "reversed": hits["reversed"]})


def lift(regions: pd.DataFrame, chain: Path) -> pd.DataFrame:
    """The rows that can be lifted, at their new place and with their index.

    Both ends must map to one place each, on one chromosome and strand, at half to twice the old length.
    """
    blocks = _blocks(chain)
    spelled = Chromosomes(blocks["chrom"].unique()).respell(regions)
    first = _lift_bases(intervals.around(spelled, "start", 0, 1), blocks)
    last = _lift_bases(intervals.around(spelled, "end", 1, 0), blocks)
    first, last = first.align(last, join="inner", axis=0)
    start = np.minimum(first["position"], last["position"]).to_numpy()
    end = np.maximum(first["position"], last["position"]).to_numpy() + 1
    moved = regions.take(first.index)
    stretch = (end - start) / (moved["end"] - moved["start"]).to_numpy()
    in_one_piece = ((first["chrom"] == last["chrom"]) & (first["reversed"] == last["reversed"])).to_numpy()
    kept = in_one_piece & (stretch >= 1 / _MOST_STRETCH) & (stretch <= _MOST_STRETCH)
    chrom = pd.Categorical(first["chrom"][kept].astype("str"))
    return moved[kept].assign(chrom=chrom, start=start[kept], end=end[kept]).sort_index()
