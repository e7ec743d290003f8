"""The network page, used without reloading."""

from xml.etree import ElementTree

import networkx
import pandas as pd

from cislink.core.analysis.factors.ranking import factor_table

_GRAPH = "document.querySelector('.network > div')._cyreg.cy"
_NODES = f"""() => Object.fromEntries({_GRAPH}.nodes().filter(node => node.visible())
    .map(node => [node.id(), [node.renderedPosition().x, node.renderedPosition().y]]))"""
_IS_INSIDE = f"""() => {{
    const box = {_GRAPH}.elements().renderedBoundingBox(), frame = document.querySelector('.network');
    return box.x1 >= 0 && box.y1 >= 0 && box.x2 <= frame.clientWidth && box.y2 <= frame.clientHeight;
}}"""


def search(visitor, text):
    visitor.page.locator("#search").fill(text)
    visitor.page.keyboard.press("Enter")
    visitor.settle()


def click_node(visitor, name):
    visitor.page.locator(".network").scroll_into_view_if_needed()
    frame, (x, y) = visitor.page.locator(".network").bounding_box(), visitor.page.evaluate(_NODES)[name]
    visitor.page.mouse.click(frame["x"] + x, frame["y"] + y)
    visitor.settle()


def test_every_search_fits_the_frame_and_a_shared_element_opens_the_gene_in_view(blood, serve, visitor):
    links = blood.links("capp")
    shared = links[links.groupby(["chrom", "start"])["gene"].transform("size") == 3].sort_values(
        ["chrom", "start", "tss"]
    )
    link = shared.iloc[1]  # neither the first nor the last gene of its element
    visitor.open(f"{serve(blood.folder)}/network?q={links['gene'].value_counts().index[0]}")
    for gene in "VSIG2", links["gene"].value_counts().index[-1], link["gene"]:
        search(visitor, gene)
        assert f"Around {gene}" in visitor.text("#graph") and visitor.page.evaluate(_IS_INSIDE), gene
    place = f"{link['chrom']}:{link['start']}-{link['end']}"
    click_node(visitor, f"e{blood.elements.index.get_loc(place)}")
    assert (visitor.path, visitor.query["gene"], visitor.query["element"]) == ("/locus", link["gene"], place)


def test_a_component_and_its_positions_stay_and_a_variant_is_found(demo, demo_inputs, serve, visitor):
    page = visitor.page
    visitor.open(f"{serve(demo.folder)}/network?method=capp&sample=alpha-1")
    hubs = page.locator("#components tbody td:first-child").all_inner_texts()
    partly_active = next(
        hub for hub in hubs if 0 < len(demo.links("capp", "alpha-1", gene=hub)) < len(demo.links("capp", gene=hub)) - 1
    )
    visitor.click(f"#components tbody a:has(i:text-is('{partly_active}'))")
    gene, static = visitor.query["component"], page.evaluate(_NODES)
    visitor.click("text=Active only")
    active = page.evaluate(_NODES)
    assert 0 < len(active) < len(static) and active.items() <= static.items()
    page.locator("[data-key='cut.fdr'] input").press("ArrowLeft")
    visitor.settle()
    assert "cut.fdr" in visitor.query and f"The component of {gene} " in visitor.text("#graph")
    visitor.choose("method", "calibrated")
    assert f"The component of {gene} " in visitor.text("#graph")
    variant = pd.read_csv(demo_inputs / "simulated_gwas.tsv", sep="\t")["variant"][0]
    search(visitor, variant)
    assert variant in visitor.text("#graph h2") and page.evaluate(_NODES)


def test_from_the_dot_plot_to_a_samples_network_its_factors_targets_and_evidence(demo, serve, visitor):
    first, second = factor_table(demo, "beta")["factor"][:2]
    visitor.open(f"{serve(demo.folder)}/samples")
    visitor.click_point("factor-dots", f"sample=beta&factor={second}&")
    assert visitor.path == "/network" and f"Possible targets of {second}" in visitor.text("#factor-targets")
    assert "not proof of regulation" in visitor.text("#circuit")
    assert visitor.page.evaluate(f"{_GRAPH}.$('.inactive').length") == 0
    assert {first, second, "Simulated data"} <= set(
        ElementTree.fromstring(visitor.download("circuit", "SVG")).itertext()
    )
    graph = networkx.parse_graphml(visitor.download("circuit", "GraphML"))
    assert {node["label"] for node in graph.nodes.values() if node["kind"] == "factor"} == {first, second}
    visitor.click_point("circuit", f"factor={first}")
    assert f"Possible targets of {first}" in visitor.text("#factor-targets")
    gene = visitor.text("#factor-targets tbody tr:first-child td:first-child")
    visitor.click("#factor-targets tbody tr")
    assert (visitor.path, visitor.query["gene"]) == ("/locus", gene) and first in visitor.text("#element-factors tbody")
    visitor.click("nav a:text-is('Network')")
    assert first in visitor.text("#gene-factors tbody")
