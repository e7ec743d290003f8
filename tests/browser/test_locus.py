import io
import re

import pandas as pd
from playwright.sync_api import TimeoutError

from cislink.components.pages import PAGES

_PLACE = """([label, base]) => {
    const plot = document.querySelector('#tracks .js-plotly-plot'), layout = plot._fullLayout;
    const y = Object.values(layout).find(axis => axis?.ticktext?.includes(label)), box = plot.getBoundingClientRect();
    return [box.left + layout.xaxis._offset + layout.xaxis.d2p(base / 1e6), box.top + y._offset + y.d2p(0)];
}"""
_STICKING_OUT = """() => [document.documentElement, ...document.querySelectorAll('.card, .top')]
    .filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.closest('.slot')?.id ?? box.tagName)"""


def window(visitor):
    return [int(end.replace(",", "")) for end in re.search(r":([\d,]+)-([\d,]+)", visitor.text("#tracks h2")).groups()]


def search(visitor, text):
    visitor.page.locator("#search").fill(text)
    visitor.page.keyboard.press("Enter")
    visitor.settle()


def drag(visitor, pixels):
    plot = visitor.page.locator("#tracks .js-plotly-plot").bounding_box()
    x, y = plot["x"] + plot["width"] / 2, plot["y"] + 90
    visitor.page.mouse.move(x, y)
    visitor.page.mouse.down()
    visitor.page.mouse.move(x + pixels, y, steps=3)
    visitor.page.mouse.up()
    visitor.settle()


def test_each_linked_element_opens_itself_and_the_gene_survives_a_change_of_study(breast, blood, serve, visitor):
    page, links = visitor.page, breast.links("capp", gene="CELSR1")
    visitor.open(f"{serve(breast.folder, blood.folder)}/locus?q=CELSR1")
    page.mouse.move(*page.evaluate(_PLACE, ["Elements", int(links["tss"].iloc[0])]))
    page.wait_for_selector(".hovertext")  # which once threw an error
    assert len(links) == 7
    for link in links.itertuples():
        x, y = page.evaluate(_PLACE, ["Elements", (link.start + link.end) / 2])
        page.mouse.move(x, y)
        page.wait_for_timeout(120)
        page.mouse.click(x, y)
        visitor.settle()
        under_pointer = links[(links["start"] - link.start).abs() < 2_000]  # three pixels
        assert int(re.split("[:-]", visitor.query["element"])[1]) in set(under_pointer["start"])
    page.locator("select[data-key=study]").select_option(index=1)
    visitor.settle()
    assert set(visitor.query) == {"q", "study"} and visitor.text("#tracks h2").startswith("CELSR1 · chr22:")


def test_the_default_gene_stays_and_the_window_keeps_to_the_chromosome(demo, serve, visitor):
    visitor.open(f"{serve(demo.folder)}/locus")
    gene = visitor.query["q"]
    drag(visitor, -60)
    visitor.choose("method", "abc")
    assert visitor.text("#tracks h2").startswith(f"{gene} · {demo.genes.set_index('gene')['chrom'][gene]}:")

    search(visitor, "chr1:20,000-220,000")
    drag(visitor, 200)
    assert window(visitor) == [0, 200_000]
    search(visitor, "chr1:99M-100M")
    assert "past the end of chr1" in visitor.text("#tracks")
    search(visitor, "rs999999999")
    assert "Only the rsIDs in its own" in visitor.text("#tracks")


def test_samples_are_stacked_counted_and_saved_from_the_address(demo, serve, visitor):
    gene = demo.links("abc", "beta-2").query("not self_promoter")["gene"].mode()[0]
    counts = {sample: len(demo.links("abc", sample, gene=gene)) for sample in ("beta-2", "alpha-1")}
    visitor.open(f"{serve(demo.folder)}/locus?q={gene}&method=abc&sample=beta-2")
    assert f"{gene} has {counts['beta-2']} in beta-2." in visitor.text("#tracks")
    effects = pd.read_csv(io.BytesIO(visitor.download("removal", "TSV")), sep="\t")
    assert (effects["change"].isna() == ~effects["expressed"]).all() and not effects["expressed"].all()
    assert set(visitor.page.locator("#removal .ytick").all_text_contents()) <= set(effects.query("expressed")["gene"])

    visitor.choose("stack", "beta-2,alpha-1")
    visitor.click("[aria-label='Move alpha-1 up']")
    visitor.click("#layout a:text-is('Hi-C')")
    assert visitor.query["stack"] == "alpha-1,beta-2" and "hic" in visitor.query["hide"]
    assert f"has {counts['alpha-1'] or 'none'} in alpha-1, {counts['beta-2']} in beta-2" in visitor.text("#tracks")
    svg = visitor.download("tracks", "SVG").decode()
    assert 'width="180mm"' in svg and svg.index(">alpha-1<") < svg.index(">beta-2<") and "Hi-C" not in svg
    assert visitor.download("tracks", "PDF").startswith(b"%PDF")

    lacking = next(result for result in demo.results if not result.knows("beta-2"))
    visitor.choose("method", lacking.name)
    assert f"{lacking.title} has no beta-2" in visitor.text("#thresholds")


def test_a_server_that_stops_answering_leaves_no_old_results_in_view(demo, serve, visitor):
    page = visitor.page
    visitor.open(serve(demo.folder))
    page.context.set_offline(True)
    page.locator("select[data-key=method]").select_option("abc")
    assert "not answering" in page.wait_for_selector("#no-answer").inner_text()
    assert not page.locator(".tiles").is_visible()
    with page.expect_event("load"):
        page.context.set_offline(False)
    visitor.faults.clear()
    visitor.settle()
    assert page.locator(".tiles").is_visible() and visitor.query == {"method": "abc"}


def test_every_page_fits_each_width_and_says_simulated(demo, serve, visitor):
    visitor.open(serve(demo.folder))
    visitor.page.locator(".tiles .term").last.hover()
    assert "another chromosome" in visitor.text("#tip")
    misfits = {}
    for page in PAGES:
        visitor.click(f"nav a:text-is('{page.label}')")
        assert visitor.text("h1") == page.label
        assert "Simulated data" in visitor.text("body") or page.path == "/run"
        for width in 1024, 1280, 1440:
            visitor.page.set_viewport_size({"width": width, "height": 800})
            try:  # charts take a moment to follow
                visitor.page.wait_for_function(f"() => !({_STICKING_OUT})().length", timeout=10_000)
            except TimeoutError:
                misfits[page.label, width] = visitor.page.evaluate(_STICKING_OUT)
    assert misfits == {}
