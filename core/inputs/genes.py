"""The study's genes, and matching another file's gene names to them."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.chromosomes import Chromosomes
from cislink.core.inputs.same_build import study_genome
from cislink.core.io.readers.genes import read_genes
from cislink.core.ledger import Ledger
from cislink.core.schema import ELEMENT_CLASSES

PROMOTER_REACH = 500
_ENSEMBL_VERSION = r"^(ENS[A-Z]*G\d+)(?:\.\d+(?:_\d+)?)?(_PAR_Y)?(?:[_|].+)?$"
_EXCEL_DATE = re.compile(r"(\d{1,2})-(Mar|Sep|Oct|Dec|Feb|Nov|Apr)|\d{4}-(03|09|10|12)-(\d\d)(?: 00:00:00)?", re.I)


@dataclass(frozen=True)
class Genes:
    """`table` is sorted by chromosome and TSS; a gene's position in it is its `gene_row` everywhere."""

    table: pd.DataFrame  # chrom, start, end, strand, tss, gene, gene_id
    transcripts: pd.DataFrame  # gene_row, tss
    exons: pd.DataFrame  # gene_row, start, end, coding
    chromosomes: Chromosomes  # the study's spelling of chromosome names
    tss_rule: str
    genome: str  # the study's: as stated, or as the genes show it; "" if neither


def _renumbered(parts: pd.DataFrame, sorted_genes: pd.DataFrame) -> pd.DataFrame:
    """Transcripts or exons, with each `gene_row` changed from the file's order to that of the sorted genes."""
    rows = sorted_genes.index.get_indexer(parts["gene_row"])
    return parts.assign(gene_row=rows)[rows >= 0].sort_values("gene_row", kind="stable", ignore_index=True)


def load_genes(path: Path, ledger: Ledger, stated_genome: str = "") -> Genes:
    annotation = read_genes(path)
    chromosomes = Chromosomes(annotation.genes["chrom"].unique(), annotation.chromosome_aliases)
    given = chromosomes.respell(annotation.genes)
    table = given.drop_duplicates().sort_values(["chrom", "tss", "gene", "gene_id", "start", "end"])
    ledger.count(
        "Genes in the annotation", len(given), {"repeats another row exactly": len(given) - len(table)}, kept=len(table)
    )
    transcripts, exons = _renumbered(annotation.transcripts, table), _renumbered(annotation.exons, table)
    genome = study_genome(path, table, stated_genome)
    return Genes(table.reset_index(drop=True), transcripts, exons, chromosomes, annotation.tss_rule, genome)


def without_version(names: pd.Series) -> pd.Series:
    """Strips versions and appended symbols from Ensembl ids only: `RP11-34P13.7` is a name of its own."""
    return names.str.replace(_ENSEMBL_VERSION, r"\1\2", regex=True)


def match_genes(genes: pd.DataFrame, names: pd.Series) -> np.ndarray:
    """For each gene, the position in `names` (which are distinct) of its own name, or -1.

    The identifier is tried first, then the exact symbol, then the symbol in any letter case.
    """
    names = names.reset_index(drop=True)
    found = np.full(len(genes), -1)
    plain = without_version(names)
    # A name that is one gene's exact symbol is no other's: the fly has both `dl` and `Dl`.
    unclaimed = plain[pd.Index(genes["gene"].unique()).get_indexer(names) < 0]
    for ours, theirs in (
        (genes["gene_id"], names),
        (without_version(genes["gene_id"]), plain),
        (genes["gene"], names),
        (without_version(genes["gene"]).str.upper(), unclaimed.str.upper()),
    ):
        distinct = theirs[~theirs.duplicated(keep=False)]
        hits = np.append(distinct.index, -1)[pd.Index(distinct).get_indexer(ours)]
        found = np.where(found < 0, hits, found)
    return found


def looks_like_date(name: str) -> bool:
    """Whether a spreadsheet made a date of this symbol. `1-Mar` was MARCH1 or MARC1, so it is never guessed."""
    return _EXCEL_DATE.fullmatch(name) is not None


def classify_elements(elements: pd.DataFrame, genes: pd.DataFrame, reach: int = PROMOTER_REACH) -> pd.Categorical:
    """Promoter within `reach` of any TSS, else genic where it overlaps a gene, else intergenic."""
    promoter = intervals.overlaps_any(elements, intervals.around(genes, "tss", reach, reach))
    genic = intervals.overlaps_any(elements, genes)
    return pd.Categorical.from_codes(np.select([promoter, genic], [0, 1], 2), ELEMENT_CLASSES)
