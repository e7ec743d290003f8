"""Sex, which moves elements and genes of X and Y together. Decoy genes from other chromosomes cannot show that."""

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.chromosomes import alias_key
from cislink.core.io.text.table import plain_name
from cislink.core.methods.panel.ranks import RankTests, rank_rows

_SILENT_SHARE = 0.02  # of the highest sample's level: misplaced reads give a female under 1% of a male's Y
_LEAST_LEVEL = 1e-5  # of all expression; a male's Y has ten times that
_SEX_BIAS_P = 0.01


def _on(genes: pd.DataFrame, *keys: str) -> np.ndarray:
    return genes["chrom"].isin([name for name in intervals.chromosomes_of(genes) if alias_key(name) in keys]).to_numpy()


def _stated(samples: pd.DataFrame) -> np.ndarray | None:
    """The tested samples of one sex, where the sample sheet gives each of them one of two."""
    for column in samples:
        if plain_name(column) in ("sex", "gender"):
            sexes = (
                samples.loc[samples["tested"], column].astype("str").str.lower().replace({"male": "m", "female": "f"})
            )
            if sexes.notna().all() and sexes.nunique() == 2:
                return (sexes == sexes.iloc[0]).to_numpy()
    return None


def _shown(genes: pd.DataFrame, expression: np.ndarray) -> np.ndarray | None:
    """The tested samples of one sex, by Y's own genes. None unless some are silent and some not.

    XIST would not do, since many tumours lose it.
    """
    is_measured = ~np.isnan(expression).all(axis=1)
    markers = _on(genes, "y") & ~genes["gene"].isin(genes["gene"][_on(genes, "x")]).to_numpy() & is_measured
    if not markers.any():
        return None
    levels = np.expm1(expression[is_measured])
    levels -= levels.min()  # logs may have had a constant added
    share = levels[markers[is_measured]].sum(axis=0) / levels.sum(axis=0)
    is_silent = share < _SILENT_SHARE * share.max()
    return is_silent if is_silent.any() and share.max() > _LEAST_LEVEL else None


def follows_sex(genes: pd.DataFrame, expression: np.ndarray, samples: pd.DataFrame) -> np.ndarray:
    """For each gene: the tested samples are of both sexes, and it lies on Y, or on X and differs between them."""
    follows = np.zeros(len(genes), bool)
    if not _on(genes, "x", "y").any():
        return follows
    one_sex = _stated(samples)
    if one_sex is None:
        one_sex = _shown(genes, expression)
    if one_sex is not None:
        on_x = _on(genes, "x")
        tests = RankTests(one_sex[None], rank_rows(np.nan_to_num(expression[on_x])))
        follows[on_x] = 2 * tests.p_smaller()[0] < _SEX_BIAS_P
        follows |= _on(genes, "y")
    return follows
