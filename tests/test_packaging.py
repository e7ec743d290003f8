"""A wheel and a git URL each install outside the checkout and serve the demo."""

import os
import re
import subprocess
import sys
import sysconfig
import urllib.request
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SHIPPED = re.compile(r"(core|components|assets|data)/.*|\w+\.py")


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory, missing):
    """A repository of the working tree's files, so that no earlier build can hide one that is left out."""
    if not (ROOT / ".git").exists():
        missing("this is not a git checkout")
    copy = tmp_path_factory.mktemp("source")
    for name in call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (copy / name).write_bytes((ROOT / name).read_bytes())
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=Test", "-c", "user.email=test@example.org", "commit", "-m", "."],
    ):
        call("git", *command, cwd=copy)
    return copy


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_it_installs_as_one_package_and_serves_the_demo(source, tmp_path, route):
    wanted = f"git+{source.as_uri()}"
    if route == "wheel":
        call(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", source)
        wanted = next((tmp_path / "dist").glob("*.whl"))
    venv.create(tmp_path / "venv")
    python = tmp_path / "venv" / "bin" / "python"
    packages = Path(call(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip())
    # The dependencies are borrowed from this environment. Its own .pth files, and so the checkout, stay unseen.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    call(
        python, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed", wanted, cwd=tmp_path
    )

    assert {re.sub(r"-.*", "", path.name) for path in packages.iterdir()} == {"cislink", "borrowed.pth"}
    tracked = call("git", "ls-files", cwd=source).splitlines()
    assert [name for name in tracked if SHIPPED.fullmatch(name) and not (packages / "cislink" / name).exists()] == []
    assert call(python, "-c", "import cislink; print(cislink.__file__)", cwd=tmp_path).startswith(str(packages))

    command = [tmp_path / "venv" / "bin" / "cislink", "serve", "--port", "0"]
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path, env=environment) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
            assert b"SIMG" in fetch(f"{address}/download/links.tsv").read()
            assert b"--enhancer" in fetch(f"{address}/assets/shell.css").read()
        finally:
            server.terminate()
