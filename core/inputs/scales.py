"""Putting a matrix on a linear scale, and noticing when its declared scale cannot be true."""

from pathlib import Path

import numpy as np

from cislink.core.errors import InputError
from cislink.core.io.text.numerals import THOUSANDS_POINTS, has_thousands_points, look_like_logs

_LARGEST_LOG = 64
_ROWS_TO_JUDGE = 1000
_LARGEST_TPM_SUM, _LARGEST_FPKM_SUM = 1.05e6, 3e6
_UNEVEN_SUMS = 1.2


def cannot_be_tpm(values: np.ndarray) -> bool:
    """TPM sums to a million in every sample, and FPKM to about that. Counts sum to each sample's own depth."""
    sums = values.sum(axis=0)
    if values.min() < 0 or look_like_logs(values):
        return False
    if not np.array_equal(values, np.rint(values)):
        return bool(np.median(sums) > _LARGEST_FPKM_SUM)
    are_uneven = len(values) >= _ROWS_TO_JUDGE and sums.max() > _UNEVEN_SUMS * sums.min()
    return bool(sums.max() > _LARGEST_TPM_SUM or are_uneven)


def linear(values: np.ndarray, scale: str, path: Path, key: str) -> np.ndarray:
    """`key` is the setting that declared the scale."""
    low, high = values.min(), values.max()
    if scale == "log2":
        if high > _LARGEST_LOG:
            raise InputError(f'{path}: values reach {high:,.0f}, too large for logs. Is {key} = "log2" right?')
        return np.exp2(values)
    cure = f'If they are logs, set {key} = "log2".'
    if low < 0:
        raise InputError(f"{path}: has negative values, which {scale} data cannot have. {cure}")
    judged = scale == "counts" or (scale == "tpm" and len(values) >= _ROWS_TO_JUDGE)
    if judged and look_like_logs(values):
        raise InputError(f"{path}: its values are fractions of at most {high:.1f}, so not {scale}. {cure}")
    if scale == "counts" and has_thousands_points(values):
        raise InputError(f"{path}: {THOUSANDS_POINTS}")
    return values
