"""cislink in a notebook: objects in place of files, labelled tables, figures and the dashboard."""

import json
import subprocess
import sys
import tempfile
import tomllib
import urllib.error
import urllib.request
from pathlib import Path

import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from typer.testing import CliRunner

import cislink
from cislink.cli import commands
from cislink.core.io.writers.objects import as_table

pytestmark = pytest.mark.filterwarnings("ignore:::mudata")


def read(path, **options):
    return pd.read_csv(path, sep="\t", keep_default_na=False, **options)


def assert_same_links(one, other):
    assert len(one.links()) > 20
    pd.testing.assert_frame_equal(one.links(), other.links(), check_exact=True)


def test_breast_from_dataframes_gives_the_links_of_its_files(data, breast, tmp_path, monkeypatch):
    monkeypatch.chdir(data / "breast")
    settings = tomllib.loads((data / "breast" / "capp.toml").read_text(encoding="utf-8"))
    settings["genes"] = read(settings["genes"])
    settings["panel"]["accessibility"] = read("atac_log2.tsv.gz")
    settings["panel"]["expression"] = read("rna_log2.tsv.gz", index_col=0)
    before = settings["panel"]["expression"].copy()
    study = cislink.run(settings, tmp_path / "results", jobs=1)
    assert_same_links(study, breast)
    pd.testing.assert_frame_equal(settings["panel"]["expression"], before)
    assert tempfile.gettempdir() not in str(study.manifest)


@pytest.fixture
def tiny(tiny_study, monkeypatch):
    """A small study's settings, from within its folder, and the results of its file."""
    toml = tiny_study(bare=True, samples=16)
    monkeypatch.chdir(toml.parent)
    return tomllib.loads(toml.read_text(encoding="utf-8")), cislink.run(toml, "from-files", jobs=1)


def test_peaks_by_sample_ranges_and_anndata_stand_in_for_files(tiny):
    pyranges = pytest.importorskip("pyranges")
    settings, from_files = tiny
    sheet, counts = read("samples.tsv", index_col=0), read("rna_counts.tsv.gz", index_col=0)
    peaks = {name: read(f"atac/{name}.narrowPeak.gz", header=None) for name in sheet.index}
    rna = anndata.AnnData(sparse.csr_matrix(counts.T.to_numpy()), sheet, pd.DataFrame(index=counts.index))
    objects = {
        "genes": cislink.to_pyranges(from_files.genes.drop(columns="tss")),
        "elements": pyranges.read_bed("elements.bed.gz"),
        "samples": rna.obs.rename_axis(None),
        "domains": {"files": [read("domains.bed", header=None)]},
        "panel": settings["panel"] | {"peaks": peaks, "expression": rna},
    }
    assert_same_links(cislink.run(settings | objects, "from-objects", jobs=1), from_files)

    del settings["panel"]["peaks"]
    settings["samples"] = sheet.assign(peaks="atac/" + sheet.index + ".narrowPeak.gz")
    assert_same_links(cislink.run(settings, "from-a-sheet", jobs=1), from_files)


def test_mudata_serves_as_samples_or_as_cells(tiny):
    settings, from_files = tiny
    sheet = from_files.samples.set_index("sample")[["group"]]
    rna, atac = read("rna_counts.tsv.gz", index_col=0).T.loc[sheet.index], from_files.accessibility.T.round()
    bulk = mudata.MuData({"rna": anndata.AnnData(rna), "atac": anndata.AnnData(atac)})
    scales = {"accessibility_scale": "counts", "expression_scale": "counts"}
    as_samples = cislink.run(
        settings | {"panel": {"accessibility": bulk, "expression": bulk, **scales}}, "bulk", jobs=1
    )

    def two_cells_a_sample(counts):
        halves = pd.concat([(counts // 2).add_suffix("-a", axis=0), (counts - counts // 2).add_suffix("-b", axis=0)])
        return anndata.AnnData(halves)

    cells = mudata.MuData({"rna": two_cells_a_sample(rna), "atac": two_cells_a_sample(atac)})
    cells["rna"].raw = cells["rna"]
    cells.obs["type"] = cells.obs_names.str[:-2]
    del settings["panel"], settings["samples"]
    single_cell = {"files": cells, "cell_type": "type", "min_cells": 2}
    assert_same_links(cislink.run(settings | {"single_cell": single_cell}, "cells", jobs=1), as_samples)
    assert "type" not in cells["rna"].obs


def test_objects_meet_the_files_checks_under_the_name_of_their_setting(tiny_study, monkeypatch):
    toml = tiny_study(bare=True)
    monkeypatch.chdir(toml.parent)
    settings, counts = tomllib.loads(toml.read_text(encoding="utf-8")), read("rna_counts.tsv.gz", index_col=0)
    faults = {
        r"^panel\.expression\.tsv: is transposed": counts.T,
        r"^panel\.expression\.tsv.* cannot stand for 0": counts.mask(counts == counts.iloc[3, 2]),
        "its values are fractions": np.log2(counts + 1),
        r"^settings: panel\.expression": counts.to_numpy(),
    }
    for cause, matrix in faults.items():
        with pytest.raises(cislink.InputError, match=cause):
            cislink.run(settings | {"panel": settings["panel"] | {"expression": matrix}}, "results", jobs=1)
    with pytest.raises(cislink.InputError, match="unknown key 'gene'. Did you mean 'genes'"):
        cislink.run(settings | {"gene": counts}, "results")


def test_numbers_name_the_rows_only_where_nothing_else_does():
    counts = pd.DataFrame({"s1": [5, 7], "s2": [1, 2]}, [2623, 3043])
    assert list(as_table(counts, "expression")["id"]) == [2623, 3043]
    assert list(as_table(counts.assign(symbol=["GATA1", "HBB"]), "expression")) == ["s1", "s2", "symbol"]
    assert as_table(pd.DataFrame([[22, 100, 200]], [7]), "elements").shape == (1, 3)


def test_matrices_are_labelled(demo, demo_inputs):
    peaks = read(demo_inputs / "atac" / "beta-2.narrowPeak.gz", header=None)
    strongest = "{}:{}-{}".format(*peaks.loc[peaks[6].idxmax(), [0, 1, 2]])
    assert demo.accessibility["beta-2"][strongest] == demo.accessibility["beta-2"].max()
    assert demo.states["beta-2"][strongest]
    assert demo.elements.index.equals(demo.states.index)
    counts = read(demo_inputs / "rna_counts.tsv.gz", index_col=0)["beta-2"]
    np.testing.assert_allclose(demo.expression["beta-2"][counts.index], counts / counts.sum() * 1e6, rtol=1e-5)


def test_intervals_become_pyranges(demo):
    pytest.importorskip("pyranges")
    links, genes = cislink.to_pyranges(demo.links("capp")), cislink.to_pyranges(demo.genes)
    assert genes.stranded and not links.stranded
    assert len(cislink.to_pyranges(demo.elements).overlap(links)) == len(links.drop_duplicate_positions())


def test_a_study_shows_as_html_with_its_name_as_text(demo, monkeypatch):
    monkeypatch.setattr(demo, "name", "<b>mine</b>")
    shown = demo._repr_html_()
    assert "&lt;b&gt;mine" in shown and "Simulated data" in shown and f"{len(demo.links('capp')):,}" in shown


def test_each_method_returns_the_table_that_its_command_writes(demo, demo_inputs, tmp_path):
    gwas, crispr = demo_inputs / "simulated_gwas.tsv", demo_inputs / "simulated_crispr.tsv"
    tables = {
        "contrast --test treated --control control --covariate group --table genes": demo.contrast(
            "treated", "control", covariates="group", table="genes"
        ),
        "contrast --test beta --control alpha --table factors": demo.contrast("beta", "alpha", table="factors"),
        "factors --sample beta": demo.factors("beta"),
        "specific --sample beta-1 --method learned": demo.specific("beta-1", method="learned"),
        f"variants {gwas} --method capp --table genes": demo.variants(read(gwas), "genes", method="capp"),
        f"benchmark --crispr {crispr}": demo.benchmark(read(crispr)),
    }
    for arguments, table in tables.items():
        command, *options = arguments.split()
        done = CliRunner().invoke(commands, [command, str(demo.folder), *options, "--out", str(tmp_path / "out.tsv")])
        assert done.exit_code == 0, done.exception
        written = pd.read_csv(tmp_path / "out.tsv", sep="\t").drop(columns="data")
        assert list(written) == list(table) and len(table)
        numeric = table.select_dtypes("number")
        np.testing.assert_allclose(written[numeric.columns], numeric.astype(float), rtol=1e-6)

    link = demo.links("capp").iloc[0]
    by_position = demo.variants([f"{link['chrom']}:{link['start'] + 10}"], method="capp")
    assert link["gene"] in set(by_position["gene"])


def test_figures_take_names_and_refuse_unknown_ones(demo):
    gene = demo.links("capp")["gene"].mode()[0]
    assert gene in demo.plot_network(query=gene, cutoffs={"fdr": 0.2}).to_json()
    assert demo.plot_network().data and demo.plot_network("beta", method="learned").data
    for plot in demo.plot_locus, demo.plot_network:
        for unknown in {"query": "NOSUCHGENE"}, {"sample": "omega"}:
            with pytest.raises(cislink.InputError, match="NOSUCHGENE|omega"):
                plot(**unknown)


def test_the_example_notebook_runs_and_serves(demo_inputs, tmp_path, monkeypatch):
    (tmp_path / "demo").symlink_to(demo_inputs)  # in place of its one shell command
    monkeypatch.chdir(tmp_path)
    notebook = json.loads((Path(__file__).parents[1] / "docs" / "example.ipynb").read_text(encoding="utf-8"))
    made = {}
    for source in ("".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"):
        if not source.startswith("!"):
            exec(source, made)
    address, gene = made["dashboard"].address, made["top"]["gene"]
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    try:
        with fetch(f"{address}suggest?q={gene}") as answer:
            assert gene in answer.read().decode()
    finally:
        made["dashboard"].stop()
    with pytest.raises(urllib.error.URLError):
        fetch(address)

    assert gene in set(read("demo/truth_treatment.tsv")["gene"])
    assert all(word in made["locus"].to_json() for word in (gene, "treated", "control", "Simulated data"))
    assert made["study"].specific("alpha")["gene"][0] in made["network"].to_json()
    explained = made["study"].explain(made["element"], gene)
    assert "link" in set(explained.query("method == 'learned'")["verdict"])


def test_importing_it_loads_no_engine_and_opening_no_dashboard():
    script = """
import sys, cislink
assert "pandas" not in sys.modules and "run" in dir(cislink)
cislink.open
assert not {"dash", "plotly", "anndata", "pyranges"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
