"""Putting a matrix on a linear scale, and noticing when its declared scale cannot be true."""

from pathlib import Path

import numpy as np

from cislink.core.errors import InputError
from cislink.core.io.text.numerals import look_like_logs

_LARGEST_LOG = 64
_ROWS_TO_JUDGE = 1000
_LARGEST_TPM_SUM, _LARGEST_FPKM_SUM = 1.05e6, 3e6
_UNEVEN_SUMS = 1.2


def _has_thousands_points(values: np.ndarray) -> bool:
    """Such counts are whole up to 999, and the larger ones read as fractions of at least 1, with three decimals."""
    fractions = values[values % 1 != 0]
    if len(fractions) < 5 or len(fractions) > 0.9 * np.count_nonzero(values) or fractions.min() < 1:
        return False
    thousandths = np.rint(fractions * 1000)
    return np.allclose(fractions * 1000, thousandths, rtol=0, atol=1e-6) and (thousandths % 10 != 0).mean() > 0.5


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
    if scale == "counts" and high < 1000 and _has_thousands_points(values):
        raise InputError(f"{path}: its counts seem to have a point between thousands (1.038). Save them without it.")
    return values
