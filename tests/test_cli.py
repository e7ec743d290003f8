import gzip
import sys

import pandas as pd
import pytest

import cislink
from cislink import cli as command_line

pytestmark = pytest.mark.slow

CELL = b'[[cells]]\nname = "a"\npeaks = "genes.bed"'


@pytest.fixture
def main(monkeypatch, capsys, tmp_path):
    """Runs the command in this process, which is quicker, and returns its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["cislink", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            command_line.main()
        return ended.value.code, *capsys.readouterr()

    return run


def test_check_run_and_export(main, tiny_study, tmp_path):
    toml = tiny_study(samples=30, bare=True)
    peaks = toml.parent / "atac" / "beta-1.narrowPeak.gz"
    peaks.write_bytes(gzip.compress(b"".join(gzip.decompress(peaks.read_bytes()).splitlines(keepends=True)[::9])))
    status, said, _ = main("check", toml)
    assert "Note: Very shallow: beta-1 has" in said
    assert (status, said.splitlines()[-1]) == (0, "Ready to run: capp")
    assert "Samples: 30 of 30 kept" in said
    assert not (tmp_path / "results").exists()
    status, said, _ = main("run", toml, "--out", "results", "--jobs", 2)
    assert status == 0
    assert "(simulated data)" in said
    status, wrote, _ = main("export", "results", "--out", "links.tsv")
    links = len((tmp_path / "links.tsv").read_text().splitlines()) - 1
    assert (status, wrote) == (0, f"Wrote {links} rows to links.tsv\n")
    assert f" {links} links" in said


def test_the_installed_command_exits_2_with_one_message(cli, tiny_study, tmp_path):
    toml = tiny_study(bare=True)
    (toml.parent / "genes.bed").write_text("chr1\t100\t200\n")
    done = cli("run", toml, "--out", tmp_path / "out" / "results")
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert done.stderr.startswith(f"Error: {toml.parent / 'genes.bed'}: ")
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (b"genes = ", "not a TOML study file"),
        (b"\xff\xfe\x00", "not a TOML study file"),
        (b"", "name a file as 'genes', or one of hg19"),
        (b'genes = "absent.bed"', "there is no file"),
        (b'gene = "genes.bed"', "Did you mean 'genes'"),
        (b'genes = "genes.bed"', "no method can run"),
        (b'genes = "genes.bed"\nmethods = ["cap"]', "Did you mean 'capp'"),
        (b'genes = "genes.bed"\nmethods = ["capp"]', "needs a [panel]"),
        (b'genes = "."\n[panel]\npeaks = "{sample}.bed"', "cannot be read"),
        (b'genes = "genes.bed"\n[panel]\npeaks = "{sample}.narrowPeak"', "no file fits this pattern"),
        (b'genes = "genes.bed"\n[panel]\npeak = "{sample}.bed"', "Did you mean 'peaks'"),
        (b'genes = "genes.bed"\n[panel]\npeaks = "{sample}.bed"\n[capp]\nfdr = 0.05', "nothing reads [capp]"),
        (b'genes = "genes.bed"\n[panel]\npeaks = "{sample}.bed"\naccessibility_scale = "log2"', "nothing reads"),
        (b'genes = "genes.bed"\n[panel]\npeaks = "{sample}.bed"\nexpression_scale = "tpm"', "nothing reads"),
        (b'genes = "genes.bed"\n[domains]\nwindow = -5', "domains.window"),
        (b'genes = "genes.bed"\n[domains]\nwindow = 10_000_000_000_000', "domains.window"),
        (b'genes = "genes.bed"\n[cells]\nname = "a"', "head each one [[cells]]"),
        (b'genes = "C:\\Users\\genes.bed"', "Write paths with /"),
        (
            b'genes = "genes.bed"\nsamples = "genes.bed"\n[[imports]]\nname = "a"\nfile = "genes.bed"',
            "nothing reads the sample sheet",
        ),
        (b'genes = "genes.bed"\n[[contacts]]\nname = "m"\nfile = "genes.bed"\n' + CELL, 'Put contacts = "m"'),
        (b'genes = "genes.bed"\nblocklist = "genes.bed"\n[[imports]]\nname = "i"\nfile = "genes.bed"', "nothing reads"),
    ],
)
@pytest.mark.parametrize("command", ["check", "run"])
def test_a_bad_study_file(main, tmp_path, command, study, message):
    (tmp_path / "genes.bed").write_text("chr1\t100\t200\tA\t0\t+\n")
    (tmp_path / "study.toml").write_bytes(study)
    status, said, error = main(command, "study.toml")
    assert (status, said, len(error.splitlines())) == (2, "", 1)
    assert message in error
    assert {file.name for file in tmp_path.iterdir()} == {"genes.bed", "study.toml"}


def test_bad_arguments(main, demo, demo_inputs, tmp_path):
    (tmp_path / "file").write_text("mine")
    for arguments, message in [
        (["run", "absent.toml"], "absent.toml: cannot be read"),
        (["run", demo_inputs / "study.toml", "--out", "file/results"], "could not be written"),
        (["export", "absent", "--out", "links.tsv"], "is not a results folder"),
        (["export", demo.folder, "--out", "file/links.tsv"], "cannot be written"),
        (["export", demo.folder, "--sample", "\x1b[2J\n", "--out", "links.tsv"], "has no sample or group ' [2J '"),
        (["export", "x" * 300, "--out", "links.tsv"], "too long"),
        (["benchmark", demo.folder, "--out", "areas.tsv.zip"], "must end in .tsv"),
        (["simulate", "--preset", "dem", "--out", "new"], "Did you mean 'demo'"),
        (["simulate", "--out", "."], "is not empty"),
    ]:
        status, _, error = main(*arguments)
        assert (status, len(error.splitlines())) == (2, 1)
        assert message in error
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_domains_never_writes_over_its_map(cli, tmp_path):
    dump, text = tmp_path / "chr1.txt", "0\t0\t9\n0\t5000\t4\n5000\t5000\t9\n"
    dump.write_text(text)
    done = cli("domains", dump, "--out", "chr1.txt", cwd=tmp_path)
    assert done.returncode == 2 and "is an input" in done.stderr and dump.read_text() == text


def test_explain_prints_each_methods_verdict(main, demo):
    link = demo.links("capp").iloc[0]
    status, printed, _ = main("explain", demo.folder, f"{link.chrom}:{link.start}-{link.end}", link.gene)
    assert status == 0 and printed.startswith("Simulated data.")
    assert f"capp, {link.chrom}:{link.start:,}-{link.end:,} and {link.gene}: link" in printed


def test_export_writes_the_peers_layouts(main, demo, tmp_path):
    sample = demo.method("ivea").samples[0]
    assert main("export", demo.folder, "--method", "abc", "--layout", "abc", "--out", "abc.tsv")[0] == 0
    scores = pd.read_csv(tmp_path / "abc.tsv", sep="\t")["ABC.Score"]
    assert scores.tolist() == pytest.approx(demo.links("abc")["score"].tolist(), abs=1e-6)
    as_ivea = "export", demo.folder, "--method", "ivea", "--layout", "ivea", "--out", "ivea.bedpe"
    status, _, said = main(*as_ivea)
    assert status == 2 and "Give --sample" in said and not (tmp_path / "ivea.bedpe").exists()
    assert main(*as_ivea, "--sample", sample)[0] == 0
    assert len(pd.read_csv(tmp_path / "ivea.bedpe", sep="\t", header=None)) == len(demo.links("ivea", sample))


def test_domains_takes_several_resolutions_either_way(main, data, tmp_path):
    hic = data / "hg38" / "K562.chr22.hic"
    assert main("domains", hic, "--resolution", 50_000, 100_000, "--out", "listed.bedpe")[0] == 0
    assert main("domains", hic, "--resolution", 50_000, "--resolution", 100_000, "--out", "repeated.bedpe")[0] == 0
    assert main("domains", hic, "--resolution", 50_000, "--out", "one.bedpe")[0] == 0
    listed, repeated, one = ((tmp_path / f"{name}.bedpe").read_text() for name in ("listed", "repeated", "one"))
    assert listed == repeated and len(listed) > len(one)


def test_out_spares_inputs_and_results(main, tiny_study, tmp_path):
    folder = tiny_study(bare=True).parent
    main("run", folder / "study.toml", "--out", "results")
    (folder / "rna_counts.tsv.gz").rename("moved.tsv.gz")
    for name in folder / "samples.tsv", "variants.tsv", "earlier.tsv":
        (tmp_path / name).write_text("chr1:1000\n")
    peaks = folder / "atac" / "beta-1.narrowPeak.gz"
    for *arguments, out in [
        ["export", "results", "moved.tsv.gz"],
        ["export", "results", "results/genes.parquet"],
        ["benchmark", "results", folder / "samples.tsv"],
        ["variants", "results", "variants.tsv", "variants.tsv"],
        ["report", "results", "results/manifest.json"],
        ["domains", folder / "contacts.cool", "results/manifest.json"],
        ["refit-states", "--accessibility", "variants.tsv", "--tf-peaks", peaks.parent, peaks],
    ]:
        before = (tmp_path / out).read_bytes()
        status, _, error = main(*arguments, "--out", out)
        assert status == 2 and "is left alone" in error and (tmp_path / out).read_bytes() == before
    (tmp_path / "earlier.tsv").chmod(0o600)
    assert main("export", "results", "--out", "earlier.tsv")[0] == 0
    assert (tmp_path / "earlier.tsv").read_text().startswith("chrom")
    assert (tmp_path / "earlier.tsv").stat().st_mode & 0o777 == 0o600


def test_python_takes_a_home_path_and_refuses_odd_jobs(demo, monkeypatch):
    monkeypatch.setenv("HOME", str(demo.folder.parent))
    assert cislink.open(f"~/{demo.folder.name}").folder == demo.folder
    with pytest.raises(cislink.InputError, match="jobs must be 1 or more"):
        cislink.run("study.toml", "results", jobs=-1)


def test_links_take_several_genes_and_refuse_what_is_no_number(demo):
    links = demo.links()
    genes = links["gene"].unique()[:3]
    pd.testing.assert_frame_equal(demo.links(gene=iter(genes)), links[links["gene"].isin(genes)].reset_index(drop=True))
    assert demo.links(gene=[], all_pairs=True).empty
    for wrong in {"cutoffs": {"fdr": "0.1"}}, {"cutoffs": 0.1}, {"method": ["capp"]}, {"gene": 3}:
        with pytest.raises(cislink.InputError):
            demo.links(**wrong)
