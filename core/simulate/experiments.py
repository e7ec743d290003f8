"""Simulated stand-ins for outside results: another program's links, CRISPR, GWAS, eQTLs and gene sets."""

from functools import cached_property

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.intervals import COORDINATES
from cislink.core.simulate.world import World

_REACH = 400_000
_TRAITS, _LOCI_A_TRAIT, _SETS = 3, 45, 40


class Experiments:
    """Each sees the planted links in part, and with errors. `sample` is the one that they were done in."""

    def __init__(self, world: World, sample: int) -> None:
        self.world, self.name = world, world.samples["sample"][sample]
        self.elements, self.genes = world.genome.elements[COORDINATES], world.genome.genes
        self.signal = world.signal(sample)
        self.active = self.signal > np.quantile(self.signal, 0.999) / 100
        self.planted = world.programs.links()
        element, gene_row = intervals.overlaps(self.elements, intervals.around(self.genes, "tss", _REACH, _REACH))
        near = pd.DataFrame({"element": element, "gene_row": gene_row}).sort_values(["element", "gene_row"])
        near = near[~near["element"].isin(self.genes["promoter"])].merge(self.planted, how="left")
        self.unlinked = near.loc[near["effect"].isna(), ["element", "gene_row"]]

    def _spelled(self, pairs: pd.DataFrame) -> pd.DataFrame:
        return pairs.join(self.elements, on="element").join(self.genes[["gene", "gene_id", "tss"]], on="gene_row")

    @cached_property
    def peer_links(self) -> pd.DataFrame:
        """Half of the planted links, on elements with other bounds; wrong genes; and some on no element at all."""
        rng = self.world.rng("peer")
        right = self.planted.sample(frac=0.5, random_state=rng)
        chance = 1 + np.where(self.active, 6, 0) + np.where(self.world.programs.of_element >= 0, 6, 0)
        weights = chance[self.unlinked["element"]]
        wrong = self.unlinked.iloc[rng.choice(len(weights), len(right), replace=False, p=weights / weights.sum())]
        wrong = wrong.assign(effect=np.where(rng.random(len(wrong)) < 0.3, "silencer", "enhancer"))
        links = self._spelled(pd.concat([right.assign(size=0.62), wrong.assign(size=0.48)], ignore_index=True))
        astray = (links.index >= len(right)) & (rng.random(len(links)) < 0.3)
        middle = (links["start"] + links["end"]) // 2 + rng.integers(-90, 90, len(self.elements))[links["element"]]
        middle = np.maximum(middle - np.where(astray, 6_000, 0), 200)
        weight = rng.normal(links["size"], 0.12).clip(0.2, 0.99) * np.where(links["effect"] == "silencer", -1, 1)
        return intervals.sort(links.assign(start=middle - 200, end=middle + 200, weight=weight.round(4)))

    def peca_table(self) -> pd.DataFrame:
        links = self.peer_links
        names = links["chrom"].astype("str") + "_" + links["start"].astype("str") + "_" + links["end"].astype("str")
        return pd.DataFrame({"RE": names, "TG": links["gene"], "Weight": links["weight"]})

    def crispr_table(self) -> pd.DataFrame:
        """Active elements, perturbed. A planted enhancer shows nine times in ten, and a few other pairs by chance."""
        rng = self.world.rng("crispr")
        planted, unlinked = (pairs[self.active[pairs["element"]]] for pairs in (self.planted, self.unlinked))
        pairs = pd.concat([planted, unlinked.sample(min(len(unlinked), 8 * len(planted)), random_state=rng)])
        pairs = intervals.sort(self._spelled(pairs))
        regulated = rng.random(len(pairs)) < np.where(pairs["effect"] == "enhancer", 0.9, 0.004)
        rise, fall = np.where(pairs["effect"] == "silencer", 0.25, 0), np.where(regulated, 0.3, 0)
        size = rng.normal(rise - fall, 0.05)
        columns = {"measuredGeneSymbol": pairs["gene"], "EffectSize": size.round(3), "Regulated": regulated}
        return pairs[COORDINATES].assign(**columns, CellType=self.name, Reference="simulated")

    @cached_property
    def _causal(self) -> pd.DataFrame:
        """Each trait's loci: planted links that are active in one lineage."""
        rng, world, parts = self.world.rng("traits"), self.world, []
        for trait in range(min(_TRAITS, world.recipe.lineages)):
            members = np.flatnonzero(world.lineage == trait).tolist()
            share_open = np.mean([world.signal(sample) > 8 for sample in members], axis=0)
            weights = share_open[self.planted["element"]] ** 4 + 1e-9
            loci = min(_LOCI_A_TRAIT, len(weights))
            chosen = rng.choice(len(weights), loci, replace=False, p=weights / weights.sum())
            parts.append(self.planted.iloc[chosen].assign(trait=f"Simulated trait {'ABC'[trait]}"))
        links = pd.concat(parts, ignore_index=True)
        return self._spelled(links.drop_duplicates(["trait", "element"], ignore_index=True))

    def gwas_table(self) -> pd.DataFrame:
        """Credible sets. The causal variant is not always the likeliest, and its neighbours lie outside elements."""
        rng = self.world.rng("gwas")
        loci = self._causal.loc[self._causal.index.repeat(rng.integers(2, 9, len(self._causal)))]
        causal = ~loci.index.duplicated()
        in_element = rng.integers(loci["start"], loci["end"]) + 1
        position = in_element + np.where(causal, 0, rng.integers(-15_000, 15_000, len(loci)))
        odds = pd.Series(rng.gamma(np.where(causal, 3, 0.6)), loci.index)
        columns = {
            "variant": [f"simvar{number + 1}" for number in range(len(loci))],
            "chrom": loci["chrom"],
            "position": position.clip(1),
            "trait": loci["trait"],
            "credible_set": [f"simlocus{number + 1}" for number in loci.index],
            "pip": (odds / odds.groupby(level=0).transform("sum")).round(4),
        }
        return pd.DataFrame(columns)

    def eqtl_table(self) -> pd.DataFrame:
        rng = self.world.rng("eqtl")
        true = self.planted.sample(frac=0.45, random_state=rng)
        pairs = intervals.sort(self._spelled(pd.concat([true, self.unlinked.sample(frac=0.01, random_state=rng)])))
        position = pd.Series(rng.integers(pairs["start"], pairs["end"]) + 1).astype("str")
        names = pairs["chrom"].astype("str") + "_" + position + "_A_G_sim"
        probability = rng.uniform(0.4, 1, len(pairs)).round(3)
        return pd.DataFrame({"variant_id": names, "gene_id": pairs["gene_id"], "pip": probability})

    def gene_set_lines(self) -> list[str]:
        """Each trait's causal genes fill much of two sets. The other sets are drawn at random."""
        rng, names = self.world.rng("gene sets"), self.genes["gene"].to_numpy()
        sets = [set(rng.choice(names, rng.integers(8, 40))) for _ in range(_SETS)]
        for number, (_, genes) in enumerate(self._causal.groupby("trait")["gene"]):
            for offset, share in enumerate((0.7, 0.35)):
                sets[2 * number + offset] |= set(genes.sample(frac=share, random_state=rng))
        return [
            "\t".join([f"Simulated pathway {number}", "simulated", *sorted(genes)])
            for number, genes in enumerate(sets, 1)
        ]
