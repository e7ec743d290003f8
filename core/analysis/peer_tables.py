"""A method's pairs joined to all that ABC's and IVEA's own layouts show."""

import numpy as np
import pandas as pd

from cislink.core.errors import InputError, listed
from cislink.core.io.writers.peer_layouts import abc_columns, ivea_columns
from cislink.core.methods.cells.pairs import midpoints
from cislink.core.study.result import MethodResult


def abc_layout(result: MethodResult, pairs: pd.DataFrame, sample: str | None = None) -> pd.DataFrame:
    """Any method's pairs in ABC's columns, which depend on the run alone, so that batches can be appended."""
    links = result.link_table(pairs, sample)
    links["midpoint_distance"] = np.abs(midpoints(links) - links["tss"].to_numpy(float))
    if result.method.abc_measures:
        links = links.join(result.method.abc_measures(result, pairs))
    return abc_columns(links)


def ivea_layout(result: MethodResult, pairs: pd.DataFrame) -> pd.DataFrame:
    """Any method's pairs in IVEA's BEDPE. Write it without a header."""
    links = result.link_table(pairs)
    if len(samples := links["sample"].unique()) > 1:
        raise InputError(f"IVEA's layout has no column for the cell type. Choose one sample of {listed(samples)}.")
    return ivea_columns(links)
