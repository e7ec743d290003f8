"""Summaries that leave out what is missing."""

import numpy as np


def quantile_of_known(values: np.ndarray, share: float) -> np.ndarray:
    """Of each row. NumPy's own `nanquantile` takes a row at a time."""
    ordered = np.sort(values, axis=1)
    place = share * np.maximum(np.count_nonzero(~np.isnan(values), axis=1) - 1, 0)
    rows = np.arange(len(values))
    below, above = ordered[rows, np.floor(place).astype(int)], ordered[rows, np.ceil(place).astype(int)]
    return below + (above - below) * (place % 1)
