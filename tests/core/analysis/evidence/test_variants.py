"""Variant lists: their formats, weights, targets and enrichments."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

import cislink
from cislink import InputError
from cislink.core.analysis.evidence.at_locus import crispr_in, variant_region, variants_in
from cislink.core.analysis.evidence.cell_types import cell_type_enrichment
from cislink.core.analysis.evidence.variant_lists import gwas_list, read_list
from cislink.core.analysis.evidence.variants import VariantTargets, variant_table
from cislink.core.analysis.links import Links
from cislink.core.chromosomes import Chromosomes
from cislink.core.inputs.variants import Destination, load_variants
from cislink.core.io.readers.variants import read_variants
from cislink.core.ledger import Ledger
from cislink.core.settings import VariantSource
from cislink.core.study.search import Region

CATALOG = "hg38/gwas_catalog_v1.0-associations.tsv.gz"


def pasted(study, text):
    return read_list(study, VariantSource.model_construct(file=Path("list")), content=text.encode())


@pytest.mark.parametrize(
    "text",
    [
        "chr1:1,000\nchr2:2,000",
        "1:1000, 2:2000",
        "chr1 1000\r\nchr2\t2000\r\n",
        "chr1_1000_A_G_sim chr2-2000-C-T",
        "chr1\t999\t1000\ta\nchr2\t1999\t2000\tb\n",
        "track name=x\nchr1\t1000\t1000\nchr2\t2000\t2000\n",
        "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\n1\t1000\t.\tA\tG\n2\t2000\trs2\tC\tT\n",
        "SNP;BP;CHR\na;1000;1\nb;2000;2\n",
        "variant_id\tgene_id\nchr1_1000_A_G_sim\tG1\nchr1_1000_A_G_sim\tG2\nchr2_2000_A_G_sim\tG1\n",
        "chr1:1,000-1,000\nchr2:2000-2000",
        "rs5\t1\t1000\nrs6\t2\t2000\n",
        "1\trs5\t0\t1000\tA\tG\n2\t2:2000:C:T\t0.52\t2000\tC\tT\n",
        "1\t1000\t1000\tA\tG\n2\t2000\t2000\tA\tT\n",
        "My fine-mapping\nMarch 2024\n\nchrom\tpos\tpip\n1\t1000\t1\n2\t2000\t1\n",
        "1 rs5 0 1000\n2 . 0 2000\n",
        "CHROM GENPOS ID ALLELE0 ALLELE1\n1 1000 rs5 A G\n2 2000 rs6 C T\n",
        " CHR  SNP    BP   R2\n   1  rs5  1000  0.1\n   2  rs6  2000  0.3\n",
        "variant\nchr1:1000\nchr2:2000\n",
        "SNP\tposition\nrs5\tchr1:1000\nrs6\tchr2:2000\n",
    ],
)
def test_every_format_gives_the_same_two_variants(demo, text):
    found = pasted(demo, text)
    assert found.placed[["chrom", "start", "end", "weight"]].to_numpy().tolist() == [
        ["chr1", 999, 1000, 1],
        ["chr2", 1999, 2000, 1],
    ]
    assert found.unplaced.empty


@pytest.mark.parametrize(("names", "found"), [(["chr1", "chrX"], "chrX"), (["1", "23", "X"], "23")])
def test_chromosome_23_is_x_unless_the_species_has_one(names, found):
    source, text = VariantSource.model_construct(file=Path("list")), b"23 rs1 0 500 A G\n0 rs2 0 0 A G\n"
    variants = load_variants(source, Destination("", Chromosomes(names)), Ledger(), content=text)
    placed, unplaced = variants.placed, variants.unplaced
    assert placed[["variant", "chrom", "end"]].to_numpy().tolist() == [["rs1", found, 500]]
    assert unplaced["variant"].tolist() == ["rs2"]


def test_a_position_with_a_point_is_refused(demo):
    with pytest.raises(InputError, match="line 2: '12.345' in column 'pos' is not a position"):
        pasted(demo, "chrom\tpos\n1\t12.345\n")


def test_catalog_rows_are_split_or_left_unplaced_and_never_lost(data):
    rows = pd.read_csv(data / "hg38/gwas_sample.tsv", sep="\t", dtype=str)
    file = read_variants(data / "hg38/gwas_sample.tsv")
    found = file.rows
    assert file.build.build == "hg38"
    blank = pd.read_csv(data / CATALOG, sep="\t", dtype=str)["CHR_POS"].isna().sum()
    assert read_variants(data / CATALOG).rows["start"].isna().sum() == blank > 0
    assert len(found) == len(rows) + rows["CHR_POS"].str.count(";| x ").sum() > len(rows)
    assert set(found.query("variant == 'rs3849942' and region != variant")["end"]) == {27_543_283}


def test_a_list_of_another_build_needs_a_chain(blood, data):
    with pytest.raises(InputError, match="is of hg38 .*, and the study of hg19"):
        read_list(blood, VariantSource(file=data / CATALOG))
    ledger = Ledger()
    found = read_list(blood, VariantSource(file=data / CATALOG, chain=data / "hg38/hg38ToHg19.over.chain.gz"), ledger)
    assert set(found.placed.query("variant == 'rs1294436'")["end"]) == {6_746_166}
    assert ledger.accounts[0].kept == len(found.placed)


def test_names_resolve_through_the_studys_files_and_the_rest_are_listed(demo):
    known = demo.table("evidence.gwas").iloc[5]
    place = Region(known["chrom"], known["start"], known["end"])
    assert variant_region(demo, f" {known['variant'].upper()}") == place
    assert variant_region(demo, "rs1") is None
    assert known["variant"] in set(variants_in(demo, place)["variant"])
    found = pasted(demo, f"{known['variant']} rs1 nonsense chr9:100")
    assert found.placed["start"].tolist() == [known["start"]]
    assert found.unplaced["variant"].tolist() == ["rs1", "nonsense", "chr9:100"]
    assert found.unplaced["reason"].nunique() == 3


def test_crispr_pairs_at_a_locus_include_those_that_reach_into_it(demo):
    pair = demo.table("evidence.crispr").iloc[0]
    tss = demo.genes["tss"][pair["gene_row"]]
    assert pair["start"] in set(crispr_in(demo, Region(pair["chrom"], tss, tss + 1))["start"])


@pytest.mark.parametrize(
    ("column", "values", "score"),
    [("pip", [0.5, 0.2, 0.1], 0.7), ("r2", [1, 0.5, 0.5], 0.75), ("other", [1, 2, 3], 2 / 3)],
)
def test_the_locus_score_sums_the_weights_in_a_genes_elements(demo, column, values, score):
    link = demo.links("capp").nlargest(1, "score").iloc[0]
    rows = zip([link["start"] + 1, link["end"], link["end"] + 1], values, strict=True)
    text = f"chrom\tpos\tlocus\t{column}\n" + "".join(f"{link['chrom']}\t{at}\tone\t{value}\n" for at, value in rows)
    targets = VariantTargets(demo, pasted(demo, text), Links(demo.method("capp")))
    assert targets.genes.set_index("gene")["locus_score"][link["gene"]] == pytest.approx(score)
    table = targets.table()
    active = {
        sample
        for sample in demo.method("capp").samples
        if link["start"] in set(demo.links("capp", sample, gene=link["gene"])["start"])
    }
    assert set(table[table["gene"] == link["gene"]]["sample"]) == active
    assert table["status"].iloc[-1] == "in no element"


def test_a_missing_probability_gives_no_locus_score(demo):
    link = demo.links("capp").iloc[0]
    text = f"chrom\tpos\tpip\n{link['chrom']}\t{link['end']}\tNA\n{link['chrom']}\t1\t0.5\n"
    scores = VariantTargets(demo, pasted(demo, text), Links(demo.method("capp"))).genes["locus_score"]
    assert len(scores)
    assert scores.isna().all()


def two_variants_on(link, first, second, rest):
    rows = zip([link["start"] + 1, link["end"], link["end"] + 20_000], [first, second, rest], strict=True)
    return "chrom pos region pip\n" + "".join(f"{link['chrom']} {at} one {pip}\n" for at, pip in rows)


def test_a_region_with_several_signals_gives_the_chance_of_at_least_one(demo):
    link = demo.links("capp").nlargest(1, "score").iloc[0]
    variants = pasted(demo, two_variants_on(link, 0.9, 0.8, 0.3))
    for table in "variants", "genes":
        scores = variant_table(demo, variants, table, "capp").set_index("gene")["locus_score"]
        assert scores[[link["gene"]]].max() == pytest.approx(1 - 0.1 * 0.2)


def test_a_links_probability_in_each_sample_scales_the_locus_score(demo):
    link = demo.links("learned", "beta-1").query("distance > 5_000").nlargest(1, "score").iloc[0]
    variants = pasted(demo, two_variants_on(link, 0.5, 0.2, 0))
    rows = variant_table(demo, variants, method="learned").query("gene == @link.gene and weight == 0.5")
    assert (rows["status"] == "linked").equals(rows["score"] >= 0.2)
    scores = {
        sample: score
        for sample in demo.method("learned").samples
        for score in demo.links("learned", sample, gene=link["gene"], cutoffs={"score": 0.1}).query(
            "start == @link.start"
        )["score"]
    }
    assert len(set(scores.values())) > 1
    assert dict(zip(rows["sample"], rows["locus_score"] / 0.7, strict=True)) == pytest.approx(scores, rel=1e-5)
    genes = variant_table(demo, variants, "genes", "learned", "beta-1")
    assert genes.set_index("gene")["locus_score"][link["gene"]] == pytest.approx(0.7 * link["score"])
    assert genes["locus_rank"].tolist() == list(range(1, len(genes) + 1))


def test_lymphocyte_variants_point_to_t_cells_and_scattered_ones_to_nothing(blood, data):
    variants = read_list(blood, VariantSource(file=data / "hg19/LYMPH_COUNT_PP001_betas.bed"))
    enriched = set(variant_table(blood, variants, "cell-types").query("q_value <= 0.05")["sample"])
    assert {"CD4", "CD8"} <= enriched <= {"CD4", "CD8", "NK", "B", "CLP"}
    elements = blood.panel.elements
    drawn = elements.sample(2_000, weights=elements["end"] - elements["start"], replace=True, random_state=1)
    starts = drawn["start"] + np.arange(len(drawn)) % 100
    sites = drawn.assign(start=starts, end=starts + 1, locus=np.arange(len(drawn)), weight=1.0)
    assert cell_type_enrichment(blood, sites, blood.method())["q_value"].min() > 0.05


def test_red_cell_variants_point_to_erythroid_cells_and_their_genes(data, tmp_path):
    panel = {
        "peaks": str(data / "blood/atac/{sample}_peaks.narrowPeak.gz"),
        "expression": str(data / "blood/16populations_RNAcounts.txt"),
        "expression_scale": "counts",
    }
    settings = {"genome": "hg19", "genes": str(data / "hg19/CollapsedGeneBounds.hg19.bed"), "methods": ["learned"]}
    evidence = {"gene_sets": str(data / "human/GO_Biological_Process_2021.gmt")}
    blood_study = cislink.run(settings | {"panel": panel, "evidence": evidence}, tmp_path / "results", jobs=1)
    variants = read_list(blood_study, VariantSource(file=data / "hg19/MCV_PP001_betas.bed"))
    assert variants.weight_column == "5"
    assert variant_table(blood_study, variants, "cell-types").query("q_value <= 0.05")["sample"].tolist() == ["Ery"]
    genes = variant_table(blood_study, variants, "genes", "learned", "Ery")
    assert {"CCND3", "TFRC", "MYB"} <= set(genes.query("locus_score > 0.1")["gene"])
    assert {"TFRC", "MYB"} <= set(genes.query("called")["gene"])  # this annotation has only CCND3's far TSS
    assert genes["locus_score"].max() <= 1
    assert set(variant_table(blood_study, variants, "gene-sets", "learned")["samples"]) == {"Ery"}


def test_the_planted_lineage_and_pathway_come_first(demo):
    variants = gwas_list(demo).of_trait("trait b")
    cells = cell_type_enrichment(demo, variants.placed, demo.method("capp"))
    assert cells["sample"].head(4).str.startswith("beta").all()
    assert cells["expected"].sum() == pytest.approx(cells["weight"].sum())
    best = VariantTargets(demo, variants, Links(demo.method("capp"))).gene_sets().iloc[0]
    assert best["gene_set"] == "Simulated pathway 3"
    others = best["all_targets"] - best["targets"]
    cells = [[best["targets"], others], [best["genes"] - best["targets"], best["background"] - best["genes"] - others]]
    assert best["p_value"] == pytest.approx(fisher_exact(cells, "greater").pvalue)
    assert best["background"] <= demo.links("capp")["gene"].nunique()


def test_the_command_ranks_lists_the_unplaced_and_spares_its_input(cli, demo, demo_inputs, tmp_path):
    (tmp_path / "in.tsv").write_text(
        (demo_inputs / "simulated_gwas.tsv").read_text() + "lost\t\t\tSimulated trait B\tx\t1\n"
    )
    done = cli("variants", demo.folder, tmp_path / "in.tsv", "--trait", "trait b", "--out", tmp_path / "out.tsv")
    assert done.returncode == 0, done.stderr
    table = pd.read_csv(tmp_path / "out.tsv", sep="\t")
    linked = table.query("method == 'capp' and status == 'linked'")
    assert linked["locus_score"].is_monotonic_decreasing
    np.testing.assert_array_equal(linked["rank"], np.arange(1, len(linked) + 1))
    assert linked["nearest_gene"].notna().all()
    assert table[["variant", "status"]].iloc[-1].tolist() == ["lost", "unplaced: has no position"]
    assert (set(table["trait"]), set(table["data"])) == ({"Simulated trait B"}, {"simulated"})
    assert "Cell types enriched at q ≤ 0.05: beta" in done.stdout
    assert "probabilities in column 'pip'" in done.stdout
    assert cli("variants", demo.folder, tmp_path / "in.tsv", "--out", tmp_path / "in.tsv").returncode == 2


@pytest.mark.parametrize("text", ['genes = "genes.bed"\n', "set\tabout\tGATA1\tTAL1\n", "GATA1\t0.5\nTAL1\t0.2\n"])
def test_a_file_of_another_kind_is_refused(text):
    with pytest.raises(InputError, match="is not a list of variants"):
        read_variants(Path("list"), text.encode())


def test_intervals_that_start_together_stay_apart(demo):
    found = pasted(demo, "chr1\t999\t1000\nchr1\t999\t5000\n").placed
    assert found[["variant", "weight"]].to_numpy().tolist() == [["chr1:1000", 1], ["chr1:1000-5000", 1]]


@pytest.mark.parametrize("order", [1, -1])
def test_each_allele_keeps_its_probability_in_any_order(demo, order):
    rows = ["1 1000 G 0.1 1", "1 1000 G 0.2 1", "1 1000 T 0.7 1"][::order]
    assert sorted(pasted(demo, "\n".join(["chrom pos alt pip cs", *rows])).placed["weight"]) == [0.2, 0.7]
