import numpy as np
import pandas as pd
import pytest

from cislink.core.errors import InputError
from cislink.core.inputs.contacts import load_maps
from cislink.core.inputs.genes import load_genes
from cislink.core.ledger import Ledger
from cislink.core.methods.domains.coverage import domain_agreement, domain_coverage
from cislink.core.methods.domains.study_domains import study_domains
from cislink.core.settings import ContactSettings, DomainSettings
from cislink.core.study_file import StudyFile
from cislink.core.workers import Workers


def domains_of(genes, maps=None, ledger=None, **settings):
    ledger = ledger or Ledger()
    maps = load_maps([ContactSettings(name=name, file=path) for name, path in (maps or {}).items()], genes, ledger)
    return study_domains(DomainSettings(**settings), maps, genes, Workers(1), ledger)


@pytest.fixture
def genes(tmp_path):
    rows = ["chr1 50 90 A 0 +", "chr1 50 450 B 0 -", "chr1 900 950 C 0 +", "chr2 10 20 D 0 +"]
    (tmp_path / "genes.bed").write_text("\n".join(rows).replace(" ", "\t"))
    return load_genes(tmp_path / "genes.bed", Ledger())


@pytest.fixture
def flat_map(tmp_path):
    (tmp_path / "chr1.txt").write_text("".join(f"{i * 10_000}\t{i * 10_000}\t9\n" for i in range(100)))
    return tmp_path / "chr1.txt"


@pytest.mark.parametrize(("study", "count"), [("blood", 4_533), ("breast", 4_884)])
def test_the_reference_studies_merged_domains(data, study, count):
    settings = StudyFile(data / study / "capp.toml").settings
    genes = load_genes(settings.genes, Ledger())
    assert len(study_domains(settings.domains, [], genes, Workers(1), Ledger()).merged) == count


def test_a_window_has_no_domains(genes):
    assert domains_of(genes) is None


def test_coverage_and_agreement_of_two_files(genes, tmp_path):
    (tmp_path / "a.bed").write_text("1\t0\t100\n1\t100\t300\n2\t0\t500\n")
    (tmp_path / "b.bed").write_text("chr1\t200\t500\nchr1\t950\t1200\n")
    settings = DomainSettings(files=[tmp_path / "a.bed", tmp_path / "b.bed"])
    domains = study_domains(settings, [], genes, Workers(1), Ledger())
    assert domains.merged.values.tolist() == [["chr1", 0, 500], ["chr1", 950, 1200], ["chr2", 0, 500]]
    elements = pd.DataFrame({"chrom": ["chr1", "chr1", "chr2"], "start": [299, 500, 0], "end": [310, 510, 10]})
    assert domain_coverage(domains, genes.table, elements, {"chr1": 1000}).values.tolist() == [
        ["a.bed", "a.bed", 2, 0.3, 1 / 3, 0.5],
        ["b.bed", "b.bed", 2, 0.35, 1 / 3, 0.5],
        ["all files", "merged", 2, 0.55, 2 / 3, 0.5],
    ]
    assert domain_agreement(domains, {"chr1": 1000})["genome"].tolist() == [0.45, 0.45, 0.1]


def test_only_the_used_map_is_merged(data):
    genes = load_genes(data / "k562-chr22/genes.bed", Ledger())
    maps = {"sparse": data / "reference/abc/input/hic_avg", "K562": data / "hg38/K562.chr22.hic"}
    domains = domains_of(genes, maps, call=True, use="K562", resolutions=[25_000, 50_000])
    alone = domains_of(genes, {"K562": maps["K562"]}, call=True, resolutions=[25_000, 50_000])
    pd.testing.assert_frame_equal(domains.merged, alone.merged)
    assert domains.calls["used"].eq(domains.calls["source"] == "K562").all()
    coverage = domain_coverage(domains, genes.table, None, {"chr22": 50_818_468}).set_index(["source", "label"])
    assert coverage.loc["sparse"].index.tolist() == ["25 kb", "50 kb", "merged"]
    assert coverage.loc[("K562", "merged"), "genome"] > coverage.loc[("K562", "25 kb"), "genome"] > 0
    assert coverage["elements"].isna().all()


def test_no_domain_is_a_usable_result_that_offers_the_window(genes, flat_map):
    ledger = Ledger()
    domains = domains_of(genes, {"flat": flat_map}, ledger, call=True)
    assert domains.merged.empty and domains.calls.empty
    assert "window = 500_000" in ledger.notices[-1]
    assert "called at 10000, 50000, 100000 bp only" in ledger.notices[-2]
    coverage = domain_coverage(domains, genes.table, None, {"chr1": 1000})
    assert coverage["label"].tolist() == ["10 kb", "50 kb", "100 kb", "merged"]
    assert not np.any(coverage[["domains", "genome", "genes"]])
    assert domain_agreement(domains, {"chr1": 1000})["genome"].tolist() == [1, 0]


def test_a_resolution_that_was_asked_for_is_never_skipped(genes, flat_map):
    with pytest.raises(InputError, match="no resolution of 25000. It holds 10000"):
        domains_of(genes, {"flat": flat_map}, call=True, resolutions=[10_000, 25_000])


def test_loops_cannot_give_domains(genes, tmp_path):
    (tmp_path / "loops.bedpe").write_text("chr1\t0\t100\tchr1\t500\t600\n")
    with pytest.raises(InputError, match="list of loops"):
        domains_of(genes, {"loops": tmp_path / "loops.bedpe"}, call=True)


def test_a_resolution_past_any_chromosome_is_refused(genes, flat_map):
    with pytest.raises(InputError, match="at most 1,000,000,000"):
        domains_of(genes, {"flat": flat_map}, call=True, resolutions=[10**21])
