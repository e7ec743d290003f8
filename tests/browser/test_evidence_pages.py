"""/compare, /validate and /variants in a browser."""

import gzip
import io

import pandas as pd
import pytest

from cislink.components.pages.compare import page as compare
from cislink.components.pages.validate import page as validate
from cislink.components.pages.variants import page as variants


@pytest.fixture(scope="module")
def site(serve, demo):
    return serve(demo.folder)


@pytest.mark.parametrize("page", [compare.PAGE, validate.PAGE, variants.PAGE], ids=lambda page: page.label)
def test_the_demo_fills_every_panel(visitor, site, page):
    visitor.open(site + page.path)
    blank = {section.name for section in page.sections if not visitor.text(f"#{section.name}")}
    assert blank <= {f"{page.label.lower()}-more", "unplaced"}
    assert visitor.page.locator(".empty").count() == 0


def table_of(visitor, section):
    return pd.read_csv(io.BytesIO(visitor.download(section, "TSV")), sep="\t")


def traces_of(visitor, section):
    return visitor.page.evaluate(f"document.querySelector('#{section} .js-plotly-plot').data")


def test_venns_count_only_calls_and_say_what_they_count(visitor, site, demo):
    calls = len(demo.links("capp").query("effect == 'enhancer' and not self_promoter"))
    visitor.open(f"{site}/compare?against=abc&region=genes-3")
    assert f"top {calls:,} enhancer pairs" in visitor.text("#compared")
    assert "next best" not in visitor.text("#compared")
    assert b"Genes with enhancer links" in visitor.download("venn-genes", "SVG")
    genes = table_of(visitor, "region-links")["gene"]
    assert genes.is_unique
    assert len(genes) == table_of(visitor, "venn-genes").query("region == 'CAPP and ABC'")["genes"].iloc[0]
    visitor.choose("top", "100000")
    assert visitor.page.input_value("select[data-key=top]") == "100000"
    assert "You asked for 100,000" in visitor.text("#compared")


def test_a_charts_table_holds_what_it_draws(visitor, site):
    visitor.open(f"{site}/properties")
    shares = table_of(visitor, "tau-distribution")["share_of_linked_genes"]
    assert traces_of(visitor, "tau-distribution")[-1]["y"] == pytest.approx(shares.tolist(), rel=1e-4)
    lengths = table_of(visitor, "tests").query("measure == 'Regulation length (bp)'")
    medians = {box["median"][0] for box in traces_of(visitor, "length-boxes")}
    assert medians == {*lengths["first_median"], *lengths["second_median"]}


def test_a_region_lists_its_links_and_each_opens_its_locus(visitor, site):
    visitor.open(f"{site}/compare?against=simulated-peca&effect=silencer")
    visitor.click_point("venn-links", "links-2")
    assert visitor.query["region"] == "links-2"
    counts = table_of(visitor, "venn-links").set_index("region")
    listed = table_of(visitor, "region-links")
    assert len(listed) == counts["links"]["simulated-peca only"]
    visitor.click("#region-links tbody a")
    assert (visitor.path, visitor.query["method"]) == ("/locus", "simulated-peca")
    assert listed["gene"][0] in visitor.text()


def test_precision_and_recall_follow_the_threshold(visitor, site):
    def recall():
        return int(visitor.page.locator("#crispr strong").last.inner_text().rstrip("%"))

    visitor.open(f"{site}/validate")
    before = recall()
    *lines, dot = traces_of(visitor, "crispr-curves")
    line = next(line for line in lines if line["name"] == "CAPP")
    assert (dot["x"][0], dot["y"][0]) in zip(line["x"], line["y"], strict=True)
    assert "Distance" in visitor.text("#eqtl-areas")
    visitor.page.locator("[data-key='cut.fdr'] input").press("Home")
    visitor.settle()
    assert recall() < before
    assert "Distance" in visitor.text("#crispr-differences tbody")


def test_a_pasted_list_and_an_uploaded_one_are_in_the_address(visitor, site, demo, tmp_path):
    link = demo.links("capp").nlargest(1, "score").iloc[0]
    visitor.open(f"{site}/variants")
    visitor.page.fill("#variant-text", f"{link['chrom']}:{link['end']}\n<b>x</b>")
    visitor.click("[data-variants=paste]")
    assert link["gene"] in visitor.text("#variant-genes")
    assert "<b>x</b>" in visitor.text("#unplaced")

    visitor.click("nav a[data-go='/properties?']")
    visitor.click("nav a[data-go='/variants?']")
    assert "The pasted list: 2 variants" in visitor.text("#variant-list")

    def upload(name, text, button="file"):
        (tmp_path / name).write_bytes(gzip.compress(text.encode()))
        before = visitor.page.url
        with visitor.page.expect_file_chooser() as chooser:
            visitor.page.click(f"[data-variants={button}]")
        chooser.value.set_files(tmp_path / name)
        visitor.page.wait_for_url(lambda url: url != before)
        visitor.settle()

    size = f"{link['chrom']} 99000000 +"
    upload("shift.chain.gz", f"chain 1 {size} 0 90000000 {size} 50000 90050000 1\n90000000\n\n", "chain")
    assert "lifted" in visitor.text("#variant-list")
    traits = "".join(f"{link['chrom']}\t{link['end']}\tmy-variant\t0.25\ttrait {number}\n" for number in range(600))
    for _ in range(2):  # as after a restart, the same file must be read again
        upload("mine.tsv.gz", f"chrom\tpos\tvariant\tpip\ttrait\n{traits}")
    assert set(visitor.query) == {"upload"}
    assert visitor.text("#variant-counts strong >> nth=0") == "1"
    assert "column 'pip'" in visitor.text("#variant-list")
    assert "0.25" in visitor.text("#variant-genes")
    visitor.choose("weights", "equal")
    assert "1.00" in visitor.text("#variant-genes")
    visitor.page.fill("[data-key=traits] input", "599")
    visitor.page.press("[data-key=traits] input", "Enter")
    visitor.settle()
    visitor.choose("trait", "trait 599")
    assert "at 1 locus" in visitor.text("#variant-counts")
    upload("bad.tsv.gz", "chrom\tpos\tpip\nchr1\t5\t70\n")
    assert visitor.text("[role=alert]").startswith("bad.tsv.gz, line 2: '70' in column 'pip'")
