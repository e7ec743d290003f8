"""How many cell types a study's samples amount to, and so how far what differs between them can be trusted."""

import numpy as np

_STRONG_SHARE = 0.1  # of a sample's open elements
_UNLIKE = 0.2  # between two cell types, at least this share of one's strong elements is closed in the other
_ONE_CELL_TYPE = 1.2  # with noise
_ENOUGH_CELL_TYPES = 6  # about as many as the samples that the learned model was fitted with


def likeness(scores: np.ndarray) -> np.ndarray:
    """Samples by samples: 1 for donors of one cell type, and 0 for two cell types.

    `scores` is samples by distal elements, and missing where closed. Of the two ways to compare a pair the closer
    counts, so that a shallow sample is like a deep one.
    """
    is_closed = np.isnan(scores)
    is_strong = np.zeros(scores.shape, np.float32)
    for sample in np.flatnonzero(~is_closed.all(axis=1)):
        is_strong[sample] = scores[sample] >= np.nanquantile(scores[sample], 1 - _STRONG_SHARE)
    strong_counts = np.maximum(is_strong.sum(axis=1, keepdims=True), 1)
    closed_in_other = is_strong @ is_closed.astype(np.float32).T / strong_counts
    return 1 - np.minimum(np.minimum(closed_in_other, closed_in_other.T) / _UNLIKE, 1)


def count_cell_types(alike: np.ndarray) -> float:
    """Each sample counts as one over the number of samples like it, itself included. `alike` is from `likeness`."""
    return float((1 / alike.sum(axis=1)).sum())


def trust_in(cell_types: float) -> float:
    """From 0 for one cell type to 1 for six or more, with the logarithm of their number."""
    if cell_types < _ONE_CELL_TYPE:
        return 0
    return min(float(np.log(cell_types) / np.log(_ENOUGH_CELL_TYPES)), 1)
