"""CAPP's tests over a whole genome: p-values first, to fix the error rates, and then the pairs worth keeping."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from cislink.core.methods.panel.decoys import Decoys
from cislink.core.methods.panel.error_rates import (
    NO_CURVE,
    Curve,
    benjamini_hochberg,
    empirical_fdr,
    tail_counts,
)
from cislink.core.methods.panel.pairing import Block
from cislink.core.methods.panel.ranks import Ranks, RankTests
from cislink.core.schema import EFFECTS
from cislink.core.workers import Workers

_MEASURES = ["q_value", "empirical_fdr"]
_EITHER_WAY = 0.5  # a pair's smaller p is at most this, so the null needs no weaker ones


@dataclass(frozen=True)
class Tests:
    states: np.ndarray  # elements by tested samples
    ranks: Ranks  # genes by tested samples

    def of(self, elements: np.ndarray, genes: np.ndarray) -> RankTests:
        return RankTests(self.states[elements], self.ranks[genes])


@dataclass(frozen=True)
class Rates:
    curves: dict[tuple[str, str], Curve]  # by measure and effect

    def as_table(self) -> pd.DataFrame:
        """The curves end to end. `curve` counts through measures, then effects."""
        ordered = [self.curves[measure, effect] for measure in _MEASURES for effect in EFFECTS]
        return pd.DataFrame(
            {
                "curve": np.repeat(np.arange(len(ordered), dtype=np.int8), [len(curve.p) for curve in ordered]),
                "p": np.concatenate([curve.p for curve in ordered]),
                "rate": np.concatenate([curve.rate for curve in ordered]),
            }
        )

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> "Rates":
        keys = [(measure, effect) for measure in _MEASURES for effect in EFFECTS]
        cuts = np.searchsorted(table["curve"].to_numpy(), np.arange(1, len(keys), dtype=np.int8))
        curves = map(Curve, np.split(table["p"].to_numpy(), cuts), np.split(table["rate"].to_numpy(), cuts))
        return cls(dict(zip(keys, curves, strict=True)))


def real_p_values(tests: Tests, blocks: list[Block]) -> list[np.ndarray]:
    """Every pair's p-value for each effect."""
    p = np.empty((len(EFFECTS), sum(block.size for block in blocks)))
    done = 0
    for block in blocks:
        tested = tests.of(block.elements, block.genes)
        p[0, done : done + block.size] = block.of_pairs(tested.p_greater())
        p[1, done : done + block.size] = block.of_pairs(tested.p_less())
        done += block.size
    return list(p)


def _null_p_values(tests: Tests, decoys: np.ndarray, blocks: list[Block]) -> tuple[list[np.ndarray], int]:
    """The decoy pairs' p-values, each under the effect that it leans to, and the number of decoy pairs."""
    found: list[list[np.ndarray]] = [[np.empty(0)], [np.empty(0)]]
    pairs = 0
    for block in blocks:
        for drawn in decoys[block.genes].T:
            stand_in = block.with_genes(drawn)
            tested = tests.of(stand_in.elements, stand_in.genes)
            p, shift = stand_in.of_pairs(tested.p_smaller()), stand_in.of_pairs(tested.shift)
            found[0].append(p[shift > 0])
            found[1].append(p[shift < 0])
            pairs += len(p)
    return [np.concatenate(side) for side in found], pairs


def _sorted(parts: list[np.ndarray]) -> np.ndarray:
    joined = np.concatenate([np.empty(0), *parts])
    joined.sort()
    return joined


def sorted_by_effect(parts: list[list[np.ndarray]], workers: Workers) -> list[np.ndarray]:
    return workers.here(_sorted, [[part[side] for part in parts] for side in range(len(EFFECTS))])


def _null(
    step: str, tests: Tests, decoys: np.ndarray | None, blocks: list[list[Block]], workers: Workers
) -> tuple[list[np.ndarray], int]:
    parts = [] if decoys is None else workers.map(step, partial(_null_p_values, tests, decoys), blocks)
    return sorted_by_effect([p for p, _ in parts], workers), sum(pairs for _, pairs in parts)


def measure_rates(
    tests: Tests, blocks: list[list[Block]], decoys: Decoys, workers: Workers
) -> tuple[Rates, pd.DataFrame]:
    """The curves from p to each error rate, and how many real and decoy pairs pass each of a grid of cuts."""
    real = sorted_by_effect(workers.map("Testing pairs", partial(real_p_values, tests), blocks), workers)
    other, other_pairs = _null("Testing decoy genes", tests, decoys.other_chromosome, blocks, workers)
    thinned = [[block.every(decoys.far_stride) for block in part] for part in blocks]
    far, far_pairs = _null("Testing far genes", tests, decoys.far, thinned, workers)
    curves, counts = {}, []
    for side, (effect, q_curve) in enumerate(zip(EFFECTS, workers.here(benjamini_hochberg, real), strict=True)):
        p = real[side]
        curves["q_value", effect], curves["empirical_fdr", effect] = q_curve, NO_CURVE
        if other_pairs:
            curve = empirical_fdr(p[: tail_counts(p, _EITHER_WAY)], other[side], other_pairs / len(p))
            curves["empirical_fdr", effect] = Curve(np.r_[curve.p, 1], np.r_[curve.rate, 1])
        cuts = np.unique(np.r_[np.geomspace(min(p[:1].sum(), 0.01) or 1e-300, _EITHER_WAY, 400), q_curve.sparse(400)])
        cuts = cuts[(cuts <= _EITHER_WAY) & bool(len(p))]
        passing = {"effect": effect, "p": cuts, "real": tail_counts(p, cuts)}
        for name, null, pairs in (
            ("other_chromosome", other[side], other_pairs),
            ("far", far[side], far_pairs),
        ):
            passing[name] = tail_counts(null, cuts) * (len(p) / pairs if pairs else np.nan)
        counts.append(pd.DataFrame(passing))
    return Rates(curves), pd.concat(counts, ignore_index=True)


def scored_pairs(tests: Tests, rates: Rates, largest_q: float, blocks: list[Block]) -> pd.DataFrame:
    """A row for each pair with q at most `largest_q`, in the direction of its smaller p."""
    weakest = np.array([rates.curves["q_value", effect].weakest_within(largest_q) for effect in EFFECTS])
    weakest *= 1 + 1e-12
    found = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0), np.empty(0))]
    for block in blocks:
        tested = tests.of(block.elements, block.genes)
        p = tested.p_smaller()
        cells = block.where(p <= np.where(tested.shift < 0, weakest[1], weakest[0]))
        found.append((block.elements[cells[0]], block.genes[cells[1]], p[cells], tested.effect_size(cells)))
    element, gene_row, p, effect_size = (np.concatenate(column) for column in zip(*found, strict=True))
    silences = effect_size < 0
    pairs = {
        "element": element,
        "gene_row": gene_row,
        "effect": pd.Categorical.from_codes(silences.astype(np.int8), EFFECTS),
        "score": -np.log10(np.maximum(p, np.finfo(float).tiny)),
        "p_value": p,
        "effect_size": effect_size,
    }
    for measure in _MEASURES:
        pairs[measure] = rate = np.empty(len(p))
        for effect, rows in zip(EFFECTS, (~silences, silences), strict=True):
            rate[rows] = rates.curves[measure, effect].at(p[rows])
    return pd.DataFrame(pairs, copy=False)
