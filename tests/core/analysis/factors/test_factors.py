"""Factors, their targets and specific genes, against planted truth, textbook biology and plain recomputations."""

from dataclasses import replace
from types import SimpleNamespace

import networkx
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import cislink
from cislink.cli import commands
from cislink.core import intervals
from cislink.core.analysis.contrast.factors import factor_changes
from cislink.core.analysis.factors.circuit import circuit_of
from cislink.core.analysis.factors.finding import expressed_motifs
from cislink.core.analysis.factors.ranking import factor_table, sample_effects
from cislink.core.analysis.factors.regression import SiteRegression
from cislink.core.analysis.factors.sites import Sites, sites_of
from cislink.core.analysis.factors.targets import target_table
from cislink.core.analysis.links import Links
from cislink.core.analysis.methods_text import methods_of
from cislink.core.analysis.specific import specific_table
from cislink.core.inputs.factors import NamedMotif
from cislink.core.io.readers.motifs import Motif
from cislink.core.ledger import Ledger


@pytest.fixture(scope="module")
def blood_factors(real_study):
    return real_study("blood/factors.toml")


@pytest.fixture(scope="module")
def links(demo):
    return Links(demo.method("learned"))


def standing_out(study, sample):
    return factor_table(study, sample).query("stands_out")["factor"].tolist()


def test_blood_has_its_textbook_factors_and_genes(blood_factors):
    links = Links(blood_factors.method("learned"))
    textbook = {
        "Ery": ({"GATA1", "TAL1"}, {"SLC4A1", "HBB", "ALAS2"}),
        "B": ({"PAX5", "EBF1"}, {"PAX5", "BLK"}),
        "Mono": ({"CEBPB", "SPI1"}, {"VCAN", "CD14"}),
    }
    for sample, (factors, genes) in textbook.items():
        assert factors <= set(standing_out(blood_factors, sample)[:3])
        assert genes <= set(specific_table(blood_factors, links, sample)["gene"][:20])
    circuit = circuit_of(links, blood_factors, "Ery")
    loops = pd.DataFrame(circuit.loops, circuit.factor_names, circuit.factor_names)
    assert loops.loc["GATA1", "GATA1"] and loops.loc["TAL1", "GATA1"] and loops.loc["GATA1", "NFE2"]
    assert "sites of 30 factors from factors.tsv" in dict(methods_of(blood_factors).paragraphs)["Transcription factors"]


def test_no_factor_stands_out_once_the_sites_are_moved(blood_factors, monkeypatch):
    study = cislink.open(blood_factors.folder)
    sites = sites_of(study)
    held = np.random.default_rng(0).permuted(sites.held_by(np.arange(len(sites.elements))), axis=0)
    effects = sample_effects(study, replace(sites, packed=np.packbits(held, axis=1)))
    monkeypatch.setattr(study, "table", lambda name: effects)
    table = factor_table(study)
    assert len(table) == 16 * 30 and not table["stands_out"].any()
    assert table["z"].std() == pytest.approx(1, abs=0.15)


def test_the_demos_planted_factors_are_recovered_from_its_sequence(demo, demo_inputs):
    planted = pd.read_csv(demo_inputs / "truth_factors.tsv", sep="\t").groupby("group")["factor"].agg(set)
    assert len(planted) == 5
    for group, factors in planted.items():
        assert set(standing_out(demo, group)) == factors
        assert set(factor_table(demo, f"{group}-1")["factor"][:2]) == factors


def test_effects_are_least_squares_without_look_alikes_and_allow_for_gc_and_width():
    rng, count = np.random.default_rng(0), 6_000
    gc, width, level = rng.uniform(0.3, 0.7, count), rng.integers(200, 2_000, count), rng.uniform(0, 4, count)
    driver = rng.random(count) < 0.2
    twin = np.where(rng.random(count) < 0.8, driver, rng.random(count) < 0.2)
    bystander = rng.random(count) < (gc - 0.3) * width / 1_000  # rich in GC, and so common in what opens
    held = np.column_stack([driver, twin, driver, bystander, np.arange(count) < 5])
    response = driver + 4 * gc + 0.5 * np.log2(width) + rng.normal(size=count)
    elements = pd.DataFrame({"start": 0, "end": width, "element_class": "genic", "known": True, "gc": gc})
    regression = SiteRegression(Sites(pd.DataFrame(index=range(5)), elements, np.packbits(held, axis=1)), 1)
    regression.add(np.arange(count), response[:, None], level)
    effect, error = (values[:, 0] for values in regression.effects())
    for factor in 0, 1, 2:
        design = np.column_stack(
            [held[:, factor], bystander, gc, gc**2, np.log2(width), level, level**2, level * 0 + 1]
        )
        coefficients, squares, *_ = np.linalg.lstsq(design, response)
        expected_error = np.sqrt(squares[0] / (count - 8) * np.linalg.inv(design.T @ design)[0, 0])
        assert effect[factor] == pytest.approx(coefficients[0], rel=0.01)
        assert error[factor] == pytest.approx(expected_error, rel=0.05)
    assert response[bystander].mean() - response[~bystander].mean() > 0.3 and abs(effect[3] / error[3]) < 2.5
    assert np.isnan(effect[4])


def test_a_motif_is_scanned_only_if_all_its_factors_may_be_expressed():
    expression = np.array([[0.2, 30], [0.9, 0], [np.nan, np.nan]])
    study = SimpleNamespace(
        genes=pd.DataFrame({"gene": ["ON", "OFF", "UNMEASURED"]}), measurements=SimpleNamespace(expression=expression)
    )
    partners = [("ON",), ("OFF",), ("ON", "OFF"), ("UNMEASURED",)]
    motifs = [NamedMotif(Motif("M", "::".join(genes), np.ones((6, 4))), genes) for genes in partners]
    assert [named.genes for named in expressed_motifs(study, motifs, Ledger())] == [("ON",), ("UNMEASURED",)]


def test_one_sample_sets_linked_against_other_open_elements_and_a_sequence_alone_is_enough(demo_inputs, tmp_path):
    genes = pd.read_csv(demo_inputs / "genes.bed", sep="\t")
    genes.loc[:1, "gene"] = ["Gata1", "Tal1"]
    genes.to_csv(tmp_path / "genes.bed", sep="\t", index=False)
    cell = {"name": "one", "peaks": demo_inputs / "atac/alpha-1.narrowPeak.gz"}
    settings = {"genes": tmp_path / "genes.bed", "cells": [cell], "methods": ["abc"]}
    sequence = {"sequence": demo_inputs / "simulated_genome.fa.gz"}
    study = cislink.run(settings | {"evidence": sequence}, tmp_path / "jaspar", jobs=1)
    motifs = factor_table(study).set_index("factor")["motifs"]
    assert sorted(motifs.index) == ["Gata1", "Tal1"] and "MA0140" in motifs["Gata1"] and "MA0140" in motifs["Tal1"]

    linked = study.links().query("not self_promoter")[intervals.COORDINATES].drop_duplicates().assign(name="Gata1")
    anywhere = study.elements[intervals.COORDINATES].sample(300, random_state=0).assign(name="Tal1")
    pd.concat([linked[::3], anywhere]).to_csv(tmp_path / "sites.bed", sep="\t", index=False, header=False)
    study = cislink.run(settings | {"evidence": {"factors": tmp_path / "sites.bed"}}, tmp_path / "measured", jobs=1)
    assert standing_out(study, "one") == ["Gata1"]


def test_specific_genes_follow_their_formula(demo, links):
    distal = "not self_promoter and effect == 'enhancer'"
    names = demo.samples["sample"]
    sums = pd.DataFrame(
        {name: demo.links("learned", name).query(distal).groupby("gene")["score"].sum() for name in names}
    )
    sums, levels = sums.fillna(0), np.log2(1 + demo.expression)
    gain = sums.pop("beta-2") - sums.mean(axis=1)
    level = levels.pop("beta-2")
    fold = level - levels.quantile(0.75, axis=1)
    expected = (np.sqrt(gain[gain > 0]) * level * fold[fold > 0]).dropna().sort_values(ascending=False)
    table = specific_table(demo, links, "beta-2")
    assert len(table) > 20 and table["gene"].tolist() == expected.index.tolist()
    np.testing.assert_allclose(table["score"], expected, rtol=1e-3)


def test_targets_are_the_active_links_whose_element_holds_a_site(demo, links):
    sites, factor = sites_of(demo), standing_out(demo, "alpha-1")[0]
    bound = sites.elements[sites.held_by(np.arange(len(sites.elements)))[:, sites.row_of(factor)]]
    active = demo.links("learned", "alpha-1")
    expected = active[intervals.overlaps_any(active, bound)][["start", "gene", "score"]]
    table = target_table(demo, links, "alpha-1", factor)
    assert 0 < len(table) < len(active) and set(table["sample"]) == {"alpha-1"}
    assert sorted(table[list(expected)].itertuples(index=False)) == sorted(expected.itertuples(index=False))
    gene = table["gene"][0]
    of_gene = target_table(demo, links, "alpha-1", gene=gene)
    assert set(of_gene["gene"]) == {gene} and (of_gene["factor"] == factor).sum() == (table["gene"] == gene).sum()


def test_the_commands_write_the_tables_and_a_graph_whose_loops_close(demo, links, tmp_path):
    def written(name, *arguments):
        answer = CliRunner().invoke(
            commands, [arguments[0], str(demo.folder), *arguments[1:], "--out", tmp_path / name]
        )
        assert answer.exit_code == 0, answer.output
        return tmp_path / name

    factors = pd.read_csv(written("factors.tsv", "factors"), sep="\t")
    assert list(factors[:0].columns[:3]) == ["sample", "factor", "rank"] and set(factors["data"]) == {"simulated"}
    assert factors["factor"].tolist() == factor_table(demo)["factor"].tolist()
    genes = pd.read_csv(written("genes.tsv", "specific", "--sample", "alpha", "--method", "learned"), sep="\t")
    assert genes["gene"].tolist() == specific_table(demo, links, "alpha")["gene"].tolist()
    graph = networkx.read_graphml(written("paths.graphml", "targets", "--sample", "alpha", "--method", "learned"))
    labels = {graph.nodes[node]["label"]: node for node, kind in graph.nodes(data="kind") if kind == "factor"}
    assert set(labels) == set(standing_out(demo, "alpha"))
    paths = target_table(demo, links, "alpha")
    for factor, node in labels.items():
        reached = {graph.nodes[gene]["label"] for element in graph[node] for gene in graph[element]}
        assert reached == set(paths["gene"][paths["factor"] == factor])
    assert list(networkx.simple_cycles(graph, length_bound=4))


def test_without_expression_a_contrast_ranks_factors_by_their_sites_alone(monkeypatch):
    effects = pd.DataFrame({"factor": ["NO_GENE", "GATA1"], "gene_row": [-1, 7], "effect": [0.1, 1], "z": [1.0, 9.0]})
    monkeypatch.setattr("cislink.core.analysis.contrast.factors.site_effects", lambda *_: effects)
    elements = SimpleNamespace(table=pd.DataFrame({"log2_fold": [1.0], "level": [1.0]}))
    assert factor_changes(None, elements, None, 0.05)["factor"].tolist() == ["GATA1", "NO_GENE"]
