"""What a study's samples together say about elements and genes, and how far that is trusted."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from cislink.core.methods.cells.across_samples import PROFILE, across_samples, covariation
from cislink.core.methods.cells.learned_features import normal_scores

ELEMENTS = pd.DataFrame({"chrom": pd.Categorical(["chr1"] * 2_000), "start": np.arange(2_000) * 2_000})
ELEMENTS["end"] = ELEMENTS["start"] + 400
GENES = pd.DataFrame({"chrom": pd.Categorical(["chr1"] * 100), "tss": np.arange(100) * 40_000 + 200})


def peaks(rng, cell_types, donors, depths=(1,)):
    """Each cell type has its own strong elements. A donor adds noise, and a shallow one misses weak peaks."""
    strength = np.repeat(rng.normal(size=(len(ELEMENTS), cell_types)), donors, axis=1)
    signal = np.exp(strength + rng.normal(scale=0.3, size=strength.shape))
    return np.where(signal * np.resize(depths, signal.shape[1]) > 1, signal, 0)


def of_panel(signal, expression=None, cells=()):
    if expression is None:
        expression = np.full((len(GENES), signal.shape[1] + len(cells)), np.nan)
    return across_samples(ELEMENTS, sparse.csc_array(signal), list(cells), GENES, expression)


def test_features_are_what_their_names_say():
    rng = np.random.default_rng(0)
    signal, expression = peaks(rng, 8, 1), np.exp(rng.normal(3, 1, (len(GENES), 8)))
    expression[:3] = [50] * 8, [0] * 7 + [5_000], [0.1] * 8
    across = of_panel(signal, expression)
    scores = np.zeros_like(signal)
    for sample, column in enumerate(signal.T):
        scores[column > 0, sample] = np.maximum(normal_scores(column[column > 0]) + 2, 0)
    np.testing.assert_allclose(across.elements["breadth"], (signal > 0).mean(axis=1))
    np.testing.assert_allclose(across.elements["variability"], scores.std(axis=1), atol=1e-6)
    np.testing.assert_allclose(across.genes["promoter_breadth"], scores[::20].mean(axis=1), atol=1e-6)
    np.testing.assert_allclose(across.genes["specificity"][:3], [1 / 99, 1, np.nan], rtol=1e-6)
    varying = np.flatnonzero(scores.std(axis=1) > 0.1)[:50]
    correlations = covariation(across.genes[PROFILE].to_numpy(), across.elements[PROFILE].to_numpy()[varying])
    pearson = np.corrcoef(np.log1p(expression[3:]), scores[varying])[:97, 97:]
    np.testing.assert_allclose(correlations[3:], pearson, atol=0.015)
    assert not correlations[0].any()


@pytest.mark.parametrize(("cell_types", "donors"), [(1, 30), (2, 15), (8, 1)])
def test_samples_count_by_their_cell_types_whatever_their_depth(cell_types, donors):
    across = of_panel(peaks(np.random.default_rng(0), cell_types, donors, depths=(1, 0.4)))
    assert across.cell_types == pytest.approx(cell_types, rel=0.05)
    assert across.trust == pytest.approx({1: 0, 2: 0.39, 8: 1}[cell_types], abs=0.03)
    assert across.cell_types_with_expression == 0


def test_a_cell_joins_the_panel_and_is_not_closed_where_it_has_no_data():
    cell = pd.DataFrame({"chrom": ["chr1", "chr1", "chr2"], "start": [100, 900, 0], "end": [300, 1_200, 300]})
    elsewhere = cell[2:].assign(chrom="chr3")
    signal = np.ones((len(ELEMENTS), 3))
    signal[0, 0] = 0
    across = of_panel(signal, cells=[table.assign(activity=1.0) for table in (cell, elsewhere)])
    np.testing.assert_array_equal(across.of_own_elements(cell)["breadth"], [0.75, 0.25, np.nan])
