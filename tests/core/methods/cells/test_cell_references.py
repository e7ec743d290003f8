"""Whole runs against the outputs of ABC, IVEA and STARE."""

import numpy as np
import pandas as pd
import pytest

import cislink
from cislink.core.analysis.peer_tables import abc_layout, ivea_layout
from cislink.core.chromosomes import Chromosomes
from cislink.core.inputs.cell_elements import Summits, centred, xy_doubling
from cislink.core.inputs.cell_signals import load_signal
from cislink.core.io.readers.peaks import read_peaks
from cislink.core.io.readers.regions import read_bed
from cislink.core.ledger import Ledger


def table(path, **options):
    return pd.read_csv(path, sep="\t", **options)


def run_study(folder, text):
    (folder / "study.toml").write_text(text)
    return cislink.run(folder / "study.toml", folder / "results", jobs=1)


def pairs_of(run, names):
    return run.all_pairs(np.flatnonzero(run.genes["gene"].isin(names)))


def matched(ours, theirs, keys):
    both = theirs.merge(ours, how="left", on=keys, suffixes=("", "_ours"), indicator=True)
    assert (both["_merge"] == "both").all()
    return both


@pytest.mark.parametrize("file", ["reads.bam", "reads.tagAlign.gz", "signal.bw"])
def test_counts_equal_abcs(data, file):
    folder = data / "reference/abc"
    regions, expected = read_bed(folder / "input/counting/regions.bed"), table(folder / "expected/counting.tsv")
    signal = load_signal(folder / "input/counting" / file, "cell", Chromosomes(["chr1", "chrX"]), regions)
    assert list(signal.count(regions) * xy_doubling(regions)) == list(expected[file])
    # ABC leaves the mitochondrion out of a tagAlign's total only. It has a third of the reads, and of the track.
    mitochondrial = {"reads.bam": 542, "reads.tagAlign.gz": 0, "signal.bw": 94_687.5}[file]
    assert signal.total + mitochondrial == pytest.approx(expected[f"{file}.total"][0], rel=1e-12)


def summit_elements(peaks, counts, blocklist, included, top):
    peaks = read_peaks(peaks).assign(count=table(counts, header=None)[3])
    windows = centred(peaks, "summit", 500)
    blocked = table(blocklist, header=None, usecols=[0, 1, 2], names=["chrom", "start", "end"])
    summits = Summits(peaks, windows, windows, included, blocked, {}, top)
    return summits.elements("cell", Ledger(), include_tss=False, double_xy=False)[["start", "end"]].to_numpy()


@pytest.mark.parametrize("name", ["dhs_h3k27ac", "atac"])
def test_candidate_elements_equal_abcs(data, name):
    given = data / "reference/abc/input"
    files = given / f"{name}.narrowPeak.gz", given / f"{name}.peak_counts.bed.gz", given / "blocklist.hg38.bed"
    found = summit_elements(*files, [read_bed(given / "includelist.chr22.bed")], 150_000)
    np.testing.assert_array_equal(found, table(given / f"../expected/{name}.candidates.bed.gz", header=None)[[1, 2]])


def test_top_elements_equal_iveas(data):
    given = data / "reference/ivea/input/example"
    files = given / "peaks.narrowPeak.gz", given / "peak_counts.bed.gz", given / "blocklist.hg19.bed"
    expected = table(given / "enhancer_elements.txt.gz")[["start", "end"]]
    np.testing.assert_array_equal(summit_elements(*files, [], 3_000), expected)


def assert_abc_scores(run, expected, name, columns):
    totals = table(expected / f"{name}.genes.tsv").set_index("TargetGene")
    counted = run.table("genes").set_index(run.genes["gene"])["pairs"]
    assert counted[totals.index].to_dict() == totals["n_pairs"].to_dict()
    keys = ["start", "end", "TargetGene"]
    strong = table(expected / f"{name}.score_ge_0.005.tsv.gz")
    both = matched(abc_layout(run, run.pairs), strong[strong["ABC.Score"] > 0.00501], keys)
    np.testing.assert_allclose(both["ABC.Score_ours"], both["ABC.Score"], atol=1e-5, rtol=0)
    subset = table(expected / f"{name}.subset.tsv.gz").drop(
        columns=["enh_midpoint", "enh_idx", "gene_idx"], errors="ignore"
    )
    ours = abc_layout(run, pairs_of(run, subset["TargetGene"]))
    both = matched(ours, subset, keys)
    assert len(ours) == len(subset)
    assert (both["isSelfPromoter"] == both["isSelfPromoter_ours"]).all()
    for column in ["ABC.Score", "powerlaw.Score", "distance", "powerlaw_contact", *columns]:
        np.testing.assert_allclose(both[f"{column}_ours"], both[column], atol=1e-5, rtol=0, err_msg=column)
    return list(ours), list(subset), both


@pytest.mark.parametrize(("name", "assay", "threshold"), [("dhs_h3k27ac", "dnase", 0.017), ("atac", "atac", 0.013)])
def test_abc_by_power_law(data, tmp_path, name, assay, threshold):
    given = data / "reference/abc/input"
    elements, files = table(given / f"{name}.EnhancerList.txt.gz"), ""
    for column in elements.filter(regex="readCount$"):
        key = "h3k27ac" if column.startswith("H3K27ac") else "accessibility"
        elements[["chr", "start", "end", column]].to_csv(tmp_path / key, sep="\t", index=False)
        files += f"{key} = '{key}'\n"
    run = run_study(
        tmp_path,
        f"""genes = '{given}/genes.chr22.bed'
        methods = ['abc']
        abc.quantile_reference = '{data}/human/EnhancersQNormRef.K562.txt'
        [[cells]]
        name = 'K562'
        assay = '{assay}'
        {files}""",
    ).method()
    np.testing.assert_allclose(run.elements["activity"], elements["activity_base"], atol=1e-6, rtol=0)
    our_columns, their_columns, both = assert_abc_scores(run, given / "../expected", name, ["ABC.Score.Numerator"])
    assert our_columns == their_columns
    assert (both["name"] == both["name_ours"]).all()
    links = run.link_table(run.pairs).query("called")
    strong = table(given / f"../expected/{name}.score_ge_0.005.tsv.gz")
    assert (
        len(links)
        == ((strong["ABC.Score"] > threshold) & (strong["isSelfPromoter"] | (strong["class"] != "promoter"))).sum()
    )


@pytest.mark.parametrize(
    ("name", "source", "threshold"),
    [
        ("region_juicebox", "reference/abc/input/hic_juicebox", 0.024),
        ("region_avg", "reference/abc/input/hic_avg", 0.016),
        ("region_dothic", "hg38/K562.chr22.hic", 0.024),
    ],
)
def test_abc_with_hic(data, tmp_path, name, source, threshold):
    folder = data / "reference"
    genes = table(folder / "abc/input/genes.chr22.bed", header=None)
    wanted = genes[3].isin(table(folder / f"abc/expected/{name}.genes.tsv")["TargetGene"])
    genes[wanted].to_csv(tmp_path / "genes.bed", sep="\t", header=False, index=False)
    run = run_study(
        tmp_path,
        f"""genes = 'genes.bed'
        methods = ['abc']
        contacts = [{{name = 'map', file = '{data / source}', resolution = 5000}}]
        cells = [{{name = 'K562', accessibility = '{folder}/stare/input/elements.region.bed.gz', contacts = 'map'}}]""",
    ).method()
    measures = ["hic_contact", "hic_contact_pl_scaled", "hic_pseudocount", "hic_contact_pl_scaled_adj"]
    our_columns, their_columns, _ = assert_abc_scores(run, folder / "abc/expected", name, measures)
    assert our_columns == [column for column in their_columns if "h3k27ac" not in column]
    assert run.rule[0].value == {"K562": threshold}


@pytest.mark.parametrize(
    ("name", "genes", "elements"),
    [
        ("dist", "genes", "elements"),
        ("ensembl", "ensembl111.chr22", "elements"),
        ("hic", "genes.region", "elements.region"),
        ("hic_k562", "genes.region", "elements.region"),
    ],
)
def test_stare_scores(data, tmp_path, name, genes, elements):
    given, has_map = data / "reference/stare/input", name.startswith("hic")
    source = f"contacts = [{{name = 'map', file = '{given}/{name}/chr22_contacts.txt.gz', chrom = 'chr22'}}]"
    study = run_study(
        tmp_path,
        f"""genes = '{given}/{genes}.gtf.gz'
        methods = ['abc-tss', 'gabc']
        runs = [{{name = 'plain', method = 'abc-tss', tss = 'one'}}, {{name = 'adapted', method = 'gabc', tss = 'one'}}]
        {source * has_map}
        [[cells]]
        name = 'K562'
        accessibility = '{given}/{elements}.bed.gz'
        {("contacts = 'map'" if has_map else "")}""",
    )
    ours = {"ABC_TSS": "abc-tss", "gABC": "gabc", "5tss_plain": "plain", "5tss_adapted": "adapted"}
    files = sorted((given.parent / "expected").glob(f"{name}.*"))
    assert len(files) >= 4
    for file in files:
        run, expected = study.method(ours[file.name.split(".")[1]]), table(file)
        is_subset = "subset" in file.name
        found = run.link_table(pairs_of(run, expected["Gene Name"])) if is_subset else study.links(run.name)
        both = matched(found, expected.rename(columns={"Ensembl ID": "gene_id"}), ["start", "end", "gene_id"])
        assert len(found) == len(expected), file.name
        np.testing.assert_allclose(both["score"], both["ABC-Score"], rtol=1e-4, err_msg=file.name)
        np.testing.assert_allclose(both["contact"], both["Contact"], rtol=1e-4, err_msg=file.name)


@pytest.fixture(scope="module")
def example(data, tmp_path_factory):
    """The IVEA authors' example, as published and in the default variant."""
    text = (data / "ivea-chr22/study.toml").read_text().replace('"../', f'"{data}/')
    text = text.replace('"dnase_counts', f'"{data}/ivea-chr22/dnase_counts')
    again = "\n[[runs]]\nname = 'nolE'\nmethod = 'ivea'\nlength_prior = false\n"
    return run_study(tmp_path_factory.mktemp("ivea"), text + again)


def test_ivea_meets_the_published_activities(data, example):
    run = example.method("ivea")
    enhancers, promoters = (
        table(data / f"ivea-chr22/expected/estimates.{kind}_activity.chr22.bed", header=None)
        for kind in ("enhancer", "promoter")
    )
    np.testing.assert_allclose(run.elements["activity"], enhancers[4], rtol=2e-4)
    found = run.table("genes").set_index(run.genes["gene"])["promoter_activity"].dropna()
    assert len(found) == len(promoters)
    np.testing.assert_allclose(found[promoters[3]], promoters[4], rtol=2e-4)


@pytest.mark.parametrize(("method", "name", "iterations"), [("ivea", "IVEA", 289), ("nolE", "nolE", 306)])
def test_ivea_runs_as_the_original(data, example, method, name, iterations):
    run, folder = example.method(method), data / f"reference/ivea/expected/example_{name}"
    trace = run.table("convergence")
    assert list(trace["iteration"]) == list(range(1, iterations + 1))
    assert trace["converged"].all()
    bounds = table(folder / "enhancer_activity.tsv.gz")[["activity_025", "activity_975"]]
    np.testing.assert_allclose(run.elements[["activity_low", "activity_high"]], bounds, rtol=2e-4)
    expected = table(folder / "pairs.score_ge_0.01.tsv.gz")
    bedpe = ivea_layout(run, run.pairs)
    both = matched(bedpe, expected.assign(name=expected["gene"] + "-" + expected["enhancer"]), ["name"])
    np.testing.assert_allclose(both["score_ours"], both["score"], atol=5e-5, rtol=0)  # its contacts are rounded
    assert list(bedpe.iloc[0, :7]) == [
        "chr22", 38349413, 38349913, "chr22", 38349668, 38349669, "POLR2F-chr22:38349413-38349913"
    ]  # fmt: skip
    assert (example.links(method).groupby("gene").size() == 10).all()
