"""How far a set of links can be trusted, by the decoy genes that pass the same cut."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cislink.core.analysis.links import Links
from cislink.core.errors import InputError
from cislink.core.schema import EFFECTS
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

EVEN_ODDS = 0.5


@dataclass(frozen=True)
class Trust:
    """One effect's significant pairs, before any contact filter."""

    effect: str
    pairs: int
    weakest_p: float
    fdr: float  # empirical; NaN where it could not be measured
    other_chromosome: float  # decoy pairs that pass, scaled to as many tests as the real ones
    far: float  # likewise for genes 5 to 20 Mb away

    @property
    def sentence(self) -> str:
        if np.isnan(self.fdr):
            return f"The empirical FDR of the {self.effect} pairs cannot be measured with genes on one chromosome."
        if self.other_chromosome < 1:  # the estimate is then mostly the one false pair that it always allows for
            return (
                f"With genes from other chromosomes in their place, fewer than one {self.effect} pair passes, against "
                f"{self.pairs:,} real. Allowing for one false pair, the empirical FDR is {self.fdr:.0%}."
            )
        return (
            f"About {self.fdr:.0%} of the {self.pairs:,} significant {self.effect} pairs are likely false: "
            f"with genes from other chromosomes in their place, {self.other_chromosome:,.0f} pass the same test."
        )

    @property
    def suggests_copy_number(self) -> bool:
        """Far genes pass more often than others, by more than chance and by enough to matter.

        Two Poisson counts differ with the variance of their sum. Pairs pass in clumps, hence four deviations.
        """
        excess = self.far - self.other_chromosome
        beyond_chance = excess > 4 * np.sqrt(self.far + self.other_chromosome)
        return bool(beyond_chance and excess > max(0.15 * self.other_chromosome, 0.01 * self.pairs))


def trust_of(links: Links) -> list[Trust]:
    """An entry for each effect that has significant pairs; none for a method without a null."""
    result, decoys = links.result, links.result.decoy_counts
    if decoys is None:
        return []
    pairs, significant = result.pairs, np.ones(len(result.pairs), bool)
    for cutoff in result.rule:
        if cutoff.column != "contact":
            significant &= cutoff.passes(pairs, links.cutoffs.get(cutoff.key))
    trusts = []
    for code, effect in enumerate(EFFECTS):
        of_effect = significant & (pairs["effect"].cat.codes.to_numpy() == code)
        if not of_effect.any():
            continue
        false = other_chromosome = far = weakest = 0.0
        for band in np.flatnonzero(np.bincount(decoys.bands[of_effect])):
            chosen = of_effect & (decoys.bands == band)
            p, rate = (float(pairs[column].to_numpy()[chosen].max()) for column in ("p_value", "empirical_fdr"))
            counts = decoys.by_p[(decoys.by_p["effect"] == effect) & (decoys.by_p["band"] == band)]
            false += rate * int(chosen.sum())
            other_chromosome += float(np.interp(p, counts["p"], counts["other_chromosome"]))
            far += float(np.interp(p, counts["p"], counts["far"]))
            weakest = max(weakest, p)
        total = int(of_effect.sum())
        trusts.append(Trust(effect, total, weakest, false / total, other_chromosome, far))
    return trusts


def expected_precision(links: Links, sample: str | None = None) -> float:
    """The mean chance of the links that are no gene's own promoter; NaN where the score is no probability."""
    scores = links.scores_in(sample)[~links.self_promoter]
    if not links.result.method.score_is_probability or np.isnan(scores).all():
        return np.nan
    return float(np.nanmean(scores))


def measured_yields(study: Study) -> dict[MethodResult, pd.DataFrame]:
    """For each method that measured its error rate, the pairs of each effect at each empirical FDR."""
    decoys = {result: result.decoy_counts for result in study.results}
    return {result: counts.yields for result, counts in decoys.items() if counts and counts.yields is not None}


def links_at_same_error(study: Study, rate: float = 0.1) -> pd.DataFrame:
    """For each method that measures its error rate, the pairs that it finds at this empirical FDR.

    The columns are method, title, enhancer, silencer and total. No other threshold applies, so these are not
    CAPP's links, which go by q and contact. The rate is rounded down to a multiple of 0.001.
    """
    if not 0.001 <= rate <= 1:
        raise InputError(f"An error rate must lie between 0.001 and 1, and {rate:g} does not.")
    rows = []
    for result, yields in measured_yields(study).items():
        counts = yields.loc[yields["rate"] <= rate + 1e-9, EFFECTS].iloc[-1].tolist()
        rows.append((result.name, result.title, *counts, sum(counts)))
    return pd.DataFrame(rows, columns=["method", "title", *EFFECTS, "total"])
