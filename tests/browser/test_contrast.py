"""The contrast page, and two samples side by side."""

import io

import pandas as pd

from cislink.components.report import write_contrast_report
from cislink.core.analysis.contrast.contrast import Contrast
from cislink.core.analysis.contrast.design import design_of
from cislink.core.analysis.links import Links


def tile(study, *sides, **more):
    counts = study.contrast(*sides, **more)["change"].value_counts()
    return f"{counts['gained']:,} ↑ {counts['lost']:,} ↓"


def test_a_contrast_is_chosen_on_the_page_and_a_click_opens_both_sides(demo, demo_inputs, serve, visitor):
    visitor.open(f"{serve(demo.folder)}/contrast")
    assert tile(demo, "treated", "control") in visitor.text("#contrast-summary")

    visitor.click_point("contrast-expression-pca", "without=")
    left_out = visitor.query["without"]
    assert "19 against 20 samples" in visitor.text("#contrast-summary")
    visitor.choose("covariates", "sample")
    assert "'sample' already separates treated from control" in visitor.text("#contrast-summary")
    visitor.click("#contrast-design .chip:text-is('sample')")

    visitor.click_point("contrast-together", "element=")
    planted = pd.read_csv(demo_inputs / "truth_treatment.tsv", sep="\t")
    assert visitor.path == "/locus" and visitor.query["gene"] in set(planted["gene"])
    assert left_out not in visitor.query["stack"]
    assert all(side in visitor.text("#tracks") for side in ("treated", "control"))

    visitor.open(f"{serve(demo.folder)}/contrast?by=sample&test=beta-1&control=alpha-1")
    assert "no p-values" in visitor.text("#contrast-summary")
    for key, name in ("test", "beta-2"), ("control", "alpha-2"):
        visitor.page.locator(f"select.adder[data-key={key}]").select_option(label=name)
        visitor.settle()
    visitor.click("#contrast-design button")
    assert (visitor.query["test"], visitor.query["control"]) == ("alpha-1,alpha-2", "beta-1,beta-2")
    assert "2 against 2 samples" in visitor.text("#contrast-summary")


def test_a_changed_link_opens_in_the_sample_that_has_it_and_the_sides_mirror(demo, serve, visitor):
    def counts():
        return pd.read_csv(io.BytesIO(visitor.download("side-by-side", "TSV")), sep="\t", index_col=0)

    page = f"{serve(demo.folder)}/samples?method=learned&sample=alpha-2"
    visitor.open(f"{page}&other=gamma-3&change=gained")
    there = counts()
    assert "untested" in visitor.text("#side-by-side")
    visitor.click("#side-by-side button:text-is('Swap')")
    assert "From gamma-3 to alpha-2" in visitor.text("#side-by-side")
    back = counts()
    assert back["links"].to_dict() == there["links"].rename({"gained": "lost", "lost": "gained"}).to_dict()

    visitor.click("#changed-links tbody tr")
    assert (visitor.path, visitor.query["sample"]) == ("/locus", "alpha-2")
    links = demo.links("learned", "alpha-2", visitor.query["element"], visitor.query["gene"])
    assert len(links) == 1 and "not a link" not in visitor.text("#evidence").lower()

    visitor.open(f"{page}&other=alpha-2")
    assert "alpha-2 is on both sides" in visitor.text("#side-by-side")


def test_a_contrasts_report_has_its_figures_and_methods(demo, visitor, tmp_path):
    design = design_of(demo, "treated", "control", covariates="group")
    write_contrast_report(Contrast(demo, design, Links(demo.method()), 0.1), tmp_path / "contrast.html")
    visitor.page.goto((tmp_path / "contrast.html").as_uri())
    visitor.page.locator("#contrast-together .main-svg").first.wait_for()
    assert tile(demo, "treated", "control", covariates="group", fdr=0.1) in visitor.text("#contrast-summary")
    assert "fitted to the condition and group" in visitor.text("#methods-text")
    assert "10.2202/1544-6115.1027" in visitor.text("#references")
