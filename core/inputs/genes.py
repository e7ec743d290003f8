"""The study's genes, and matching another file's gene names to them."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.chromosomes import Chromosomes
from cislink.core.errors import InputError, listed
from cislink.core.inputs.same_build import study_genome
from cislink.core.io.readers.genes import read_genes
from cislink.core.ledger import Ledger
from cislink.core.schema import ELEMENT_CLASSES

PROMOTER_REACH = 500
_ENSEMBL_VERSION = r"^(ENS[A-Z]*G\d+)(?:\.\d+(?:_\d+)?)?(_PAR_Y)?(?:[_|].+)?$"
_TRANSCRIPT_ID = r"ENS[A-Z]*T\d+|[NX][MR]_\d+"
_TRANSCRIPT_TAIL = rf"^({_TRANSCRIPT_ID})[.|].*$"
_EXCEL_DATE = re.compile(r"(\d{1,2})-(Mar|Sep|Oct|Dec|Feb|Nov|Apr)|\d{4}-(03|09|10|12)-(\d\d)(?: 00:00:00)?", re.I)


@dataclass(frozen=True)
class Genes:
    """`table` is sorted by chromosome and TSS; a gene's position in it is its `gene_row` everywhere."""

    table: pd.DataFrame  # chrom, start, end, strand, tss, gene, gene_id
    transcripts: pd.DataFrame  # gene_row, tss, transcript_id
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


def _is_among(names: pd.Series, others: pd.Series) -> np.ndarray:
    """As `isin`, which takes each of the others through Python."""
    return pd.Index(others.dropna().unique()).get_indexer(names) >= 0


def match_genes(genes: pd.DataFrame, names: pd.Series) -> np.ndarray:
    """For each gene, the position in `names` (which are distinct) of its own name, or -1.

    The identifier is tried first, then the exact symbol, then the symbol in any letter case. No gene gets a row
    whose name is unclear.
    """
    names = names.reset_index(drop=True)
    names = names.mask(is_unclear(names, genes))
    position = np.full(len(genes), -1)
    plain = without_version(names)
    # A name that is one gene's exact symbol is no other's: the fly has both `dl` and `Dl`.
    unclaimed = plain[~_is_among(names, genes["gene"])]
    for ours, theirs in (
        (genes["gene_id"], names),
        (without_version(genes["gene_id"]), plain),
        (genes["gene"], names),
        (without_version(genes["gene"]).str.upper(), unclaimed.str.upper()),
    ):
        distinct = theirs.dropna().drop_duplicates(keep=False)
        hits = np.append(distinct.index, -1)[pd.Index(distinct).get_indexer(ours)]
        position = np.where(position < 0, hits, position)
    return position


def is_unclear(names: pd.Series, genes: pd.DataFrame) -> np.ndarray:
    """R renames a second `G` to `G.1`. Where several genes are named `G`, nothing then says which row is whose."""
    shared = genes["gene"][genes["gene"].duplicated()]
    stems = names.str.replace(r"\.\d$", "", regex=True)
    is_renamed = (stems != names) & stems.isin(shared) & ~_is_among(names, genes["gene"])
    return (is_renamed | names.isin(stems[is_renamed])).to_numpy()


def named_by_gene(source: object, names: pd.Series, genes: Genes) -> pd.Series:
    """The names as they are; or, if they are transcripts', with each one's gene in its place."""
    table, transcripts = genes.table, genes.transcripts
    if (_is_among(names, table["gene"]) | _is_among(names, table["gene_id"]) | names.str.match(_ENSEMBL_VERSION)).any():
        return names
    gene_names = table["gene_id"].fillna(table["gene"]).to_numpy()[transcripts["gene_row"]]
    gene_of = pd.Series(gene_names, _bare_transcript(transcripts["transcript_id"]), dtype="str")
    gene_of = gene_of[gene_of.index.notna() & ~gene_of.index.duplicated()]
    in_own_name = names.str.extract(r"\|(ENS[A-Z]*G\d+)", expand=False)  # as GENCODE's FASTA headers have it
    named = _bare_transcript(names).map(gene_of).astype("str").fillna(in_own_name)
    if named.isna().all() and names.str.match(_TRANSCRIPT_ID).mean() > 0.5:
        raise InputError(
            f"{source}: lists transcripts ({listed(names, 3)}), and the annotation has none of them. Give as 'genes' "
            "the GTF that they were counted with; or sum them by gene, with tximport or salmon's --geneMap."
        )
    return named.fillna(names)


def _bare_transcript(names: pd.Series) -> pd.Series:
    """Without GFF3's prefix, a version, or the rest of a FASTA header."""
    return names.str.replace(r"^(?:transcript:|rna-)", "", regex=True).str.replace(_TRANSCRIPT_TAIL, r"\1", regex=True)


def looks_like_date(name: str) -> bool:
    """Whether a spreadsheet made a date of this symbol. `1-Mar` was MARCH1 or MARC1, so it is never guessed."""
    return _EXCEL_DATE.fullmatch(name) is not None


def classify_elements(elements: pd.DataFrame, genes: pd.DataFrame, reach: int = PROMOTER_REACH) -> pd.Categorical:
    """Promoter within `reach` of any TSS, else genic where it overlaps a gene, else intergenic."""
    promoter = intervals.overlaps_any(elements, intervals.around(genes, "tss", reach, reach))
    genic = intervals.overlaps_any(elements, genes)
    return pd.Categorical.from_codes(np.select([promoter, genic], [0, 1], 2), ELEMENT_CLASSES)
