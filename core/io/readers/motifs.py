"""Motifs in JASPAR, MEME or TRANSFAC format, and the sequence of regions from a FASTA file."""

import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.chromosomes import Chromosomes
from cislink.core.errors import InputError
from cislink.core.io.text.files import read_utf8, unpacked

BASES = "ACGT"
_MEME_MOTIF = re.compile(
    r"(?m)^MOTIF[ \t]+(\S+)[ \t]*(\S*)[^:]*?letter-probability matrix:(.*)((?:\s+[\d.][\d.eE+-]*)+)"
)
_MEME_SITES = 20  # the format's default


@dataclass(frozen=True)
class Motif:
    identifier: str
    factor: str
    counts: np.ndarray  # positions by BASES


def _meme(text: str) -> list[Motif]:
    """Biopython's reader drops the factor's name, and needs lines that the format makes optional."""
    found = []
    for identifier, factor, facts, cells in _MEME_MOTIF.findall(text):
        sites = re.search(r"nsites=\s*([1-9]\d*)", facts)
        counts = np.array(cells.split(), float).reshape(-1, len(BASES)) * (int(sites[1]) if sites else _MEME_SITES)
        found.append(Motif(identifier, factor or identifier.partition("_")[0], counts))
    return found


def read_motifs(path: Path) -> list[Motif]:
    from Bio import motifs

    text = read_utf8(path).decode().replace("\r\n", "\n").strip() + "\n"
    try:
        if "letter-probability" in text:
            found = _meme(text)
        else:
            jaspar, found = text.startswith(">"), []
            for each in motifs.parse(io.StringIO(text), "jaspar" if jaspar else "transfac", strict=False):
                names = (each.matrix_id, each.name) if jaspar else (each.get("AC"), each.get("NA") or each.get("ID"))
                counts = np.array([each.counts[base] for base in BASES], float).T
                found.append(Motif(names[0] or names[1], names[1] or names[0], counts))
    except Exception as error:  # Biopython raises plain Exceptions
        raise InputError(f"{path}: is not a file of JASPAR, MEME or TRANSFAC motifs ({str(error)[:80]}).") from error
    if not found:
        raise InputError(f"{path}: holds no JASPAR, MEME or TRANSFAC motif.")
    return found


def require_fasta(path: Path) -> None:
    with unpacked(path) as stream:
        if not stream.read(1_000).lstrip().startswith(b">"):
            raise InputError(f"{path}: is not a FASTA file, whose first line starts with '>'.")


def read_sequences(path: Path, regions: pd.DataFrame) -> pd.Series:
    """Each region's bases in upper case; missing where the file lacks any. One chromosome is held at a time."""
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    wanted, found = dict(intervals.by_chromosome(regions)), dict[int, str]()
    names = Chromosomes(wanted)
    with unpacked(path) as stream:
        for title, bases in SimpleFastaParser(io.TextIOWrapper(stream, "ascii", "replace")):
            if chrom := names.match(title.split(maxsplit=1)[0] if title else ""):
                inside = wanted[chrom].query(f"start >= 0 and end <= {len(bases)}")
                found |= {row: bases[start:end].upper() for row, start, end in inside[["start", "end"]].itertuples()}
    return pd.Series(found, dtype="str").reindex(regions.index)
