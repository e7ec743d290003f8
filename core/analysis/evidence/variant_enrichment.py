"""Whether a method's linked elements hold more trait variants than its unlinked ones."""

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from cislink.core import intervals
from cislink.core.memoize import remembered
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study


def variants_and_bases(sites: pd.DataFrame, elements: pd.DataFrame) -> np.ndarray:
    """Merged first, since cell types have overlapping elements of their own."""
    merged = intervals.merge(elements)
    return np.array([intervals.overlaps_any(sites, merged).sum(), (merged["end"] - merged["start"]).sum()])


@remembered(4)
def _sites(study: Study) -> pd.DataFrame:
    variants = study.table("evidence.gwas")
    assert variants is not None, "the study has trait variants"
    return variants[intervals.COORDINATES].drop_duplicates(["chrom", "start"])


def _distal(result: MethodResult) -> np.ndarray:
    return (result.elements["element_class"] != "promoter").to_numpy()


@remembered(32)
def _in_all(study: Study, result: MethodResult) -> np.ndarray:
    return variants_and_bases(_sites(study), result.elements.loc[_distal(result), intervals.COORDINATES])


@remembered(64)
def enrichment_in_links(
    study: Study, result: MethodResult, cutoffs: tuple[tuple[str, float], ...] = ()
) -> dict[str, float] | None:
    """The ratio of variants per base outside promoters, with the exact 95% interval of a ratio of Poisson rates."""
    linked = np.zeros(len(result.elements), bool)
    linked[result.pairs["element"].to_numpy()[result.called(result.pairs, dict(cutoffs))]] = True
    distal = result.elements.loc[linked & _distal(result), intervals.COORDINATES]
    inside, bases = variants_and_bases(_sites(study), distal)
    outside, other_bases = _in_all(study, result) - (inside, bases)
    if not (bases and outside):
        return None
    # Given their total, the linked variants are binomial: Clopper and Pearson's interval, turned into odds per base.
    shares = {
        "fold": inside / (inside + outside),
        "lower": betaincinv(inside, outside + 1, 0.025) if inside else 0,
        "upper": betaincinv(inside + 1, outside, 0.975),
    }
    counts = {
        "linked_variants": inside,
        "linked_bases": bases,
        "unlinked_variants": outside,
        "unlinked_bases": other_bases,
    }
    return counts | {name: share / (1 - share) * other_bases / bases for name, share in shares.items()}
