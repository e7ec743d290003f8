"""Real studies to download. data/examples.toml names their files, and holds no data."""

import tomllib
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path

from cislink.core.downloads import PublicFile, fetch, public_files
from cislink.core.errors import InputError, listed, suggestion
from cislink.core.io.writers.plain import write_text
from cislink.core.workers import Workers


@dataclass(frozen=True)
class Example:
    about: str
    first_look: str  # what to open once it has run
    credit: list[str]
    files: dict[str, PublicFile]
    written: dict[str, str]  # the text of the study file, and of any sample sheet

    @property
    def size(self) -> int:
        return sum(file["bytes"] for file in self.files.values())

    def describe(self) -> list[str]:
        repositories = dict.fromkeys(map(_repository, self.files.values()))
        return [
            self.about,
            f"Once it has run, {self.first_look}",
            f"Fetching {len(self.files)} files ({self.size / 1e6:.0f} MB) from these GitHub repositories, whose terms "
            f"apply: {listed(repositories, len(repositories))}.",
            "If you use the data, credit:",
            *(f"  {line}" for line in self.credit),
        ]


def _repository(file: PublicFile) -> str:
    _host, owner, name, *_ = file["address"].removeprefix("https://").split("/")
    return f"{owner}/{name}"


def example(name: str) -> Example:
    examples = tomllib.loads((files("cislink.data") / "examples.toml").read_text(encoding="utf-8"))["examples"]
    if name not in examples:
        raise InputError(f"There is no example '{name}'. {suggestion(name, examples)}")
    entry = examples[name]
    inputs = {file: public_files()[file] for file in entry["files"]}
    return Example(entry["about"], entry["first_look"], entry["credit"], inputs, entry["written"])


def _changed_by_user(chosen: Example, out: Path) -> list[str]:
    import pooch

    changed = []
    for name, text in chosen.written.items():
        if (out / name).is_file() and (out / name).read_bytes() != text.encode():
            changed.append(name)
    for name, file in chosen.files.items():
        if (out / name).is_file() and pooch.file_hash(out / name) != file["sha256"]:
            changed.append(name)
    return changed


def download(chosen: Example, out: Path, workers: Workers) -> Path:
    """Fills `out` and returns its study file. Files that are already there and whole are not fetched again."""
    if changed := _changed_by_user(chosen, out):
        raise InputError(
            f"{out}: already has a different {listed(changed)}, which is left alone. Choose another --out."
        )
    workers.map("Downloading", partial(fetch, folder=out), list(chosen.files))
    for name, text in chosen.written.items():
        write_text(out / name, text)
    return out / "study.toml"
