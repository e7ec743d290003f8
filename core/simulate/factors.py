"""Planted transcription factors: genes of one lineage, whose motifs lie in the elements that it opens."""

import numpy as np
import pandas as pd

from cislink.core.simulate.world import World

_LEAST_OPENING = 1.5  # how much more open than elsewhere a lineage's own element is, in log2
_SITE_CHANCES = (0.7, 0.45)  # in such an element, for the lineage's first and second factor


def _above_other_lineages(world: World, levels: np.ndarray) -> np.ndarray:
    """Rows by lineages: the mean log2 level in the lineage's samples, less that in all other samples."""
    logs = np.log2(1 + levels)
    in_lineage = world.lineage[:, None] == np.unique(world.lineage)
    return logs @ (in_lineage / in_lineage.sum(axis=0) - ~in_lineage / np.maximum((~in_lineage).sum(axis=0), 1))


def plant_factors(world: World, counts: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """The factors (`factor` and `group`), and elements by factors: the chance of a planted site.

    They are chosen among the genes as already simulated, so planting them changes no other number.
    """
    expression = _above_other_lineages(world, (1e6 * counts / counts.sum()).to_numpy())
    signals = np.column_stack([world.signal(sample) for sample in range(len(world.samples))])
    opened = _above_other_lineages(world, signals) > _LEAST_OPENING
    groups = world.samples.groupby(world.lineage)["group"].first()
    taken = np.zeros(len(counts), bool)
    factors, chances = [], []
    for lineage, group in enumerate(groups):
        for chance in _SITE_CHANCES:
            gene = np.where(taken, -np.inf, expression[:, lineage]).argmax()
            taken[gene] = True
            factors.append({"factor": counts.index[gene], "group": group})
            chances.append(np.where(opened[:, lineage], chance, 0))
    return pd.DataFrame(factors), np.column_stack(chances)
