"""Real studies to download. data/examples.toml holds their addresses and checksums, and no data."""

import os
import tomllib
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cislink.core.errors import InputError, listed, suggestion
from cislink.core.io.writers.plain import write_text
from cislink.core.workers import Workers

BASE_URL = "https://raw.githubusercontent.com"
_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Example:
    about: str
    credit: list[str]
    files: dict[str, dict[str, Any]]  # by local name: repo, commit, path, sha256 and bytes
    written: dict[str, str]  # the study file and any sample sheet

    def describe(self) -> list[str]:
        megabytes = sum(file["bytes"] for file in self.files.values()) / 1e6
        repositories = dict.fromkeys(file["repo"] for file in self.files.values())
        return [
            self.about,
            f"Fetching {len(self.files)} files ({megabytes:.0f} MB) from these GitHub repositories, whose terms apply: "
            f"{listed(repositories, len(repositories))}.",
            "If you use the data, credit:",
            *(f"  {line}" for line in self.credit),
        ]


def example(name: str) -> Example:
    registry = tomllib.loads((files("cislink.data") / "examples.toml").read_text(encoding="utf-8"))
    if name not in registry["examples"]:
        raise InputError(f"There is no example '{name}'. {suggestion(name, registry['examples'])}")
    entry = registry["examples"][name]
    return Example(**entry | {"files": {local: registry["files"][local] for local in entry["files"]}})


def _fetch(chosen: Example, out: Path, base_url: str, local: str) -> None:
    import pooch

    file, target = chosen.files[local], out / local
    url = f"{base_url}/{file['repo']}/{file['commit']}/{quote(file['path'])}"
    downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS, chunk_size=2**20)
    try:
        pooch.retrieve(url, f"sha256:{file['sha256']}", target.name, target.parent, downloader=downloader)
    except ValueError as error:
        raise InputError(
            f"{url}: is not the file that was expected (its checksum differs). Try again later."
        ) from error
    except OSError as error:
        raise InputError(
            f"{url}: could not be fetched into {target.parent} ({type(error).__name__}). Check the connection and "
            "try again: it keeps the files that it has."
        ) from error


def download(chosen: Example, out: Path, workers: Workers, base_url: str | None = None) -> Path:
    """Fills `out` and returns its study file. Files that are already there and whole are not fetched again."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    changed = [
        name
        for name, text in chosen.written.items()
        if (out / name).is_file() and (out / name).read_bytes() != text.encode()
    ]
    changed += [
        name
        for name, file in chosen.files.items()
        if (out / name).is_file() and pooch.file_hash(out / name) != file["sha256"]
    ]
    if changed:
        raise InputError(
            f"{out}: already has a different {listed(changed)}, which is left alone. Choose another --out."
        )
    base_url = base_url or os.environ.get("CISLINK_EXAMPLES_URL", BASE_URL)
    workers.map("Downloading", partial(_fetch, chosen, out, base_url), list(chosen.files))
    for name, text in chosen.written.items():
        write_text(out / name, text)
    return out / "study.toml"
