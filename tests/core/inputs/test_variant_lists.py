"""A variant list's build, weights and loci."""

from pathlib import Path

import pandas as pd
import pytest

from cislink import InputError
from cislink.core.chromosomes import Chromosomes
from cislink.core.inputs.variants import Destination, load_variants
from cislink.core.ledger import Ledger
from cislink.core.settings import VariantSource

CHROMOSOMES = Chromosomes([f"chr{number}" for number in range(1, 23)])
KNOWN = {f"rs{number}": number * 100_000 for number in range(1, 7)}
HG19, HG38 = 249_250_621, 248_956_422  # chr1's lengths
VCF = "##fileformat=VCFv4.2\n{}\n#CHROM\tPOS\tID\tREF\tALT\nchr1\t5000\t.\tA\tG\n"


def resolve(names):
    ends = names.map(KNOWN).dropna().astype(int)
    return pd.DataFrame({"chrom": "chr1", "start": ends - 1, "end": ends})


def load(text, study="hg19", fetch=False, **choices):
    source = VariantSource.model_construct(file=Path("list"), **choices)
    return load_variants(source, Destination(study, CHROMOSOMES, fetch, resolve), Ledger(), content=text.encode())


def with_rsids(shift):
    return "rsid chr pos\n" + "".join(f"{name} 1 {position + shift}\n" for name, position in KNOWN.items())


def chain(folder, old_length, new_length):
    """Moves the first megabase of chr1 down by 1,000."""
    path = folder / f"{old_length}.chain"
    path.write_text(f"chain 9 chr1 {old_length} + 1000 1001000 chr1 {new_length} + 0 1000000 1\n1000000\n\n")
    return path


@pytest.mark.parametrize(
    ("text", "evidence"),
    [
        (with_rsids(1_000), "0 of its 6 rsIDs"),
        (VCF.format(f"##reference=hg19.fa\n##contig=<ID=chr1,length={HG38}>"), "chromosome lengths"),
        (VCF.format("##reference=file:///hg19/Homo_sapiens_assembly38.fasta"), "header names"),
        ("variant_id gene_id\nchr1_5000_A_G_b38 G\n", "names end in b38"),
        ("chr pos_hg38\n1 5000\n", "column 'pos_hg38'"),
        ("chr17:83000000\nchr1:5000", "past a chromosome's end"),
    ],
)
def test_a_list_of_the_other_build_is_refused_with_the_evidence(text, evidence):
    with pytest.raises(InputError, match=f"is of hg38 .since .*{evidence}.*and the study of hg19"):
        load(text)


@pytest.mark.parametrize(
    ("text", "statement"),
    [
        (with_rsids(0), "are of hg19, since 6 of its 6 rsIDs"),
        (VCF.format("##reference=hs37d5.fa"), "are of hg19, since its header"),
        (VCF.format("##reference=/ref/human_g1k_v37.fasta"), "are of hg19, since its header"),
        (VCF.format("##contig=<ID=chr1,md5=0ab38c1b37f>"), "Nothing in the list shows its build"),
        ("variant_id chrom pos\nchr1_9_A_G_b38 chr1 5000\n", "Nothing in the list shows its build"),
    ],
)
def test_the_build_is_stated_with_its_reason(text, statement):
    assert statement in load(text).build_statement


def test_a_chain_must_lead_from_the_lists_build_to_the_studys(tmp_path):
    lifted = load(with_rsids(1_000), chain=chain(tmp_path, HG38, HG19))
    assert lifted.placed["end"].tolist() == list(KNOWN.values())
    assert "of hg38" in lifted.build_statement
    with pytest.raises(InputError, match="lifts from hg19 to hg38, but the study is of hg19"):
        load("chr1:5000", chain=chain(tmp_path, HG19, HG38))
    with pytest.raises(InputError, match="needs no chain"):
        load(with_rsids(0), chain=chain(tmp_path, HG38, HG19))
    with pytest.raises(InputError, match="Taken as hg19, it has only 0 of 6"):
        load(with_rsids(1_000), genome="GRCh37")


def test_a_study_that_fetches_its_files_lifts_a_list_by_itself(mirror):
    assert load("chr6:6745933", fetch=True, genome="hg38").placed["end"].tolist() == [6_746_166]


def test_a_study_of_unknown_build_asks_for_it():
    text = VCF.format("##reference=GRCh38")
    with pytest.raises(InputError, match="the study's genome is not known"):
        load(text, study="")
    assert len(load(text, study="", genome="study").placed) == 1


def table(header, *rows):
    return "".join("\t".join(row.split()) + "\n" for row in (header, *rows) if row)


@pytest.mark.parametrize("name", ["PostProb", "cs_specific_prob", "SNP.PP.H4", "susie_pip", "alpha"])
def test_probabilities_are_the_weights_under_any_name(name):
    variants = load(table(f"chrom pos cs maf {name}", "1 10 1 0.5 0.9", "1 20 1 0.5 0.08"))
    assert variants.placed["weight"].tolist() == [0.9, 0.08]
    assert f"column '{name}'" in variants.weight_statement


def test_the_user_chooses_the_weights_and_is_told_of_other_columns():
    text = table("chrom pos locus score pip", "1 10 a 0.2 0.9", "1 20 a 0.1 0.1")
    assert "not used: column 'score'" in load(text).weight_statement
    for weights, expected in ("score", [0.2, 0.1]), ("4", [0.2, 0.1]), ("equal", [0.5, 0.5]):
        assert load(text, weights=weights).placed["weight"].tolist() == expected
    with pytest.raises(InputError, match="no column 'scores'.*Did you mean 'score'"):
        load(text, weights="scores")


def test_p_values_in_a_bed_file_are_no_weights():
    variants = load(table("", "chr1 9 10 a 1e-9", "chr1 19 20 b 3e-8"))
    assert variants.placed["weight"].tolist() == [1, 1]
    assert "not used: column 5" in variants.weight_statement


@pytest.mark.parametrize("cell", ["#DIV/0!", "inf"])
def test_a_spoilt_cell_does_not_hand_the_weights_to_another_column(cell):
    text = table("", "chr1 9 10 a 0.7 0.1", "chr1 19 20 b 0.2 0.9", f"chr1 29 30 c {cell} 0")
    with pytest.raises(InputError, match="line 3: .* in column 5"):
        load(text)
    assert load(text, weights="equal").weight_column == "equal"


def test_nor_does_a_stray_number_among_probabilities():
    rows = [f"chr1 {at} {at + 1} v{at} {1558 if at == 15 else 0.05} 0.05" for at in range(10, 30)]
    with pytest.raises(InputError, match="line 6: '1558' in column 5"):
        load(table("", *rows))
    assert load(table("", *rows), weights="6").weight_column == "6"


def test_a_bed_file_may_keep_trait_and_region_in_its_names():
    rows = [f"chr1 {at} {at + 1} HB-1:{at}_C_T-region4 {pip}" for at, pip in [(10, 1), (20, 0.05), (30, 0.01)]]
    placed = load(table("", *rows)).placed
    assert placed.iloc[1].tolist() == ["1:20_C_T", "chr1", 19, 20, "HB", "region4", 0.05]


@pytest.mark.parametrize(
    ("header", "rows", "sizes"),
    [
        ("chrom pos pip", ["1 10 0.5", "1 90000 0.4"], [2]),
        ("chrom pos pip", ["1 10 0.9", "1 2000000 0.9", "2 10 0.1"], [1, 1, 1]),
        ("chrom pos pip cs", ["1 10 0.5 1", "1 2000000 0.45 1"], [2]),
        ("chrom pos pip cs", ["1 10 0.5 1", "1 20 0.5 1", "1 2000000 1 1"], [1, 2]),
        ("chrom pos pip cs locus", ["1 10 0.5 1 a", "1 20 0.5 1 b", "1 30 0.5 2 b", "1 40 0.5 2 b"], [1, 1, 2]),
        ("chrom pos pip cs locus", ["1 10 0.5 1 chr1:10", "1 20 0.5 1 chr1:20"], [2]),
        ("chrom pos pip cs method", ["1 10 1 1 SUSIE", "1 10 1 1 FINEMAP"], [1, 1]),
        ("chrom pos pip cs_id phenotype_id", ["1 10 0.4 1 G1", "1 20 0.4 1 G2"], [1, 1]),
        ("chrom pos pip cs gene", ["1 10 0.9 1 G1", "1 20 0.9 1 G2"], [1, 1]),
        ("chrom pos pip cs gene", ["1 10 0.5 1 G1", "1 20 0.5 1 G2"], [2]),
        ("variant rsid pip cs", ["1_10_A_G rs101 0.6 1", "1_10_A_G rs102 0.6 1", "1_20_A_G rs103 0.4 1"], [2]),
        ("rsid cs", ["rs1 1", "rs2 1", "rs3 2"], [1, 2]),
    ],
)
def test_each_credible_set_is_one_locus(header, rows, sizes):
    assert sorted(load(table(header, *rows)).placed["locus"].value_counts()) == sizes


def test_proxies_lie_at_their_own_positions_and_share_the_locus_with_their_lead():
    header = "#CHROM_A POS_A ID_A CHROM_B POS_B ID_B UNPHASED_R2"
    placed = load(table(header, "1 50 lead 1 70 one 0.6", "1 50 lead 1 90 two 0.4")).placed
    assert placed[["end", "locus", "weight"]].to_numpy().tolist() == [
        [50, "lead", 0.5],
        [70, "lead", 0.3],
        [90, "lead", 0.2],
    ]


def test_real_credible_sets_are_one_locus_each_at_their_own_positions(data):
    text = (data / "hg38/UKBB_SuSiE_MCHC.tsv").read_text()
    given = pd.read_csv(data / "hg38/UKBB_SuSiE_MCHC.tsv", sep="\t")
    source = VariantSource.model_construct(file=Path("list"))
    placed = load_variants(source, Destination("hg38", CHROMOSOMES), Ledger(), content=text.encode()).placed
    assert sorted(placed["locus"].value_counts()) == sorted(given["CredibleSet"].value_counts())
    assert set(placed["start"]) == set(given["start"])


def test_positions_off_their_chromosome_are_not_placed():
    variants = load(f"chr1:-5\nchr1 -7\nchr1:0\nchr1:{HG19 + 1}\nchr1:{HG19}")
    assert variants.placed["end"].tolist() == [HG19]
    assert variants.unplaced["reason"].str.contains("past the end").tolist() == [True] * 4


@pytest.mark.parametrize("junk", ["My SNP list", "lead SNP\tfrom the paper", "SNP hits on chr 1"])
@pytest.mark.parametrize("rows", [["chr1:10", "chr1:20"], ["chr1\t9\t10", "chr1\t19\t20"], ["rs1 rs2"]])
def test_one_junk_line_is_set_aside(junk, rows):
    variants = load("\n".join([junk, *rows]))
    assert (len(variants.placed), variants.unplaced["variant"].tolist()) == (2, [junk])


def test_a_variant_counts_once_under_several_traits():
    variants = load(table("chrom pos trait", "1 10 a", "1 10 b", "1 20 b"))
    assert (variants.count_placed(), variants.count_loci()) == (2, 3)
