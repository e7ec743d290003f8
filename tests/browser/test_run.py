"""The Run page, as a visitor uses it."""

import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import cislink
from cislink.core.drafts.draft import Draft

DROP = """([name, text, repeats]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text.repeat(repeats)], name));
    document.querySelector('.run-drop').dispatchEvent(new DragEvent('drop', {dataTransfer, bubbles: true}));
}"""


class Server:
    """One that can be killed and started again at the same address."""

    def __init__(self, results, folder, environment):
        self.results, self.home, self.port = results, folder / "studies", "0"
        self.environment = os.environ | environment | {"CISLINK_STUDIES": str(self.home), "XDG_CACHE_HOME": str(folder)}
        self.start()

    def start(self):
        command = [sys.executable, "-m", "cislink", "serve", self.results, "--port", self.port]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=self.environment)
        self.address, self.port = re.search(r"http://\S+:(\d+)", self.process.stdout.readline()).group(0, 1)

    def kill(self):
        self.process.kill()
        self.process.communicate(timeout=60)  # its children share the pipe, so it closes only when they have gone


@pytest.fixture(scope="module")
def server(mirror_server, small_results, tmp_path_factory):
    yield (started := Server(small_results, tmp_path_factory.mktemp("run-page"), mirror_server.environment))
    started.kill()


@pytest.fixture
def page(server, mirror, visitor):
    visitor.page.set_default_timeout(90_000)
    visitor.open(f"{server.address}/run")
    return visitor.page


def roles(page):
    menus = page.locator("select[data-action=role]").all()
    return {menu.get_attribute("data-name"): menu.input_value() for menu in menus}


def peaks_near_genes(annotation, chrom):
    """Simulated: a peak at each gene's start, and one 20 kb on."""
    genes = pd.read_csv(annotation, sep="\t").rename(columns={"#chr": "chrom"}).query("chrom == @chrom")
    tss = np.where(genes["strand"] == "+", genes["start"], genes["end"])
    summits = np.unique(np.r_[tss, tss + 20_000] // 100 * 100)
    signals = np.random.default_rng(0).gamma(2, 10, len(summits)) + 1
    rows = zip(summits, signals, strict=True)
    return "".join(f"{chrom}\t{at - 250}\t{at + 250}\t.\t0\t.\t{signal:.1f}\t-1\t-1\t250\n" for at, signal in rows)


def run(page, home, name):
    """With a double click. Returns the saved study."""
    page.get_by_label("Name", exact=True).fill(name)
    page.keyboard.press("Enter")
    page.dblclick("[data-action=start]")
    page.get_by_text("Your results are ready").wait_for()
    assert page.is_hidden("#run-toast")
    return cislink.open(home / name / "results")


@pytest.mark.parametrize(("genome", "gene", "files"), [("hg19", "GATA1", 3), ("mm10", "Gata1", 2)])
def test_one_peak_file_and_a_genome_lead_to_a_locus_with_links(
    visitor, page, server, data, mirror, genome, gene, files
):
    if genome == "hg19":
        real = pd.read_csv(data / "blood/atac/Ery_peaks.narrowPeak.gz", sep="\t", header=None)
        peaks = real[real[0] == "chrX"].to_csv(sep="\t", header=False, index=False)
    else:
        peaks = peaks_near_genes(data / "mm10/gencode.vM25.protein_coding.genes.bed", "chrX")
    page.evaluate(DROP, ["Ery.narrowPeak", peaks, 1])
    page.get_by_text("Which genome").wait_for()
    page.locator("select[data-name=genome]").select_option(genome)
    page.get_by_text(re.compile(r"Use the sequence \(\d+ MB to fetch")).wait_for()
    page.get_by_text(f"Fetched for {genome}").wait_for()
    notices = run(page, server.home, genome).record.notices
    assert any("fitted on human data" in notice for notice in notices) == (genome == "mm10")
    assert len(mirror.asked) == files  # each once, though both the check and the run need it
    page.goto(f"{server.address}/locus?study={genome}&q={gene}")
    page.locator("main tbody tr", has_text=gene).first.wait_for()


def two_conditions():
    """Simulated counts of three against three, in which the first ten genes and their enhancers rise eightfold."""
    random, names = np.random.default_rng(0), [f"{group}_{number}" for group in ("ctrl", "dex") for number in (1, 2, 3)]
    tss = 100_000 * np.arange(1, 151)
    genes = pd.DataFrame({"chrom": "chr1", "start": tss, "end": tss + 9_000, "name": [f"G{at}" for at in range(150)]})
    starts = np.r_[tss - 6_000, tss - 250, tss + 40_000]

    def counts(rows):
        means = np.repeat(random.uniform(100, 400, (rows, 1)), 6, axis=1)
        means[:10, 3:] *= 8
        return pd.DataFrame(random.poisson(means), columns=names)

    atac = pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + 500}).join(counts(len(starts)))
    return {
        "genes.bed": genes.assign(score=0, strand="+").to_csv(sep="\t", index=False, header=False),
        "atac_counts.tsv": atac.to_csv(sep="\t", index=False),
        "rna_counts.tsv": genes[["name"]].join(counts(len(genes))).to_csv(sep="\t", index=False),
    }


def test_two_matrices_of_six_samples_lead_to_a_changed_links_locus(visitor, page, server):
    files = two_conditions()
    with page.expect_file_chooser() as choosing:
        page.get_by_text("Choose files").click()
    matrices = {"atac_counts.tsv": "accessibility", "rna_counts.tsv": "expression"}
    choosing.value.set_files([{"name": name, "mimeType": "", "buffer": files[name].encode()} for name in matrices])
    page.get_by_text("6 samples, in 2 groups: ctrl (3), dex (3)").wait_for()
    assert roles(page) == matrices
    for number in 1, 2, 3:
        page.get_by_label(f"Group of dex_{number}").fill("treated")
    page.keyboard.press("Enter")
    page.get_by_text("ctrl (3), treated (3)").wait_for()
    page.evaluate(DROP, ["genes.bed", files["genes.bed"], 1])
    page.get_by_label("threshold", exact=True).fill("0.1")
    page.keyboard.press("Enter")
    page.wait_for_selector("option:has-text('Learned (1 changed)')", state="attached")
    assert page.is_disabled("[data-action=start]")
    for name in matrices:
        visitor.click(f"button[data-action=detail][data-name='{name}']")
    page.click("[data-action=method][data-name=calibrated]")
    page.wait_for_selector("[data-name=calibrated][aria-checked=false]")
    study = run(page, server.home, "dex")
    assert "calibrated" not in study.methods and study.method("learned").options.threshold == 0.1
    page.get_by_text("Open the results").click()
    page.wait_for_url("**/?study=dex")
    page.click("nav a[data-go='/contrast?']")
    gene = re.search(r"G\d+", visitor.text("#contrast-links tbody tr"))[0]
    assert int(gene[1:]) < 10
    visitor.click("#contrast-links tbody tr")
    assert visitor.path == "/locus" and all(word in visitor.text() for word in (gene, "ctrl", "treated"))


def test_runs_and_half_sent_files_outlast_their_tab_and_their_server(visitor, page, server, mirror):
    mirror.flowing.clear()
    page.click("[data-name=k562-chr22]")
    page.get_by_text("Cancel the run").wait_for()
    running = visitor.query["draft"]
    server.kill()
    page.get_by_text("cislink does not answer").first.wait_for()
    server.start()
    page.get_by_text("because cislink was closed").wait_for()
    visitor.faults.clear()  # of the requests that found no server
    page.get_by_text("Try again").click()
    page.get_by_text("Cancel the run").wait_for()

    other = Draft.new(server.home)
    with (server.results / "manifest.json").open("rb") as piece:
        other.receive("big.bam", 2**24, 0, piece)
    visitor.open(f"{server.address}/run?draft={other.key}&study=no-such-study")
    assert "of 16 MB arrived" in visitor.text("#run-notices") and "Running" in visitor.text("#run-drafts")
    visitor.click("text=Discard it")
    page.click("#run-drafts [data-action=cancel]")
    page.once("dialog", lambda question: question.accept())
    page.click(f"#run-drafts [data-action=discard][data-draft='{running}']")
    page.wait_for_selector(f"[data-draft='{running}']", state="detached")
    assert other.uploads() == [] and not (other.folder.parent / running).exists()


def test_dropped_files_stay_text_can_be_corrected_and_wait_for_the_visitor(visitor, page, server):
    home = server.home
    name, row = "<img src=x>.bed", f"chr1\t100\t600\t{'x' * 1_000}\n"
    page.evaluate(DROP, [name, row, 34_000])  # more than one piece
    page.get_by_text("Which genome").wait_for()
    page.evaluate(DROP, ["z.bed", row, 2])
    page.wait_for_selector("[data-name='z.bed']")
    draft = visitor.query["draft"]
    assert max(file.stat().st_size for file in (home / ".drafts" / draft / "inputs").iterdir()) == len(row) * 34_000
    assert name in visitor.text("#run-files")

    page.get_by_label(f"Role of {name}").select_option("blocklist")
    visitor.settle()
    page.click("nav a[data-go='/variants?']")
    page.wait_for_selector("#run-add", state="detached")
    page.click("nav a[data-go='/run?']")
    page.wait_for_selector("[data-name='z.bed']")
    assert (visitor.query["draft"], roles(page)) == (draft, {name: "blocklist", "z.bed": "peaks"})
    page.get_by_label(f"Remove {name}").click()
    page.get_by_text("1 file.").wait_for()
    assert roles(page) == {"z.bed": "peaks"}

    page.get_by_label("Or give a path").fill("peaks.bed")
    page.keyboard.press("Enter")
    page.get_by_text("peaks.bed: is not a whole path").wait_for()
    page.once("dialog", lambda question: question.accept())
    page.get_by_text("Discard this draft").click()
    page.get_by_text("What to bring").wait_for()
    assert not (home / ".drafts" / draft).exists()
