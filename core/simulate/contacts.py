"""Simulated Hi-C: counts that decay with distance, rise inside domains and peak at planted links."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cislink.core.simulate.world import World

_BAND = 2_000_000
_COUNT_AT_100_KB = 22
_LOOP_COUNT = 30


def _expected(world: World, chrom: str, links: pd.DataFrame) -> np.ndarray:
    """Bins by offsets from the diagonal."""
    step, genome = world.recipe.resolution, world.genome
    bins, offsets = genome.lengths[chrom] // step, np.arange(_BAND // step)
    depth = _COUNT_AT_100_KB * step / 10_000
    expected = np.tile(depth * 100_000 / (np.maximum(offsets, 0.6) * step), (bins, 1))
    for domain in genome.domains[genome.domains["chrom"] == chrom].itertuples():
        first, stop = domain.start // step, domain.end // step
        inside = np.arange(first, stop)[:, None] + offsets < stop
        expected[first:stop] *= np.where(inside, 2.2 if domain.outer else 1.6, 1)
    ends = np.sort(links.loc[links["chrom"] == chrom, ["start", "tss"]].to_numpy() // step, axis=1)
    ends = ends[ends[:, 1] - ends[:, 0] < len(offsets)]
    expected[ends[:, 0], ends[:, 1] - ends[:, 0]] += _LOOP_COUNT
    on_chromosome = np.arange(bins)[:, None] + offsets < bins
    return np.where(on_chromosome, expected, 0)


def pixels(world: World) -> Iterator[pd.DataFrame]:
    """Each chromosome's raw counts, with bins numbered along the whole genome."""
    rng, links = world.rng("contacts"), world.programs.links()
    links = world.genome.elements.take(links["element"]).assign(tss=world.genome.genes["tss"].array[links["gene_row"]])
    before = 0
    for chrom in world.genome.lengths:
        expected = _expected(world, chrom, links)
        bins, width = expected.shape
        bias = rng.lognormal(0, 0.15, bins + width)
        partner_bias = np.lib.stride_tricks.sliding_window_view(bias, width)[:bins]
        counts = rng.poisson(expected * bias[:bins, None] * partner_bias)
        row, offset = np.nonzero(counts)
        yield pd.DataFrame({"bin1_id": before + row, "bin2_id": before + row + offset, "count": counts[row, offset]})
        before += bins
