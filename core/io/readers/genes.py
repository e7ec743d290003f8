"""Gene annotations: GTF, GFF3, BED and BioMart's tables."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.errors import InputError
from cislink.core.io.readers.exons import bed12_exons, gff_exons
from cislink.core.io.readers.gff import read_features
from cislink.core.io.readers.regions import bed_columns, regions_in
from cislink.core.io.text.files import format_suffix
from cislink.core.io.text.table import Table

_ENSEMBL_ID = re.compile(r"ENS[A-Z]*G\d+")
_BIOMART = (  # its positions count from 1
    ("Chromosome/scaffold name", "chromosome_name"),
    ("Gene start (bp)", "start_position"),
    ("Gene end (bp)", "end_position"),
)


@dataclass(frozen=True)
class Annotation:
    """`genes` has chrom, start, end, strand, tss, gene and gene_id, in the file's order.

    `transcripts` has a row for each transcript: `gene_row` (its gene's position in `genes`), `tss` and
    `transcript_id`.
    A gene without transcript lines has one, at its own TSS.
    """

    genes: pd.DataFrame
    transcripts: pd.DataFrame
    exons: pd.DataFrame  # as in exons.py; no rows where the file has none
    tss_rule: str
    chromosome_aliases: dict[str, str] = field(default_factory=dict)


def _five_prime(features: pd.DataFrame) -> np.ndarray:
    return np.where(features["strand"] == "-", features["end"], features["start"])


def read_genes(path: Path) -> Annotation:
    return _from_gff(path) if format_suffix(path) in (".gtf", ".gff", ".gff3") else _from_bed(path)


def _from_bed(path: Path) -> Annotation:
    table = Table(path)
    if table.width == 9 and not table.looks_numeric(1) and table.looks_numeric(3) and not table.header:
        return _from_gff(path)
    name = table.find("gene_name", "symbol", "gene_symbol", "external_gene_name", "hgnc_symbol", "gene", "name")
    strand = table.find("strand")
    if table.width >= 6:
        name, strand = 3 if name is None else name, 5 if strand is None else strand
    if name is not None and name == table.find("score"):
        raise table.fault("has no column of gene names. Head one 'name'.")
    if name is None or strand is None:
        raise table.fault("a BED file of genes needs six columns, since the TSS depends on the strand in the sixth.")
    biomart = [column for names in _BIOMART if (column := table.find(*names)) is not None]
    genes = regions_in(table, biomart if len(biomart) == 3 else bed_columns(table))
    if len(biomart) == 3:
        genes["start"] = (genes["start"] - 1).clip(lower=0)
    genes["strand"] = table.text(strand).replace({"1": "+", "+1": "+", "-1": "-", "\N{MINUS SIGN}": "-"})
    if (unstranded := ~genes["strand"].isin(["+", "-"])).any():
        raise table.cell_fault(int(unstranded.argmax()), strand, "is not a strand (+ or -), so the TSS is unknown.")
    identifier = table.find("gene_id", "Ensembl_ID", "ensembl_gene_id", "Gene stable ID")
    if identifier is None:
        with_ids = (column for row in table.first_rows for column, cell in enumerate(row) if _ENSEMBL_ID.match(cell))
        identifier = next(with_ids, None)
    genes["tss"] = _five_prime(genes)
    ids = pd.Series("", index=genes.index, dtype="str") if identifier is None else table.text(identifier)
    genes["gene_id"] = ids.mask(ids.isin(["", ".", "NA"]))
    genes.insert(genes.shape[1] - 1, "gene", table.text(name).replace("", None).fillna(genes["gene_id"]))
    if (nameless := genes["gene"].isna()).any():
        raise table.fault("the gene has no name.", int(nameless.argmax()))
    transcripts = pd.DataFrame(
        {"gene_row": genes.index, "tss": genes["tss"], "transcript_id": pd.Series(dtype="str")}, genes.index
    )
    return Annotation(genes, transcripts, bed12_exons(table, genes), "the gene's start on +, its end on -")


def _from_gff(path: Path) -> Annotation:
    genes, transcripts, aliases = read_features(path)
    if genes.empty:
        raise InputError(f"{path}: has no gene, transcript or exon lines with a gene identifier.")
    if (unstranded := ~genes["strand"].isin(["+", "-"])).any():
        raise InputError(f"{path}: gene {genes['gene'][unstranded.argmax()]} has no strand, so its TSS is unknown.")
    keys = pd.MultiIndex.from_frame(genes[["chrom", "key"]])
    transcripts = transcripts.assign(
        gene_row=keys.get_indexer(pd.MultiIndex.from_frame(transcripts[["chrom", "key"]])),
        tss=_five_prime(transcripts),
    ).query("gene_row >= 0")
    canonical = transcripts[transcripts["canonical"] > 0].sort_values(["canonical", "tss"])
    canonical = canonical.drop_duplicates("gene_row", keep="last")
    tss = _five_prime(genes)
    tss[canonical["gene_row"]] = canonical["tss"]
    bare = np.setdiff1d(genes.index, transcripts["gene_row"])
    starts = pd.concat(
        [transcripts[["gene_row", "tss", "transcript_id"]], pd.DataFrame({"gene_row": bare, "tss": tss[bare]})]
    )
    rule = f"the canonical transcript's where one is tagged ({len(canonical):,} genes), else the gene line's"
    genes = genes.assign(tss=tss, chrom=genes["chrom"].astype("category"))
    columns = ["chrom", "start", "end", "strand", "tss", "gene", "gene_id"]
    return Annotation(genes[columns], starts.reset_index(drop=True), gff_exons(path, transcripts), rule, aliases)
