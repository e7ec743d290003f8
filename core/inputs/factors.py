"""Transcription factors' binding sites and motifs, matched to the study's genes."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

import pandas as pd

from cislink.core import intervals
from cislink.core.errors import InputError
from cislink.core.inputs.genes import Genes
from cislink.core.inputs.placing import UNLIFTED, placed
from cislink.core.inputs.regions import require_shared_chromosome
from cislink.core.inputs.same_build import require_within_chromosomes
from cislink.core.io.readers.binding_sites import read_binding_sites
from cislink.core.io.readers.motifs import Motif, jaspar_motifs, read_motifs
from cislink.core.ledger import Ledger
from cislink.core.settings import Source

_REMARKS = re.compile(r"\(.*|_(HUMAN|MOUSE)\b.*|\.H1\d[A-Z]+\b.*")  # JASPAR's (var.2), and HOCOMOCO's endings
_PARTNERS = re.compile(r"::|\+")
_WORDS = re.compile(r"[\s._:/|-]+")
_LEAST_JASPAR_SHARE = 0.2  # of its vertebrate motifs, that name a gene of a vertebrate's annotation


@dataclass(frozen=True)
class NamedMotif:
    motif: Motif
    genes: tuple[str, ...]  # the symbols of the factor, or of a dimer's two


@cache
def _other_names() -> dict[str, dict[str, str]]:
    return tomllib.loads((files("cislink.data") / "factor_names.toml").read_text(encoding="utf-8"))


def _bare(name: str) -> str:
    """What NKX2-1, Nkx2.1 and NKX21 share."""
    return re.sub(r"[\W_]", "", name).upper()


class FactorNames:
    """Finds the genes in a factor's name, as motif collections and peak files write it."""

    def __init__(self, symbols: Iterable[str]) -> None:
        self._exact = set(symbols)
        self._by_bare_name = {_bare(symbol): symbol for symbol in sorted(self._exact, reverse=True)}

    def _spellings(self, name: str) -> Iterator[str]:
        yield name
        yield from _other_names()["names"].get(name, "").split()
        for pattern, symbol in _other_names()["families"].items():
            if family := re.fullmatch(pattern, name):
                yield family.expand(symbol)

    def _symbol(self, name: str) -> str | None:
        if name in self._exact:
            return name
        return next(filter(None, map(self._by_bare_name.get, self._spellings(_bare(name)))), None)

    def _gene_in(self, name: str) -> str | None:
        """The whole name's gene, or else that of its one word that names a gene, as in MA0139.1.CTCF."""
        if symbol := self._symbol(name):
            return symbol
        without_number = re.sub(r"^MA\d+\.\d+.|.MA\d+\.\d+$", "", name)
        if symbol := self._symbol(without_number):
            return symbol
        symbols = {self._symbol(word) for word in _WORDS.split(name) if len(word) > 1} - {None}
        return symbols.pop() if len(symbols) == 1 else None

    def genes_of(self, name: str) -> tuple[str, ...]:
        """One symbol, or a dimer's two. Empty unless every partner is a gene of the annotation."""
        symbols = [self._gene_in(partner) for partner in _PARTNERS.split(_REMARKS.sub("", name))]
        return tuple(dict.fromkeys(filter(None, symbols))) if all(symbols) else ()


def load_motifs(path: Path | None, genes: Genes, ledger: Ledger) -> list[NamedMotif]:
    """The file's motifs, or by default JASPAR's, whose factors are genes of the annotation."""
    motifs = read_motifs(path) if path else jaspar_motifs()
    names = FactorNames(genes.table["gene"].tolist())
    named = [NamedMotif(motif, names.genes_of(motif.factor) or names.genes_of(motif.identifier)) for motif in motifs]
    kept = [entry for entry in named if entry.genes]
    unknown = [entry.motif.factor for entry in named if not entry.genes]
    ledger.count("Motifs", len(motifs), {"its factor is not a gene of the annotation": unknown}, kept=len(kept))
    if path and not kept:
        raise InputError(f"{path}: no motif is named for a gene of the annotation. Name each by its gene's symbol.")
    if not path and len(kept) < _LEAST_JASPAR_SHARE * len(motifs):
        ledger.notice(
            f"Only {len(kept):,} of JASPAR's {len(motifs):,} vertebrate motifs name a gene of the annotation. "
            "For another kind of organism, give its own as [evidence] motifs."
        )
    return kept


def load_binding_sites(source: Source, genome: str, genes: Genes, ledger: Ledger) -> pd.DataFrame:
    """chrom, start, end and `factor`, which is the gene's symbol wherever the given name holds one."""
    given, site_files = read_binding_sites(source.file)
    ledger.files.update(site_files)
    sites = placed(given, source, genome, genes.chromosomes)
    require_shared_chromosome(source.file, intervals.chromosomes_of(sites), genes.chromosomes)
    require_within_chromosomes(source.file, sites, genes.genome)
    ledger.count("Binding sites", len(given), {UNLIFTED: len(given) - len(sites)}, kept=len(sites))
    names = FactorNames(genes.table["gene"].tolist())
    symbols = {name: "::".join(names.genes_of(name)) or name for name in sites["factor"].unique()}
    return sites.assign(factor=sites["factor"].map(symbols).astype("category"))
