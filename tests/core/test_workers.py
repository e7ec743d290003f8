"""Results do not depend on how many workers there are, on where they run, or on what was kept from before."""

import os
import socket
from functools import partial

import pandas as pd
import pytest

import cislink
from cislink.core import cluster, step_cache
from cislink.core.errors import InputError
from cislink.core.io.contacts.dumps import open_dump
from cislink.core.io.readers.regions import read_bed
from cislink.core.pipeline import run_study
from cislink.core.step_cache import StepCache
from cislink.core.workers import Workers

pytestmark = pytest.mark.slow


def assert_same_links(one, other):
    assert one.methods == other.methods and len(one.links())
    pd.testing.assert_frame_equal(one.links(), other.links(), check_exact=True)


@pytest.fixture
def dask_cluster(missing):
    try:
        from distributed import LocalCluster
    except ImportError:
        missing("the cluster extra is not installed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **local) as started:
        yield started


def test_more_threads_give_the_same_links(demo, demo_inputs, tmp_path):
    assert_same_links(cislink.run(demo_inputs / "study.toml", tmp_path / "results", jobs=3, cache=False), demo)


def test_a_cluster_gives_the_same_links_though_a_worker_is_killed(demo, demo_inputs, dask_cluster, tmp_path):
    from distributed import Client

    with Client(dask_cluster, set_as_default=False) as client:
        before = set(client.run(os.getpid).values())
        victims = [min(before)]

        def kill_midway(step, done, total):
            if step == "Reading peaks" and done == 3 and victims:
                os.kill(victims.pop(), 9)

        workers = Workers(1, kill_midway, dask_cluster.scheduler_address)
        assert_same_links(run_study(demo_inputs / "study.toml", tmp_path / "results", workers), demo)
        assert not victims and min(before) not in client.run(os.getpid).values()
    with pytest.raises(InputError, match="absent.bed: cannot be read"):
        workers.map("Reading", read_bed, [tmp_path / "absent.bed"])


def test_a_cluster_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.5)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(InputError, match=f"{address}: the Dask cluster cannot be used"):
            Workers(scheduler=address).map("Step", abs, [1])


CALLS = []


def scaled_length(factor, path):
    CALLS.append(path.name)
    if path.read_text() == "stop":
        raise KeyboardInterrupt
    return factor * len(path.read_text())


@pytest.fixture
def keeping(tmp_path, monkeypatch):
    """Makes workers whose cache keeps every result, however quick."""
    monkeypatch.setattr(step_cache, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(step_cache, "_DISK_BYTES_A_SECOND", float("inf"))
    CALLS.clear()
    return lambda: Workers(1, cache=StepCache(tmp_path / "cache"))


def test_a_task_is_reused_only_for_the_same_content_and_settings(keeping, tmp_path):
    files = [tmp_path / name for name in "ab"]
    for file in files:
        file.write_text("four")
    assert keeping().map("Step", partial(scaled_length, 1), files) == [4, 4]
    files[0].write_text("four")  # touched, and the same
    files[1].write_text("seventy")
    assert keeping().map("Step", partial(scaled_length, 1), files) == [4, 7]
    assert keeping().map("Step", partial(scaled_length, 2), files) == [8, 14]
    assert CALLS == ["a", "b", "b", "a", "b"]
    assert (tmp_path / "cache").stat().st_mode & 0o077 == 0


def test_an_interrupted_step_resumes_and_a_damaged_entry_is_made_again(keeping, tmp_path):
    files = [tmp_path / name for name in "ab"]
    files[0].write_text("four")
    files[1].write_text("stop")
    with pytest.raises(KeyboardInterrupt):
        keeping().map("Step", partial(scaled_length, 1), files)
    files[1].write_text("go")
    assert keeping().map("Step", partial(scaled_length, 1), files) == [4, 2]
    assert CALLS == ["a", "b", "b"]
    for entry in (tmp_path / "cache").iterdir():
        entry.write_bytes(entry.read_bytes()[:-2] + b"\x09.")
    assert keeping().map("Step", partial(scaled_length, 1), files) == [4, 2]


def test_a_rerun_with_a_changed_setting_reads_no_peaks_and_equals_a_fresh_run(
    keeping, tiny_study, tmp_path, monkeypatch
):
    toml = tiny_study(samples=30)
    first = run_study(toml, tmp_path / "first", keeping())
    toml.write_text(toml.read_text() + "[capp]\nmin_samples = 8\n")
    fresh = cislink.run(toml, tmp_path / "fresh", cache=False)
    monkeypatch.setattr("cislink.core.inputs.accessibility.read_peak_file", None)
    assert_same_links(run_study(toml, tmp_path / "again", keeping()), fresh)
    assert len(fresh.links()) != len(first.links())


def opened(path):
    return path


def test_a_result_that_names_its_file_is_not_reused_for_a_copy_elsewhere(keeping, tmp_path):
    for folder in "ab":
        track = tmp_path / folder / "dnase.bw"
        track.parent.mkdir()
        track.write_text("the same")
        assert keeping().map("Step", opened, [track]) == [track]


def first_weight(dump):
    return dump.weights(["chr1"], 5000, "KR")["chr1"][0]


def test_a_changed_file_of_weights_beside_a_dump_is_read_again(keeping, tmp_path):
    dump = tmp_path / "chr1_5kb.RAWobserved"
    dump.write_text("0\t0\t9\n0\t5000\t4\n5000\t5000\t9\n")
    for weight in 2, 3:
        (tmp_path / "chr1_5kb.KRnorm").write_text(f"{weight}\n1\n")
        assert keeping().map("Step", first_weight, [open_dump(dump, None)]) == [weight]
