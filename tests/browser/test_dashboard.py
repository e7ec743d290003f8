import re
from xml.etree import ElementTree

import networkx
import pandas as pd
import pytest

_NODES = """() => Object.fromEntries(document.querySelector('.network > div')._cyreg.cy.nodes()
    .map(node => [node.id(), {...node.renderedPosition(), lit: !node.hasClass('inactive')}]))"""


def busiest_gene(study):
    links = study.links("capp").query("not self_promoter and distance > 20_000")
    return links["gene"].value_counts().sort_index().idxmax()


@pytest.mark.parametrize("name", ["demo", "blood"])
def test_from_search_to_locus_to_link_to_network_and_back(name, request, serve, visitor):
    study = request.getfixturevalue(name)
    gene, page = busiest_gene(study), visitor.page
    links = study.links("capp", gene=gene)
    visitor.open(serve(study.folder))
    assert f"{len(study.links('capp')):,}" in visitor.text(".tiles")

    page.locator("#search").press_sequentially(gene.lower())
    page.get_by_role("option", name=gene, exact=True).click()
    visitor.settle()
    assert (visitor.path, visitor.query) == ("/locus", {"q": gene})
    assert f"{gene} has {len(links)}" in visitor.text("#tracks")
    assert page.locator("#links tbody tr").first.inner_text().startswith(gene)

    visitor.click("#links tbody tr:nth-child(2) td:nth-child(3)")
    start, end = map(int, re.split("[:-]", visitor.query["element"])[1:])
    assert ((links["start"] == start) & (links["end"] == end)).sum() == 1
    assert f"{start:,}-{end:,}" in visitor.text("#evidence")
    assert "Empirical FDR" in visitor.text("#evidence")
    assert page.locator("#expression-by-state .point").count() == study.panel.samples["tested"].sum()
    evidence = page.url

    visitor.click("text=See in the network")
    assert f"Around {gene}" in visitor.text("#graph")
    page.evaluate("document.querySelector('.network > div')._cyreg.cy.panBy({x: 40, y: 10})")
    static = page.evaluate(_NODES)
    counts = {sample: len(study.links("capp", sample, gene=gene)) for sample in study.method("capp").samples}
    sample = min(counts, key=counts.get)
    visitor.choose("sample", sample)
    lit = page.evaluate(_NODES)
    assert all(node["lit"] for node in static.values()) and not all(node["lit"] for node in lit.values())
    assert {key: (node["x"], node["y"]) for key, node in lit.items()} == pytest.approx(
        {key: pytest.approx((node["x"], node["y"])) for key, node in static.items()}
    )

    page.reload()
    visitor.settle()
    assert f"active in {sample}" in visitor.text("#graph")
    assert page.input_value("select[data-key=sample]") == sample
    for _ in range(2):
        page.go_back()
        visitor.settle()
    assert page.url == evidence
    assert f"{start:,}-{end:,}" in visitor.text("#evidence")
    assert page.input_value("select[data-key=sample]") == ""


def test_an_arc_opens_its_evidence_and_dragging_loads_the_next_region(demo, serve, visitor):
    gene = busiest_gene(demo)
    link = demo.links("capp", gene=gene).sort_values("distance").iloc[-1]
    element = f"{link.chrom}:{link.start}-{link.end}"
    visitor.open(f"{serve(demo.folder)}/locus?q={gene}")
    visitor.click_point("tracks", f"{element}&gene={gene}")
    assert (visitor.query["element"], visitor.query["gene"]) == (element, gene)

    before = visitor.text("#tracks h2")
    plot = visitor.page.locator("#tracks .js-plotly-plot").bounding_box()
    x, y = plot["x"] + plot["width"] / 2, plot["y"] + 80
    visitor.page.mouse.move(x, y)
    visitor.page.mouse.down()
    visitor.page.mouse.move(x - 150, y, steps=4)
    visitor.page.mouse.up()
    visitor.settle()
    start, end = map(int, re.split("[:-]", visitor.query["at"])[1:])
    assert f"{start:,}-{end:,}" in visitor.text("#tracks h2") != before


def test_the_wheel_scrolls_the_page_and_zooms_only_with_ctrl(demo, serve, visitor):
    page = visitor.page
    visitor.open(f"{serve(demo.folder)}/locus?q=chr2:4M-6M")
    page.locator("#tracks .js-plotly-plot").hover()
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    page.wait_for_url("**at=*")
    visitor.settle()
    start, end = map(int, re.split("[:-]", visitor.query["at"])[1:])
    assert 4e6 < start < end < 6e6 and f"{start:,}-{end:,}" in visitor.text("#tracks h2")

    visitor.click("nav a:text-is('Network')")
    page.wait_for_timeout(300)
    page.locator(".network").hover()
    page.mouse.wheel(0, 100)
    page.wait_for_function("scrollY > 0", timeout=5000)


def test_a_node_of_the_network_opens_its_locus(demo, serve, visitor):
    visitor.open(f"{serve(demo.folder)}/network")
    name, node = next((name, node) for name, node in visitor.page.evaluate(_NODES).items() if name.startswith("g"))
    frame = visitor.page.locator(".network").bounding_box()
    visitor.page.mouse.click(frame["x"] + node["x"], frame["y"] + node["y"])
    visitor.settle()
    assert (visitor.path, visitor.query["q"]) == ("/locus", demo.genes["gene"][int(name[1:])])


def test_the_keyboard_moves_a_slider_and_every_page_follows(demo, serve, visitor):
    visitor.open(serve(demo.folder))
    visitor.page.locator("[data-key='cut.fdr'] input").focus()
    picker = visitor.page.query_selector("select[data-key=sample]")
    for _ in range(2):  # the second press needs the focus to have survived the redraw
        visitor.page.keyboard.press("ArrowLeft")
        visitor.settle()
    assert visitor.query == {"cut.fdr": "0.02"}
    assert picker.evaluate("list => list.isConnected")  # a redrawn list would close
    links = demo.links("capp", cutoffs={"fdr": 0.02})
    assert f"{len(links):,}" in visitor.text(".tiles")
    visitor.page.get_by_role("link", name="Properties").press("Enter")
    visitor.settle()
    assert f"{(~links['self_promoter']).sum():,} links of CAPP" in visitor.text("#scope")


def test_a_miss_offers_near_matches(blood, serve, visitor):
    visitor.open(f"{serve(blood.folder)}/locus?q=GATTA1")
    visitor.click("#tracks a:text-is('GATA1')")
    assert visitor.text("#tracks h2").startswith("GATA1 · chrX:")


def test_downloads_hold_all_rows_and_say_that_they_are_simulated(demo, serve, visitor, tmp_path):
    visitor.open(f"{serve(demo.folder)}/samples?sample=beta-2")
    visitor.click("#active-links th a:text-is('Distance')")
    visitor.click("#active-links .pager a:text-is('Next')")
    links = demo.links("capp", "beta-2")
    assert f"11–20 of {len(links):,}" in visitor.text("#active-links")
    (tmp_path / "links.tsv").write_bytes(visitor.download("active-links", "TSV"))
    saved = pd.read_csv(tmp_path / "links.tsv", sep="\t")
    assert sorted(saved["start"]) == sorted(links["start"]) and set(saved["data"]) == {"simulated"}
    assert visitor.download("similarity", "PNG").startswith(b"\x89PNG")

    gene = busiest_gene(demo)
    visitor.open(f"{serve(demo.folder)}/network?q={gene}")
    words = list(ElementTree.fromstring(visitor.download("graph", "SVG")).itertext())
    assert gene in words and "Simulated data" in words
    graph = networkx.parse_graphml(visitor.download("graph", "GraphML"))
    assert f"{graph.number_of_edges():,} links" in visitor.text("#graph")


_COLLISIONS = """() => {
    const boxes = [...document.querySelectorAll('#tracks .textpoint text')].map(text => text.getBoundingClientRect());
    const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    return [boxes.length, boxes.filter((a, at) => boxes.slice(0, at).some(b => meet(a, b))).length];
}"""


@pytest.mark.parametrize("width", [1024, 1366])
def test_gene_labels_never_collide_in_a_dense_region(blood, serve, visitor, width):
    visitor.page.set_viewport_size({"width": width, "height": 800})
    visitor.open(f"{serve(blood.folder)}/locus?q=6:31M-33M")
    labels, collisions = visitor.page.evaluate(_COLLISIONS)
    assert labels > 20 and collisions == 0
