"""Which of the model's fits scores a gene, and with what weights.

A fit has the required features and some groups of optional ones, and is named after those groups.
"""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from cislink.core.chromosomes import alias_key
from cislink.core.io.learned_model import LearnedFit, Weights
from cislink.core.methods.cells.across_samples import AcrossSamples
from cislink.core.methods.cells.learned_features import FEATURES

OTHER_SAMPLES, THEIR_EXPRESSION = "other samples", "their expression"
# A gene has a group if it has the first of its features.
OPTIONAL = {
    "expression": ["expression_rank"],
    "housekeeping": ["housekeeping"],
    OTHER_SAMPLES: ["promoter_breadth", "breadth", "variability"],
    THEIR_EXPRESSION: ["specificity", "covariation"],
}
FROM_OTHER_SAMPLES = [*OPTIONAL[OTHER_SAMPLES], *OPTIONAL[THEIR_EXPRESSION]]


def fit_name(groups: Iterable[str]) -> str:
    return " + ".join(["accessibility", *sorted(groups, key=list(OPTIONAL).index)])


def groups_of(fit: str) -> set[str]:
    return OPTIONAL.keys() & fit.split(" + ")


def features_of(fit: str) -> list[str]:
    left_out = {name for group in OPTIONAL.keys() - groups_of(fit) for name in OPTIONAL[group]}
    return [name for name in FEATURES if name not in left_out]


def without_other_samples(fit: str) -> str:
    return fit_name(groups_of(fit) - {OTHER_SAMPLES, THEIR_EXPRESSION})


def richest_fits(features: pd.DataFrame, fits: list[str]) -> pd.Categorical:
    """For each row, the fit with the most groups among those whose features it has."""
    has_group = features.reindex(columns=[names[0] for names in OPTIONAL.values()]).notna().to_numpy()
    codes = np.zeros(len(features), np.int8)
    for fit in sorted(fits, key=lambda fit: len(groups_of(fit))):
        needed = [group in groups_of(fit) for group in OPTIONAL]
        codes[has_group[:, needed].all(axis=1)] = fits.index(fit)
    return pd.Categorical.from_codes(codes, pd.Index(fits, dtype="str"))


def _blended(fits: Mapping[str, LearnedFit], fit: str, chrom: str, across: AcrossSamples | None) -> Weights:
    """trust × the fit + (1 − trust) × the same fit without other samples, so that few cell types change little."""

    def unseen(name: str) -> Weights:
        return fits[name].left_out.get(alias_key(chrom), fits[name].weights)

    if across is None or OTHER_SAMPLES not in groups_of(fit):
        return unseen(fit)
    trust = across.trust_in_expression if THEIR_EXPRESSION in groups_of(fit) else across.trust
    alone = unseen(without_other_samples(fit))
    return {name: trust * weight + (1 - trust) * alone.get(name, 0) for name, weight in unseen(fit).items()}


def weights_table(fits: Mapping[str, LearnedFit], chromosomes: list[str], across: AcrossSamples | None) -> pd.DataFrame:
    """A row for each `chrom` and `fit`: its weights as they were fitted without that chromosome."""
    return pd.DataFrame(
        [{"chrom": chrom, "fit": fit} | _blended(fits, fit, chrom, across) for chrom in chromosomes for fit in fits]
    )
