import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from cislink.core import intervals
from cislink.core.errors import InputError
from cislink.core.io.state_model import read_state_model, write_state_model
from cislink.core.methods.refit import background_regions, refit_state_model, roc_curve

SLOPE = 4.0
STRETCH = 100_000


def write_bed(path, starts, length, signal=None, chrom="chr1"):
    table = pd.DataFrame({"chrom": chrom, "start": starts, "end": starts + length})
    if signal is not None:
        table = table.assign(name=".", score=0, strand=".", signal=signal)
    table.to_csv(path, sep="\t", header=False, index=False)
    return path


def simulate(folder, seed, slope=SLOPE, depth=1):
    """Stretches of even accessibility F, which TFs bind at a rate in proportion to exp(slope * F).

    Against as many background regions, the log odds are then slope * F - log(mean rate).
    """
    random = np.random.default_rng(seed)
    levels = np.linspace(0, 1, 21).repeat(100)
    rates = np.exp(slope * levels)
    slots = random.choice(len(levels), 12_000, p=rates / rates.sum()) * 500 + random.integers(0, 500, 12_000)
    peaks = write_bed(folder / f"open{seed}.bed", np.arange(len(levels)) * STRETCH, STRETCH, depth * levels)
    return peaks, [write_bed(folder / f"tf{seed}.bed", np.unique(slots) * 200, 100, chrom="1")], -np.log(rates.mean())


def test_the_refit_recovers_known_coefficients(tmp_path):
    (first, first_tfs, intercept), (second, second_tfs, _) = simulate(tmp_path, 1), simulate(tmp_path, 2, depth=30)
    model = refit_state_model([first, second], [first_tfs, second_tfs], None, 0)
    assert model.slope == pytest.approx(SLOPE, rel=0.05)
    assert model.intercept == pytest.approx(intercept, rel=0.05)
    assert model.positives == model.negatives > 23_000
    assert len(model.folds) == 10
    assert model == refit_state_model([first, second], [first_tfs, second_tfs], None, 0)
    write_state_model(model, tmp_path / "fit.json")
    assert read_state_model(tmp_path / "fit.json") == model


def test_the_refit_runs_on_k562(data):
    model = refit_state_model([data / "k562/DNase.narrowPeak.gz"], [sorted(data.glob("k562/tf_chip/*"))], None, 0)
    assert model.positives == model.negatives > 50_000
    assert 0.8 < model.auroc < 0.9
    assert model.slope > 0 > model.intercept
    for fold in model.folds:
        assert len(fold["fpr"]) <= 102
        assert np.trapezoid(fold["tpr"], fold["fpr"]) == pytest.approx(fold["auroc"], abs=0.002)


def test_elements_made_from_the_accessibility_peaks_are_refused(data):
    peaks = data / "k562/DNase.narrowPeak.gz"
    with pytest.raises(InputError, match="made from the accessibility peaks"):
        refit_state_model([peaks], [sorted(data.glob("k562/tf_chip/*Nfe2*"))], peaks, 0)


def test_inputs_that_cannot_be_fitted_say_why(tmp_path):
    peaks, tfs, _ = simulate(tmp_path, 1, slope=-3)
    few = write_bed(tmp_path / "few.bed", np.arange(20) * 10**7, 100)
    other = write_bed(tmp_path / "other.bed", np.arange(20) * 1000, 100, chrom="scaffold")
    for tf_peaks, message in (
        ([tfs], "no more accessible"),
        ([[few]], "Only 20"),
        ([[other]], "one genome"),
        ([], "Each"),
    ):
        with pytest.raises(InputError, match=message):
            refit_state_model([peaks], tf_peaks, None, 0)


def test_background_matches_lengths_and_avoids_elements():
    starts = np.arange(400) * 1000
    elements = pd.DataFrame({"chrom": ["a", "b"] * 200, "start": starts, "end": starts + 100 + np.arange(400)})
    background = background_regions(elements, elements, elements, np.random.default_rng(0))
    assert background["chrom"].equals(elements["chrom"])
    assert (background["end"] - background["start"]).equals(elements["end"] - elements["start"])
    assert not intervals.overlaps_any(background, elements).any()


@given(*[st.lists(st.integers(0, 5), min_size=1, max_size=30)] * 2)
def test_auroc_is_the_mann_whitney_statistic(positive, negative):
    scores = np.array(positive + negative, float)
    curve = roc_curve(scores, np.arange(len(scores)) < len(positive))
    assert curve["auroc"] * len(positive) * len(negative) == pytest.approx(mannwhitneyu(positive, negative)[0])
    assert (curve["fpr"][0], curve["tpr"][0], curve["fpr"][-1], curve["tpr"][-1]) == (0, 0, 1, 1)


@pytest.mark.parametrize(
    "text", ["", "[]", '{"slope": 3}', '{"slope": -3, "intercept": 1}', '{"slope": 3, "intercept": NaN}']
)
def test_a_bad_model_file_is_named(tmp_path, text):
    (tmp_path / "fit.json").write_text(text)
    with pytest.raises(InputError, match="fit.json"):
        read_state_model(tmp_path / "fit.json")
