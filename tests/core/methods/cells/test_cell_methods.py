"""The single-cell-type methods on a small simulated genome."""

import shutil

import numpy as np
import pandas as pd
import pytest

import cislink
from cislink import InputError
from cislink.core.analysis.competition import competitors, removal_effects
from cislink.core.analysis.peer_tables import abc_layout, ivea_layout

METHODS = ["ivea", "abc", "abc-tss", "gabc", "hybrid"]
BIN, LENGTH, WINDOW = 5_000, 1_500_000, 300_000
STUDY = f"""
genes = 'genes.gtf'
contacts = [{{name = 'map', file = 'map.txt', chrom = 'chr1'}}]
cells = [
    {{name = 'mapped', accessibility = 'a.bed', expression = 'rna.tsv', contacts = 'map'}},
    {{name = 'plain', accessibility = 'b.bed', expression = 'rna.tsv', assay = 'atac'}},
    {{name = 'silent', accessibility = 'a.bed', h3k27ac = 'a.bed'}},
]
runs = [{{name = 'hybrid', method = 'gabc', activity = 'ivea'}}]
ivea.window = {WINDOW}
abc.window = {WINDOW}
abc-tss.window = {WINDOW}
gabc.window = {WINDOW}
"""


def write_inputs(folder, shuffled=False):
    random = np.random.default_rng(1)

    def save(name, table, header=False):
        rows = table.sample(frac=1, random_state=0) if shuffled else table
        rows.to_csv(folder / name, sep="\t", header=header, index=False)

    starts = [np.sort(random.choice(LENGTH // 2_000 - 20, 120, replace=False)) * 2_000 + 20_000 for _ in range(3)]
    elements = pd.DataFrame({"chrom": np.repeat(["chr1", "chr2", "chrY"], 120), "start": np.concatenate(starts)})
    elements["end"] = elements["start"] + random.integers(200, 900, len(elements))
    counts = elements.assign(count=random.integers(1, 300, len(elements)))
    counts.loc[24, "count"] = 0  # the promoter of G2
    save("a.bed", counts)
    save("b.bed", elements.assign(count=random.integers(1, 300, len(elements))).drop(index=36))  # G3's
    lines = []
    for number, (chrom, start, _) in enumerate([*elements.to_numpy()[::12], ("chr3", 20_000, 0)]):
        for kind, shift in ("gene", 0), ("transcript", 0), ("transcript", 7_000):
            span = (start + 100 + shift, start + 15_000) if number % 2 else (start - 15_000, start + 100 - shift)
            lines.append((chrom, "sim", kind, *span, ".", "-+"[number % 2], ".", f"gene_id G{number};"))
    save("genes.gtf", pd.DataFrame(lines))
    rna = pd.DataFrame({"gene_id": [f"G{number}" for number in range(1, 31)], "effective_length": 2_000})
    tpm = np.r_[1, random.uniform(10, 200, 29)]  # G0 is absent and G1 is silent
    save("rna.tsv", rna.assign(expected_count=tpm * 20, TPM=tpm), header=True)
    first, second = np.triu_indices(LENGTH // BIN)
    values = random.gamma(5, 20 / (second - first + 1))
    kept = (first != 76) & (second != 76) & (second - first < 220)
    save("map.txt", pd.DataFrame({"x": first * BIN, "y": second * BIN, "value": values.round(3)})[kept])


def run_study(folder, text=STUDY, shuffled=False):
    inputs = folder / "inputs"
    inputs.mkdir()
    write_inputs(inputs, shuffled)
    (inputs / "study.toml").write_text(text)
    study = cislink.run(inputs / "study.toml", folder / "results", jobs=1)
    shutil.rmtree(inputs)  # the results must stand alone
    return study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return run_study(tmp_path_factory.mktemp("cells"))


def row_of(study, gene):
    return int(np.flatnonzero(study.genes["gene"] == gene)[0])


def everything(run):
    return run.all_pairs(run.genes.index.to_numpy())


@pytest.mark.parametrize("method", METHODS)
def test_rescoring_gives_the_stored_values_for_any_choice_of_genes(study, method):
    run, keys = study.method(method), ["element", "gene_row"]
    whole = everything(run).set_index(keys).sort_index()
    stored = run.pairs.set_index(keys)
    pd.testing.assert_frame_equal(whole.loc[stored.index], stored, check_exact=True)
    assert len(stored) <= len(whole) == dict(run.funnel)["Pairs scored"]
    assert run.called(whole).sum() == run.called(stored).sum() > 0
    for rows in [5], [4, 7, 9], [30]:
        some = run.all_pairs(np.array(rows)).set_index(keys)
        pd.testing.assert_frame_equal(some, whole[whole.index.isin(rows, level=1)], check_exact=True)


def test_row_order_does_not_matter(study, tmp_path):
    pd.testing.assert_frame_equal(run_study(tmp_path, shuffled=True).links(), study.links(), check_exact=True)


def test_cells_without_expression_are_counted_and_the_rest_run(study):
    accounts = {account["what"]: account for account in study.manifest["accounts"]}
    assert accounts["Cell types for IVEA"]["names"] == {"has no expression": ["silent"]}
    assert accounts["Genes of mapped for IVEA"]["names"]["has no reads at its promoter"] == ["G2"]
    assert {name: set(study.method(name).samples) for name in ("hybrid", "abc")} == {
        "hybrid": {"mapped", "plain"},
        "abc": {"mapped", "plain", "silent"},
    }
    assert study.method("abc").rule[0].value == {"mapped": 0.024, "plain": 0.013, "silent": 0.017}
    assert any("chr2" in notice and "distance alone" in notice for notice in study.manifest["notices"])


@pytest.mark.parametrize(
    ("method", "sample", "chrom", "gene", "code"),
    [
        ("ivea", "mapped", "chr1", "G0", "no_expression"),
        ("ivea", "mapped", "chr1", "G1", "not_expressed"),
        ("ivea", "mapped", "chr1", "G2", "closed_promoter"),
        ("ivea", "plain", "chr1", "G3", "no_promoter"),
        ("ivea", "mapped", "chr1", "G9", "beyond_window"),
        ("abc", "plain", "chrY", "G20", "chromosome_y"),
        ("gabc", "plain", "chr2", "G4", "other_chromosome"),
    ],
)
def test_a_pair_that_was_not_scored_has_a_reason(study, method, sample, chrom, gene, code):
    run = study.method(method)
    element = run.elements.query("sample == @sample and chrom == @chrom").index[0]
    assert element not in set(run.all_pairs(np.array([row_of(study, gene)]))["element"])
    assert run.passed_over(element, row_of(study, gene)).code == code


def test_the_hybrid_takes_iveas_activities(study):
    keys = ["chrom", "start", "sample"]
    both = study.method("hybrid").elements.merge(study.method("ivea").elements, on=keys)
    assert len(both) == study.method("ivea").elements["activity"].count()
    assert (both["activity_x"] == both["activity_y"]).all()


def test_iveas_contact_is_the_map_or_the_power_law_where_the_map_is_blank(study, tmp_path):
    write_inputs(tmp_path)
    x, y, value = np.loadtxt(tmp_path / "map.txt").T
    matrix = np.zeros((LENGTH // BIN,) * 2)
    matrix[(x // BIN).astype(int), (y // BIN).astype(int)] = value
    matrix = np.maximum(matrix, matrix.T)
    matrix /= matrix.sum() / (len(matrix) - 1)
    pairs = study.links("ivea", "mapped", "chr1:1-1500000", all_pairs=True)
    middle, tss = ((pairs["start"] + pairs["end"]) / 2).to_numpy(), pairs["tss"].to_numpy(int)
    u, v = (middle // BIN).astype(int), tss // BIN

    def curve(distance):
        return np.exp(11.63 * 0.87 - 4.8) / (np.maximum(distance, 5_000) + 1) ** 0.87

    measured = np.where(u == v, np.maximum(matrix[v, v - 1], matrix[v, v + 1]), matrix[u, v])
    expected = np.where((u == 76) | (v == 76), curve(abs(u - v) * BIN), measured) + curve(1e6)
    assert (u == 76).any()
    np.testing.assert_allclose(pairs["contact"], expected, rtol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_competitors_share_out_the_gene(study, method):
    run, gene = study.method(method), row_of(study, "G5")
    table = competitors(run, gene, "mapped")
    assert table["share"].sum() == pytest.approx(1)
    others = table[~table["self_promoter"]]
    np.testing.assert_allclose(others["share"], others["score"])
    effects = removal_effects(run, table["element"][0])
    assert set(effects["gene_row"]) == set(everything(run).query("element == @table.element[0]")["gene_row"])
    assert effects.set_index("gene_row")["change"][gene] == pytest.approx(-table["share"][0])
    assert table["share_low"].notna().all() == table["activity_low"].notna().all() == (method in ("ivea", "hybrid"))
    assert competitors(run, row_of(study, "G30"), "mapped").empty


def test_share_intervals_match_draws_from_the_posterior(study):
    run = study.method("ivea")
    table = competitors(run, row_of(study, "G5"), "plain")
    shapes = run.elements["activity_shape"].to_numpy()[table["element"]]
    draws = np.random.default_rng(0).gamma(shapes, table["strength"] / shapes, (20_000, len(table)))
    bounds = np.quantile(draws / draws.sum(axis=1, keepdims=True), [0.025, 0.975], axis=0)
    np.testing.assert_allclose(table[["share_low", "share_high"]].T, bounds, rtol=0.03)


@pytest.mark.parametrize("method", METHODS)
def test_any_method_exports_in_abcs_columns(study, method):
    run = study.method(method)
    table = abc_layout(run, run.pairs)
    assert list(table) == list(abc_layout(run, run.pairs[:0]))
    np.testing.assert_allclose(table["ABC.Score"], run.pairs["score"], atol=1e-6)
    with pytest.raises(InputError, match="Choose one sample"):
        ivea_layout(run, run.pairs)


def test_stopping_early_is_reported(tmp_path):
    study = run_study(tmp_path, STUDY + "ivea.max_iterations = 3")
    assert not study.method("ivea").table("convergence")["converged"].any()
    assert any("had not converged" in notice for notice in study.manifest["notices"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STUDY.replace("ivea.window", "methods = ['abc', 'abc-tss']\n#"), "earlier IVEA run"),
        (STUDY + "ivea.min_tpm = 1e6", "can score no gene"),
        (STUDY + "gabc.include_tss = false", "nothing reads include_tss"),
        (STUDY.replace("name = 'silent',", "name = 'silent', top_peaks = 5,"), "nothing reads top_peaks"),
        (STUDY + "ivea.epd_motifs = 'rna.tsv'", "together"),
    ],
    ids=range(5),
)
def test_settings_that_cannot_work_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        run_study(tmp_path, text)
