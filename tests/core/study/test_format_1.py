"""format-1.zip is the simulated demo on a smaller genome, as cislink 0.1.0 wrote it. It must always open, whole.

Never write it again: a later format needs a migration, and a folder of its own beside this one.
"""

import json
import shutil
from pathlib import Path

import pytest

import cislink
from cislink.components import shell
from cislink.components.library import Library
from cislink.components.pages import PAGES

pytestmark = pytest.mark.slow

# Links, scored pairs, and the sum of the links' scores.
WRITTEN = {
    "capp": (143, 1681, 574.970320),
    "calibrated": (13, 3058, 13.984937),
    "nearest": (600, 600, 60.084337),
    "ivea": (860, 8362, 67.704309),
    "abc": (486, 11645, 113.359942),
    "abc-tss": (801, 11572, 95.847239),
    "gabc": (403, 11572, 113.735896),
    "learned": (559, 11539, 301.512916),
    "simulated-peca": (152, 152, 84.347100),
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    shutil.unpack_archive(Path(__file__).parents[2] / "format-1.zip", folder)
    return cislink.open(folder)


@pytest.mark.parametrize("method", WRITTEN)
def test_its_links_and_recomputed_pairs_are_as_written(study, method):
    links, every = study.links(method), study.links(method, all_pairs=True)
    assert (len(links), len(every), links["score"].sum()) == pytest.approx(WRITTEN[method], abs=1e-5)
    assert every.loc[every["called"], "score"].sum() == pytest.approx(links["score"].sum())


@pytest.mark.parametrize("method", ["capp", "calibrated", "ivea", "learned"])
def test_every_page_draws_from_it(study, method):
    library = Library([study])
    for page in (page for page in PAGES if page.path not in ("/run", "/lesson")):
        drawn = str([shell.draw(section, library, f"method={method}") for section in page.sections])
        assert "Graph(" in drawn or page.path == "/samples", page.label
        assert "damaged" not in drawn


def test_an_option_that_is_newer_than_the_folder_gets_its_default(study, tmp_path):
    older = shutil.copytree(study.folder, tmp_path / "older")
    manifest = json.loads((older / "manifest.json").read_bytes())
    del manifest["methods"][0]["options"]["min_samples"], manifest["settings"]["evidence"]
    (older / "manifest.json").write_text(json.dumps(manifest))
    opened = cislink.open(older)
    assert (opened.method("capp").options.min_samples, opened.settings.evidence.signals) == (5, [])
    assert len(opened.links("capp", all_pairs=True)) == WRITTEN["capp"][1]


def test_sorting_its_genes_in_place_renames_no_link(study):
    before = study.links("capp")
    genes = study.genes
    genes["gene"] = genes["gene"].sort_values(ascending=False, ignore_index=True)
    assert study.links("capp").equals(before)


def test_its_samples_have_the_measurements_that_it_holds(study):
    measured, name = study.measurements, study.samples["sample"][0]
    assert set(study.method("abc").samples) <= set(study.samples["sample"])
    assert measured.accessibility_of(list(study.samples["sample"])).sum(axis=0) == pytest.approx(1e6, rel=1e-4)
    replicates = measured.replicates("expression")
    rows, values = measured.replicate_values("expression", replicates[replicates["sample"] == name])
    assert values[:, 0].tolist() == measured.expression[rows["gene_row"], 0].tolist()
