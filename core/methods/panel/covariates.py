"""Columns of the sample sheet as numbers to regress out."""

import numpy as np
import pandas as pd

from cislink.core.errors import InputError, listed, suggestion
from cislink.core.io.text.layout import MISSING
from cislink.core.io.text.table import plain_name


def _column(samples: pd.DataFrame, name: str, sheet: object) -> pd.Series:
    known = [column for column in samples if column not in ("sample", "tested")]
    alike = [column for column in known if plain_name(column) == plain_name(name)]
    if name not in known and len(alike) == 1:
        name = alike[0]
    if name not in known:
        raise InputError(f"{sheet}: has no column '{name}' to use as a covariate. {suggestion(name, known)}")
    if (blank := samples[name].isna() | samples[name].isin(set(MISSING) - {"None"})).any():  # None may be a treatment
        raise InputError(
            f"{sheet}: the covariate '{name}' is missing for {listed(samples['sample'][blank])}. "
            "Fill it in, or leave that covariate out."
        )
    return samples[name]


def covariate_matrix(
    samples: pd.DataFrame, categories: list[str], numbers: list[str], sheet: object = "The sample sheet"
) -> np.ndarray:
    """Tested samples by terms: a column for each value of a category, and the ranks of each number."""
    samples = samples[samples["tested"]]
    terms = [pd.get_dummies(_column(samples, name, sheet)).to_numpy(float) for name in categories]
    for name in numbers:
        values = pd.to_numeric(_column(samples, name, sheet), errors="coerce")
        if values.isna().any():
            raise InputError(
                f"{sheet}: the covariate '{name}' is not a number for {listed(samples['sample'][values.isna()])}. "
                "Correct it, or list it under 'covariates', which takes categories."
            )
        terms.append(values.rank().to_numpy()[:, None])
    return np.hstack([np.empty((len(samples), 0)), *terms])
