"""A simulated genome: chromosomes, nested domains, elements, genes and blocks of copy number."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.simulate.recipe import Recipe

_SLOT = 400  # elements start on this grid, so that none overlap


@dataclass(frozen=True)
class Genome:
    lengths: dict[str, int]
    domains: pd.DataFrame  # `outer` ones, which never touch, and those nested in them
    elements: pd.DataFrame  # with `domain` and `block`: the row of the one that holds it, or -1
    genes: pd.DataFrame  # likewise, and `promoter`: the element at its TSS
    blocks: pd.DataFrame


def _domains(rng: np.random.Generator, lengths: dict[str, int], recipe: Recipe) -> pd.DataFrame:
    step, rows = recipe.resolution, []
    for chrom, length in lengths.items():
        start = step * int(rng.integers(2, 12))
        while (room := (length - start) // step - 1) >= 12:
            bins = int(np.clip(rng.lognormal(np.log(recipe.domain_length / step), 0.55), 12, room))
            rows.append((chrom, start, start + bins * step, True))
            cuts = np.unique(np.r_[0, rng.integers(bins, size=rng.integers(1, 4)), bins]) * step + start
            inner = zip(cuts[:-1], cuts[1:], strict=True)
            rows += [(chrom, low, high, False) for low, high in inner if 6 * step <= high - low < bins * step]
            start += (bins + int(rng.integers(2, 4 + bins // 6))) * step
    return pd.DataFrame(rows, columns=[*intervals.COORDINATES, "outer"])


def _elements(rng: np.random.Generator, lengths: dict[str, int], count: int) -> pd.DataFrame:
    slots = np.cumsum([length // _SLOT - 5 for length in lengths.values()])
    taken = np.sort(rng.choice(slots[-1], count, replace=False))
    chromosome = np.searchsorted(slots, taken, side="right")
    start = (taken - np.r_[0, slots][chromosome]) * _SLOT + rng.integers(100, size=count)
    room = np.diff(taken, append=slots[-1] + 5) * _SLOT - 110
    length = np.minimum(rng.lognormal(np.log(600), 0.45, count).clip(200, 1800).astype(np.int64), room)
    chrom = pd.Categorical.from_codes(chromosome, list(lengths))
    return pd.DataFrame({"chrom": chrom, "start": start, "end": start + length})


def _genes(rng: np.random.Generator, elements: pd.DataFrame, lengths: dict[str, int], count: int) -> pd.DataFrame:
    promoter = np.sort(rng.choice(len(elements), count, replace=False))
    genes = elements.iloc[promoter].reset_index(drop=True)
    tss = (genes["start"] + genes["end"]) // 2
    forward = rng.random(count) < 0.5
    length = rng.lognormal(np.log(20_000), 0.9, count).clip(1_000, 400_000).astype(np.int64)
    numbers = pd.Series(np.arange(1, count + 1)).astype("str")
    return genes.assign(
        start=np.where(forward, tss, np.maximum(tss - length, 0)),
        end=np.where(forward, np.minimum(tss + length, genes["chrom"].map(lengths).astype(np.int64)), tss),
        strand=np.where(forward, "+", "-"),
        tss=tss,
        gene="SIMG" + numbers,  # no real gene has such a name
        gene_id="SIMID" + numbers.str.zfill(6),
        promoter=promoter,
    )


def _blocks(rng: np.random.Generator, lengths: dict[str, int], share: float, size: int) -> pd.DataFrame:
    tiles = [
        (chrom, start, start + size) for chrom, length in lengths.items() for start in range(0, length - size + 1, size)
    ]
    count = min(int(np.ceil(share * sum(lengths.values()) / size)), len(tiles))
    chosen = [tiles[place] for place in np.sort(rng.permutation(len(tiles))[:count])]
    return pd.DataFrame(chosen, columns=intervals.COORDINATES)


def _holder(elements: pd.DataFrame, holders: pd.DataFrame) -> np.ndarray:
    """For each element, the row of the interval that holds its middle, or -1."""
    rows = np.full(len(elements), -1)
    middles = elements.assign(middle=(elements["start"] + elements["end"]) // 2)
    element, holder = intervals.overlaps(intervals.around(middles, "middle", 0, 1), holders)
    rows[element] = holders.index[holder]
    return rows


def make_genome(rng: np.random.Generator, recipe: Recipe) -> Genome:
    lengths = {f"chr{number}": size * 10**6 for number, size in enumerate(recipe.chromosome_megabases, 1)}
    domains, elements = _domains(rng, lengths, recipe), _elements(rng, lengths, recipe.elements)
    # Its own stream, so that switching copy number off leaves the rest as it was.
    blocks = _blocks(rng.spawn(1)[0], lengths, recipe.copy_number_share, recipe.copy_number_length)
    elements = elements.assign(domain=_holder(elements, domains[domains["outer"]]), block=_holder(elements, blocks))
    return Genome(lengths, domains, elements, _genes(rng, elements, lengths, recipe.genes), blocks)
