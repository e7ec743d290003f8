"""CAPP's statistic: one-sided Mann-Whitney tests of expression, active against inactive samples."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from cislink.core.methods.panel.error_rates import PValues
from cislink.core.methods.panel.pairing import Block
from cislink.core.methods.panel.passes import Positions
from cislink.core.methods.panel.ranks import Outcomes, Ranks, RankTests

_MOST_SAMPLES_TO_COUNT = 160  # the table of outcomes grows with the cube of the samples
_Sides = Callable[[Block, Outcomes], tuple[np.ndarray, np.ndarray]]


def _both_ways(block: Block, tested: Outcomes) -> tuple[np.ndarray, np.ndarray]:
    return block.of_pairs(tested.p_greater()), block.of_pairs(tested.p_less())


def _as_they_lean(block: Block, tested: Outcomes) -> tuple[np.ndarray, np.ndarray]:
    p, shift = block.of_pairs(tested.p_smaller()), block.of_pairs(tested.shift)
    return p[shift > 0], p[shift < 0]


@dataclass(frozen=True)
class StateTests:
    states: np.ndarray  # elements by tested samples
    ranks: Ranks  # genes by tested samples
    bands: ClassVar[int] = 1
    measures: ClassVar[list[str]] = ["q_value", "empirical_fdr"]

    @cached_property
    def _outcomes(self) -> Outcomes:
        samples = self.states.shape[1]
        return Outcomes.without_ties(samples if samples <= _MOST_SAMPLES_TO_COUNT else 0)

    @cached_property
    def _grids(self) -> list[np.ndarray]:
        return [self._outcomes.p_greater().ravel(), self._outcomes.p_less().ravel()]

    def _tests(self, block: Block) -> RankTests:
        return RankTests(self.states[block.elements], self.ranks[block.genes])

    def _tally(self, blocks: Iterable[Block], sides: _Sides) -> tuple[int, list[np.ndarray], np.ndarray]:
        """Genes without ties share few outcomes, which are counted. The others' p-values are listed."""
        outcomes, listed, tests = [np.empty(0, np.int32)], [(np.empty(0), np.empty(0))], 0
        can_count = self._outcomes.shift.size > 0
        for block in blocks:
            counted = self.ranks.untied[block.genes] & can_count
            tested = self._tests(block)
            outcomes.append(block.columns(counted).of_pairs(tested.columns(counted).places()))
            listed.append(sides(block.columns(~counted), tested.columns(~counted)))
            tests += block.size
        counts = np.bincount(np.concatenate(outcomes), minlength=self._outcomes.shift.size)
        return tests, [np.concatenate(side) for side in zip(*listed, strict=True)], counts

    def tally(self, blocks: list[Block]) -> list[PValues]:
        tests, listed, counts = self._tally(blocks, _both_ways)
        return [PValues(tests, p, grid, counts) for p, grid in zip(listed, self._grids, strict=True)]

    def tally_decoys(self, blocks: Iterable[Block]) -> list[PValues]:
        tests, listed, counts = self._tally(blocks, _as_they_lean)
        shift = self._outcomes.shift.ravel()
        sides = zip(listed, self._grids, (shift > 0, shift < 0), strict=True)
        return [PValues(tests, p, grid, np.where(leans, counts, 0)) for p, grid, leans in sides]

    def select(self, block: Block, weakest: np.ndarray) -> tuple[Positions, np.ndarray, np.ndarray, np.ndarray]:
        tested = self._tests(block)
        p = tested.p_smaller()
        cells = block.where(p <= np.where(tested.shift < 0, weakest[1], weakest[0]))
        return cells, p[cells], tested.effect_size(cells), np.zeros(len(cells[0]), np.int8)

    def score(self, pairs: dict[str, np.ndarray]) -> np.ndarray:
        return -np.log10(np.maximum(pairs["p_value"], np.finfo(float).tiny))
