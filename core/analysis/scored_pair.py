"""One pair's scores in every sample that has it."""

import numpy as np
import pandas as pd

from cislink.core.memoize import remembered
from cislink.core.study.result import MethodResult


@remembered(16)
def scored_rows(result: MethodResult, element: int, gene_row: int) -> pd.DataFrame:
    """The pair's rows: one for each sample that shares it, or each effect that an import gives it. None if unscored."""
    elements = result.pairs["element"].to_numpy()
    first, stop = np.searchsorted(elements, np.array([element, element + 1], elements.dtype))
    pairs = result.pairs.iloc[first:stop]
    if result.shared_samples and owner_of(result, element) is None:
        pairs = result.all_pairs(np.array([gene_row]), result.shared_samples)
    elif not (pairs["gene_row"] == gene_row).any():
        pairs = result.all_pairs(np.array([gene_row]), owner_of(result, element))
    return pairs[(pairs["element"] == element) & (pairs["gene_row"] == gene_row)]


def owner_of(result: MethodResult, element: int) -> str | None:
    """The sample that has the element to itself."""
    sample = result.elements["sample"].iloc[element] if "sample" in result.elements else None
    return sample if pd.notna(sample) else None
