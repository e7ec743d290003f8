"""Other programs' links. Each known layout is a preset of one column map, told apart by its columns."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.errors import listed
from cislink.core.io.readers.crispr import labels_in
from cislink.core.io.readers.regions import (
    CHROM_NAMES,
    END_NAMES,
    REGION_NAME,
    START_NAMES,
    regions_in,
    regions_named_in,
)
from cislink.core.io.text.files import read_utf8
from cislink.core.io.text.layout import MISSING
from cislink.core.io.text.table import Table

Columns = dict[str, tuple[str, ...] | int]  # for each role, the names that its column may have, or its position
_STATED_THRESHOLD = re.compile(rb"(?im)^#+\s*ScoreThreshold:\s*(\d*\.?\d+)")
_EFFECT_WORDS = {"enhancer": "enh|act|pos|up|\\+$", "silencer": "sil|rep|neg|down|-$"}


@dataclass(frozen=True)
class LinkLayout:
    title: str
    needs: Columns
    may_have: Columns = field(default_factory=dict)
    score_label: str = "Score"
    usual_threshold: float | None = None  # of a program that can also list the pairs that it does not call
    signed: bool = False  # a negative score is a silencer
    target_is_body: bool = False  # else a target interval may be a promoter too


@dataclass(frozen=True)
class LinkFile:
    rows: pd.DataFrame  # chrom, start, end, gene, gene_id, and whichever other roles the file fills
    targets: pd.DataFrame | None  # each row's gene or promoter as an interval
    layout: LinkLayout
    threshold: float | None  # as the file states it


_BED: Columns = {
    "chrom": (*CHROM_NAMES, "ElementChr"),
    "start": (*START_NAMES, "ElementStart"),
    "end": (*END_NAMES, "ElementEnd"),
}
_ENCODE: Columns = _BED | {"gene": ("TargetGene", "GeneSymbol")}
_ENCODE_MORE: Columns = {
    "gene_id": ("TargetGeneEnsemblID", "GeneEnsemblID"),
    "tss": ("TargetGeneTSS", "GeneTSS"),
    "sample": ("CellType",),
    "self_promoter": ("isSelfPromoter",),
}
_FIRST_THREE: Columns = {"chrom": 0, "start": 1, "end": 2}
_ANCHORS: Columns = _FIRST_THREE | {"target_chrom": 3, "target_start": 4, "target_end": 5}
_OF_CISLINK: Columns = {
    role: (role,) for role in ("gene_id", "score", "p_value", "q_value", "effect", "called", "sample", "self_promoter")
}
_BY_HEADER = [
    LinkLayout("ENCODE-rE2G", _ENCODE | {"score": ("ENCODE-rE2G.Score",)}, _ENCODE_MORE, "ENCODE-rE2G score", 0.2),
    LinkLayout("ENCODE portal", _ENCODE | {"score": ("Score",)}, _ENCODE_MORE),
    LinkLayout("ABC", _ENCODE | {"score": ("ABC.Score", "powerlaw.Score")}, _ENCODE_MORE, "ABC score", 0.02),
    LinkLayout(
        "STARE",
        _BED | {"gene": ("Gene Name",), "score": ("ABC-Score",)},
        {"gene_id": ("Ensembl ID",), "tss_distance": ("TSS-dist",)},
        "ABC score",
        0.02,
    ),
    LinkLayout(
        "IVEA",
        {"element": ("enhancer",), "gene": ("gene",), "score": ("score",)},
        {"tss_distance": ("distance",)},
        "IVEA score",
        0.02,
    ),
    LinkLayout(  # its start and end span the link, and are not the element's
        "Signac",
        {"element": ("peak",), "gene": ("gene",), "score": ("score",), "zscore": ("zscore",)},
        {"p_value": ("pvalue",)},
        "|Correlation|",
        signed=True,
    ),
    LinkLayout(
        "PECA", {"element": ("RE",), "gene": ("TG",), "score": ("Weight", "Score")}, {}, "|Weight|", signed=True
    ),
    LinkLayout("TargetFinder", {"element": ("enhancer_name",), "target": ("promoter_name",), "score": ("prediction",)}),
    LinkLayout("plain", _BED | {"gene": ("gene", "symbol")}, _OF_CISLINK),
]
_JEME = LinkLayout("JEME", {"element": 0, "gene": 1, "score": 2})
_CAPP = LinkLayout("CAPP", {"element": 0, "target": 1, "q_value": 2}, target_is_body=True)
_PROTECT = LinkLayout(
    "ProTECT",
    _FIRST_THREE | {"score": 6, "p_value": 7, "q_value": 8, "gene_id": 9, "gene": 10},
    score_label="Probability",
)


def _position(table: Table, wanted: tuple[str, ...] | int) -> int | None:
    if isinstance(wanted, tuple):
        return table.find(*wanted)
    return wanted if wanted < table.width else None


def _recognise(table: Table) -> LinkLayout:
    first = table.first_rows[0]
    numeric = [table.looks_numeric(column) for column in range(min(table.width, 11))]
    if numeric[:6] == [False, True, True, False, True, True] and not table.has("TargetGene"):
        optional: Columns = _OF_CISLINK | {"gene": 6}
        if any(numeric[7:8]):
            optional["score"] = 7
        return LinkLayout("BEDPE", _ANCHORS, optional)
    for layout in _BY_HEADER:
        if all(_position(table, wanted) is not None for wanted in layout.needs.values()):
            return layout
    if table.width == 3 and REGION_NAME.match(first[0]) and numeric[2]:
        if "$" in first[1]:
            return _JEME
        if REGION_NAME.match(first[1]) and not table.header:
            return _CAPP
    if table.width == 11 and numeric == [False, *[True] * 8, False, False]:
        return _PROTECT
    raise table.fault(
        f"its columns ({listed(table.header or first, 8)}) are in no layout that cislink knows. Name them in "
        'the import, such as columns = { chrom = 1, start = 2, end = 3, gene = "Target", score = "Score" }.'
    )


def _mapped(table: Table, columns: dict[str, str | int]) -> LinkLayout:
    needs: Columns = {}
    for role, column in columns.items():
        needs[role] = table.require(column) if isinstance(column, str) else column - 1
        if _position(table, needs[role]) is None:
            raise table.fault(f"has {table.width} columns, so there is no column {column} for '{role}'.")
    return LinkLayout("mapped", needs, signed="score" in needs and needs["score"] == needs.get("effect"))


def _silences(table: Table, column: int) -> np.ndarray:
    if table.looks_numeric(column):
        return table.numbers(column) < 0
    words = table.text(column).str.lower()
    enhances, silences = (words.str.match(start).to_numpy() for start in _EFFECT_WORDS.values())
    if (unread := ~(enhances | silences)).any():
        raise table.cell_fault(int(unread.argmax()), column, "is neither enhancer nor silencer.")
    return silences


def _names(table: Table, column: int | None) -> pd.Series:
    return pd.Series("", range(len(table)), "str") if column is None else table.text(column).replace(".", "")


def _intervals(table: Table, column_of: dict[str, int], named: str, prefix: str) -> pd.DataFrame | None:
    if named in column_of:
        return regions_named_in(table, column_of[named])
    roles = [f"{prefix}{part}" for part in ("chrom", "start", "end")]
    return regions_in(table, [column_of[role] for role in roles]) if roles[0] in column_of else None


def read_links(path: Path, columns: dict[str, str | int] | None = None) -> LinkFile:
    """`columns` gives each role's column by name, or by number from 1. Without it, the layout is recognised."""
    content = read_utf8(path)
    named = any(isinstance(column, str) for column in (columns or {}).values())
    table = Table(path, header=named or None, content=content)
    layout = _mapped(table, columns) if columns else _recognise(table)
    positions = {role: _position(table, wanted) for role, wanted in (layout.may_have | layout.needs).items()}
    column_of = {role: column for role, column in positions.items() if column is not None}
    table.keep(column_of.values())
    rows, targets = _intervals(table, column_of, "element", ""), _intervals(table, column_of, "target", "target_")
    assert rows is not None, "every layout has an element"
    rows["gene"], rows["gene_id"] = _names(table, column_of.get("gene")), _names(table, column_of.get("gene_id"))
    rows["gene_id"] = rows["gene_id"].mask(rows["gene_id"].isin(MISSING), "")
    for role in column_of.keys() & {"score", "p_value", "q_value", "tss", "tss_distance"}:
        rows[role] = table.numbers(column_of[role], allow_missing=True, whole=role == "tss")
    for role in column_of.keys() & {"called", "self_promoter"}:
        rows[role] = labels_in(table, column_of[role]) == 1
    if "sample" in column_of:
        rows["sample"] = _names(table, column_of["sample"])
    if "effect" in column_of:
        rows["silences"] = _silences(table, column_of["effect"])
    if layout.signed:
        rows = rows.assign(silences=rows["score"] < 0, score=rows["score"].abs())
    stated = _STATED_THRESHOLD.search(content[:10_000])
    return LinkFile(*_unpacked(layout, rows, targets), layout, float(stated[1]) if stated else None)


def _unpacked(
    layout: LinkLayout, rows: pd.DataFrame, targets: pd.DataFrame | None
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Some programs pack several facts into one cell."""
    if layout is _JEME:  # id$symbol$chromosome$TSS$strand
        parts = rows["gene"].str.split("$", expand=True).reindex(columns=range(4))
        rows = rows.assign(gene_id=parts[0], gene=parts[1].fillna(""), tss=pd.to_numeric(parts[3], errors="coerce"))
    elif layout.title == "TargetFinder" and targets is not None:  # cell|chromosome:start-end
        chrom, other = (side["chrom"].astype("str").str.rpartition("|") for side in (rows, targets))
        rows = rows.assign(sample=chrom[0], chrom=chrom[2], called=rows["score"] >= 0.5)
        targets = targets.assign(chrom=other[2])
    elif layout.title == "BEDPE":  # a gene, alone or before its element's position
        rows = rows.assign(gene=rows["gene"].str.replace(r"[-_|][^-_|]+:\d+-\d+$", "", regex=True))
    return rows, targets
