"""Putting a matrix on a linear scale, and noticing when its declared scale cannot be true."""

from pathlib import Path

import numpy as np

from cislink.core.errors import InputError

_LARGEST_LOG = 64
_LARGEST_LOG_COUNT = 30
_ROWS_TO_JUDGE = 1000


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
    if judged and high < _LARGEST_LOG_COUNT and (values[values > 0] % 1 != 0).mean() > 0.5:
        raise InputError(f"{path}: its values are fractions of at most {high:.1f}, so not {scale}. {cure}")
    return values
