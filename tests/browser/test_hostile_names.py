"""Markup, formulas and ../ in users' names stay text in pages, figures, downloads and folders."""

import gzip
import io

import pandas as pd
import pytest

import cislink
from cislink.components.pages import PAGES

MARKUP = '<b>x</b><img src=/x><a href="/y">z</a>'
OBEYED = "b:text-matches('^(x|bold|G|run)$'), img[src='/x'], a[href='/y'], svg a"
SAMPLES = {"alpha-1": "<b>bold</b>", "beta-1": "=cmd()", "gamma-1": "../up"}


@pytest.fixture
def study(tiny_study, tmp_path):
    toml = tiny_study(samples=30, extra='[[runs]]\nname = "../<b>run"\nmethod = "nearest"')
    folder = toml.parent
    sheet = pd.read_csv(folder / "samples.tsv", sep="\t")
    sheet = sheet.assign(peaks="atac/" + sheet["sample"] + ".narrowPeak.gz").replace(SAMPLES | {"alpha": MARKUP})
    sheet.to_csv(folder / "samples.tsv", sep="\t", index=False)
    gene = cislink.run(tiny_study(samples=30), tmp_path / "plain").links()["gene"].mode()[0]
    names = {gene: "=<b>G</b>"}
    counts = pd.read_csv(folder / "rna_counts.tsv.gz", sep="\t", index_col=0).rename(index=names, columns=SAMPLES)
    (folder / "rna_counts.tsv.gz").write_bytes(gzip.compress(counts.to_csv(sep="\t").encode()))
    pd.read_csv(folder / "genes.bed", sep="\t").replace(names).to_csv(folder / "genes.bed", sep="\t", index=False)
    toml.write_text(toml.read_text().replace('"Tiny simulated study"', f"'{MARKUP}'"))
    return cislink.run(toml, tmp_path / "nested" / "results")


def test_names_stay_text_everywhere(study, serve, visitor):
    assert [path.name for path in study.folder.parent.iterdir()] == ["results"]
    query = "?q=%3D%3Cb%3EG%3C/b%3E&sample=%3Cb%3Ebold%3C/b%3E"
    for page in PAGES:
        visitor.open(serve(study.folder) + page.path + query)
        assert visitor.page.locator(OBEYED).count() == 0, page.label
    visitor.open(f"{serve(study.folder)}/locus{query}")
    assert visitor.text("#tracks h2").startswith("=<b>G</b>")
    drawn = visitor.page.locator("#tracks svg text").all_text_contents()
    assert {"=<b>G</b>", "<b>bold</b>"} <= set(drawn)
    links = pd.read_csv(io.BytesIO(visitor.download("links", "TSV")), sep="\t")
    assert links["gene"][0] == "'=<b>G</b>"
    samples = pd.read_csv(io.BytesIO(visitor.download("expression-by-state", "TSV")), sep="\t")
    assert {"'=cmd()", "../up"} <= set(samples["sample"])
