"""Each fast path against a slow, plain statement of the same thing."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu
from statsmodels.stats.multitest import multipletests

from cislink.core import intervals
from cislink.core.methods.panel import error_rates, pairing
from cislink.core.methods.panel.error_rates import Tally, benjamini_hochberg, empirical_fdr
from cislink.core.methods.panel.nearest import nearest_genes
from cislink.core.methods.panel.ranks import RankTests, paired_tests, rank_rows

CHROMOSOMES = st.sampled_from(["chr1", "chr2", "chr10"])
P_VALUES = st.lists(st.sampled_from([0.001, 0.02, 0.5, 1.0]) | st.floats(1e-30, 1), min_size=1, max_size=40)


def table(rows):
    frame = pd.DataFrame(rows, columns=["chrom", "start", "length"]).astype({"start": int, "length": int})
    return frame.assign(end=frame["start"] + frame["length"])[intervals.COORDINATES]


def regions(least=0):
    return st.lists(st.tuples(CHROMOSOMES, st.integers(0, 60), st.integers(1, 25)), min_size=least, max_size=12).map(
        table
    )


def as_genes(rows):
    return intervals.sort(rows).assign(tss=lambda genes: genes["start"])


def touch(one, other):
    return one.chrom == other.chrom and one.start < other.end and other.start < one.end


def assert_equals_scipy(states, levels):
    tests = RankTests(states, rank_rows(levels))
    greater, less, smaller = tests.p_greater(), tests.p_less(), tests.p_smaller()
    for element, gene in np.ndindex(greater.shape):
        on, off = levels[gene, states[element]], levels[gene, ~states[element]]
        up, down = (mannwhitneyu(on, off, alternative=side) for side in ("greater", "less"))
        # For a constant gene, SciPy's versions give 1 or NaN.
        wanted = np.nan_to_num([up.pvalue, down.pvalue], nan=1)
        found = [p[element, gene] for p in (greater, less, smaller)]
        assert found == pytest.approx([*wanted, min(wanted)], rel=1e-9, abs=0)
        effect = tests.effect_size((np.array([element]), np.array([gene])))
        assert effect[0] == pytest.approx(2 * up.statistic / (len(on) * len(off)) - 1)
    elements, genes = np.indices(greater.shape).reshape(2, -1)
    paired = paired_tests(states[elements], rank_rows(levels[genes]))
    assert paired.p_greater().ravel().tolist() == greater.ravel().tolist()


@pytest.mark.parametrize("active", range(1, 10))
def test_rank_tests_equal_scipy_for_every_small_group(active):
    rng = np.random.default_rng(active)
    for inactive in range(1, 10):
        samples = active + inactive
        levels = np.array([rng.normal(size=samples), rng.integers(3, size=samples), np.ones(samples)])
        assert_equals_scipy(rng.permutation(samples)[None] < active, levels)


@given(st.data())
def test_rank_tests_equal_scipy_in_mixed_blocks(data):
    samples = data.draw(st.integers(2, 60))
    rng = np.random.default_rng(data.draw(st.integers(0, 2**32)))
    sizes = data.draw(st.lists(st.integers(1, samples - 1), min_size=1, max_size=2))
    states = np.array([rng.permutation(samples) < size for size in sizes])
    linked = rng.normal(size=samples) + data.draw(st.floats(-6, 6)) * states[0]
    assert_equals_scipy(states, np.array([linked, np.maximum(linked, 0).round(data.draw(st.integers(0, 2)))]))


@given(P_VALUES, st.sampled_from([3, 1000]))
def test_the_correction_equals_statsmodels(p, chunk):
    p = np.array(p)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(error_rates, "_CHUNK", chunk)
        curve = benjamini_hochberg(Tally(np.sort(p), len(p)))
    np.testing.assert_allclose(curve.at(p), multipletests(p, method="fdr_bh")[1], rtol=1e-9)


@given(P_VALUES, P_VALUES, st.integers(0, 400), st.sampled_from([3, 1000]))
def test_the_empirical_rate_follows_its_definition(real, null, unlisted, chunk):
    real, null = (np.sort(np.round(np.array(p) / 2, 6) + 1e-7).clip(max=0.5) for p in (real, null))
    scale = len(real) / (len(null) + unlisted)
    at_cut = [(1 + scale * (null <= cut).sum()) / (real <= cut).sum() for cut in real]
    wanted = [min(1, *at_cut[place:]) for place in range(len(real))]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(error_rates, "_CHUNK", chunk)
        curve = empirical_fdr(Tally(real, len(real)), Tally(null, len(null) + unlisted))
    np.testing.assert_allclose(curve.at(real), wanted, rtol=1e-9)


@given(regions(1), regions(1), st.none() | regions(1), st.integers(1, 20))
def test_pairing_equals_brute_force(elements, genes, domains, window):
    elements, genes = intervals.sort(elements), as_genes(genes)
    domains = None if domains is None else intervals.merge(domains)

    def pairs_up(element, gene):
        if domains is None:
            return element.chrom == gene.chrom and max(element.start - gene.tss, gene.tss - element.end) <= window
        own = (it for it in domains.itertuples() if it.chrom == gene.chrom and it.start <= gene.tss < it.end)
        return any(touch(element, domain) for domain in own)

    found = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pairing, "_GENES_A_BLOCK", 2)
        patch.setattr(pairing, "_PAIRS_A_BLOCK", 6)
        for block in pairing.blocks(elements, pairing.territories(genes, domains, window)):
            rows, columns = block.where(np.ones((len(block.elements), len(block.genes)), bool))
            assert block.size == len(rows)
            found += zip(block.elements[rows], block.genes[columns], strict=True)
    every = [(element, gene) for element in elements.itertuples() for gene in genes.itertuples()]
    assert sorted(found) == [(element.Index, gene.Index) for element, gene in every if pairs_up(element, gene)]


@given(regions(1), regions(1))
def test_nearest_genes_equal_brute_force(elements, genes):
    genes, wanted = as_genes(genes), []
    for element in elements.itertuples():
        own = genes[genes["chrom"] == element.chrom]
        distances = {row: max(element.start - tss, tss - element.end, 0) for row, tss in own["tss"].items()}
        wanted += [[element.Index, row, gap] for row, gap in distances.items() if gap == min(distances.values())]
    assert sorted(nearest_genes(elements, genes)[["element", "gene_row", "distance"]].to_numpy().tolist()) == wanted


@given(regions(), regions())
def test_overlaps_equal_brute_force(left, right):
    wanted = [
        (one.Index, other.Index) for one in left.itertuples() for other in right.itertuples() if touch(one, other)
    ]
    assert sorted(zip(*intervals.overlaps(left, right), strict=True)) == wanted
    assert np.flatnonzero(intervals.overlaps_any(left, right)).tolist() == sorted({row for row, _ in wanted})


@given(regions(), regions())
def test_merging_equals_the_runs_of_covered_bases(one, other):
    rows = [*one.itertuples(), *other.itertuples()]
    wanted = []
    for chrom in "chr1", "chr2", "chr10":
        bases = {base for row in rows if row.chrom == chrom for base in range(row.start, row.end)}
        starts, lasts = (sorted(base for base in bases if base + step not in bases) for step in (-1, 1))
        wanted += [[chrom, start, last + 1] for start, last in zip(starts, lasts, strict=True)]
    assert intervals.merge(one, other).to_numpy().tolist() == wanted
