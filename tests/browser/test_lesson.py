import re
import shutil

import pytest

from cislink.components.pages.lesson.page import STEPS
from cislink.core.demo import demo_study
from cislink.core.workers import Workers


@pytest.fixture(scope="module")
def lesson(serve, blood, demo):
    """On a server that shows only a real study. The tests' demo goes into its cache, to save building it twice."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cislink.core.simulate.study_files.simulate", lambda *arguments: None)
        patch.setattr("cislink.core.pipeline.run_study", lambda toml, out, workers: shutil.copytree(demo.folder, out))
        demo_study(Workers(1))
    return f"{serve(blood.folder)}/lesson"


def test_a_student_walks_through_every_step(visitor, lesson):
    visitor.open(lesson)
    for name, step in STEPS.items():
        assert visitor.text(".story h2") == step["title"]
        assert ("Simulated data" in visitor.text("#lesson-chart")) == (name != "real")
        visitor.click(".onward .primary")
    assert "empirical FDR" in visitor.text(".glossary")


def test_flips_and_answers_survive_a_reload(visitor, lesson):
    def p_value():
        return float(re.search(r"p = ([\d.]+\d)", visitor.text("#lesson-chart .reading"))[1])

    visitor.open(f"{lesson}?step=ranks")
    before = p_value()
    visitor.click("#lesson-chart .switch a")
    bar = visitor.page.locator("#lesson-chart .bars .point").last.bounding_box()
    visitor.page.mouse.move(bar["x"] + 10, bar["y"] + 60)
    visitor.page.wait_for_timeout(150)
    visitor.page.mouse.click(bar["x"] + 11, bar["y"] + 60)
    visitor.settle()
    visitor.click(".question a")
    assert visitor.query == {"step": "ranks", "flip": "1,12", "answers": "1"}
    flipped = p_value()
    assert flipped > 0.05 > before
    visitor.open(visitor.page.url)
    assert p_value() == flipped
    assert visitor.page.locator(".answer").count() == 1
    # Quicker than any network: all four clicks come before the first is drawn.
    visitor.page.evaluate(
        "[0, 2, 3, 2].forEach(at => document.querySelectorAll('#lesson-chart .switch a')[at].click())"
    )
    visitor.settle()
    assert visitor.query["flip"] == "4,12"


def test_the_lesson_fits_a_laptop_and_a_phone(visitor, lesson):
    visitor.open(f"{lesson}?step=ranks")
    for width in 1280, 390:
        visitor.page.set_viewport_size({"width": width, "height": 800})
        visitor.settle()
        story, chart = (visitor.page.locator(name).bounding_box() for name in ("#lesson-text", "#lesson-chart"))
        assert visitor.page.evaluate("document.documentElement.scrollWidth") <= width
        assert chart["y"] == story["y"] if width == 1280 else chart["width"] > 0.85 * width


def test_more_samples_raise_recall(visitor, lesson):
    def recall():
        return float(visitor.text("#lesson-chart .tiles strong >> nth=0").rstrip("%"))

    visitor.open(f"{lesson}?step=power")
    before = recall()
    visitor.page.locator("[data-key=samples] input").press("End")
    visitor.settle()
    assert visitor.query["samples"] == "120"
    assert recall() > before
    assert b"simulated" in visitor.download("lesson-chart", "TSV")
