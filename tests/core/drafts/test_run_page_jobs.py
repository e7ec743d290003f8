"""The Run page's routes and child processes, without a browser."""

import gzip
import os
import subprocess
import sys
import time

import pandas as pd
import pytest

import cislink
from cislink.app import create_app
from cislink.components.library import Library
from cislink.components.pages.lesson.state import blood_view
from cislink.core import examples
from cislink.core.drafts import child
from cislink.core.drafts.draft import Draft, drafts_in
from cislink.core.drafts.home import save
from cislink.core.drafts.jobs import Jobs
from cislink.core.drafts.status import Status
from cislink.core.pipeline import check_study
from cislink.core.workers import Workers

pytestmark = pytest.mark.slow

GENES = b"chr1\t1000\t9000\tA\t0\t+\nchr1\t20000\t29000\tB\t0\t-\n"


def wait_for(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("it never happened")


class Visit:
    """A visitor with a draft of their own."""

    def __init__(self, library):
        self.jobs, self.client = library.jobs, create_app(library).server.test_client()
        self.draft = Draft(self.jobs.home, self.client.post("/run/new", json={}).json["draft"])

    def drop(self, name, content):
        asked = {"draft": self.draft.key, "name": name, "size": len(content), "offset": 0}
        return self.client.put("/run/upload", query_string=asked, data=content).json

    def do(self, action, name="", value=""):
        return self.client.post(f"/run/do/{action}?draft={self.draft.key}", json={"name": name, "value": value}).json

    @property
    def phase(self):
        return self.client.get(f"/run/state?draft={self.draft.key}").json["phase"]

    def finish(self, action, name=""):
        assert self.do(action, name) == {}
        wait_for(lambda: self.phase not in ("checking", "running"))
        return self.jobs.check(self.draft, self.draft.read()) if action == "check" else self.jobs.last_run(self.draft)


@pytest.fixture
def library(small_results, tmp_path, monkeypatch):
    monkeypatch.setenv("CISLINK_STUDIES", str(tmp_path / "studies"))
    yield (opened := Library([cislink.open(small_results)]))
    opened.jobs.end_all()


@pytest.mark.slow
def test_one_samples_peaks_run_and_the_saved_file_repeats_the_run(library, tiny_study, tmp_path):
    inputs, visit = tiny_study(bare=True).parent, Visit(library)
    visit.drop("genes.bed", genes := (inputs / "genes.bed").read_bytes())
    visit.do("path", value=f'"{min(inputs.glob("atac/*"))}"')
    visit.drop("rna.tsv", b"gene\tTPM\n" + b"".join(b"%s\t5\n" % row.split()[3] for row in genes.splitlines()[1:]))
    visit.do("setting", "window@abc", "200,000")
    assert "not passed their check" in visit.do("start")["fault"]
    possible = {method.name: not method.needs for method in visit.finish("check").methods}
    assert (possible["abc"], possible["ivea"], possible["capp"]) == (True, False, False)
    for name in possible.keys() - {"abc"}:
        visit.do("method", name, "false")
    visit.do("choose", "name", "../<b>My cells")
    visit.do("choose", "genome", "typed")
    assert visit.phase == "unchecked"
    visit.do("choose", "genome", "")
    assert visit.do("start") == {}
    assert visit.finish("start").folder == "b-my-cells"
    study = library.get("b-my-cells")
    assert (study.name, study.methods) == ("../<b>My cells", ["abc"])
    assert len(study.links()) and study.method("abc").options.window == 200_000

    visit.do("discard")
    assert not visit.draft.folder.exists()
    (tmp_path / "saved.toml").write_bytes(visit.client.get("/run/study.toml?folder=b-my-cells").data)
    pd.testing.assert_frame_equal(cislink.run(tmp_path / "saved.toml", tmp_path / "again").links(), study.links())
    namesake = cislink.open((tmp_path / "again").rename(tmp_path / "b-my-cells"))
    crowded, alone = Library([namesake]), Library([library.get(None)])
    assert crowded.get("saved.b-my-cells").folder == alone.get("saved.b-my-cells").folder == study.folder
    assert alone.get("b-my-cells").folder == study.folder
    with pytest.raises(cislink.InputError, match="has no study"):
        Library([namesake], read_only=True).get("saved.b-my-cells")
    restarted = Visit(alone)
    assert restarted.client.post("/run/open", json={"name": "b-my-cells"}).json == {"study": "b-my-cells"}
    assert "has no study" in restarted.client.post("/run/open", json={"name": ".."}).json["fault"]


@pytest.mark.slow
def test_a_bad_file_gets_the_command_lines_message(library, tmp_path):
    files = {"genes.bed": GENES, "atac.tsv": b"chrom\tstart\tend\ta\tb\nchr1\t10\t500\t1\t2\nchr1\t900\t1500\t\t4\n"}
    visit = Visit(library)
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        visit.drop(name, content)
    toml = 'genes = "genes.bed"\n[panel]\naccessibility = "atac.tsv"\naccessibility_scale = "counts"'
    (tmp_path / "study.toml").write_text(toml)
    with pytest.raises(cislink.InputError, match="line 3") as expected:
        cislink.run(tmp_path / "study.toml", tmp_path / "results")
    assert visit.finish("check").message == str(expected.value).replace(f"{tmp_path}{os.sep}", "")
    assert visit.phase == "faulty"
    visit.do("role", "atac.tsv", "unused")
    assert visit.phase == "gathering"


def test_a_file_that_is_cut_off_past_its_opening_fails_the_check(tiny_study):
    toml = tiny_study(bare=True, extra='[[tracks]]\nname = "Peaks"\nfile = "track.bed.gz"')
    rows = b"".join(b"chr1\t%d\t%d\n" % (start, start + 9) for start in range(0, 900_000, 10))
    toml.with_name("track.bed.gz").write_bytes(gzip.compress(rows, 1)[:-99])
    with pytest.raises(cislink.InputError, match="track.bed.gz: is cut off"):
        check_study(toml, Workers(1))


def test_the_lesson_finds_a_saved_blood_study(library, real_study, small_results):
    (library.jobs.home / "human-blood").mkdir(parents=True)
    (library.jobs.home / "human-blood" / "results").symlink_to(real_study("blood/study.toml").folder)
    assert blood_view(Library([cislink.open(small_results)])).get("study") == "human-blood"


def test_visitors_have_drafts_of_their_own(library, small_results):
    one, other = Visit(library), Visit(library)
    one.drop("genes.bed", GENES)
    assert (len(one.draft.read().files), other.draft.read().files) == (1, [])
    assert "no longer in this study" in other.do("remove", "genes.bed")["fault"]
    for key in "", "..", "0" * 32, f"{other.draft.key}/../{one.draft.key}":
        assert "no longer exists" in other.client.get("/run/state", query_string={"draft": key}).json["fault"]
    assert other.do("path", value=str(small_results)) == {"study": small_results.name}
    assert "There is no file" in other.do("path", value=str(small_results / "none"))["fault"]


def test_the_child_fetches_and_runs_an_example(tmp_path, mirror, monkeypatch):
    chosen, draft = examples.example("k562-chr22"), Draft.new(tmp_path)
    only_abc = 'methods = ["abc"]\n' + chosen.written["study.toml"].partition("[[imports]]")[0]
    chosen.written["study.toml"] = only_abc.replace("call = true", "")
    monkeypatch.setattr(examples, "example", lambda _: chosen)
    (draft.folder / "job").mkdir()
    child._work(draft, status := Status(task="example", example="k562-chr22"), Workers(1))
    saved = save(draft.folder / "job" / "study", tmp_path)
    assert len(cislink.open(saved / "results").links()) == status.links["ABC"] > 0


def test_only_two_studies_run_at_once(library, mirror):
    mirror.flowing.clear()
    first, second, third = (Visit(library) for _ in range(3))
    assert first.do("example", "k562-chr22") == second.do("example", "k562-chr22") == {}
    assert "2 other studies are running" in third.do("example", "k562-chr22")["fault"]
    first.do("cancel")
    assert (third.do("example", "k562-chr22"), third.phase) == ({}, "running")


def test_a_run_that_is_killed_says_so_and_leaves_nothing(library, mirror):
    mirror.flowing.clear()
    visit = Visit(library)
    visit.do("example", "k562-chr22")
    assert "Cancel the run before" in visit.drop("genes.bed", GENES)["fault"]
    library.jobs._jobs[visit.draft.key].process.kill()
    wait_for(lambda: visit.phase != "running")
    assert "run out of memory" in library.jobs.last_run(visit.draft).message
    assert {path.name for path in visit.draft.folder.iterdir()} - {"server.lock"} == {"draft.json", "run.json"}


def test_a_run_ends_with_its_server_however_that_ends(mirror, tmp_path):
    mirror.flowing.clear()
    program = (
        "import sys, time, pathlib; from cislink.core.drafts import draft, jobs; home = pathlib.Path(sys.argv[1]); "
        "jobs.Jobs(home, print).start(draft.Draft.new(home), 'example', 'k562-chr22'); time.sleep(600)"
    )
    with subprocess.Popen([sys.executable, "-c", program, tmp_path], stdout=subprocess.PIPE) as server:
        wait_for(lambda: mirror.asked)
        server.kill()
        server.communicate(timeout=30)  # the child shares this pipe, so it closes only when both have gone
    assert {path.name for path in tmp_path.glob(".drafts/*/*")} - {"server.lock"} == {"draft.json", "run.json"}
    assert Jobs(tmp_path, print).last_run(*drafts_in(tmp_path)).state == "interrupted"
