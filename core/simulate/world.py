"""A simulated panel in memory: each sample's accessibility and expression over a genome with planted links."""

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core.simulate.genome import make_genome
from cislink.core.simulate.programs import plant_programs
from cislink.core.simulate.recipe import Recipe

_LINEAGES = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu".split()  # noqa: SIM905
_TOP_SIGNAL = 600  # so that the default state model turns at a signal of about 4
_GAIN = 2.2
_READS_A_GENE = 2_000


class World:
    """Lineages and copy number move elements and genes together without any link, as they do in real panels."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        self.recipe, self.seed = recipe, seed
        self.genome = make_genome(self.rng("genome"), recipe)
        self.programs = plant_programs(self.rng("programs"), self.genome, recipe)
        rng = self.rng("samples")
        self.lineage = np.arange(recipe.samples) * recipe.lineages // recipe.samples
        groups = pd.Series([_LINEAGES[lineage % len(_LINEAGES)] for lineage in self.lineage])
        names = groups + "-" + (groups.groupby(groups).cumcount() + 1).astype("str")
        self.samples = pd.DataFrame({"sample": names, "group": groups})
        self._levels = self._program_levels(rng)
        self.responses = np.zeros(len(self._levels), int)  # of each program: 1 if treatment switches it on, -1 if off
        if recipe.stand_ins:
            self._plant_treatment(self.rng("treatment"))
        self._chance, self._strength = self._element_habits(rng)
        gained = self.rng("copy number").random((len(self.genome.blocks), recipe.samples)) < 0.35
        self._copies = np.vstack([np.where(gained, _GAIN, 1), np.ones(recipe.samples)])  # block -1 is the last row

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream for each purpose, so that adding one changes no other."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def _program_levels(self, rng: np.random.Generator) -> np.ndarray:
        """Programs by samples: about 1 where on, and 0 where off. Each leans to some lineages."""
        shape = (len(self.programs.types), self.recipe.samples)
        leaning = rng.normal(0, 0.55, (shape[0], self.recipe.lineages))[:, self.lineage] + rng.normal(size=shape)
        on = leaning.argsort(axis=1).argsort(axis=1) < rng.uniform(0.2, 0.6, (shape[0], 1)) * shape[1]
        return on * rng.lognormal(0, 0.3, shape)

    def _plant_treatment(self, rng: np.random.Generator) -> None:
        """Treats every second sample. A responsive program keeps its levels, dealt anew so that one side has them."""
        treated = np.arange(self.recipe.samples) % 2 == 1
        self.samples["treatment"] = np.where(treated, "treated", "control")
        on_in_half = np.flatnonzero(np.abs((self._levels > 0).mean(axis=1) - 0.5) <= 0.1)
        for program in rng.permutation(on_in_half)[: round(self.recipe.responsive_share * len(self._levels))]:
            self.responses[program] = rng.choice([-1, 1])
            leaning = self.responses[program] * treated + rng.random(len(treated))
            self._levels[program, leaning.argsort()] = np.sort(self._levels[program])

    def _element_habits(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Each element's chance of being open in each lineage, and its signal when it is."""
        count, lineages = self.recipe.elements, self.recipe.lineages
        openness = self.recipe.openness
        shares = np.array([0.07 * openness, 0.12, 0.36, 0.06 * openness, 0.39 + 0.13 * (1 - openness)])
        shares *= 1 - self.recipe.silent_share
        kind = rng.choice(6, count, p=[*shares, self.recipe.silent_share])
        constant, by_lineage, scattered, marginal, rare = (kind == code for code in range(5))
        chance = np.zeros((count, lineages), np.float32)
        chance[constant | marginal], chance[rare] = 0.99, 0.8 / self.recipe.samples
        chance[scattered] = rng.uniform(0.03, 0.4 * openness, (scattered.sum(), 1))
        in_lineage = rng.random((by_lineage.sum(), lineages)) < 0.5 / lineages
        in_lineage[np.arange(len(in_lineage)), rng.integers(lineages, size=len(in_lineage))] = True
        chance[by_lineage] = np.where(in_lineage, 0.88, 0.01)
        strength = np.where(marginal, 2.6, rng.lognormal(np.log(35), 0.6, count).clip(14))
        strength[self.programs.of_element >= 0] = rng.lognormal(np.log(45), 0.5, (self.programs.of_element >= 0).sum())
        promoters = self.genome.genes["promoter"].to_numpy()[rng.random(self.recipe.genes) < 0.75 * openness]
        chance[promoters], strength[promoters] = 1, rng.lognormal(np.log(160), 0.7, len(promoters))
        return chance, strength

    def signal(self, sample: int) -> np.ndarray:
        """Each element's peak signal in one sample; 0 where no peak is called."""
        rng, count = self.rng(f"signal {sample}"), self.recipe.elements
        level = (rng.random(count) < self._chance[:, self.lineage[sample]]).astype(float)
        members = np.flatnonzero(self.programs.of_element >= 0)
        follows = self._levels[self.programs.of_element[members], sample]
        level[members] = np.where(rng.random(len(members)) < 0.03, follows == 0, follows)
        signal = level * self._strength
        faint_chance = np.where(self.programs.of_element >= 0, 0.5, 0.02) * self.recipe.openness**2
        faint = (level == 0) & (rng.random(count) < faint_chance)
        signal[faint] = rng.uniform(0.4, 2, faint.sum())
        peaks = np.flatnonzero(signal)
        copies = self._copies[self.genome.elements["block"].to_numpy()[peaks], sample]
        signal[peaks] *= copies * rng.lognormal(0, 0.25, len(peaks))
        return np.minimum(signal, _TOP_SIGNAL) * rng.lognormal(0, 0.3)

    def counts(self) -> np.ndarray:
        """RNA read counts: genes by samples."""
        rng, recipe, targets = self.rng("expression"), self.recipe, self.programs.targets
        weights = targets["sign"] * recipe.effect * rng.uniform(0.7, 1.3, len(targets))
        shape = (recipe.genes, len(self._levels))
        regulation = sparse.csr_array((weights, (targets["gene_row"], targets["program"])), shape) @ self._levels
        shifted = rng.random((recipe.genes, recipe.lineages)) < 0.35 / recipe.lineages
        by_lineage = shifted * rng.normal(0.8, 1, shifted.shape) * recipe.lineage_effect
        logs = regulation + by_lineage[:, self.lineage] + rng.normal(0, recipe.noise, regulation.shape)
        baseline = rng.normal(0, 1.5, (recipe.genes, 1)).clip(max=2)
        baseline[rng.random((recipe.genes, 1)) < recipe.faint_gene_share] -= 6
        levels = np.exp(baseline + logs) * self._copies[self.genome.genes["block"]]
        depth = _READS_A_GENE * rng.lognormal(0, 0.25, recipe.samples)
        return rng.poisson(levels / levels.mean() * depth)

    def truth(self) -> pd.DataFrame:
        """Every planted link: the element's position, gene, gene_id, effect and element_type."""
        links = self.programs.links().sort_values(["element", "gene_row"], ignore_index=True)
        element = self.genome.elements[["chrom", "start", "end"]].take(links["element"]).reset_index(drop=True)
        gene = self.genome.genes[["gene", "gene_id"]].take(links["gene_row"]).reset_index(drop=True)
        return pd.concat([element, gene, links[["effect", "element_type"]]], axis=1)

    def true_changes(self) -> pd.DataFrame:
        """The planted links that treatment switches, each with its `change`: gained or lost."""
        elements = np.sort(self.programs.links()["element"])  # in the order of `truth`
        response = self.responses[self.programs.of_element[elements]]
        return self.truth().assign(change=np.where(response > 0, "gained", "lost"))[response != 0]
