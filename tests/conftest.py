import csv
import functools
import itertools
import os
import re
import shutil
import subprocess
import sysconfig
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import pytest
from filelock import FileLock
from hypothesis import settings

import cislink
from cislink.core.downloads import MIRROR_VARIABLE
from cislink.core.simulate.recipe import preset
from cislink.core.simulate.study_files import simulate
from cislink.core.workers import Workers

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SLOW_FIXTURES = {"data", "chromium", "demo_inputs", "cli"}
TINY = {"chromosome_megabases": [4, 3], "samples": 12, "lineages": 3, "genes": 80, "elements": 600}


def pytest_collection_modifyitems(items):
    """`make quick` leaves out what needs the real data, a browser, the demo or another process."""
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def skip_unless_ci(reason):
    if os.environ.get("CI"):
        pytest.fail(f"CI must run this test, but {reason}")
    pytest.skip(reason)


@pytest.fixture(scope="session")
def missing():
    """Call it with what is missing: it skips the test on a user's machine and fails it in CI."""
    return skip_unless_ci


@pytest.fixture(scope="session")
def data():
    """The folder of real studies and reference outputs."""
    if not SHARED_DATA.is_dir():
        skip_unless_ci("../shared/data is not here")
    return SHARED_DATA


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        if "PLAYWRIGHT_BROWSERS_PATH" not in os.environ and (cache / "ms-playwright").is_dir():
            patch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(cache / "ms-playwright"))  # or it would move with the cache
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("CISLINK_STUDIES", str(tmp_path_factory.mktemp("studies")))
        patch.setenv(MIRROR_VARIABLE, "offline://")  # no test may reach a real address
        yield


@pytest.fixture(scope="session")
def mirror_server(data):
    """A local server of the public files that ../shared has. `environment` makes cislink fetch from it."""
    rows = csv.DictReader((data / "SOURCES.tsv").read_text(encoding="utf-8").splitlines(), delimiter="\t")
    files = {f"/{row['repo']}/{row['commit']}/{row['path']}": data / row["file"] for row in rows}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            status = server.failures.pop(0) if server.failures else 200
            server.flowing.wait()
            content = server.files[unquote(self.path)].read_bytes() + server.damage
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.flowing = files, threading.Event()
        server.environment = {MIRROR_VARIABLE: f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1"}
        server.handle_error = lambda *_: None  # a cancelled download hangs up
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def mirror(mirror_server, monkeypatch):
    """That server, in use.

    `asked` lists its requests. It answers the first ones with the statuses in `failures`, adds `damage` to each file,
    and holds its answers while `flowing` is cleared.
    """
    mirror_server.asked, mirror_server.failures, mirror_server.damage = [], [], b""
    mirror_server.flowing.set()
    for name, value in mirror_server.environment.items():
        monkeypatch.setenv(name, value)
    yield mirror_server
    mirror_server.flowing.set()


@pytest.fixture(scope="session")
def small_results(tmp_path_factory):
    """A results folder that takes no time to make, for a server that only needs to have one."""
    folder = tmp_path_factory.mktemp("small")
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), folder)
    return next(folder.rglob("manifest.json")).parent


@pytest.fixture(scope="session")
def built_once(tmp_path_factory):
    """Call it with a name and a function that makes a folder. Of all the test processes, only the first calls that."""
    root = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        root = root.parent

    def folder(name, build):
        with FileLock(root / f"{name}.lock"):
            if not (root / name).exists():
                build(root / name)
        return root / name

    return folder


@pytest.fixture(scope="session")
def demo_inputs(built_once):
    """The folder of the demo's input files, with study.toml and truth.tsv. It is shared, so do not change it."""
    return built_once("demo-inputs", lambda folder: simulate(preset("demo"), 0, folder, Workers(1)))


@pytest.fixture(scope="session")
def demo(demo_inputs, built_once):
    """The demo's opened results."""
    return cislink.open(built_once("demo", lambda folder: cislink.run(demo_inputs / "study.toml", folder)))


@pytest.fixture(scope="session")
def real_study(data, built_once):
    """Call it with a study file under ../shared/data, such as "blood/study.toml", for its opened results."""

    @functools.cache
    def opened(toml):
        return cislink.open(built_once(toml.replace("/", "-"), lambda folder: cislink.run(data / toml, folder)))

    return opened


@pytest.fixture(scope="session")
def blood(real_study):
    """CAPP's opened results on 16 blood cell types."""
    return real_study("blood/capp.toml")


@pytest.fixture(scope="session")
def breast(real_study):
    """CAPP's opened results on the breast tumours, with a contact map."""
    return real_study("breast/capp.toml")


@pytest.fixture(scope="session")
def _simulated(tmp_path_factory):
    """The folder of a recipe and seed, simulated once."""
    folders = {}

    def folder(recipe, seed):
        key = repr(recipe), seed
        if key not in folders:
            folders[key] = simulate(recipe, seed, tmp_path_factory.mktemp("simulated"), Workers(1)).parent
        return folders[key]

    return folder


@pytest.fixture
def tiny_study(tmp_path, _simulated):
    """Call it to simulate a small panel in a new folder under tmp_path, and get the path of its study.toml.

    `methods` goes into the study file (None leaves the key out), `extra` is text for its end, and other keywords
    change the Recipe. `bare` leaves the evidence and the contact map out of it, which makes a run much quicker.
    Beside it lie genes.bed, elements.bed.gz, samples.tsv, atac/{sample}.narrowPeak.gz,
    rna_counts.tsv.gz, domains.bed, contacts.cool and truth.tsv.
    """
    numbers = itertools.count(1)

    def write(methods=("capp",), extra="", seed=0, bare=False, **knobs):
        recipe = replace(preset("demo"), **{"name": "Tiny simulated study", "stand_ins": False, **TINY, **knobs})
        toml = shutil.copytree(_simulated(recipe, seed), tmp_path / f"tiny-{next(numbers)}") / "study.toml"
        text = re.sub(r"(?m)^methods = .*\n", "", toml.read_text(encoding="utf-8"))
        text = re.split(r"\[evidence\]|\[\[contacts\]\]", text)[0] if bare else text
        chosen = "" if methods is None else f"methods = {list(methods)}\n"
        toml.write_text(f"{chosen}{text}\n{extra}\n", encoding="utf-8")
        return toml

    return write


@pytest.fixture(scope="session")
def cli():
    """Call it with the arguments of `cislink`. It returns the finished process, with its output as text."""
    command = Path(sysconfig.get_path("scripts")) / "cislink"

    def run(*arguments, **options):
        options = {"capture_output": True, "text": True, "timeout": 300} | options
        return subprocess.run([command, *map(str, arguments)], check=False, **options)

    return run
