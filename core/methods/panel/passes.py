"""A panel's tests over a whole genome, in two passes: one to fix the error rates, and one to keep the best pairs."""

from collections.abc import Iterable
from functools import partial
from typing import ClassVar, Protocol

import numpy as np
import pandas as pd

from cislink.core.methods.base import Cutoff, DecoyCounts, Stored
from cislink.core.methods.panel.decoys import Decoys
from cislink.core.methods.panel.error_rates import (
    EITHER_WAY,
    Curve,
    PValues,
    Rates,
    Tally,
    benjamini_hochberg,
    empirical_fdr,
    merged,
)
from cislink.core.methods.panel.pairing import Block, blocks
from cislink.core.schema import EFFECTS
from cislink.core.workers import Workers

Positions = tuple[np.ndarray, np.ndarray]  # rows and columns of a block
_CUTS = 400
_YIELD_RATES = np.arange(1, 1000) / 1000


class Tests(Protocol):
    """A statistic. Each effect in each distance band is a family of tests with its own error rates."""

    bands: ClassVar[int]
    measures: ClassVar[list[str]]  # "empirical_fdr", after "q_value" if it has one

    def tally(self, blocks: list[Block]) -> list[PValues]:
        """The real pairs' p-values in each family."""

    def tally_decoys(self, blocks: Iterable[Block]) -> list[PValues]:
        """The same for decoy pairs, of which only those that lean to a family's effect are needed."""

    def select(self, block: Block, weakest: np.ndarray) -> tuple[Positions, np.ndarray, np.ndarray, np.ndarray]:
        """Where p is at most `weakest` (effects by bands), with the p, effect size and band of those pairs."""

    def score(self, pairs: dict[str, np.ndarray]) -> np.ndarray: ...


def family_of(tests: type[Tests], effect_size: np.ndarray, band: np.ndarray | int) -> np.ndarray:
    """The enhancers' bands come first, and then the silencers'."""
    return np.where(effect_size < 0, tests.bands, 0) + band


def stored_rates(stored: Stored, tests: type[Tests]) -> Rates:
    return Rates.from_table(stored.table("rates"), tests.measures, len(EFFECTS) * tests.bands)


def decoy_counts(stored: Stored) -> DecoyCounts:
    pairs = stored.pairs
    bands = pairs["band"].to_numpy() if "band" in pairs else np.zeros(len(pairs), np.int8)
    return DecoyCounts(stored.table("nulls"), bands, stored.table("yields") if stored.has_table("yields") else None)


def _by_family(tests: Tests, parts: list[list[PValues]], workers: Workers) -> list[Tally]:
    return workers.here(merged, [[part[family] for part in parts] for family in range(len(EFFECTS) * tests.bands)])


def real_tallies(tests: Tests, grouped: list[list[Block]], workers: Workers) -> list[Tally]:
    return _by_family(tests, workers.map("Testing pairs", tests.tally, grouped), workers)


def _tally_decoys(tests: Tests, decoys: np.ndarray, on_chromosome: list[Block]) -> list[PValues]:
    return tests.tally_decoys(block.with_genes(decoys[block.genes]) for block in on_chromosome)


def _decoy_tallies(
    step: str, tests: Tests, decoys: np.ndarray | None, grouped: list[list[Block]], workers: Workers
) -> list[Tally]:
    parts = [] if decoys is None else workers.map(step, partial(_tally_decoys, tests, decoys), grouped)
    return _by_family(tests, parts, workers)


def _null_counts(real: Tally, nulls: dict[str, Tally], curve: Curve) -> pd.DataFrame:
    """How many real pairs pass each of a grid of cuts, and how many decoy pairs would in as many tests."""
    cuts = real.p
    if len(cuts):
        cuts = np.r_[np.geomspace(min(cuts[0], 0.01) or 1e-300, EITHER_WAY, _CUTS), curve.sparse(_CUTS)]
    cuts = np.unique(cuts[cuts <= EITHER_WAY])
    scaled = {
        name: null.at_most(cuts) * (real.tests / null.tests if null.tests else np.nan) for name, null in nulls.items()
    }
    return pd.DataFrame({"p": cuts, "real": real.at_most(cuts), **scaled})


def _yields(real: list[Tally], curves: list[Curve]) -> pd.DataFrame:
    """The pairs of each effect at each empirical FDR, however many of them are stored."""
    counts = [
        tally.at_most(np.array([curve.weakest_within(rate) or -1 for rate in _YIELD_RATES]))
        for tally, curve in zip(real, curves, strict=True)
    ]
    by_effect = np.reshape(counts, (len(EFFECTS), -1, len(_YIELD_RATES))).sum(axis=1)
    return pd.DataFrame({"rate": _YIELD_RATES, **dict(zip(EFFECTS, by_effect, strict=True))})


def _measure_rates(
    tests: Tests, grouped: list[list[Block]], decoys: Decoys, workers: Workers
) -> tuple[Rates, dict[str, pd.DataFrame]]:
    real = real_tallies(tests, grouped, workers)
    other = _decoy_tallies("Testing decoy genes", tests, decoys.other_chromosome, grouped, workers)
    thinned = [[block.every(decoys.far_stride) for block in part] for part in grouped]
    far = _decoy_tallies("Testing far genes", tests, decoys.far, thinned, workers)
    curves = {"q_value": workers.here(benjamini_hochberg, real)} if "q_value" in tests.measures else {}
    curves["empirical_fdr"] = list(map(empirical_fdr, real, other))
    nulls = []
    for family, curve in enumerate(curves[tests.measures[0]]):
        side, band = divmod(family, tests.bands)
        counts = _null_counts(real[family], {"other_chromosome": other[family], "far": far[family]}, curve)
        nulls.append(counts.assign(effect=EFFECTS[side], band=band))
    rates = Rates(curves)
    tables = {"rates": rates.as_table(), "nulls": pd.concat(nulls, ignore_index=True)}
    if any(null.tests for null in other):
        tables["yields"] = _yields(real, curves["empirical_fdr"])
    return rates, tables


def _scored_pairs(tests: Tests, rates: Rates, weakest: np.ndarray, tested: Iterable[Block]) -> pd.DataFrame:
    """A row for each pair whose p is at most its family's `weakest`, in the direction of its smaller p."""
    selected = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0), np.empty(0), np.empty(0, np.int8))]
    for block in tested:
        (rows, columns), p, effect_size, band = tests.select(block, weakest.reshape(len(EFFECTS), -1))
        selected.append((block.elements[rows], block.genes[columns], p, effect_size, band))
    element, gene_row, p, effect_size, band = (np.concatenate(column) for column in zip(*selected, strict=True))
    measures = {"p_value": p, "effect_size": effect_size, **rates.at(p, family_of(type(tests), effect_size, band))}
    pairs = {
        "element": element,
        "gene_row": gene_row,
        "effect": pd.Categorical.from_codes((effect_size < 0).astype(np.int8), EFFECTS),
        "score": tests.score(measures),
        **measures,
    }
    if tests.bands > 1:
        pairs["band"] = band
    return pd.DataFrame(pairs, copy=False)


def run(
    tests: Tests, grouped: list[list[Block]], decoys: Decoys, kept: Cutoff, workers: Workers
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """The pairs within the loosest step of `kept`, and the tables "rates", "nulls" and "yields"."""
    rates, tables = _measure_rates(tests, grouped, decoys, workers)
    weakest = np.array([curve.weakest_within(kept.loosest) for curve in rates.curves[kept.column]])
    weakest *= 1 + 1e-12  # a p-value that is computed again may differ in its last bits
    parts = workers.map("Collecting links", partial(_scored_pairs, tests, rates, weakest), grouped or [[]])
    return pd.concat(parts, ignore_index=True), tables


def rescored(
    stored: Stored, tests: Tests, reach: pd.DataFrame, near: pd.DataFrame, testable: np.ndarray
) -> pd.DataFrame:
    """Every pair of the genes of `reach` with the testable elements of `near`, which are all that `tests` holds."""
    local = blocks(near.reset_index(drop=True)[testable], reach.reset_index(drop=True))
    pairs = _scored_pairs(tests, stored_rates(stored, type(tests)), np.ones(len(EFFECTS) * tests.bands), local)
    return pairs.assign(element=near.index[pairs["element"]], gene_row=reach.index[pairs["gene_row"]])
