"""The planted truth. A program is a few elements that switch together, and the genes that they move."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cislink.core.schema import ELEMENT_TYPES
from cislink.core.simulate.genome import Genome
from cislink.core.simulate.recipe import Recipe

_TYPE_SHARES = [0.72, 0.14, 0.14]
_REACH = (3_000, 450_000)
_MOST_PROGRAMS_A_GENE = 2


@dataclass(frozen=True)
class Programs:
    types: np.ndarray  # enhancer, silencer or dual
    of_element: np.ndarray  # each element's program, or -1
    targets: pd.DataFrame  # program, gene_row, sign

    def links(self) -> pd.DataFrame:
        """element, gene_row, effect and element_type of every planted link."""
        members = np.flatnonzero(self.of_element >= 0)
        links = pd.DataFrame({"element": members, "program": self.of_element[members]}).merge(self.targets)
        effect = np.where(links["sign"] > 0, "enhancer", "silencer")
        return links[["element", "gene_row"]].assign(effect=effect, element_type=self.types[links["program"]])


def plant_programs(rng: np.random.Generator, genome: Genome, recipe: Recipe) -> Programs:
    starts, tss = genome.elements["start"].to_numpy(), genome.genes["tss"].to_numpy()
    elements_in, genes_in = (table.groupby("domain").indices for table in (genome.elements, genome.genes))
    domain_of = genome.genes["domain"].to_numpy()
    free = np.ones(len(starts), bool)
    free[genome.genes["promoter"]] = False
    of_element, load = np.full(len(starts), -1), np.zeros(len(tss), int)
    types: list[str] = []
    targets: list[tuple[int, int, int]] = []
    for anchor in rng.permutation(np.flatnonzero(domain_of >= 0))[: round(recipe.programs_per_gene * len(tss))]:
        kind = str(rng.choice(ELEMENT_TYPES, p=_TYPE_SHARES))
        near = genes_in[domain_of[anchor]]
        near = near[load[near] < _MOST_PROGRAMS_A_GENE]
        wanted = (2 if kind == "dual" else 1) + rng.poisson(0.2 if kind == "silencer" else 0.6)
        blurred_distance = np.abs(tss[near] - tss[anchor]) * rng.lognormal(0, 0.8, len(near))
        genes = near[np.argsort(blurred_distance)[:wanted]]
        count = 1 + rng.poisson(recipe.elements_per_program - 1)
        distances = np.exp(rng.uniform(np.log(_REACH[0]), np.log(_REACH[1]), count))
        places = tss[anchor] + distances * rng.choice([-1, 1], count)
        room = elements_in[domain_of[anchor]]
        room = room[free[room]]
        if len(genes) < wanted or not len(room):
            continue
        members = room[np.abs(starts[room, None] - places).argmin(axis=0)]
        signs = np.full(len(genes), -1 if kind == "silencer" else 1)
        if kind == "dual":
            signs[-1] = -1
        free[members], of_element[members] = False, len(types)
        load[genes] += 1
        targets += [(len(types), gene, sign) for gene, sign in zip(genes, signs, strict=True)]
        types.append(kind)
    target_table = pd.DataFrame(targets, columns=["program", "gene_row", "sign"], dtype=int)
    return Programs(np.array(types), of_element, target_table)
