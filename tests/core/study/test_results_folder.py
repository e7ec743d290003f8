"""A results folder appears whole or not at all, and nothing that was there is lost."""

import itertools
import json
import os
import shutil
import subprocess
import sys

import pytest

import cislink
from cislink import InputError
from cislink.core.study.folder import current, staged
from cislink.core.study.manifest import MANIFEST, header_in

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits and permissions")

CRAMPED_COMMAND = """
import resource
from cislink.cli import main

resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))
main()
"""
# Replaces a results folder, and dies without any cleaning up just before its nth change to the disk.
KILLED_RUN = """
import os, shutil, sys
from pathlib import Path
from cislink.core.study.folder import staged

out, new, left = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])

def die(event, arguments):
    global left
    if event in ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "shutil.copyfile") and (left := left - 1) < 0:
        os._exit(9)

sys.addaudithook(die)
with staged(out) as staging:
    for file in new.iterdir():
        shutil.copyfile(file, staging / file.name)
"""


def fill(path, edition):
    """The smallest folder that counts as results. Each of its tables holds the edition's name."""
    path.mkdir(exist_ok=True)
    tables = {"a.parquet": 3, f"{edition}.parquet": 3}
    for name in tables:
        (path / name).write_text(edition)
    parts = {"settings": {}, "chromosomes": {}, "methods": [], "files": tables}
    (path / MANIFEST).write_text(json.dumps({"format": "cislink-results", "format_version": 1, **parts}))
    return path


def edition_in(out):
    (edition,) = {(current(out) / name).read_text() for name in header_in(current(out)).files}
    return edition


def contents(path):
    return {file.relative_to(path): file.read_bytes() for file in path.rglob("*") if file.is_file()}


@pytest.fixture
def copy(demo, tmp_path):
    return shutil.copytree(demo.folder, tmp_path / "copy" / "results")


@pytest.mark.parametrize("name", ["thesis.docx", MANIFEST, ".hidden"])
def test_a_foreign_folder_is_left_alone(tmp_path, demo_inputs, name):
    (tmp_path / name).write_text('{"name": "mine"}')
    for out in tmp_path, tmp_path / name:
        with pytest.raises(InputError, match="is not a results folder, so it is left alone"):
            cislink.run(demo_inputs / "study.toml", out)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, '{"name": "mine"}')]


def test_a_folder_that_turns_foreign_during_the_run_is_left_alone(tmp_path):
    out = tmp_path / "out"
    with pytest.raises(InputError, match="left alone"), staged(out) as staging:
        fill(staging, "new")
        out.mkdir()
        (out / "notes.txt").write_text("mine")
    assert [str(name) for name in contents(tmp_path)] == [os.path.join("out", "notes.txt")]  # noqa: PTH118


def test_the_working_folder_is_not_pulled_away(tmp_path, monkeypatch):
    monkeypatch.chdir(fill(tmp_path / "out", "old"))
    with pytest.raises(InputError, match="working folder"), staged(tmp_path / "out"):
        pass


def test_a_failed_run_leaves_the_earlier_results(copy, tiny_study):
    before, toml = contents(copy.parent), tiny_study(bare=True)
    (toml.parent / "atac" / "alpha-1.narrowPeak.gz").write_bytes(b"")
    with pytest.raises(InputError, match="alpha-1"):
        cislink.run(toml, copy)
    assert contents(copy.parent) == before
    assert list(copy.parent.iterdir()) == [copy]


@posix_only
def test_a_full_disk_leaves_the_earlier_results(copy, tiny_study):
    before = contents(copy.parent)
    command = [sys.executable, "-B", "-c", CRAMPED_COMMAND, "run", tiny_study(bare=True), "--out", copy]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "could not be written" in done.stderr
    assert contents(copy.parent) == before


@pytest.mark.slow
def test_a_kill_at_any_moment_leaves_whole_results_and_the_users_files(tmp_path):
    new, seen = fill(tmp_path / "new", "new"), set()
    for changes in itertools.count():
        out = tmp_path / str(changes) / "out"
        out.parent.mkdir()
        (fill(out, "old") / "notes.txt").write_text("mine")
        status = subprocess.run([sys.executable, "-c", KILLED_RUN, out, new, str(changes)], check=False).returncode
        assert status in (0, 9)
        seen.add(edition_in(out))
        with staged(out) as staging:
            fill(staging, "3rd")
        assert {file.name for file in out.iterdir()} == {MANIFEST, "a.parquet", "3rd.parquet", "notes.txt"}
        assert list(out.parent.iterdir()) == [out]
        if status == 0:
            break
    assert seen == {"old", "new"}
    assert changes > 8


def test_results_set_aside_by_a_kill_survive_a_mkdir_and_a_failed_run(tmp_path):
    fill(tmp_path / ".out.previous", "old")
    (out := tmp_path / "out").mkdir()
    with pytest.raises(ZeroDivisionError), staged(out):
        raise ZeroDivisionError
    assert (out / "a.parquet").read_text() == "old"


def test_a_second_run_into_one_folder_is_refused(tmp_path):
    out = fill(tmp_path / "out", "old")
    with staged(out) as staging:
        fill(staging, "one")
        for _ in range(2):
            with pytest.raises(InputError, match="another run is writing"), staged(out):
                pass
        assert edition_in(out) == "old"
    assert edition_in(out) == "one"


def test_the_users_files_survive_even_under_our_names(tmp_path):
    out = fill(tmp_path / "out", "old")
    (out / "figures").mkdir()
    mine = ["figures/locus.svg", "new.parquet", "earlier-new.parquet"]
    for name in mine:
        (out / name).write_text(name)
    with staged(out) as staging:
        fill(staging, "new")
    assert edition_in(out) == "new"
    assert {name.encode() for name in mine} <= set(contents(out).values())
    assert not (out / "old.parquet").exists()


@posix_only
def test_a_private_folder_stays_private_and_a_link_stays_a_link(tmp_path):
    fill(tmp_path / "real", "old").chmod(0o700)
    (out := tmp_path / "out").symlink_to("real")
    with staged(out) as staging:
        fill(staging, "new")
    assert (out.is_symlink(), out.stat().st_mode & 0o777, edition_in(tmp_path / "real")) == (True, 0o700, "new")


def test_a_moved_folder_opens_and_names_no_path(copy, demo, demo_inputs):
    assert cislink.open(copy).links().equals(demo.links())
    assert str(demo_inputs) not in (copy / MANIFEST).read_text(encoding="utf-8")


def rewrite(copy, **changes):
    (copy / MANIFEST).write_text(json.dumps(json.loads((copy / MANIFEST).read_bytes()) | changes))


def garble(file):
    content = file.read_bytes()
    file.write_bytes(content[:100] + bytes(byte ^ 85 for byte in content[100:400]) + content[400:])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "there is no such folder"),
        (lambda copy: (copy / MANIFEST).write_text('{"format": "cisl'), "manifest.json is missing or damaged"),
        (lambda copy: rewrite(copy, files=None), "manifest.json is missing or damaged"),
        (lambda copy: rewrite(copy, format_version="one"), "manifest.json is missing or damaged"),
        (lambda copy: rewrite(copy, format_version=99, methods=None), "newer cislink.*Upgrade"),
        (lambda copy: (copy / "panel.states.parquet").unlink(), "panel.states.parquet is missing or damaged"),
        (lambda copy: os.truncate(copy / "genes.parquet", 500), "genes.parquet is missing or damaged"),
        (lambda copy: garble(copy / "1-capp.pairs.parquet"), "pairs.parquet is missing or damaged"),
    ],
)
def test_a_damaged_or_newer_folder_says_so(copy, damage, message):
    damage(copy)
    with pytest.raises(InputError, match=message):
        cislink.open(copy).links()


def test_an_open_study_never_mixes_two_runs(copy):
    study = cislink.open(copy)
    with staged(copy) as staging:
        fill(staging, "new")
    with pytest.raises(InputError, match="was replaced"):
        study.links()
