"""Genomes by name, against a local mirror."""

import hashlib
from types import SimpleNamespace

import pytest

from cislink import InputError
from cislink.core import genomes
from cislink.core.downloads import MIRROR_VARIABLE, public_files
from cislink.core.methods.plan import plan_methods
from cislink.core.methods.registry import METHOD_NAMES
from cislink.core.study_file import StudyFile


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Call it with the top of a study file of one cell type. The cache is empty, and retries do not wait."""
    monkeypatch.setattr(genomes, "user_cache_path", lambda name: tmp_path / name)
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))
    (tmp_path / "own.bed").touch()

    def read(text, progress=None):
        (tmp_path / "study.toml").write_text(f'methods = ["learned"]\n{text}\n[[cells]]\nname = "A"\npeaks = "own.bed"')
        opened = StudyFile(tmp_path / "study.toml", METHOD_NAMES, progress)
        return opened.settings, plan_methods(opened)[0].options

    return read


@pytest.mark.parametrize(
    ("genome", "build", "files"), [("GRCh38", "hg38", 3), ("hg19", "hg19", 3), ("mm10", "mm10", 2), ("mm39", "mm39", 2)]
)
def test_a_genome_is_fetched_once(study, mirror, genome, build, files):
    for _ in range(2):
        settings, learned = study(f'genome = "{genome}"')
    assert (settings.genes.parent.name, settings.blocklist.parent.name) == (build, build)
    assert (learned.housekeeping is not None) == build.startswith("hg")
    assert len(mirror.asked) == files
    assert settings.genes.name in genomes.fetched_notice(genome, settings.input_files())


def test_nothing_is_fetched_for_a_study_that_names_its_genes_unless_it_asks(study, mirror):
    settings, learned = study('genome = "hg38"\ngenes = "own.bed"')
    assert (settings.fetch, settings.blocklist, learned.housekeeping, mirror.asked) == (False, None, None, [])
    assert genomes.fetched_notice("hg38", settings.input_files()) is None
    settings, learned = study('genome = "hg38"\ngenes = "own.bed"\nblocklist = "own.bed"\nfetch = true')
    assert [settings.genes.name, settings.blocklist.name] == ["own.bed"] * 2
    assert learned.housekeeping and len(mirror.asked) == 1
    with pytest.raises(InputError, match="name a file as 'genes', or one of hg19, hg38, mm10, mm39"):
        study('genome = "dm6"')


def test_a_download_is_tried_again(study, mirror):
    mirror.failures = [503, 503]
    assert study('genome = "mm10"')[0].genes.is_file()


def test_offline_the_message_says_which_file_to_put_where(study, data, monkeypatch):
    monkeypatch.setenv(MIRROR_VARIABLE, "offline://")
    for name in "gencode.vM25.protein_coding.genes.bed", "mm10-blacklist.v2.bed.gz":
        with pytest.raises(InputError, match=f"download https://\\S+/{name} elsewhere") as refusal:
            study('genome = "mm10"')
        with open(str(refusal.value).partition("save it as ")[2], "wb") as place:  # noqa: PTH123
            place.write((data / "mm10" / name).read_bytes())
    assert study('genome = "mm10"')[0].fetch


def test_chains_lie_between_the_human_builds(study, mirror):
    assert genomes.chain_between("GRCh38", "hg19").name == "hg38ToHg19.over.chain.gz"
    assert genomes.chain_between("hg19", "hg38").name == "hg19ToHg38.over.chain.gz"
    assert genomes.chain_between("hg38", "hg38") is genomes.chain_between("mm10", "mm39") is None


def test_the_sequence_is_fetched_on_request_with_its_progress(study, mirror, tmp_path, monkeypatch):
    (stand_in := tmp_path / "stand-in").write_bytes(bytes(3 * 2**20))
    mirror.files["/goldenPath/mm39/bigZips/mm39.2bit"] = stand_in
    monkeypatch.setitem(public_files()["mm39/mm39.2bit"], "sha256", hashlib.sha256(stand_in.read_bytes()).hexdigest())
    assert genomes.bytes_to_fetch("mm39", "sequence") > 7e8
    steps = []
    text = 'genome = "mm39"\ngenes = "own.bed"\n[evidence]\nsequence = true\nmotifs = "own.bed"'
    assert study(text, lambda *step: steps.append(step))[0].evidence.sequence.file.name == "mm39.2bit"
    assert steps[-1] == ("Fetching mm39.2bit, in MB", 3, 3)
    assert genomes.bytes_to_fetch("mm39", "sequence") == 0
