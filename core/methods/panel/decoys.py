"""Decoy genes: stand-ins that an element cannot regulate, to measure how often chance passes the test."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.methods.panel.ranks import rank_rows

_DRAWS = 10
_NULL_PAIRS = 20_000_000
_LOOKALIKES = 40
_FAR_PAIRS = 2_000_000
_FAR = (5_000_000, 20_000_000)


@dataclass(frozen=True)
class Decoys:
    """Gene rows by draws: the row of each decoy, or -1. None where the study has no such genes."""

    other_chromosome: np.ndarray | None
    far: np.ndarray | None
    far_stride: int  # far genes only give a count, so one element in this many is enough


def draw_decoys(genes: pd.DataFrame, expression: np.ndarray, usable: np.ndarray, pairs: int) -> Decoys:
    """Decoys for the usable genes, from among them, for a study with this many real pairs."""
    rows = np.flatnonzero(usable)

    def as_rows(positions: np.ndarray | None) -> np.ndarray | None:
        if positions is None or (positions < 0).all():
            return None
        decoys = np.full((len(genes), positions.shape[1]), -1)
        decoys[rows] = np.where(positions < 0, -1, rows[positions])
        return decoys

    draws = int(np.clip(_NULL_PAIRS // max(pairs, 1), 1, _DRAWS))
    other = _other_chromosome(genes[usable], expression[usable], draws)
    return Decoys(as_rows(other), as_rows(_far(genes[usable], draws)), pairs * draws // _FAR_PAIRS + 1)


def _random_bits(genes: pd.DataFrame, columns: int) -> np.ndarray:
    """Random integers that follow from each gene's name, so that no order of rows or of work changes them."""
    seeds = pd.util.hash_array(genes["gene"].to_numpy(object))
    return pd.util.hash_array((seeds[:, None] + np.arange(columns, dtype=np.uint64)).ravel()).reshape(-1, columns)


def _other_chromosome(genes: pd.DataFrame, expression: np.ndarray, draws: int) -> np.ndarray | None:
    """Genes by draws: positions in `genes` of ones on other chromosomes, alike in level and spread.

    None where all the genes are on one chromosome.
    """
    from scipy.spatial import KDTree  # slow to import, and the dashboard never needs it

    chromosome, names = pd.factorize(genes["chrom"])
    if len(names) < 2:
        return None
    traits = np.round([expression.mean(axis=1), expression.std(axis=1)], 9)
    points = rank_rows(traits).centred.T.astype(np.float64)
    decoys = np.empty((len(genes), draws), np.int64)
    for code in range(len(names)):
        real, others = np.flatnonzero(chromosome == code), np.flatnonzero(chromosome != code)
        count = min(_LOOKALIKES, len(others))
        _, nearest = KDTree(points[others], balanced_tree=False).query(points[real], k=range(1, count + 1))
        shuffled = np.argsort(_random_bits(genes.iloc[real], count), axis=1)[:, np.arange(draws) % count]
        decoys[real] = others[np.take_along_axis(nearest, shuffled, axis=1)]
    return decoys


def _far(genes: pd.DataFrame, draws: int) -> np.ndarray:
    """Sorted genes by draws: positions of ones 5 to 20 Mb along the same chromosome, or -1.

    Copy number ties such genes to each other, and regulation does not.
    """
    tss = intervals.on_one_axis(genes, "tss", intervals.chromosomes_of(genes))
    near, far = _FAR
    # Each gene's candidates are two runs of rows, one on either side of it.
    left, left_stop, right, right_stop = (
        np.searchsorted(tss, tss + step)[:, None] for step in (-far, -near, near, far)
    )
    on_left = left_stop - left
    choices = on_left + right_stop - right
    pick = (_random_bits(genes, draws) % np.maximum(choices, 1).astype(np.uint64)).astype(np.int64)
    return np.where(choices == 0, -1, np.where(pick < on_left, left + pick, right + pick - on_left))
