"""Every section of every page, drawn without a browser, for every method and for awkward studies and addresses."""

import re
from urllib.parse import urlencode

import pytest
from plotly.io.json import to_json_plotly
from scipy import stats

import cislink
from cislink.app import create_app
from cislink.components import shell
from cislink.components.figures.theme import Chart
from cislink.components.library import Library
from cislink.components.pages import PAGES
from cislink.components.pages.locus.state import chosen_locus, chosen_pair
from cislink.components.view import View
from cislink.components.widgets.card import Card, Empty
from cislink.core.analysis.selection import element_region
from cislink.core.errors import InputError

pytestmark = pytest.mark.slow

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
    messages = [content for content in found.values() if isinstance(content, str)]
    if (name, path) == ("blood", "/"):  # most of CAPP's links there are likely false, so none is a highlight
        assert "no link here is clearly likelier true than false" in messages.pop()
    assert not messages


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


def locus_of(study, **query):
    view = View.of(Library([study]), urlencode(query))
    pair = chosen_pair(view)
    return chosen_locus(view).region, pair and element_region(view.result, pair.element), pair


def test_the_evidence_of_a_gene_without_links_is_in_view_and_other_methods_are_offered(blood, demo):
    region, element, _ = locus_of(blood, q="TP53")
    assert region.start < element.start < region.end
    assert "this one came closest to a" in str(contents(blood, "/locus", q="TP53")["evidence"])
    gene = min(set(demo.links("abc")["gene"]) - set(demo.links("capp")["gene"]))
    links = demo.links("abc", gene=gene)
    is_shared = links["sample"].isin(demo.method("abc").shared_samples)
    offer = f"ABC ({links['start'][is_shared].nunique() + (~is_shared).sum()})"
    assert offer in str(contents(demo, "/locus", q=gene)["tracks"].above)
    assert offer in str(contents(demo, "/network", q=gene)["graph"].below)


def test_a_link_that_is_opened_is_in_view_however_weak(demo):
    far = demo.links("abc", gene="SIMG64", all_pairs=True).nlargest(1, "distance").iloc[0]
    place = f"{far['chrom']}:{far['start']}-{far['end']}"
    region, element, _ = locus_of(demo, method="abc", q=far["gene"], gene=far["gene"], element=place)
    assert element.start == far["start"] and region.start < min(far["start"], far["tss"]) < region.end
    assert region.end > max(far["end"], far["tss"])


def test_a_position_opens_the_link_on_it_or_says_that_there_is_none(demo):
    for _, link in demo.links("capp").drop_duplicates(["chrom", "start"], keep=False).nsmallest(5, "score").iterrows():
        _, element, pair = locus_of(demo, q=f"{link['chrom']}:{link['start'] + 5}")
        assert (element.start, demo.genes["gene"][pair.gene_row]) == (link["start"], link["gene"])
    assert "no element at chr1:0-1" in contents(demo, "/locus", q="chr1:1")["evidence"]


def test_nothing_is_made_of_missing_data_or_of_example_positions(breast):
    for place, is_measured in ("chr10:96M-97M", False), ("chr22:46M-47M", True):
        assert ("Accessibility" in str(charts(contents(breast, "/locus", q=place))["tracks"].figure)) == is_measured
    found = contents(breast, "/variants")
    assert "variant-genes" in found and "variant-cell-types" not in found


def test_trait_variants_in_links_equal_a_plain_count(demo):
    row = charts(contents(demo, "/validate"))["trait-variants"].data.set_index("method").loc["capp"]
    elements = demo.panel.elements.query("element_class != 'promoter'")
    sites = demo.table("evidence.gwas").drop_duplicates(["chrom", "start"])
    pairs = elements.astype({"chrom": "str"}).merge(sites.astype({"chrom": "str"}), on="chrom", suffixes=("", "_site"))
    links = demo.links("capp").query("element_class != 'promoter'").drop_duplicates(["chrom", "start"])
    hits = pairs.query("start <= start_site < end")
    inside = len(hits.merge(links[["chrom", "start"]].astype({"chrom": "str"})))
    bases, every = ((each["end"] - each["start"]).sum() for each in (links, elements))
    interval = stats.binomtest(inside, len(hits)).proportion_ci()
    expected = [share / (1 - share) * (every - bases) / bases for share in (inside / len(hits), *interval)]
    assert list(row[["fold", "lower", "upper"]]) == pytest.approx(expected)


def test_a_panel_without_outside_evidence_is_still_set_against_its_decoys(breast):
    drawn = charts(contents(breast, "/validate"))["decoy-yields"]
    assert drawn.data.query("method == 'capp'")["pairs"].is_monotonic_increasing
    assert re.match(r"The lowest empirical FDR within reach: CAPP \d", drawn.reading)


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
                assert answer.status_code == 200 and b"simulated" in answer.data.lower(), name
                count += 1
    assert count > 30
