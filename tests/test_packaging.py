"""It installs with no compiler, declares what it imports, and serves the demo from a wheel or a git URL."""

import ast
import importlib.metadata
import os
import re
import subprocess
import sys
import sysconfig
import tomllib
import urllib.request
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
SHIPPED = re.compile(r"(core|components|assets|data)/.*|\w+\.py")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
PYTHONS = ["3.11", "3.12", "3.13", "3.14"]
SYSTEMS = ["x86_64-manylinux_2_28", "aarch64-manylinux_2_28", "aarch64-apple-darwin", "x86_64-apple-darwin", "windows"]


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def names_of(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


def imported_packages(statements):
    for statement in statements:
        if isinstance(statement, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and not statement.level:
            yield statement.module.partition(".")[0]


@pytest.mark.slow
def test_every_imported_package_is_declared_and_one_that_may_be_absent_is_imported_late():
    everywhere = names_of(line for line in PROJECT["dependencies"] if ";" not in line)
    declared = names_of([*PROJECT["dependencies"], *sum(PROJECT["optional-dependencies"].values(), [])])
    distributions = importlib.metadata.packages_distributions() | {"hicstraw": ["hic-straw"]}
    for path in [*ROOT.glob("*.py"), *ROOT.glob("core/**/*.py"), *ROOT.glob("components/**/*.py")]:
        module = ast.parse(path.read_text(encoding="utf-8"))
        for statements, allowed in (module.body, everywhere), (ast.walk(module), declared):
            for package in set(imported_packages(statements)) - {"cislink", *sys.stdlib_module_names}:
                assert allowed & names_of(distributions.get(package, [package])), f"{path} imports {package}"


def test_the_pins_are_of_the_declared_packages():
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    assert names_of(line for line in lines if "==" in line) == names_of(PROJECT["dependencies"])


@pytest.mark.slow
@pytest.mark.parametrize("system", SYSTEMS)
def test_wheels_alone_satisfy_every_python(system, missing, tmp_path):
    uv = pytest.importorskip("uv").find_uv_bin()
    (wanted := tmp_path / "wanted.in").write_text("\n".join(PROJECT["dependencies"]))
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0", "UV_HTTP_RETRIES": "1"}

    def resolve(python):
        target = ["--python", sys.executable, "--python-version", python, "--python-platform", system]
        command = [uv, "pip", "compile", wanted, "--only-binary", ":all:", "--system-certs", *target]
        return subprocess.run(command, capture_output=True, text=True, env=environment, check=False)

    with ThreadPoolExecutor(len(PYTHONS)) as waiting:
        answers = dict(zip(PYTHONS, waiting.map(resolve, PYTHONS), strict=True))
    for python, resolved in answers.items():
        if "Failed to fetch" in resolved.stderr:
            missing("the package index cannot be reached")
        assert resolved.returncode == 0, resolved.stderr
        has_pyranges = python in PYTHONS[:2] and system in ("x86_64-manylinux_2_28", "aarch64-apple-darwin")
        assert ("pyranges==" in resolved.stdout) == has_pyranges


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
