import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cislink.core.methods.cells.bessel import bessel_k_ratio
from cislink.core.methods.cells.ivea_model import BandMatrix, Reads, infer
from cislink.core.methods.cells.pairs import midpoint_tiles, power_law


def exact_ratio(order, z):
    """By the integral of exp(order t - z cosh t), since mpmath's besselk gives up at large orders."""
    with mpmath.workdps(20):
        order, z = mpmath.mpf(order), mpmath.mpf(z)
        peak, width = mpmath.asinh(order / z), 1 / mpmath.sqrt(mpmath.hypot(order, z))
        points = [peak + width * step for step in (-40, -8, 0, 8, 40)]

        def density(t):
            return mpmath.exp(order * (t - peak) - z * (mpmath.cosh(t) - mpmath.cosh(peak)))

        return float(mpmath.quad(lambda t: density(t) * mpmath.exp(-t), points) / mpmath.quad(density, points))


@pytest.mark.parametrize("shape", [10, 80])
@pytest.mark.parametrize("reads", [0, 1, 9, 10, 11, 80, 300, 10_000, 1_000_000])
def test_bessel_ratio_from_no_reads_to_a_million(reads, shape):
    order = 0.01 - shape + reads
    for z in np.sqrt(4 * shape * (reads + 0.01)) * np.array([0.05, 1, 20]):
        expected = (
            float(mpmath.besselk(order - 1, z) / mpmath.besselk(order, z)) if reads < 300 else exact_ratio(order, z)
        )
        assert bessel_k_ratio(np.array([order]), np.array([z]))[0] == pytest.approx(expected, rel=3e-7)


@given(st.floats(-30, 30).map(lambda order: round(order, 3)), st.floats(1e-3, 30))
def test_bessel_ratio_obeys_the_recurrence_across_both_routes(order, z):
    below, above = bessel_k_ratio(np.array([order, order + 1]), np.array([z, z]))
    assert 1 / above + max(-2 * order / z, 0) == pytest.approx(below + max(2 * order / z, 0), rel=1e-6)


@given(st.integers(0, 10**6), st.integers(1, 3_000))
def test_tiles_hold_exactly_the_pairs_within_the_window(seed, window):
    random = np.random.default_rng(seed)
    starts = np.sort(random.integers(0, 10_000, 60))
    elements = pd.DataFrame({"start": starts, "end": starts + random.integers(1, 2_000, 60)})
    tss = np.sort(random.integers(0, 15_000, 50))
    found = np.zeros((50, 60), int)
    for tile, _ in midpoint_tiles(elements, tss, window):
        found[tile.genes, tile.elements] += tile.inside
    assert (found == (abs(elements.mean(axis=1).to_numpy() - tss[:, None]) < window)).all()


@pytest.mark.parametrize(
    ("inputs", "run", "window", "most", "iterations"),
    [
        ("example", "example_IVEA", 3_000_000, 500, 289),
        ("example", "example_nolE", 3_000_000, 500, 306),
        ("large", "large_nolE_30iter", 5_000_000, 30, 30),
    ],
)
def test_inference_follows_the_original(data, inputs, run, window, most, iterations):
    folder = data / "reference/ivea"
    expected = {
        name: pd.read_csv(folder / "expected" / run / f"{name}.tsv.gz", sep="\t")
        for name in ("enhancer_activity", "promoter_activity", "trace.k")
    }
    given = folder / "input" / inputs
    elements = pd.read_csv(given / "enhancer_elements.txt.gz", sep="\t").set_index("name")
    elements = elements.loc[expected["enhancer_activity"]["name"]].sort_values("start")
    genes = pd.read_csv(given / "gene_promoter_elements.txt.gz", sep="\t").set_index("gene_name")
    genes = genes.loc[expected["promoter_activity"]["name"]].sort_values("tss")
    rna = pd.read_csv(next(given.glob("gene_expressions*")), sep="\t").set_index("gene_name").loc[genes.index]
    bursts = pd.read_csv(folder / "input/gene_burst_sizes.chr22.txt", sep="\t", header=None, index_col=0)[1]
    tiles = [
        (tile.genes, tile.elements, power_law(distance).round(6) * tile.inside)
        for tile, distance in midpoint_tiles(elements, genes["tss"].to_numpy(), window)
    ]
    posterior = infer(
        BandMatrix((len(genes), len(elements)), tiles),
        Reads(rna["expected_count"].round().to_numpy(), rna["effective_length"].to_numpy() / 1000),
        *(Reads(table["read_count"].to_numpy(), table["length"].to_numpy() / 1000) for table in (genes, elements)),
        10 ** bursts.reindex(genes.index, fill_value=0).to_numpy(),
        length_prior=run.endswith("IVEA"),
        promoter_shape=80,
        enhancer_shape=10,
        tolerance=0.005,
        max_iterations=most,
    )
    assert (len(posterior.changes), posterior.converged) == (iterations, iterations < most)
    np.testing.assert_allclose(posterior.scales, expected["trace.k"]["k"][1:], rtol=1e-5)
    for name, found, rows in ("enhancer", posterior.enhancers, elements), ("promoter", posterior.promoters, genes):
        theirs = expected[f"{name}_activity"].set_index("name").loc[rows.index]
        np.testing.assert_allclose(found.mean, theirs["activity"], rtol=2e-4)
        np.testing.assert_allclose(found.shape, theirs["shape"], rtol=2e-4)
