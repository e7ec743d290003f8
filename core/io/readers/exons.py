"""The exons of one transcript for each gene, which the locus draws.

A table of exons has `gene_row`, `start`, `end` and `coding`. The coding part of an exon is a row of its own.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.io.text.files import line_chunks
from cislink.core.io.text.table import Table

_EXON_LINE = re.compile(
    rb"\n([^\t\n#]+)\t[^\t\n]*\t(exon|CDS)\t(\d{1,12})\t(\d{1,12})\t[^\n]*?(?:transcript_id +\"*|Parent=)([^\";\r\n]+)"
)
_COLUMNS = {"gene_row": "int32", "start": "int64", "end": "int64", "coding": "bool"}
_THICK_START, _THICK_END, _BLOCK_SIZES, _BLOCK_STARTS = 6, 7, 10, 11
_NUMBER_LIST = r"\d{1,12}(?:,\d{1,12})*,?"


def no_exons() -> pd.DataFrame:
    return pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)


def gff_exons(path: Path, transcripts: pd.DataFrame) -> pd.DataFrame:
    """Of each gene's canonical transcript, or else its longest. `transcripts` have `gene_row` and `transcript_id`."""
    ranked = transcripts.assign(length=transcripts["end"] - transcripts["start"]).dropna(subset="transcript_id")
    drawn = ranked.sort_values(["canonical", "length"], kind="stable").drop_duplicates("gene_row", keep="last")
    wanted = {name.encode() for name in drawn["transcript_id"]}
    rows = [
        (chrom.decode(), parent.decode(), int(first) - 1, int(last), kind == b"CDS")
        for chunk in line_chunks(path)
        for chrom, kind, first, last, parents in _EXON_LINE.findall(b"\n" + chunk)
        for parent in parents.split(b",")  # in GFF3, transcripts may share an exon
        if parent in wanted
    ]
    if not rows:
        return no_exons()
    exons = pd.DataFrame(rows, columns=["chrom", "transcript_id", "start", "end", "coding"])
    exons = exons.merge(drawn, on=["chrom", "transcript_id"], suffixes=("", "_of_transcript"))
    # UCSC gives the copies of a transcript one identifier.
    is_inside = (exons["start"] >= exons["start_of_transcript"]) & (exons["end"] <= exons["end_of_transcript"])
    return exons.loc[is_inside, list(_COLUMNS)].astype(_COLUMNS)


def bed12_exons(table: Table, genes: pd.DataFrame) -> pd.DataFrame:
    """The blocks of each row. A table of another layout has none."""
    if table.width <= _BLOCK_STARTS or not (table.looks_numeric(_THICK_START) and table.looks_numeric(_THICK_END)):
        return no_exons()
    sizes, offsets = (table.text(column).str.rstrip(",") for column in (_BLOCK_SIZES, _BLOCK_STARTS))
    are_lists = sizes.str.fullmatch(_NUMBER_LIST) & offsets.str.fullmatch(_NUMBER_LIST)
    if not (are_lists & offsets.str.startswith("0") & (sizes.str.count(",") == offsets.str.count(","))).all():
        return no_exons()
    sizes, offsets = (column.str.split(",").explode().astype("int64") for column in (sizes, offsets))
    rows = sizes.index.to_numpy()
    starts = genes["start"].to_numpy()[rows] + offsets.to_numpy()
    exons = pd.DataFrame({"gene_row": rows, "start": starts, "end": starts + sizes.to_numpy(), "coding": False})
    coding = exons.assign(
        start=np.maximum(exons["start"], table.positions(_THICK_START)[rows]),
        end=np.minimum(exons["end"], table.positions(_THICK_END)[rows]),
        coding=True,
    )
    return pd.concat([exons, coding[coding["start"] < coding["end"]]], ignore_index=True).astype(_COLUMNS)
