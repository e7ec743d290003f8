"""Times CAPP's tests, both directions with Benjamini-Hochberg, against SciPy vectorised over a domain's genes.

    OPENBLAS_NUM_THREADS=1 python benchmarks/capp_tests.py

The panel is simulated at the paper's size. cislink tests all of it; SciPy tests a random sample of the elements,
and is scaled up by the number of pairs. Times are CPU seconds, on one core.
"""

import time

import numpy as np
import pandas as pd
from scipy import stats

from cislink.core.methods.panel import scope
from cislink.core.methods.panel.capp_tests import StateTests
from cislink.core.methods.panel.error_rates import benjamini_hochberg
from cislink.core.methods.panel.pairing import Block, territories
from cislink.core.methods.panel.passes import real_tallies
from cislink.core.methods.panel.ranks import rank_rows
from cislink.core.simulate.recipe import preset
from cislink.core.simulate.world import World
from cislink.core.workers import Workers

ACTIVE_SIGNAL = 4
SCIPY_ELEMENTS = 3_000


def with_scipy(states: np.ndarray, expression: np.ndarray, sample: list[Block]) -> list[np.ndarray]:
    q_values = []
    for alternative in ("greater", "less"):
        p = []
        for block in sample:
            levels = expression[block.genes]
            for active in states[block.elements]:
                test = stats.mannwhitneyu(levels[:, active], levels[:, ~active], alternative=alternative, axis=1)
                p.append(test.pvalue)
        q_values.append(stats.false_discovery_control(np.concatenate(p)))
    return q_values


def compare(
    states: np.ndarray, expression: np.ndarray, elements: pd.DataFrame, genes: pd.DataFrame, reach: pd.DataFrame
) -> None:
    start = time.process_time()
    grouped = scope.blocks_by_chromosome(elements, reach)
    for tally in real_tallies(StateTests(states, rank_rows(expression)), grouped, Workers(1)):
        benjamini_hochberg(tally)
    ours, pairs = time.process_time() - start, scope.pair_count(grouped)

    # SciPy gets each element's whole domain in one call, which is its best case.
    domain_genes = genes.groupby("domain").groups
    drawn = elements[elements["domain"].isin(list(domain_genes)) & (elements["domain"] >= 0)]
    drawn = drawn.sample(SCIPY_ELEMENTS, random_state=0)
    sample = [Block(np.array([row]), domain_genes[domain].to_numpy(), None) for row, domain in drawn["domain"].items()]
    start = time.process_time()
    sampled = len(with_scipy(states, expression, sample)[0])
    theirs = (time.process_time() - start) * pairs / sampled

    tied = 1 - rank_rows(expression).untied.mean()
    print(f"{pairs:,} simulated pairs in {states.shape[1]} samples; {tied:.0%} of the genes have ties")
    print(f"cislink {ours:.2f} s; SciPy {theirs:.0f} s (from {sampled:,} pairs); ratio {theirs / ours:.0f}")


def main() -> None:
    world = World(preset("paper"), 0)
    genome, samples = world.genome, world.recipe.samples
    states = np.column_stack([world.signal(sample) > ACTIVE_SIGNAL for sample in range(samples)])
    counts = world.counts()
    expression = np.log1p(counts / counts.sum(axis=0) * 1e6)
    active = states.sum(axis=1)
    elements = genome.elements[(active >= 5) & (active <= samples - 5)]
    reach = territories(genome.genes[counts.any(axis=1)], genome.domains[genome.domains["outer"]], 0)

    for levels in (expression, expression.round(2)):  # ties are the slower case
        compare(states, levels, elements, genome.genes.loc[reach.index], reach)


if __name__ == "__main__":
    main()
