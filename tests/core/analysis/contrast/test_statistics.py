"""Normalisation and the moderated test, on arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cislink.core.analysis.contrast.link_changes import joint_q_values
from cislink.core.analysis.contrast.moderated import fit_rows, moderated_test, variance_prior
from cislink.core.analysis.contrast.normalise import _untrimmed, normalise

THREE_AND_THREE = np.c_[np.ones(6), np.arange(6) > 2]
PAIRED = np.c_[np.tile(np.eye(3), (2, 1)), np.arange(6) > 2]
DEPTHS = np.array([1, 1.5, 2, 4, 6, 8])  # eightfold, and confounded with the sides


@given(st.lists(st.integers(0, 6), min_size=1, max_size=40), st.sampled_from([0.05, 0.3]))
def test_trimming_goes_by_mean_ranks(values, trim):
    ranks, cut = stats.rankdata(values), int(len(values) * trim)
    assert list(_untrimmed(np.array(values), trim)) == list((ranks >= cut + 1) & (ranks <= len(values) - cut))


def test_a_row_is_fitted_on_the_values_that_it_has():
    logs = np.random.default_rng(0).normal(size=(5, 6))
    logs[1, 0] = logs[2, [0, 1, 3, 4]] = logs[3, :3] = logs[4, [0, 1, 5]] = np.nan
    fit = fit_rows(logs, THREE_AND_THREE)
    for row in 0, 1, 4:
        expected = stats.ttest_ind(logs[row, 3:], logs[row, :3], nan_policy="omit")
        t = fit.effect[row] / np.sqrt(fit.squares[row] / fit.freedom[row] * fit.unit_variance[row])
        assert (t, fit.freedom[row]) == pytest.approx((expected.statistic, expected.df))
    table, _ = moderated_test(logs, THREE_AND_THREE)
    assert table["log2_fold"][2] == pytest.approx(logs[2, 5] - logs[2, 2])
    assert list(table["p_value"].isna()) == [False, False, True, True, False]
    assert np.isnan(table["log2_fold"][3])
    assert np.isnan(fit_rows(logs, PAIRED).effect[4])  # no donor is left on both sides


def test_the_prior_is_recovered_with_its_trend():
    rng = np.random.default_rng(0)
    level, freedom = rng.uniform(0, 8, 20_000), rng.integers(2, 5, 20_000).astype(float)
    prior = np.exp(-level / 3)
    fitted, prior_freedom = variance_prior(prior * rng.f(freedom, 6), freedom, level, level > -1)
    assert prior_freedom == pytest.approx(6, rel=0.1)
    np.testing.assert_allclose(fitted, prior, rtol=0.08)


def test_rows_with_no_noise_at_all_get_no_test():
    table, _ = moderated_test(np.tile([1.0, 1, 1, 2, 2, 2], (40, 1)), THREE_AND_THREE)
    assert table["log2_fold"].round(9).eq(1).all()
    assert table["p_value"].isna().all()


def measured(rng, scale, effects):
    """Three against three, as each kind of file would hold it."""
    means = rng.lognormal(2.5, 1.3, (len(effects), 1)) * np.exp2(np.outer(effects, THREE_AND_THREE[:, 1]))
    counts = rng.poisson(DEPTHS * means * rng.gamma(20, 1 / 20, means.shape)).astype(float)
    if scale == "peaks":
        return np.where(counts >= 12, counts, 0)
    if scale == "linear":
        return counts / counts.sum(axis=0) * 1e6
    return counts if scale == "counts" else np.log2(counts + 0.5)


@pytest.mark.parametrize("scale", ["counts", "peaks", "linear", "log2"])
def test_every_scale_finds_effects_and_not_depth(scale):
    rng, found, false = np.random.default_rng(1), [], []
    for _ in range(5):
        null = normalise(measured(rng, scale, np.zeros(4_000)), scale, 3)
        found.append((moderated_test(null.logs, THREE_AND_THREE, null.at_floor)[0]["q_value"] <= 0.05).sum())
        effects = rng.choice([-2, 0, 2], 4_000, p=[0.05, 0.9, 0.05])
        planted = normalise(measured(rng, scale, effects), scale, 3)
        table, _ = moderated_test(planted.logs, THREE_AND_THREE, planted.at_floor)
        false += list((table["log2_fold"] * effects[planted.kept] <= 0)[table["q_value"] <= 0.05])
    assert np.median(found) == 0
    assert len(false) > 5 * 150
    assert np.mean(false) <= 0.06


def test_absent_peaks_do_not_pass_for_perfect_replicates():
    rng = np.random.default_rng(0)
    signals = rng.lognormal(2, 1, (5_000, 1)) * rng.lognormal(0, 0.3, (5_000, 4))
    peaks = normalise(np.where(signals > 5, signals, 0), "peaks", 1)
    table, _ = moderated_test(peaks.logs, np.c_[np.ones(4), [0, 0, 0, 1]], peaks.at_floor)
    barely_called = table[(peaks.at_floor == 3) & table["log2_fold"].between(0, 0.4)]
    assert len(barely_called) > 50
    assert barely_called["p_value"].min() > 0.1


def test_the_joint_rate_holds_where_two_lists_at_that_rate_would_not():
    rng = np.random.default_rng(0)
    changes = rng.random((2, 50_000)) < 0.1
    p = stats.norm.sf(rng.normal(3.5 * changes))
    p[0, :100] = np.nan
    both_listed = (stats.false_discovery_control(np.nan_to_num(p, nan=1), axis=1) <= 0.05).all(axis=0)
    q, is_false = joint_q_values(*p), ~changes.all(axis=0)
    assert is_false[q <= 0.05].mean() <= 0.055 < 0.065 < is_false[both_listed].mean()
    assert (q <= 0.05).sum() > 200
    assert np.isnan(q[:100]).all()
