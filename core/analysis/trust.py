"""How far a set of links can be trusted, by the decoy genes that pass the same cut."""

from dataclasses import dataclass

import numpy as np

from cislink.core.analysis.links import Links
from cislink.core.schema import EFFECTS


@dataclass(frozen=True)
class Trust:
    """One effect's significant pairs, before any contact filter."""

    effect: str
    pairs: int
    weakest_p: float
    false_share: float  # NaN where it could not be measured
    other_chromosome: float  # decoy pairs that pass, scaled to as many tests as the real ones
    far: float  # likewise for genes 5 to 20 Mb away

    @property
    def sentence(self) -> str:
        if np.isnan(self.false_share):
            return f"The false share of the {self.effect} pairs cannot be measured with genes on one chromosome."
        return (
            f"About {self.false_share:.0%} of the {self.pairs:,} significant {self.effect} pairs are likely false: "
            f"with genes from other chromosomes in their place, {self.other_chromosome:,.0f} pass the same test."
        )

    @property
    def suggests_copy_number(self) -> bool:
        return self.far > 1.5 * self.other_chromosome + 5 and self.far > 0.1 * self.pairs


def trust_of(links: Links) -> list[Trust]:
    """An entry for each effect that has significant pairs; none for a method without a null."""
    run = links.run
    if not run.has_table("nulls"):
        return []
    pairs, significant = run.pairs, np.ones(len(run.pairs), bool)
    for cutoff in run.rule:
        if cutoff.column != "contact":
            significant &= cutoff.passes(pairs, links.cutoffs.get(cutoff.key))
    found, nulls = [], run.table("nulls")
    for code, effect in enumerate(EFFECTS):
        chosen = significant & (pairs["effect"].cat.codes.to_numpy() == code)
        if chosen.any():
            p, rate = (float(pairs[column].to_numpy()[chosen].max()) for column in ("p_value", "empirical_fdr"))
            null = nulls[nulls["effect"] == effect]
            passing = (float(np.interp(p, null["p"], null[name])) for name in ("other_chromosome", "far"))
            found.append(Trust(effect, int(chosen.sum()), p, rate, *passing))
    return found
