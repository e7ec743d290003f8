"""Every export, read back by a reader that shares no code with its writer."""

import csv
import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import cislink
from cislink import InputError
from cislink.core.commands.export import export_links
from cislink.core.io.writers.link_files import WRITERS

AWKWARD = ["=cmd()", "<b>&x</b>", "../up", "@SUM(1)", "NA", "-2+3"]


@pytest.fixture
def exported(demo, tmp_path):
    def write(name, study=demo, method="capp", sample=None, all_pairs=False):
        export_links(study, method, sample, all_pairs, tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture(scope="module")
def links(demo):
    return demo.links("capp")


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter="\t"))


@pytest.mark.parametrize("name", ["links.tsv", "links.tsv.gz", "links.parquet"])
def test_tables_hold_the_link_table(exported, links, name):
    path = exported(name)
    found = pd.read_parquet(path) if "parquet" in name else pd.read_csv(path, sep="\t").assign(sample="")
    assert set(found.pop("data")) == {"simulated"}
    pd.testing.assert_frame_equal(found.astype(links.dtypes), links, rtol=1e-12, atol=0)
    assert not name.endswith("gz") or gzip.decompress(path.read_bytes()).startswith(b"chrom\t")


def test_bedpe_joins_each_element_to_the_genes_first_base(exported, links):
    header, *rows = rows_of(exported("links.bedpe"))
    assert header[0] == "#chrom1"
    assert set(links["strand"]) == {"+", "-"}
    for row, link in zip(rows, links.itertuples(), strict=True):
        base = link.tss if link.strand == "+" else link.tss - 1
        assert row[:7] == list(map(str, (link.chrom, link.start, link.end, link.chrom, base, base + 1, link.gene)))
        assert (float(row[7]), row[8:11]) == (link.score, [".", link.strand, link.effect])


def test_interact_has_the_browsers_eighteen_fields(exported, links):
    (track,), *rows = rows_of(exported("links.interact"))
    assert track.startswith("track type=interact")
    assert "simulated" in track
    for row, link in zip(rows, links.itertuples(), strict=True):
        ends = [int(row[place]) for place in (9, 10, 14, 15)]
        assert len(row) == 18
        assert all(row)
        assert (int(row[1]), int(row[2]), ends[:2], row[16]) == (
            min(ends),
            max(ends),
            [link.start, link.end],
            link.gene,
        )
        assert 0 <= int(row[4]) <= 1000


def test_graphml_is_the_network(exported, links):
    graph = nx.read_graphml(exported("links.graphml"))
    found = {
        (graph.nodes[element]["start"], graph.nodes[gene]["label"], edge["effect"], edge["p_value"])
        for element, gene, edge in graph.edges(data=True)
    }
    assert graph.is_directed()
    assert found == set(links[["start", "gene", "effect", "p_value"]].itertuples(index=False, name=None))
    for node, about in graph.nodes(data=True):
        effects = {edge["effect"] for *_, edge in graph.out_edges(node, data=True)}
        assert about.get("element_type") == ("dual" if len(effects) == 2 else next(iter(effects), None))


def test_all_pairs_and_one_sample(exported, demo, links):
    every = pd.read_parquet(exported("all.parquet", all_pairs=True))
    assert (len(every), every["called"].sum()) == (demo.method("capp").pairs_tested, len(links))
    active = pd.read_parquet(exported("one.parquet", sample="beta-1"))
    open_there = demo.panel.elements[demo.panel.active_in("beta-1")][["chrom", "start"]].astype({"chrom": "str"})
    assert 0 < len(active) == len(links.merge(open_there)) < len(links)
    assert set(active["sample"]) == {"beta-1"}


def test_no_links_make_valid_empty_files(exported, tiny_study, tmp_path):
    study = cislink.run(tiny_study(samples=6, bare=True), tmp_path / "results")
    for all_pairs in False, True:
        files = {suffix: exported(f"none{suffix}", study, all_pairs=all_pairs) for suffix in WRITERS}
        assert [len(rows_of(files[suffix])) for suffix in (".tsv", ".bedpe", ".interact")] == [1, 1, 1]
        assert len(pd.read_parquet(files[".parquet"])) == len(nx.read_graphml(files[".graphml"])) == 0


def test_awkward_names_stay_text(exported, tiny_study, tmp_path):
    toml = tiny_study(["nearest"], genes=len(AWKWARD), elements=50, bare=True)
    for name, column in ("genes.bed", "gene"), ("rna_counts.tsv.gz", "gene"):
        pd.read_csv(toml.parent / name, sep="\t").assign(**{column: AWKWARD}).to_csv(
            toml.parent / name, sep="\t", index=False
        )
    study = cislink.run(toml, tmp_path / "results")
    files = {suffix: exported(f"links{suffix}", study, "nearest") for suffix in WRITERS}
    assert set(pd.read_parquet(files[".parquet"])["gene"]) == set(AWKWARD)
    assert set(AWKWARD) <= {label for _, label in nx.read_graphml(files[".graphml"]).nodes(data="label")}
    for suffix in ".tsv", ".bedpe", ".interact":
        cells = set(np.concatenate(rows_of(files[suffix])[1:]))
        assert {"'=cmd()", "<b>&x</b>", "NA"} <= cells
        assert not [cell for cell in cells if len(cell) > 1 and cell[0] in "=@+-"]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("links.xlsx", {}, "suffix must be one of"),
        ("links.parquet.gz", {}, "suffix must be one of"),
        ("links.tsv", {"method": "cap"}, "Did you mean 'capp'"),
        ("links.tsv", {"sample": "beta1"}, "Did you mean 'beta-1'"),
    ],
)
def test_a_refused_export_leaves_the_earlier_file(exported, tmp_path, name, options, message):
    (tmp_path / name).write_text("earlier")
    with pytest.raises(InputError, match=message):
        exported(name, **options)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_an_export_never_replaces_a_table_of_the_results(demo):
    with pytest.raises(InputError, match="is part of a results folder"):
        export_links(demo, None, None, False, demo.folder / "genes.parquet")
