import gzip
from xml.etree import ElementTree

import pytest

import cislink
from cislink.components.report import write_report

MARKUP = "</script><img/src=x><!--<script>"


def open_report(visitor, path):
    requests = []
    visitor.page.on("request", lambda request: requests.append(request.url))
    visitor.page.goto(path.as_uri())
    visitor.page.wait_for_function(
        "() => [...document.querySelectorAll('.figure')].every(each => each.querySelector('.main-svg'))"
    )
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [path.as_uri()]


def assert_fit_for_a_journal(saved, gene):
    svg = ElementTree.fromstring(saved)
    width, height = map(float, svg.get("viewBox").split()[2:])
    assert svg.get("width") == "180mm"
    assert float(svg.get("height").removesuffix("mm")) == pytest.approx(180 * height / width, abs=0.01)
    assert {gene, "Simulated data"} <= {"".join(text.itertext()) for text in svg.iterfind(".//{*}text")}


def test_a_locus_saves_at_journal_width_from_the_page_and_the_report(visitor, serve, demo, tmp_path):
    gene = demo.links("capp")["gene"].iloc[0]
    visitor.open(f"{serve(demo.folder)}/locus?q={gene}")
    assert_fit_for_a_journal(visitor.download("tracks", "SVG"), gene)
    write_report(demo, tmp_path / "locus.html", gene)
    open_report(visitor, tmp_path / "locus.html")
    assert_fit_for_a_journal(visitor.download("tracks", "SVG"), gene)


def test_names_with_markup_stay_text_and_nothing_is_fetched(visitor, tiny_study, tmp_path):
    toml = tiny_study(name=f"Study {MARKUP}", samples=24)
    genes, counts, sheet = (toml.with_name(name) for name in ("genes.bed", "rna_counts.tsv.gz", "samples.tsv"))
    toml.write_text(toml.read_text().replace('truth = "truth.tsv"', ""))
    genes.write_text(genes.read_text().replace("SIMG", MARKUP))
    counts.write_bytes(gzip.compress(gzip.decompress(counts.read_bytes()).replace(b"SIMG", MARKUP.encode())))
    sheet.write_text(sheet.read_text().replace("\tbeta", "\t</script><b>"))
    study = cislink.run(toml, tmp_path / "results", jobs=1)
    gene = study.links()["gene"].iloc[0]

    for locus, title in (None, study.name), (gene, gene):
        write_report(study, out := tmp_path / f"{bool(locus)}.html", locus)
        open_report(visitor, out)
        assert visitor.text(".masthead h1") == title
        assert visitor.page.title().startswith(title)
        assert MARKUP in visitor.text("td:has(i) >> nth=0")
        assert "</script><b>" in visitor.page.locator(".figure text").all_text_contents()
        assert visitor.page.locator("img").count() == 0
        assert not visitor.page.evaluate("document.querySelector('.figure')._context.showSendToCloud")
