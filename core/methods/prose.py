"""Pieces of a paper's methods section, for the paragraph that each method writes about itself."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePath


@dataclass(frozen=True)
class Citation:
    """In a sentence, it reads as "(Fulco et al. 2019)"."""

    short: str
    full: str
    doi: str

    def __str__(self) -> str:
        return f"({self.short})"


def series(items: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    words = list(items)
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"


def bases(length: int) -> str:
    return f"{length / 1e6:g} Mb" if length >= 10**6 else f"{length / 1e3:g} kb"


def file_name(path: PurePath | str) -> str:
    return PurePath(path).name
