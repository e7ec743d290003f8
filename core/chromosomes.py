"""Chromosome names: matching one file's spelling to another's, and their natural order."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

_HUMAN_ACCESSIONS = {f"nc_{number:06}": str(number) for number in range(1, 23)} | {
    "nc_000023": "x",
    "nc_000024": "y",
    "nc_012920": "m",
}
_UCSC_SCAFFOLD = re.compile(r"\w+?_([a-z]{2}\d{6})(?:v\d+)?(?:_random|_alt|_fix)?")
_ACCESSION = re.compile(r"([a-z]{2}_?\d{6,})\.\d+")


def alias_key(name: str) -> str:
    """What the spellings of one chromosome share: `chr1`, `1` and `NC_000001.11` all give `1`."""
    key = name.strip().lower().removeprefix("chr").removesuffix(".0")  # a table of floats writes 1 as 1.0
    if accession := _UCSC_SCAFFOLD.fullmatch(key) or _ACCESSION.fullmatch(key):
        key = accession[1]
    return "m" if key == "mt" else _HUMAN_ACCESSIONS.get(key, key)


def in_natural_order(names: Iterable[str]) -> list[str]:
    """chr2 before chr10, and numbered chromosomes before the rest."""

    def place(name: str) -> tuple[bool, int, bool, str]:
        key = alias_key(name)
        return not key.isdecimal(), int(key) if key.isdecimal() else 0, key not in ("x", "y"), name

    return sorted(names, key=place)


class Chromosomes:
    """A set of names, to which other spellings are matched: the exact name first, then an alias."""

    def __init__(self, names: Iterable[str], aliases: Mapping[str, str] | None = None) -> None:
        self.names = in_natural_order(set(names))
        self._exact = set(self.names)
        self._by_key = {alias_key(alias): name for alias, name in (aliases or {}).items() if name in self._exact}
        self._by_key |= {alias_key(name): name for name in reversed(self.names)}

    def match(self, name: str) -> str | None:
        return name if name in self._exact else self._by_key.get(alias_key(name))

    def respell(self, table: pd.DataFrame, column: str = "chrom") -> pd.DataFrame:
        """The table with `column` in this set's spelling. Unmatched names stay as they are."""
        codes, given = pd.factorize(table[column])
        spelled = [self.match(name) or name for name in given]
        ordered = pd.Index(in_natural_order(set(spelled)), dtype="str")
        recoded = np.append(ordered.get_indexer(spelled), -1)[codes]
        return table.assign(**{column: pd.Categorical.from_codes(recoded, ordered)})

    def unmatched(self, names: Iterable[str]) -> list[str]:
        return in_natural_order({name for name in names if self.match(name) is None})
