"""Telling what a file is for: by its opening lines first, and then by its name."""

import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

import numpy as np

from cislink.core.errors import InputError
from cislink.core.io.contacts.binary import HDF5_MAGIC, HIC_MAGIC
from cislink.core.io.readers.bigwig import is_bigwig
from cislink.core.io.readers.expression import read_quantification
from cislink.core.io.readers.link_tables import read_links
from cislink.core.io.readers.matrices import read_gene_matrix, read_region_matrix
from cislink.core.io.readers.motifs import read_motifs
from cislink.core.io.readers.peaks import read_peaks
from cislink.core.io.readers.reads import read_format
from cislink.core.io.readers.regions import REGION_NAME, coordinate_columns, read_bed
from cislink.core.io.readers.sequence import TWO_BIT_MAGIC
from cislink.core.io.readers.single_cell.tenx import matrix_market_file
from cislink.core.io.text.files import DamagedFile, first_bytes, first_lines, format_suffix
from cislink.core.io.text.layout import is_number
from cislink.core.io.text.table import StrayCell, Table
from cislink.core.numbers import counted


class Role(StrEnum):
    STUDY = "study"
    GENES = "genes"
    PEAKS = "peaks"
    ACCESSIBILITY = "accessibility"
    EXPRESSION = "expression"
    QUANTIFICATION = "quantification"
    SIGNAL = "signal"
    H3K27AC = "h3k27ac"
    SINGLE_CELL = "single_cell"
    LABELS = "labels"
    SAMPLES = "samples"
    ELEMENTS = "elements"
    BLOCKLIST = "blocklist"
    DOMAINS = "domains"
    CONTACTS = "contacts"
    IMPORT = "import"
    CRISPR = "crispr"
    GWAS = "gwas"
    EQTL = "eqtl"
    GENE_SETS = "gene_sets"
    FACTOR = "factor"
    SEQUENCE = "sequence"
    MOTIFS = "motifs"
    CONSERVATION = "conservation"
    TRACK = "track"
    CHAIN = "chain"
    UNUSED = "unused"


@dataclass(frozen=True)
class Recognised:
    role: Role
    about: str = ""  # the format
    fault: str = ""  # why the file cannot be read
    damaged: bool = False  # it is cut off, whatever it was meant for
    why_unused: str = ""  # with the cure
    scale: str = ""  # a guess at a matrix's: counts, linear or log2
    samples: list[str] = field(default_factory=list)  # a matrix's
    header: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)  # the first few, cut to the first columns
    width: int = 0


_OPENING_BYTES = 2**19
_SHOWN_ROWS, _SHOWN_COLUMNS, _SHOWN_LETTERS = 5, 10, 40
_LARGEST_LOG = 30
_SHORTEST_USUAL_GENE, _SHORTEST_USUAL_DOMAIN = 1_000, 50_000
_BARCODE = re.compile(r"[ACGT]{12}")
_NUMBERED_CHROMOSOME = re.compile(r"[1-9]\d?|\D.*")  # as Ensembl names them, and no position of a dump
_MOTIF_LINE = re.compile(rb"(?m)^(letter-probability|P[O0]\s+A\s+C|A\s*\[)")  # of MEME, TRANSFAC and JASPAR
_NOT_A_KNOWN_TABLE = (
    "Its columns fit no input. Expression needs gene names and a header such as 'gene, count' or 'gene, TPM'; "
    "regions need a chromosome, a start and an end. Or give it a role, and the check says what is lacking."
)
_BY_NAME = {
    r"\.toml$": Role.STUDY,
    r"\.(gtf|gff3?)\b": Role.GENES,
    r"\.gmt\b": Role.GENE_SETS,
    r"\.(hic|m?cool)\b|observed": Role.CONTACTS,
    r"\.h5(ad|mu)?$": Role.SINGLE_CELL,
    r"(black|block|deny)[\W_]?list|exclu|artifact": Role.BLOCKLIST,
    r"(?<![a-z])tads?(?![a-z])|domain|arrowhead": Role.DOMAINS,
    r"\.(narrow|broad|gapped)peak": Role.PEAKS,
    r"genes\.results|quant\.sf": Role.QUANTIFICATION,
}


def _role_by_name(path: Path) -> Role:
    return next((role for shape, role in _BY_NAME.items() if re.search(shape, path.name.lower())), Role.UNUSED)


def _signal(path: Path, about: str, role: Role = Role.SIGNAL) -> Recognised:
    """Every assay's signal looks alike, so only the name can tell them apart."""
    name = path.name.lower()
    if "k27ac" in name:
        return Recognised(Role.H3K27AC, about)
    if re.search("atac|dnase", name):
        return Recognised(role, about)
    if re.search("phylop|phastcons|gerp|conserv", name) and is_bigwig(path):
        return Recognised(Role.CONSERVATION, about)
    is_other_mark = re.search(r"h3k\d+me|epd|(?<![a-z])rna", name)
    is_factor = re.search(r"ctcf|tfbs|(?<![a-z])chip", name)
    if is_factor and not is_other_mark and role is Role.PEAKS:
        return Recognised(Role.FACTOR, about)
    if is_factor or is_other_mark:
        return Recognised(Role.TRACK, f"{about}, named as another assay")
    return Recognised(role, about)


def _reads(reader: Callable[[Path], object], path: Path) -> bool:
    """A stray cell does not change the role. Reading the file in earnest then names the cell."""
    try:
        reader(path)
    except InputError as fault:
        return isinstance(fault, StrayCell)
    return True


def _usual_length(table: Table) -> float:
    try:
        regions = read_bed(table.path)
    except StrayCell:
        raise  # no role could read it
    except InputError:
        return 0
    return float((regions["end"] - regions["start"]).median())


def _likely_scale(values: np.ndarray) -> str:
    if values.min() >= 0 and (values == np.rint(values)).all():
        return "counts"
    return "log2" if values.min() < 0 or values.max() < _LARGEST_LOG else "linear"


def _matrix(table: Table, role: Role) -> Recognised:
    read = read_region_matrix if role is Role.ACCESSIBILITY else read_gene_matrix
    try:
        matrix = read(table.path)
    except InputError:  # the check will name the fault
        return Recognised(role, "Matrix", scale="counts")
    about = f"Matrix of {counted(len(matrix.samples), 'sample')}"
    return Recognised(role, about, scale=_likely_scale(matrix.values), samples=list(matrix.samples))


def _by_header(table: Table) -> Recognised | None:
    has = table.has
    if has("Regulated") and coordinate_columns(table):
        return Recognised(Role.CRISPR, "CRISPR pairs")
    if has("enh_class"):
        cure = "To use it, choose it as a method's quantile_reference under Settings."
        return Recognised(Role.UNUSED, "ABC's reference of quantiles", why_unused=cure)
    if has("from.coord"):
        return Recognised(Role.DOMAINS, "TopDom's domains")
    if has("Gene start (bp)", "start_position"):
        return Recognised(Role.GENES, "BioMart table")
    if has("CHR_POS"):
        return Recognised(Role.GWAS, "GWAS Catalog rows")
    if has("variant_id") and has("gene_id", "phenotype_id"):
        return Recognised(Role.EQTL, "Variant and gene pairs")
    if has("rsid", "SNP", "variant", "variant_id", "pip") or (has("pos") and has("ref") and has("alt")):
        return Recognised(Role.GWAS, "Variants")
    if table.header and (has("barcode", "cell_barcode") or _BARCODE.search(table.first_rows[0][0])):
        return Recognised(Role.LABELS, "A row for each cell")
    is_sheet = has("sample", "sample_name", "sample_id") or (has("name") and has("group"))
    if is_sheet and not coordinate_columns(table) and not has("gene", "TG"):
        return Recognised(Role.SAMPLES, "A row for each sample")
    return None


def _two_anchors(table: Table) -> Recognised:
    rows = [row for row in table.first_rows if len(row) >= 6]
    if sum(row[:3] == row[3:6] for row in rows) * 2 > len(rows):
        return Recognised(Role.DOMAINS, "BEDPE")
    named = {row[6] for row in rows if len(row) > 6 and re.match("[A-Za-z]", row[6])}
    if named and "loop" not in (table.path.name + min(named)).lower():
        return Recognised(Role.IMPORT, "BEDPE with genes")
    return Recognised(Role.CONTACTS, "Loops")


def _regions(table: Table, numeric: list[bool]) -> Recognised:
    """A table whose rows are intervals."""
    path, length = table.path, _usual_length(table)
    strand = table.require("strand") if table.has("strand") else 5
    strands = {row[strand] for row in table.first_rows if strand < len(row)}
    if _reads(read_peaks, path):
        return _signal(path, "Peaks with signal", Role.PEAKS)
    if (named := _role_by_name(path)) in (Role.BLOCKLIST, Role.DOMAINS, Role.PEAKS):
        return Recognised(named, "BED")
    if table.header and sum(numeric) >= 4 and not table.has("thickStart", "gene_name", "symbol"):
        return _matrix(table, Role.ACCESSIBILITY)
    if strands and strands <= {"+", "-", "1", "-1"}:
        is_reads = length < _SHORTEST_USUAL_GENE and not re.search("gene|tss", path.name.lower())
        return _signal(path, "tagAlign reads") if is_reads else Recognised(Role.GENES, "BED with strands")
    if read_format(path):
        return _signal(path, "Fragments")
    if length >= _SHORTEST_USUAL_DOMAIN:
        return Recognised(Role.DOMAINS, "BED of long intervals")
    if "peak" in path.name.lower() and not re.search("consensus|merged|union|count", path.name.lower()):
        return _signal(path, "Peaks without signal", Role.PEAKS)
    ends_with_a_number = numeric[3:4] == [True] and not any(any(row[4:]) for row in table.first_rows)
    if ends_with_a_number:
        return _signal(path, "Counts by element")
    return Recognised(Role.ELEMENTS, "BED")


def _numeric_columns(table: Table) -> list[bool]:
    numeric = [table.looks_numeric(column) for column in range(table.width)]
    if not table.header and all(_NUMBERED_CHROMOSOME.fullmatch(row[0]) for row in table.first_rows):
        numeric[0] = False
    return numeric


def _lists_regions(table: Table, numeric: list[bool]) -> bool:
    first_name = table.first_rows[0][0]
    if table.find("Geneid") == 0:  # featureCounts gives positions for genes too
        return bool(re.search(r"(?i)peak|interval|region", first_name) or REGION_NAME.match(first_name))
    return bool(coordinate_columns(table)) or (not table.header and numeric[:3] == [False, True, True])


def _of_named_rows(table: Table, numeric: list[bool]) -> Recognised:
    """A table whose rows are named for a gene, or for a region as chr1:100-200."""
    first_name = table.first_rows[0][0]
    if REGION_NAME.match(first_name) and len(first_name) > 10:
        if sum(numeric) > 1:
            return _matrix(table, Role.ACCESSIBILITY)
        if any(numeric):
            return _signal(table.path, "Counts by element")
        return Recognised(Role.ELEMENTS, "Named regions")
    if _reads(read_quantification, table.path):
        return Recognised(Role.QUANTIFICATION, "A row for each gene")
    number_columns = sum(numeric[1:])
    if (table.header and number_columns) or (number_columns > 1 and not is_number(first_name)):
        return _matrix(table, Role.EXPRESSION)
    return Recognised(_role_by_name(table.path), "Table", why_unused=_NOT_A_KNOWN_TABLE)


def _of_table(table: Table) -> Recognised:
    path, numeric = table.path, _numeric_columns(table)
    if table.width == 9 and numeric[1:5] == [False, False, True, True] and not table.header:
        return Recognised(Role.GENES, "GTF or GFF3")
    if by_header := _by_header(table):
        return by_header
    has_two_spans = numeric[1:3] + numeric[4:6] == [True] * 4
    if has_two_spans and all(row[:1] == row[3:4] for row in table.first_rows[:3]):
        return _two_anchors(table)
    lists_regions = _lists_regions(table, numeric)
    if table.has("TPM", "expected_count") and _reads(read_quantification, path):
        return Recognised(Role.QUANTIFICATION, "A row for each gene")
    if not table.has("strand") or table.has("TargetGene", "effect", "zscore"):  # else it is a list of genes
        with suppress(InputError):
            return Recognised(Role.IMPORT, f"Links in the {read_links(path).layout.title} layout")
    if lists_regions:
        return _regions(table, numeric)
    if numeric == [True] * 3 and not table.header:
        return Recognised(Role.CONTACTS, "Text dump")
    return _of_named_rows(table, numeric)


def _shown(cells: list[str]) -> list[str]:
    return [cell if len(cell) <= _SHOWN_LETTERS else f"{cell[:_SHOWN_LETTERS]}…" for cell in cells[:_SHOWN_COLUMNS]]


def _of_text(path: Path) -> Recognised:
    """The real readers are tried on a copy of the opening lines, so that both agree on what a format is."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / f"{path.name[-200:]}.txt"
        copy.write_bytes(first_lines(path, _OPENING_BYTES))
        try:
            table = Table(copy)
            recognised = _of_table(table)
        except InputError as fault:
            raise InputError(str(fault).replace(str(copy), str(path))) from fault
    rows = [_shown(row) for row in table.first_rows[:_SHOWN_ROWS]]
    return replace(recognised, header=_shown(table.header or []), rows=rows, width=table.width)


def _by_first_bytes(path: Path) -> Recognised | None:
    opening = first_bytes(path, _OPENING_BYTES)
    if opening.startswith(HIC_MAGIC):
        return Recognised(Role.CONTACTS, "Juicer .hic map")
    if opening.startswith(HDF5_MAGIC):
        is_map = b"pixels" in opening or _role_by_name(path) is Role.CONTACTS
        return Recognised(Role.CONTACTS, "Cooler map") if is_map else Recognised(Role.SINGLE_CELL, "Counts by cell")
    if is_bigwig(path):
        return _signal(path, "bigWig track")
    if opening.startswith((b"BAM\1", b"CRAM", b"@HD", b"@SQ")) and read_format(path):
        return _signal(path, "BAM reads")
    if opening.startswith(b"chain "):
        return Recognised(Role.CHAIN, "UCSC chain")
    if _MOTIF_LINE.search(opening) and _reads(read_motifs, path):
        return Recognised(Role.MOTIFS, "Motifs")
    if opening.startswith((b">", *TWO_BIT_MAGIC)):
        return Recognised(Role.SEQUENCE, "FASTA" if opening.startswith(b">") else ".2bit")
    return None


def _by_suffix(path: Path) -> Recognised | None:
    suffix = format_suffix(path)
    if suffix == ".toml":
        lines = first_lines(path, _OPENING_BYTES).decode().splitlines()[: 2 * _SHOWN_ROWS]
        return Recognised(Role.STUDY, "TOML", rows=[[line[:200]] for line in lines if line.strip()], width=1)
    if suffix == ".gmt":
        return Recognised(Role.GENE_SETS, "GMT")
    if suffix == ".mtx":
        return Recognised(Role.SINGLE_CELL, "10x matrix")
    if suffix in (".bai", ".tbi", ".csi", ".fai"):
        return Recognised(Role.UNUSED, "An index", why_unused="No index is needed.")
    return None


def is_contact_folder(path: Path) -> bool:
    """ABC's layout: a folder for each chromosome."""
    return any(path.glob("chr*/chr*"))


def recognise(path: Path) -> Recognised:
    try:
        if not path.is_dir():
            return _by_suffix(path) or _by_first_bytes(path) or _of_text(path)
        if matrix_market_file(path):
            return Recognised(Role.SINGLE_CELL, "10x matrix folder")
        return Recognised(Role.CONTACTS, "A folder of text dumps")
    except InputError as fault:
        return Recognised(_role_by_name(path), fault=str(fault), damaged=isinstance(fault, DamagedFile))
