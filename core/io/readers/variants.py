"""Lists of variants: pasted positions and rsIDs, BED, VCF, PLINK, the GWAS Catalog, GTEx pairs and credible sets."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core import limits
from cislink.core.errors import InputError, listed
from cislink.core.io.readers.regions import CHROM_NAMES, coordinate_columns
from cislink.core.io.text.files import read_utf8
from cislink.core.io.text.layout import holds_no_row
from cislink.core.io.text.table import Table

MOST_VARIANTS = 20_000_000
_TITLE_LINES = 8
_MOST_UNREAD = 0.9  # the share of entries that are neither a position nor an rsID
_NUMBER = r"\d{1,3}(?:,\d{3}){1,3}|\d{1,10}"
_POSITION = rf"^(?P<chrom>[\w.]+?)[:_\-\s]+(?P<position>{_NUMBER})(?:-(?P<end>{_NUMBER})|[:_\-\s]+[A-Za-z*<].*)?$"
_BED_ROW = re.compile(r"[^\s:]+[\s,;]+\d+[\s,;]+\d+([\s,;]|$)")
_PLINK_ROW = re.compile(r"\s*\w+\s+(?!\d+\s)\S+\s+-?\d[\d.e+-]*\s+-?\d+(\s+\S+\s+\S+)?\s*")  # .bim or .map
_SPACED_POSITION = re.compile(r"[\w.]+[\s,;]+\d+(\s.*)?")
_SEPARATOR = re.compile(r"[\s;]+|,(?!\d{3}\b)")
_BUILD = re.compile(rb"(?im)^##(?:reference|contig|assembly)=.*?(GRCh3[78]|hg19|hg38|b37)")
_IDS = ("variant_id", "variant", "Coord", "MarkerName", "SNP_B", "SNP", "SNPS", "rsid", "RS_Number", "id", "name")
_RSIDS = ("rsid", "rs_id_dbSNP151_GRCh38p7", "rs_id_dbSNP155_GRCh38p13", "RS_Number", "SNP_B", "SNP", "SNPS", "rsids")
_TEXT = {
    "trait": ("DISEASE/TRAIT", "trait", "phenotype", "disease"),
    "locus": (
        "credible_set",
        "cs_id",
        "cs",
        "studyLocusId",
        "locus",
        "lead",
        "lead_snp",
        "index_snp",
        "IndSigSNP",
        "SNP_A",
    ),
    "region": ("region",),
    "allele": ("alt", "allele2", "A2"),
    "gene": ("gene_name", "gene", "symbol"),
    "gene_id": ("gene_id", "phenotype_id"),
}
_SHARES = {"probability": ("pip", "posterior_probability", "posterior", "PP", "prob", "probability"), "r2": ("r2",)}


def _at(chrom: pd.Series, position: pd.Series | np.ndarray) -> pd.DataFrame:
    """Positions count from 1. One that is missing or impossible leaves the variant unplaced."""
    end = pd.Series(position, chrom.index, float).where(lambda each: each.between(1, limits.POSITION) & (chrom != ""))
    return pd.DataFrame({"chrom": chrom.fillna(""), "start": end - 1, "end": end})


def _named(names: pd.Series) -> pd.DataFrame:
    """Variants from names such as `chr1:100`, `chr1:100-102` and `chr1_100_A_G_b38`."""
    parts = names.str.extract(_POSITION)
    first, last = (parts[name].replace("", None).str.replace(",", "").astype(float) for name in ("position", "end"))
    found = _at(parts["chrom"], first.mask(last < first))
    return found.assign(variant=names, end=last.fillna(found["end"]))


def _listed(lines: list[str]) -> pd.DataFrame:
    names: list[str] = []
    for line in (line.strip().strip('"') for line in lines if not holds_no_row(line)):
        names += [re.sub(r"[\s,;]+", ":", line)] if _SPACED_POSITION.fullmatch(line) else _SEPARATOR.split(line)
    return _named(pd.Series([name for name in names if name], dtype="str"))


def _catalog(table: Table) -> pd.DataFrame:
    """A haplotype or interaction holds several variants in a row. They share one locus."""
    columns = [table.require(name) for name in ("CHR_ID", "CHR_POS", "SNPS")]
    table.keep([*columns, trait := table.require("DISEASE/TRAIT")])
    rows = []
    for chroms, positions, snps, named_trait in zip(
        *(table.text(at).tolist() for at in (*columns, trait)), strict=True
    ):
        chrom, position, name = (re.split(r"\s*;\s*| x ", cell) for cell in (chroms, positions, snps))
        for number, each in enumerate(position):
            on = chrom[number] if len(chrom) == len(position) else chrom[0] * (len(set(chrom)) == 1)
            rows.append((on, each, name[number] if len(name) == len(position) else snps, named_trait, snps))
    found = pd.DataFrame(rows, columns=["chrom", "position", "variant", "trait", "locus"], dtype="str")
    return _at(found["chrom"], pd.to_numeric(found["position"], errors="coerce")).join(found.iloc[:, 2:])


def _tabled(table: Table) -> pd.DataFrame:
    chrom, position = (
        table.find("CHR_B", *CHROM_NAMES),
        table.find("BP_B", "pos", "position", "bp", "base_pair_location", "GENPOS"),
    )
    identifier, rsid, bed = table.find(*_IDS), table.find(*_RSIDS), coordinate_columns(table)
    if not table.header and _PLINK_ROW.fullmatch(" ".join(table.first_rows[0])):
        chrom, identifier, position = 0, 1, 3
    elif not table.header and re.fullmatch(r"rs\d+", table.first_rows[0][0]):
        identifier, chrom, position = 0, 1, 2
    elif not table.header:
        alleles = all(re.fullmatch(r"[ACGT-]*", "".join(row[3:4])) for row in table.first_rows)  # as for ANNOVAR
        bed, identifier = [0, 1, 2], None if alleles else 3
    more = {role: at for role, names in (_TEXT | _SHARES).items() if (at := table.find(*names)) is not None}
    table.keep([chrom, position, identifier, rsid, *(bed or []), *more.values()])
    if chrom is not None and position is not None:
        places = table.numbers(position, allow_missing=True, whole=True)
        if (fractions := places % 1 > 0).any():
            raise table.cell_fault(int(fractions.argmax()), position, "is not a position. Save it as plain digits.")
        found = _at(table.text(chrom), places)
    elif bed:
        start, found = table.positions(bed[1]), _at(table.text(bed[0]), table.positions(bed[2]))
        if (backward := start > found["end"]).any():
            raise table.fault("the end is before the start.", int(backward.argmax()))
        found["start"] = np.minimum(start, found["start"])  # start = end is a position counted from 1
    elif position is not None and not table.looks_numeric(position):  # as chr1:1000
        found = _named(table.text(position))
    else:
        found = _named(table.text(table.require(*_IDS)))
    found["variant"] = found["chrom"] + ":" + (found["start"] + 1).astype("Int64").astype("str")
    is_span = found["end"] - found["start"] > 1
    found.loc[is_span, "variant"] += "-" + found["end"][is_span].astype(np.int64).astype("str")
    for column in (column for column in (identifier, rsid) if column is not None):
        found["variant"] = found["variant"].where(table.text(column).isin(["", ".", "NA"]), table.text(column))
    for role, column in more.items():
        found[role] = table.text(column) if role in _TEXT else table.numbers(column, allow_missing=True)
        if role in _SHARES and (wrong := (found[role] < 0) | (found[role] > 1.001)).any():
            raise table.cell_fault(int(wrong.argmax()), column, "is not between 0 and 1.")
    return found


def _has_header(line: str) -> bool:
    """`chr1` names a column in BEDPE files, but here it is data. So is a BED row, whatever its name."""
    if _BED_ROW.match(line):
        return False
    names = {re.sub(r"[\W_]+", "", name).lower() for name in re.split(r"[\t,; ]", line)}
    return bool(
        names & {re.sub(r"[\W_]+", "", name).lower() for name in (*_IDS, *CHROM_NAMES, "CHR_ID") if name != "chr1"}
    )


def read_variants(path: Path, content: bytes | None = None) -> tuple[pd.DataFrame, str | None]:
    """The variants, and the genome build if the file shows it. `content` (UTF-8) stands in for the file's own.

    The columns are variant, chrom, start and end (missing where the file gives no position), and whichever
    of trait, locus, region, allele, gene, gene_id, probability and r2 it has.
    """
    content = read_utf8(path) if content is None else content
    if content.count(b"\n") > MOST_VARIANTS:
        raise InputError(f"{path}: has more than the limit of {MOST_VARIANTS:,} lines. Keep the significant variants.")
    opening = [line for line in content[:2_000_000].decode(errors="ignore").splitlines() if not line.startswith("##")]
    rows = [line for line in opening[:50] if not holds_no_row(line)]
    if not rows:
        raise InputError(f"{path}: has no variants.")
    titled = any(map(_has_header, rows[:_TITLE_LINES]))
    if (titled or any(map(_has_header, opening[: opening.index(rows[0])]))) and len(opening) > 1:
        table = Table(path, titled or None, content)
        if table.find("CHR_ID") is not None and table.find("CHR_POS") is not None:
            return _catalog(table), "hg38"
        found = _tabled(table) if table.header or _BED_ROW.match(rows[0]) else _listed(content.decode().splitlines())
    elif all(map(_BED_ROW.match, rows)) or all(map(_PLINK_ROW.fullmatch, rows)):
        found = _tabled(Table(path, False, content))
    else:
        found = _listed(content.decode().splitlines())
    names = found["variant"].fillna("")
    unplaced = names[found["start"].isna()]
    if (words := unplaced[~unplaced.str.fullmatch(r"rs\d+", case=False)]).size > _MOST_UNREAD * len(found):
        raise InputError(
            f"{path}: is not a list of variants: it holds {listed(words, 4)}. "
            "Give positions such as chr1:1000, rsIDs, BED, VCF, or a table with 'chrom' and 'pos'."
        )
    stated = _BUILD.search(content[:200_000]) or re.search(rb"_[ACGT]+_(b3[78])\b", content[:200_000])
    return found.assign(variant=names), stated[1].decode() if stated else None
