"""The real studies, which nothing was tuned to, from files to results; and each one's tables through the Python API.

    python benchmarks/real_studies.py [--earlier COMMIT]

With a commit, that release is run on the same study files in turn with this one. Each time is the best of `--repeats`.
The tables' baseline is pandas writing the default method's links as text. Unix only.
"""

import argparse
import io
import subprocess
import sys
import tarfile
import tempfile
from functools import partial
from pathlib import Path

from scale import in_process, report, seconds

import cislink

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
STUDIES = ["blood/study.toml", "erythroid/study.toml", "breast/study.toml", "k562/study.toml"]


def unpack_release(commit: str, folder: Path) -> None:
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder / "cislink", filter="data")


def ivea_alone(folder: Path) -> Path:
    """K562's study with only that method, beside links to the files that it names."""
    for name in "hg19", "hg38", "human":
        (folder / name).symlink_to(DATA / name)
    (folder / "k562").mkdir()
    for file in (DATA / "k562").iterdir():
        (folder / "k562" / file.name).symlink_to(file)
    before, _, after = (DATA / "k562" / "study.toml").read_text().partition("[evidence]")
    toml = folder / "k562" / "ivea.toml"
    toml.write_text(f'methods = ["ivea"]\n{before}{after[after.index("[ivea]") :]}')
    return toml


def runs(folder: Path, earlier: Path | None, repeats: int) -> None:
    studies = {name: DATA / name for name in STUDIES} | {"k562, IVEA alone": ivea_alone(folder)}
    for name, toml in studies.items():
        run = partial(in_process, "-m", "cislink", "run", toml, "--out", folder / "results", "--no-cache")
        now, before = [], []
        for _ in range(repeats):
            if earlier:
                before.append(run(python_path=earlier)[0])
            now.append(run())
        taken, memory = min(now)
        if earlier:
            report(name, taken, min(before), "the earlier release", memory)
        else:
            print(f"{name:42}{taken:8.2f} s{memory:7.2f} GB", flush=True)


def tables(folder: Path) -> None:
    """Each from a freshly opened folder, so that nothing is remembered."""
    results = folder / "factors"
    in_process("-m", "cislink", "run", DATA / "blood" / "factors.toml", "--out", results, "--no-cache")
    links = cislink.open(results).links("learned", "Ery")
    baseline = seconds(lambda: links.to_csv(folder / "links.tsv", sep="\t")), "pandas writing Ery's links"
    calls = {
        "links of Ery": lambda study: study.links("learned", "Ery"),
        "links of all 16 samples": lambda study: study.links("learned"),
        "explain": lambda study: study.explain("chr11:5,302,000", "HBB"),
        "specific genes of all samples": lambda study: study.specific(),
        "factors of all samples": lambda study: study.factors(),
        "contrast, lymphoid against myeloid": lambda study: study.contrast("lymphoid", "myeloid"),
        "plot_locus": lambda study: study.plot_locus("HBB"),
        "plot_network": lambda study: study.plot_network(sample="Ery"),
    }
    for what, call in calls.items():
        call(cislink.open(results))  # the first call loads libraries
        report(f"Python: {what}", seconds(partial(call, cislink.open(results))), *baseline)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--earlier", metavar="COMMIT")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    if not DATA.is_dir():
        sys.exit(f"The real studies are not in {DATA}.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if options.earlier:
            unpack_release(options.earlier, folder / "earlier")
        runs(folder, folder / "earlier" if options.earlier else None, options.repeats)
        tables(folder)


if __name__ == "__main__":
    main()
