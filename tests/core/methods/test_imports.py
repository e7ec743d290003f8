"""Other programs' links as methods of a study."""

import gzip

import pandas as pd
import pytest

import cislink
from cislink import InputError
from cislink.core.io.readers.link_tables import read_links

GENES = "chr1\t10000\t20000\tAAA\t0\t+\nchr1\t50000\t60000\tBBB\t0\t-\nchr2\t10000\t20000\tCCC\t0\t+\n"
ABC = "chr\tstart\tend\tTargetGene\tABC.Score\tCellType\n"
CHAIN = "hg38/hg38ToHg19.over.chain.gz"
LAYOUTS = {
    "ABC": ABC + "chr1\t100\t200\tAAA\t0.5\tX\n",
    "ENCODE-rE2G": "chr\tstart\tend\tTargetGene\tABC.Score\tENCODE-rE2G.Score\nchr1\t100\t200\tAAA\t0.1\t0.5\n",
    "ENCODE portal": "#chr\tstart\tend\tclass\tTargetGene\tABC.Score\tScore\n1\t100\t200\tgenic\tAAA\t0.1\t0.5\n",
    "STARE": "#chr\tstart\tend\tEnsembl ID\tGene Name\tABC-Score\n1\t100\t200\tENSG1\tAAA\t0.5\n",
    "IVEA": "gene\tenhancer\tdistance\tscore\nAAA\tchr1:100-200\t9800\t0.5\n",
    "PECA": "RE\tTG\tWeight\nchr1_100_200\taaa\t0.5\n",
    "Signac": "seqnames,start,end,score,gene,peak,zscore\nchr1,150,10000,0.5,AAA,chr1-100-200,2\n",
    "JEME": "chr1:100-200,ENSG1.8$AAA$chr1$10000$+,0.5\n",
    "TargetFinder": "enhancer_name,promoter_name,label,prediction\nK|chr1:100-200,K|chr1:9000-11000,0,0.5\n",
    "ProTECT": "chr1\t100\t200\t9000\t11000\t9800\t0.5\t0.001\t0.01\tENSG1\tAAA\n",
    "BEDPE": "chr1\t100\t200\tchr1\t9999\t10000\tAAA-chr1:100-200\t0.5\t.\t.\n",
}


@pytest.fixture
def imported(tmp_path):
    def run(text, options="", genes=GENES, top=""):
        (tmp_path / "genes.bed").write_text(genes)
        (tmp_path / "links.txt").write_text(text)
        study = f'{top}\ngenes = "genes.bed"\n[[imports]]\nname = "peer"\nfile = "links.txt"\n{options}'
        (tmp_path / "study.toml").write_text(study)
        return cislink.run(tmp_path / "study.toml", tmp_path / "results", jobs=1)

    return run


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_link(imported, layout):
    study = imported(LAYOUTS[layout])
    assert study.method().summary["layout"] == layout
    columns = ["chrom", "start", "end", "gene", "score", "distance", "effect"]
    assert study.links()[columns].to_numpy().tolist() == [["chr1", 100, 200, "AAA", 0.5, 9800, "enhancer"]]


@pytest.mark.parametrize(
    ("file", "layout", "rows"),
    [
        ("k562-chr22/ABC_published.tsv", "ABC", 1_353),
        ("k562-chr22/ENCODE_rE2G_published.tsv.gz", "ENCODE-rE2G", 7_218),
        ("blood/PECA_B_cells_RE_TG.txt", "PECA", 43_654),
        ("hg38/CAPP_silencer_links.bed.zip", "CAPP", 5_247),
        ("formats/encoderoadmap_lasso.121.head10.csv", "JEME", 10),
        ("formats/predictions-gbm.csv", "TargetFinder", 41_477),
    ],
)
def test_real_files_are_told_apart(data, file, layout, rows):
    found = read_links(data / file)
    assert (found.layout.title, len(found.rows)) == (layout, rows)


def test_negative_weights_silence_and_unknown_genes_are_kept(imported):
    study = imported("RE\tTG\tWeight\nchr1_100_200\tAAA\t-0.4\nchr1_100_200\tZZZ\t0.3\nchr1_300_400\tCCC\t0.2\n")
    links = study.links()
    assert links[["gene", "effect", "score"]].to_numpy().tolist() == [
        ["AAA", "silencer", 0.4],
        ["ZZZ", "enhancer", 0.3],
        ["CCC", "enhancer", 0.2],
    ]
    assert links["distance"].isna().tolist() == links["tss"].isna().tolist() == [False, True, True]
    assert len(study.links(gene="ZZZ")) == 1
    assert study.method().summary["pairs_outside_annotation"] == 2


def test_a_gene_interval_needs_80_percent_reciprocal_overlap(imported):
    text = "chr1-100-200\tchr1-12000-20000\t0.01\nchr1-100-200\tchr1-50000-57999\t0.1\n"
    links = imported(text, 'effect = "silencer"').links()
    assert links["gene"].tolist() == ["AAA", "chr1:50000-57999"]
    assert (links["q_value"].tolist(), links["score"].tolist()) == ([0.01, 0.1], [2, 1])
    assert set(links["effect"]) == {"silencer"}


def test_a_column_map_reads_any_table(imported):
    text = "Target,Kind,Place,Strength\nBBB,repressor,chr1:100-200,-3\nAAA,enhancer,chr1:100-200,7\n"
    with pytest.raises(InputError, match="no layout that cislink knows"):
        imported(text)
    links = imported(text, 'columns = { element = "Place", gene = 1, effect = "Kind", score = "Strength" }').links()
    assert links[["gene", "effect", "score"]].to_numpy().tolist() == [["AAA", "enhancer", 7], ["BBB", "silencer", -3]]


def test_negative_scores_need_a_stated_meaning(imported):
    text = "chrom,start,end,gene,score\nchr1,100,200,AAA,-0.8\n"
    with pytest.raises(InputError, match="has negative scores"):
        imported(text)
    links = imported(text, "columns = { chrom = 1, start = 2, end = 3, gene = 4, score = 5, effect = 5 }").links()
    assert links[["effect", "score"]].to_numpy().tolist() == [["silencer", 0.8]]


@pytest.mark.parametrize(
    ("file", "score", "builds"),
    [
        ("stare/expected/hic_k562.gABC.t0.02.tsv.gz", "ABC-Score", ["hg38", "hg19"]),
        ("ivea/expected/example_nolE/pairs.score_ge_0.01.tsv.gz", "score", ["hg19", "hg38"]),
    ],
)
def test_real_outputs_come_in_whole_but_only_on_their_own_build(data, imported, file, score, builds):
    text = gzip.decompress((data / "reference" / file).read_bytes()).decode()
    own, other = ((data / build / f"CollapsedGeneBounds.{build}.bed").read_text() for build in builds)
    theirs = pd.read_csv(data / "reference" / file, sep="\t")[score]
    assert sorted(imported(text, genes=own).links()["score"]) == pytest.approx(sorted(theirs))
    with pytest.raises(InputError, match="another genome build"):
        imported(text, genes=other)
    if builds[0] == "hg38":
        assert len(imported(text, f"chain = '{data / CHAIN}'", genes=other).links()) > 0.9 * len(theirs)


def test_a_chain_for_a_file_of_the_studys_build_is_refused(data, imported):
    text, genes = ((data / "k562-chr22" / name).read_text() for name in ("ABC_published.tsv", "genes.bed"))
    with pytest.raises(InputError, match="lifts from hg38 to hg19, but the study is of hg38"):
        imported(text, f"chain = '{data / CHAIN}'", genes=genes)


def test_sample_replaces_one_cell_type_and_picks_among_several(imported):
    one, two = ABC + "chr1\t100\t200\tAAA\t0.5\tX\n", "chr1\t100\t200\tAAA\t0.4\tY\n"
    assert imported(one, 'sample = "K562"').method().samples == ["K562"]
    assert imported(one + two).links()["sample"].tolist() == ["X", "Y"]
    assert imported(one + two, 'sample = "Y"').links()["score"].tolist() == [0.4]
    with pytest.raises(InputError, match="several cell types"):
        imported(one + two, 'sample = "K562"')


def test_a_file_of_all_pairs_is_not_called_whole_and_every_row_is_counted(imported):
    rows = ["100\t200\tAAA\t0.5", "100\t200\tAAA\t0.3", "300\t400\tAAA\t0.001", "500\t600\tAAA\tNaN"]
    text = ABC + "".join(f"chr1\t{row}\tX\n" for row in rows)
    study = imported(text)
    assert study.links(all_pairs=True)["called"].tolist() == [True, False]
    account = study.manifest["accounts"][-1]
    assert (account["given"], account["kept"], sorted(account["dropped"].values())) == (4, 2, [1, 1])
    assert len(imported(text, "threshold = 0").links()) == 2


def test_lifting_moves_links_and_counts_the_rest(imported, tmp_path):
    (tmp_path / "up.chain.gz").write_bytes(
        gzip.compress(b"chain 1 chr1 9000 + 0 1000 chr1 9000 + 500 1500 1\n1000\n\n")
    )
    text = ABC + "chr1\t100\t200\tAAA\t0.5\tX\nchr1\t900\t1100\tAAA\t0.5\tX\n"
    with pytest.raises(InputError, match="Give a chain file"):
        imported(text, 'genome = "hg19"', top='genome = "GRCh38"')
    study = imported(text, 'genome = "hg19"\nchain = "up.chain.gz"', top='genome = "hg38"')
    assert study.links()[["start", "end"]].to_numpy().tolist() == [[600, 700]]
    assert study.manifest["accounts"][-1]["dropped"] == {"cannot be lifted to the study's genome": 1}


def test_an_import_of_another_build_is_stopped_by_its_tss(data, imported):
    with pytest.raises(InputError, match="another genome build"):
        imported(
            (data / "k562-chr22/ABC_published.tsv").read_text(),
            genes=(data / "reference/ivea/input/example/genes.chr22.hg19.bed").read_text(),
        )


@pytest.mark.parametrize("suffix", ["tsv", "bedpe"])
def test_exported_links_come_back_the_same(demo, demo_inputs, imported, tmp_path, suffix):
    from cislink.core.commands.export import export_links

    export_links(demo, "capp", None, False, tmp_path / f"out.{suffix}")
    again = imported((tmp_path / f"out.{suffix}").read_text(), genes=(demo_inputs / "genes.bed").read_text())
    columns = ["chrom", "start", "end", "gene", "effect", "score", "distance", "sample"]
    pd.testing.assert_frame_equal(again.links()[columns], demo.links("capp")[columns])
