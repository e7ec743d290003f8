import json
from dataclasses import replace

import numpy as np
import pytest
from plotly.io.json import to_json_plotly
from scipy import stats

from cislink.components import shell
from cislink.components.library import Library
from cislink.components.pages.lesson import page as lesson
from cislink.components.pages.lesson import state as lesson_state
from cislink.components.view import View
from cislink.core.analysis.lesson import power
from cislink.core.analysis.lesson.examples import FEW, Examples
from cislink.core.analysis.lesson.power import NOISES, power_curve, rank_test, wins_by_chance
from cislink.core.analysis.provenance import example_behind
from cislink.core.pipeline import run_study
from cislink.core.simulate.recipe import preset
from cislink.core.simulate.study_files import simulate
from cislink.core.workers import Workers

pytestmark = pytest.mark.slow

SECTIONS = {section.name: section for section in lesson.PAGE.sections}


@pytest.fixture(scope="module")
def found(demo):
    return Examples(demo)


@pytest.fixture
def page(demo, monkeypatch):
    """Call it with the open studies and a query, for the JSON of the lesson's sections."""
    monkeypatch.setattr(lesson_state, "demo_study", lambda workers: demo)

    def draw(studies, query):
        drawn = {name: shell.draw(section, Library(studies), query) for name, section in SECTIONS.items()}
        return {name: json.dumps(json.loads(to_json_plotly(each)), ensure_ascii=False) for name, each in drawn.items()}

    return draw


def test_the_steps_take_an_hour():
    assert sum(step["minutes"] for step in lesson.STEPS.values()) == 60


def test_warming_the_server_does_not_build_the_demo(blood, monkeypatch):
    monkeypatch.setattr(lesson, "examples", lambda: pytest.fail("the demo was asked for"))
    warmed = [section for section in SECTIONS.values() if not section.live]
    assert warmed
    for section in warmed:
        shell.draw(section, Library([blood]), "")


@pytest.mark.parametrize("step", lesson.CHARTS)
def test_each_step_is_drawn_and_labelled_simulated_beside_a_real_study(page, blood, step):
    drawn = page([blood], f"step={step}&answers=1,2,3")
    assert drawn["lesson-text"].count("Hide the answer") == len(lesson.STEPS[step]["questions"])
    assert "Simulated data" in drawn["lesson-text"]
    assert "Simulated data" in drawn["lesson-chart"]
    table = SECTIONS["lesson-chart"].draw(View.of(Library([blood]), f"step={step}")).downloads["tsv"]()
    assert set(table["data"]) == {"simulated"}


@pytest.mark.parametrize("step", ["ranks", "contact", "abc", "power", "nonsense"])
def test_a_garbled_address_gives_the_defaults(page, demo, step):
    garbled = page([demo], f"step={step}&flip=0,99,x&contact=nan&element=what&samples=many&noise=inf&answers=9&kind=?")
    assert garbled["lesson-text"] == page([demo], f"step={step}")["lesson-text"]
    assert '"reading"' in garbled["lesson-chart"]


def test_it_ends_on_real_blood_or_says_how_to_get_it(page, demo, blood):
    assert (example_behind(blood), example_behind(demo)) == ("blood", None)
    real = page([demo, blood], "step=real")
    assert f"{len(blood.links('capp')):,}" in real["lesson-text"]
    assert "hg19" in real["lesson-chart"]
    assert "Simulated" not in "".join(real.values())
    without = page([demo], "step=real")
    assert "cislink example blood" in without["lesson-text"]
    assert without["lesson-chart"] == "null"


def test_flipping_every_active_sample_leaves_nothing_to_test(page, demo, found):
    active = ",".join(map(str, found.few_samples.index[found.few_samples["active"]] + 1))
    assert "nothing to compare" in page([demo], f"step=ranks&flip={active}")["lesson-chart"]


@pytest.mark.parametrize("active", range(1, 2 * FEW))
def test_the_rank_test_equals_scipy_and_the_count_of_ways(found, active):
    levels = found.few_samples["expression"].to_numpy()
    states = np.random.default_rng(active).permutation(2 * FEW) < active
    expected = stats.mannwhitneyu(levels[states], levels[~states], alternative="greater")
    wins, p = rank_test(states, levels)
    ways = wins_by_chance(active, 2 * FEW)
    assert (wins, p) == pytest.approx(tuple(expected))
    assert ways[int(wins) :].sum() / ways.sum() == pytest.approx(p)


def test_the_scan_finds_what_capp_found(found):
    tests, stored = found.enhancer_tests(shuffled=False), found.significant.query("effect == 'enhancer'")
    assert len(tests) == found.result.pairs_tested
    joined = tests[tests["q_value"] <= 0.1].merge(stored, on=["element", "gene_row"], how="outer")
    assert np.allclose(joined["q_value_x"], joined["q_value_y"])
    assert (found.enhancer_tests(shuffled=True)["q_value"] <= 0.1).sum() < 5


def test_the_examples_are_what_the_text_says(found):
    assert found.skipping["planted"]
    assert found.nearest["distance"] < found.skipping["distance"]
    nearest = found.samples_of(found.nearest)
    assert rank_test(nearest["active"].to_numpy(), nearest["expression"].to_numpy())[1] > 0.05
    assert set(found.kinds_of_element) == {"switching", "always", "lineage"}
    assert found.dual["enhancer"]["element"] == found.dual["silencer"]["element"]

    assert found.lineage_artefact["element"] not in set(found.truth["element"])
    by_group = found.samples_of(found.lineage_artefact).groupby("group")[["active", "expression"]].mean()
    assert by_group["active"][by_group["expression"].idxmax()] > 0.5

    rivals = found.competitors[~found.competitors["self_promoter"]]
    assert rivals["element"].iloc[0] == found.outranking["element"]
    assert rivals["distance"].min() < found.outranking["distance"]


def test_samples_raise_recall_and_noise_lowers_it():
    usual, noisy = power_curve(preset("demo").noise), power_curve(NOISES[-1])
    assert usual["recall"].is_monotonic_increasing
    assert usual["called"].iloc[0] == 0
    assert usual["recall"].iloc[-1] > 0.8 > noisy["recall"].iloc[-1]
    assert usual["false_share"].iloc[-1] > usual["false_share"].iloc[2]


def test_the_sliders_largest_panel_equals_a_run_on_its_files(tmp_path, monkeypatch):
    recipe = replace(
        preset("demo"), chromosome_megabases=[6, 5], genes=120, elements=1_200, samples=30, stand_ins=False
    )
    monkeypatch.setattr(power, "preset", lambda name: recipe)
    monkeypatch.setattr(power, "SAMPLE_COUNTS", [recipe.samples])
    monkeypatch.setattr(power, "_states", power._states.__wrapped__)
    row = power_curve.__wrapped__(recipe.noise).iloc[0]

    toml = simulate(recipe, 0, tmp_path / "inputs", Workers(1))
    toml.write_text(f'methods = ["capp"]\n{toml.read_text()}')
    significant = Examples(run_study(toml, tmp_path / "results", Workers(1))).significant
    assert (row["called"], row["true"]) == (len(significant), significant["planted"].sum())
    assert 0 < row["true"] < row["called"]
