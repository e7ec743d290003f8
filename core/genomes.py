"""Genomes by name: their genes, block list, housekeeping genes, chains and sequence, fetched once and kept."""

import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_cache_path

from cislink.core.builds import build_of
from cislink.core.downloads import fetch, public_files
from cislink.core.errors import listed
from cislink.core.workers import Progress

Part = Literal["genes", "blocklist", "housekeeping", "sequence"]


@cache
def _genomes() -> dict[str, dict[str, Any]]:
    return tomllib.loads((files("cislink.data") / "genomes.toml").read_text(encoding="utf-8"))


def known_genomes() -> list[str]:
    return list(_genomes())


def is_known(genome: str) -> bool:
    return build_of(genome) in _genomes()


def _folder() -> Path:
    return user_cache_path("cislink") / "genomes"


def sources(genome: str) -> str:
    """Where its genes and block list come from."""
    return _genomes()[build_of(genome)]["credit"]


def fetched_notice(genome: str, inputs: Iterable[Path]) -> str | None:
    """Which of a study's input files cislink fetched for it."""
    names = sorted({path.name for path in inputs if path.is_relative_to(_folder())})
    if not names:
        return None
    return f"Fetched for {genome}: {listed(names)}. Its public files include {sources(genome)}."


def bytes_to_fetch(genome: str, part: Part) -> int:
    """0 for a part that is already here."""
    name = _genomes()[build_of(genome)][part]
    return 0 if (_folder() / name).is_file() else public_files()[name]["bytes"]


def genome_file(genome: str, part: Part, progress: Progress | None = None) -> Path | None:
    """None where the genome has no such part, as the mouse has no housekeeping list."""
    name = _genomes().get(build_of(genome), {}).get(part)
    return fetch(name, _folder(), progress) if name else None


def chain_between(source: str, target: str) -> Path | None:
    """UCSC's chain from one human build to the other. None for any other two genomes."""
    name = _genomes().get(build_of(target), {}).get("chains", {}).get(build_of(source))
    return fetch(name, _folder()) if name else None
