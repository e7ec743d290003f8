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


def test_a_region_lists_its_links_and_each_opens_its_locus(visitor, site):
    visitor.open(f"{site}/compare?against=simulated-peca&effect=silencer")
    visitor.click_point("venn-links", "links-2")
    assert visitor.query["region"] == "links-2"
    counts = pd.read_csv(io.BytesIO(visitor.download("venn-links", "TSV")), sep="\t").set_index("region")
    listed = pd.read_csv(io.BytesIO(visitor.download("region-links", "TSV")), sep="\t")
    assert len(listed) == counts["links"]["simulated-peca only"]
    visitor.click("#region-links tbody a")
    assert (visitor.path, visitor.query["method"]) == ("/locus", "simulated-peca")
    assert listed["gene"][0] in visitor.text()


def test_precision_and_recall_follow_the_threshold(visitor, site):
    def recall():
        return int(visitor.page.locator("#crispr strong").last.inner_text().rstrip("%"))

    visitor.open(f"{site}/validate")
    before = recall()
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

    def upload(name, text):
        (tmp_path / name).write_bytes(gzip.compress(text.encode()))
        before = visitor.page.url
        with visitor.page.expect_file_chooser() as chooser:
            visitor.page.click("[data-variants=file]")
        chooser.value.set_files(tmp_path / name)
        visitor.page.wait_for_url(lambda url: url != before)
        visitor.open(visitor.page.url)

    upload("mine.vcf.gz", f"#CHROM\tPOS\tID\n{link['chrom']}\t{link['end']}\tmy-variant\n")
    assert "my-variant" in visitor.text("#variant-genes")
    assert "list" not in visitor.query
    upload("bad.tsv.gz", "chrom\tpos\tpip\nchr1\t5\t70\n")
    assert visitor.text("[role=alert]").startswith("bad.tsv.gz, line 2: '70' in column 'pip'")
