"""Turning what people type into a gene or a region."""

import difflib
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cislink.core import limits
from cislink.core.chromosomes import Chromosomes
from cislink.core.errors import InputError, listed
from cislink.core.inputs.genes import without_version

_POSITION = r"(\d[\d,]{0,20}(?:\.\d+)?)\s*(mb?|kb?|bp)?"
_SPAN = re.compile(rf"(?:\s*:\s*|[\s_-]+){_POSITION}(?:(?:\s*(?:[-–—_:]|\.\.)\s*|\s+){_POSITION})?", re.I)
_UNITS = {"m": 1e6, "k": 1e3, "b": 1}
_LONGEST_QUERY = 200


@dataclass(frozen=True)
class Region:
    """0-based and half-open, like every interval here."""

    chrom: str
    start: int
    end: int

    def __str__(self) -> str:
        return f"{self.chrom}:{self.start:,}-{self.end:,}"


class Search:
    def __init__(self, genes: pd.DataFrame, chromosomes: Chromosomes) -> None:
        self._genes, self._chromosomes = genes, chromosomes

    @cached_property
    def _symbols(self) -> pd.Series:
        return self._genes["gene"].str.upper()

    @cached_property
    def _ids(self) -> pd.Series:
        return without_version(self._genes["gene_id"].astype("str").str.upper())

    def gene_rows(self, name: str) -> np.ndarray:
        """Every gene of this symbol or identifier; the exact spelling wins over another letter case."""
        name = name.strip()
        plain = without_version(pd.Series([name.upper()]))[0]
        for names, wanted in (self._genes["gene"], name), (self._symbols, name.upper()), (self._ids, plain):
            if len(rows := np.flatnonzero(names == wanted)):
                break
        return rows

    def require_gene(self, name: str) -> np.ndarray:
        if len(rows := self.gene_rows(name)):
            return rows
        near = self.near_matches(name)
        raise InputError(f"There is no gene '{name}'." + (f" Did you mean {listed(near)}?" if near else ""))

    def region(self, text: str) -> Region | None:
        """`chr22:37,500,000-37,900,000`, `22:37.5M-37.9M`, a whole chromosome, or one position.

        A lone position counts from 1, as in variant lists and genome browsers. A range is BED's, like an element.
        """
        text = text.strip()[:_LONGEST_QUERY]
        if chrom := self._chromosomes.match(text):
            return Region(chrom, 0, limits.POSITION)
        for split in re.finditer(r"[:\s_-]", text):  # a chromosome's own name may hold these marks
            chrom, span = self._chromosomes.match(text[: split.start()]), _SPAN.fullmatch(text[split.start() :])
            if chrom and span:
                first, first_unit, last, last_unit = span.groups()
                # In 37.5-37.9M, the start takes the end's unit.
                inherits = last is not None and "," not in first and float(first) < 1000
                start = _bases(first, first_unit or (last_unit if inherits else None))
                if last is None:
                    return Region(chrom, max(start - 1, 0), max(start, 1))
                start, end = sorted((start, _bases(last, last_unit)))
                return Region(chrom, start, max(end, start + 1))
        return None

    def require_region(self, text: str) -> Region:
        if region := self.region(text):
            return region
        raise InputError(
            f"'{text}' is not a region such as chr1:1,000-2,000 on this study's chromosomes "
            f"({listed(self._chromosomes.names, 4)})."
        )

    def suggestions(self, text: str, most: int = 10) -> list[str]:
        """Symbols that begin with the text, shortest first; or the symbols of identifiers that do."""
        start = text.strip().upper()
        fits = self._symbols.str.startswith(start)
        names = self._genes["gene"][fits if fits.any() else self._ids.str.startswith(start)].drop_duplicates()
        return sorted(names[names.str.len().nsmallest(10 * most).index], key=lambda name: (len(name), name))[:most]

    def near_matches(self, text: str, most: int = 5) -> list[str]:
        wanted = text.strip().upper()[:_LONGEST_QUERY]
        # A slip seldom changes both ends of a name, and this keeps difflib off most of the genome.
        alike = self._symbols.str.startswith(wanted[:2]) | self._symbols.str.endswith(wanted[-2:])
        alike &= (self._symbols.str.len() - len(wanted)).abs() <= 2
        spelled = dict(zip(self._symbols[alike].tolist()[:3000], self._genes["gene"][alike].tolist(), strict=False))
        return [spelled[name] for name in difflib.get_close_matches(wanted, spelled, most)]


def _bases(number: str, unit: str | None) -> int:
    return min(round(float(number.replace(",", "")) * _UNITS[(unit or "b")[0].lower()]), limits.POSITION)
