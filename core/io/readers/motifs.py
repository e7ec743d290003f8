"""Motifs: from a file in JASPAR, MEME or TRANSFAC format, or JASPAR's own collection."""

import io
import re
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cislink.core.errors import InputError
from cislink.core.io.text.files import read_utf8

BASES = "ACGT"
JASPAR_RELEASE = "2026"
_MEME_TITLE = re.compile(r"(?m)^MOTIF[ \t]+(\S+)[ \t]*(\S*)")
_MEME_MATRIX = r"{} matrix:(.*)((?:\s+-?[\d.][\d.eE+-]*)+)"
_ASSUMED_SITES = 20  # MEME's default, for matrices that give shares and not counts
_LONGEST = 100


@dataclass(frozen=True)
class Motif:
    identifier: str
    factor: str  # as the file has it, which is not always a gene's symbol
    counts: np.ndarray  # positions by BASES


def _meme_counts(block: str) -> np.ndarray:
    """From the letter probabilities or, where there are only log-odds (in hundredths of a bit), from those."""
    probabilities = re.search(_MEME_MATRIX.format("letter-probability"), block)
    matrix = probabilities or re.search(_MEME_MATRIX.format("log-odds"), block)
    if matrix is None:
        raise ValueError("a MOTIF has no matrix")
    facts, cells = matrix.groups()
    if not re.search(r"alength=\s*4\b", facts) and "alength" in facts:
        raise ValueError("its alphabet is not DNA's")
    shares = np.array(cells.split(), float).reshape(-1, len(BASES))
    if probabilities is None:
        odds = 2 ** (shares / 100)
        shares = odds / odds.sum(axis=1, keepdims=True)
    sites = re.search(r"nsites=\s*([1-9]\d*)", facts)
    return shares * (int(sites[1]) if sites else _ASSUMED_SITES)


def _meme_motifs(text: str) -> list[Motif]:
    """Biopython's reader drops the factor's name, and needs lines that the format makes optional."""
    parts = _MEME_TITLE.split(text)
    return [
        Motif(identifier, factor or identifier, _meme_counts(block))
        for identifier, factor, block in zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
    ]


def _from_biopython(record: Any, identifier: str | None, factor: str | None) -> Motif:
    counts = np.array([record.counts[base] for base in BASES], float).T
    if np.allclose(counts.sum(axis=1), 1, atol=0.02):
        counts *= _ASSUMED_SITES  # shares, which the pseudocount would otherwise swamp
    return Motif(identifier or factor or "", factor or identifier or "", counts)


def _parse(text: str) -> list[Motif]:
    from Bio.motifs import parse

    if _MEME_TITLE.search(text):
        return _meme_motifs(text)
    if text.startswith(">"):
        return [_from_biopython(entry, entry.matrix_id, entry.name) for entry in parse(io.StringIO(text), "jaspar")]
    entries = parse(io.StringIO(text), "transfac", strict=False)
    return [_from_biopython(entry, entry.get("AC"), entry.get("NA") or entry.get("ID")) for entry in entries]


def read_motifs(path: Path) -> list[Motif]:
    text = read_utf8(path).decode().replace("\r\n", "\n").strip() + "\n"
    try:
        motifs = _parse(text)
    except Exception as error:  # Biopython raises plain Exceptions
        raise InputError(f"{path}: is not a file of JASPAR, MEME or TRANSFAC motifs ({str(error)[:80]}).") from error
    if not motifs:
        raise InputError(f"{path}: holds no JASPAR, MEME or TRANSFAC motif.")
    for motif in motifs:
        if not 0 < len(motif.counts) <= _LONGEST or not (motif.counts >= 0).all():
            raise InputError(f"{path}: {motif.identifier} must have 1 to {_LONGEST} positions, and no negative count.")
    return motifs


def jaspar_motifs() -> list[Motif]:
    """The latest version of each motif in JASPAR's CORE collection for vertebrates."""
    from pyjaspar import jaspardb

    database = jaspardb(release=f"JASPAR{JASPAR_RELEASE}")
    with closing(database.conn):
        entries = database.fetch_motifs(collection="CORE", tax_group=["vertebrates"])
    return [_from_biopython(entry, entry.matrix_id, entry.name) for entry in entries]
