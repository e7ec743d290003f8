"""CAPP's tests on panels held in memory, so that a class can shuffle, shrink and blur them at once."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core.analysis.enrichment import q_values
from cislink.core.inputs.panel import Panel
from cislink.core.memoize import remembered_for_process
from cislink.core.methods.panel.capp import Options, is_testable
from cislink.core.methods.panel.pairing import blocks, territories
from cislink.core.methods.panel.ranks import RankTests, rank_rows
from cislink.core.methods.states import active_states, load_state_model
from cislink.core.schema import EFFECTS
from cislink.core.simulate.recipe import preset
from cislink.core.simulate.world import World

SAMPLE_COUNTS = [10, 15, 20, 30, 40, 60, 80, 120]
NOISES = [0.1, 0.25, 0.45, 0.7, 1.0, 1.5, 2.0]
DEFAULTS = Options.model_validate({})


def rank_test(active: np.ndarray, expression: np.ndarray) -> tuple[float, float]:
    """How many (active, inactive) pairs of samples have the active one higher, and the one-sided p-value."""
    tests = RankTests(active[None], rank_rows(expression[None]))
    return tests.shift.item() + active.sum() * (~active).sum() / 2, tests.p_greater().item()


def wins_by_chance(active: int, samples: int) -> np.ndarray:
    """For each count of wins from 0, the ways to choose the active samples that give it."""
    ranks = np.array(list(combinations(range(samples), active)))
    return np.bincount(ranks.sum(axis=1) - active * (active - 1) // 2)


def scan(states: np.ndarray, expression: np.ndarray, elements: pd.DataFrame, reach: pd.DataFrame) -> pd.DataFrame:
    """Every testable pair, once for each effect: element, gene_row, effect, p_value and q_value."""
    testable = is_testable(states, DEFAULTS.min_samples)
    ranks, parts = rank_rows(expression), []
    for block in blocks(elements[testable], reach[ranks.variance[reach.index] > 0]):
        tests = RankTests(states[block.elements], ranks[block.genes])
        rows, columns = cells = block.where(np.ones(tests.shift.shape, bool))
        parts.append((block.elements[rows], block.genes[columns], tests.p_greater()[cells], tests.p_less()[cells]))
    element, gene_row, *tails = map(np.concatenate, zip(*parts, strict=True))
    return pd.DataFrame(
        {
            "element": np.tile(element, 2),
            "gene_row": np.tile(gene_row, 2),
            "effect": pd.Categorical.from_codes(np.repeat([0, 1], len(element)), EFFECTS),
            "p_value": np.concatenate(tails),
            "q_value": np.concatenate([q_values(p) for p in tails]),
        }
    )


def is_planted(pairs: pd.DataFrame, truth: pd.DataFrame) -> np.ndarray:
    """Whether each pair is among the planted ones, with the same effect."""

    def codes(table: pd.DataFrame) -> np.ndarray:
        pair = table["element"].to_numpy(np.int64) << 32 | table["gene_row"].to_numpy(np.int64)
        return 2 * pair + (table["effect"] == "silencer").to_numpy()

    return np.isin(codes(pairs), codes(truth))


def _world(noise: float) -> World:
    return World(replace(preset("demo"), samples=SAMPLE_COUNTS[-1], noise=noise), 0)


@remembered_for_process(1)
def _states() -> np.ndarray:
    """Noise blurs expression alone, so every setting shares these."""
    world = _world(0)
    scores = sparse.csc_array(np.column_stack([world.signal(sample) for sample in world.samples.index]))
    panel = Panel(world.genome.elements, world.samples, scores, np.empty((0, 0)), None)
    return active_states(panel, load_state_model(None))


@remembered_for_process(len(NOISES))
def power_curve(noise: float) -> pd.DataFrame:
    """For each sample count: the pairs at CAPP's q, before any contact filter, against the planted links.

    The panels are nested and even in their lineages, so that a larger one only adds samples.
    """
    world = _world(noise)
    genome, truth, counts = world.genome, world.programs.links(), world.counts()
    reach = territories(genome.genes, genome.domains[genome.domains["outer"]], 0)
    order, rows = np.argsort(world.samples.groupby("group").cumcount().to_numpy(), kind="stable"), []
    for size in SAMPLE_COUNTS:
        kept = order[:size]
        pairs = scan(_states()[:, kept], (counts / counts.sum(axis=0))[:, kept], genome.elements, reach)
        called = pairs[pairs["q_value"] <= DEFAULTS.fdr]
        true = int(is_planted(called, truth).sum())
        rows.append((size, noise, len(truth), len(called), true, len(called) - true))
    table = pd.DataFrame(rows, columns=["samples", "noise", "planted", "called", "true", "false"])
    return table.assign(recall=table["true"] / table["planted"], false_share=table["false"] / table["called"])
