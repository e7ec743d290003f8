"""Every section of every page, drawn without a browser, for every method and for awkward studies and addresses."""

from urllib.parse import urlencode

import pytest
from plotly.io.json import to_json_plotly

import cislink
from cislink.app import create_app
from cislink.components import shell
from cislink.components.figures.theme import Chart
from cislink.components.library import Library
from cislink.components.pages import PAGES
from cislink.components.view import View
from cislink.components.widgets.card import Card, Empty
from cislink.core.errors import InputError

SECTIONS = {page.path: list(page.sections) for page in PAGES if page.path not in ("/run", "/lesson")}
CORE_PAGES = ["/", "/locus", "/network", "/samples", "/properties"]


def contents(study, path, **query):
    """What each section returns; a message where it explains itself instead."""
    library, text, found = Library([study]), urlencode(query), {}
    for section in SECTIONS[path]:
        to_json_plotly(shell.draw(section, library, text))
        try:
            found[section.name] = section.draw(View.of(library, text))
        except (Empty, InputError) as reason:
            found[section.name] = str(reason)
    return {name: content for name, content in found.items() if content is not None}


def charts(found):
    return {name: chart for name, each in found.items() if isinstance(chart := Card.of(each).content, Chart)}


def test_section_names_are_unique():
    names = [section.name for page in PAGES for section in page.sections]
    assert len(names) == len(set(names))


@pytest.mark.parametrize("path", CORE_PAGES)
def test_every_method_of_the_demo_fills_the_page(demo, path):
    for method in demo.methods:
        for sample in ["", *demo.method(method).samples[:1]]:
            drawn = charts(contents(demo, path, method=method, sample=sample))
            assert drawn or (path == "/samples" and len(demo.method(method).samples) < 2), method
            assert all(chart.reading and "nan" not in chart.reading.split() for chart in drawn.values())


@pytest.mark.parametrize("name", ["blood", "breast"])
@pytest.mark.parametrize("path", CORE_PAGES)
def test_real_panels_fill_the_page_with_no_apology(name, path, request):
    found = contents(request.getfixturevalue(name), path)
    assert charts(found)
    assert not [content for content in found.values() if isinstance(content, str)]


@pytest.mark.parametrize(
    ("knobs", "reason"),
    [({"samples": 6}, "needs 10 samples"), ({"extra": "[capp]\nmin_contact = 1e9", "samples": 30}, "Contact ≥ 1e+09")],
)
def test_a_study_without_links_says_why_on_every_page(tiny_study, tmp_path, knobs, reason):
    study = cislink.run(tiny_study(**knobs), tmp_path / "results")
    assert study.links().empty
    for path in SECTIONS:
        found = contents(study, path)
        assert found
        assert path not in CORE_PAGES or reason in str(found), path
    assert "tracks" in charts(contents(study, "/locus"))
    assert "sample-elements" in charts(contents(study, "/samples"))
    assert "≈" not in str(contents(study, "/")["headline"])


@pytest.mark.parametrize("text", ["", "nan", "-1", "1e400", "9" * 30, "chr1", "chr1:5-5", "chr1:99M-100M", "\0<b>"])
def test_a_mangled_address_gives_a_page_and_no_error(demo, text):
    for path, sections in SECTIONS.items():
        keys = {key for section in sections for key in (*section.uses, f"{section.name}.page", f"{section.name}.sort")}
        assert contents(demo, path, **dict.fromkeys([*keys, "method", "cut.fdr"], text))


def test_the_locus_shows_exactly_the_links_of_its_window(demo):
    shown = charts(contents(demo, "/locus", q="chr2:4M-6M"))["tracks"].data
    links = demo.links("capp").query("chrom == 'chr2' and (start < 6e6 and end > 4e6 or 4e6 <= tss < 6e6)")
    assert len(links) > 10
    assert sorted(zip(shown["start"], shown["gene"], strict=True)) == sorted(
        zip(links["start"], links["gene"], strict=True)
    )


def test_the_nearest_gene_is_set_against_capp_under_its_test(demo):
    table = charts(contents(demo, "/compare", **{"cut.fdr": 0.2}))["nearest-test"].data.set_index("group")
    links = demo.links("capp", cutoffs={"fdr": 0.2}).query("effect == 'enhancer' and not self_promoter")
    assert list(table.loc["CAPP", ["tested", "significant"]]) == [len(links), (links["q_value"] <= 0.1).sum()]
    assert 0 < table.loc["Nearest gene", "significant"] < table.loc["Nearest gene", "tested"]


def test_every_chart_and_table_downloads(demo):
    client, count = create_app(Library([demo])).server.test_client(), 0
    for path in SECTIONS:
        for name, content in contents(demo, path).items():
            for kind in Card.of(content).downloads:
                answer = client.get(f"/download/{name}.{kind}")
                assert answer.status_code == 200 and b"simulated" in answer.data, name
                count += 1
    assert count > 30
