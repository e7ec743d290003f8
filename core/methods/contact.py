"""Contact between elements and genes, and the coarse band that the dashboard draws."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.inputs.contacts import Band, ContactMap
from cislink.core.io.contacts import matrices

DISPLAY_REACH = 2_000_000
_DISPLAY_RESOLUTION = 10_000


def strongest_contact(
    maps: Sequence[ContactMap],
    chrom: str,
    element_starts: np.ndarray,
    element_ends: np.ndarray,
    gene_starts: np.ndarray,
    gene_ends: np.ndarray,
) -> np.ndarray:
    """For each pair, the highest value in any map between a bin of the element and one of the gene's body.

    NaN where no map measures the pair. A loop that joins the two counts as infinite.
    """
    bounds = [np.asarray(side, np.int64) for side in (element_starts, element_ends, gene_starts, gene_ends)]
    strongest = np.full(len(bounds[0]), np.nan)
    for contact_map in maps:
        if not len(strongest) or not contact_map.covers(chrom):
            continue
        if contact_map.loops is not None:
            contact = _in_loops(contact_map.loops, chrom, *bounds)
        else:
            span = np.maximum(bounds[3] - bounds[0], bounds[1] - bounds[2]).max()
            contact = _in_band(contact_map.band(chrom, int(span)), *bounds)
        np.fmax(strongest, contact, out=strongest)
    return strongest


def _in_loops(
    loops: pd.DataFrame,
    chrom: str,
    starts: np.ndarray,
    ends: np.ndarray,
    gene_starts: np.ndarray,
    gene_ends: np.ndarray,
) -> np.ndarray:
    elements = pd.DataFrame({"chrom": pd.Categorical([chrom]).repeat(len(starts)), "start": starts, "end": ends})
    pairs, anchors = intervals.overlaps(elements, loops)
    other_starts, other_ends = (loops[side].to_numpy()[anchors] for side in ("other_start", "other_end"))
    contact = np.zeros(len(starts))
    contact[pairs[(other_starts < gene_ends[pairs]) & (gene_starts[pairs] < other_ends)]] = np.inf
    return contact


def _in_band(
    band: Band, starts: np.ndarray, ends: np.ndarray, gene_starts: np.ndarray, gene_ends: np.ndarray
) -> np.ndarray:
    bins = len(band.masked)
    measured_before = np.append(0, np.cumsum(~band.masked))

    def bins_under(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        last = np.maximum(left, right - 1)
        return np.clip(left // band.resolution, 0, bins), np.clip(last // band.resolution + 1, 0, bins)

    (first, stop), (gene_first, gene_stop) = bins_under(starts, ends), bins_under(gene_starts, gene_ends)
    measured = (measured_before[stop] > measured_before[first]) & (
        measured_before[gene_stop] > measured_before[gene_first]
    )
    pairs, rows = intervals.expand_ranges(first, stop)
    # With the rows laid end to end, a bin's contacts with a gene are one run of stored cells.
    full = matrices.symmetric(band.matrix)
    full.sort_indices()
    places = matrices.rows_of(full).astype(np.int64) * bins + full.indices
    run_starts = rows * bins + gene_first[pairs]
    order = np.argsort(run_starts)  # so that reduceat crosses each gap between runs once
    runs = np.searchsorted(places, np.stack([run_starts[order], (rows * bins + gene_stop[pairs])[order]], 1))
    contact = np.zeros(len(starts))
    if len(runs):
        highest = np.maximum.reduceat(np.append(full.data, 0), runs.ravel())[::2]
        np.maximum.at(contact, pairs[order], np.where(runs[:, 0] < runs[:, 1], highest, 0))
    return np.where(measured, contact, np.nan)


def display_resolution(contact_map: ContactMap) -> int:
    finest = contact_map.resolution or _DISPLAY_RESOLUTION
    return finest * max(1, round(_DISPLAY_RESOLUTION / finest))


def coarse_band(contact_map: ContactMap, chrom: str) -> pd.DataFrame:
    """`start1`, `start2` and `value` out to 2 Mb; empty for loops, or a chromosome that is not covered."""
    size = display_resolution(contact_map)
    matrix = matrices.from_cells(np.empty(0), np.empty(0), np.empty(0), 1)
    if contact_map.resolution and contact_map.covers(chrom):
        # Summing the map's own bins spares a second normalisation, which the file may not have.
        fine = contact_map.band(chrom, DISPLAY_REACH + size).matrix
        coarse = matrices.coarsened(fine, size // contact_map.resolution)
        matrix = matrices.near_diagonal(coarse, max(DISPLAY_REACH // size, 1))
    return pd.DataFrame(
        {
            "start1": (matrices.rows_of(matrix) * size).astype(np.int32),
            "start2": (matrix.indices * size).astype(np.int32),
            "value": matrix.data.astype(np.float32),
        }
    )
