"""Lists of variants, pasted or in a file: which layout they have, and which genome build they show."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from cislink.core import builds
from cislink.core.errors import InputError, listed
from cislink.core.io.readers.variant_names import POSITION, RSID, from_names
from cislink.core.io.readers.variant_tables import (
    CHROMOSOME_COLUMNS,
    EQUAL_WEIGHTS,
    NAME_COLUMNS,
    PLINK_ROW,
    ShownBuild,
    VariantFile,
    from_catalog,
    from_table,
)
from cislink.core.io.text.files import read_utf8
from cislink.core.io.text.layout import holds_no_row
from cislink.core.io.text.table import Table, plain_name

MOST_VARIANTS = 20_000_000
_OPENING_BYTES, _OPENING_ROWS, _TITLE_LINES = 2_000_000, 50, 8
_MOST_UNREAD = 0.9  # the share of entries that are neither a position nor an rsID
_VARIANT = re.compile(rf"{RSID}$|{POSITION}")
_BED_ROW = re.compile(r"[^\s:]+[\s,;]+-?\d+[\s,;]+-?\d+([\s,;]|$)")
_SPACED_POSITION = re.compile(rf"(?!{RSID}\b)[\w.]+[\s,;]+-?\d+(\s.*)?")
_SEPARATOR = re.compile(r"[\s;]+|,(?!\d{3}\b)")
# `chr1` names a column in BEDPE files, but here it is data.
_CHROMOSOME_HEADINGS = {plain_name(name) for name in CHROMOSOME_COLUMNS} - {"chr1"}
_NAME_HEADINGS = {plain_name(name) for name in NAME_COLUMNS}


def _fields(line: str) -> list[str]:
    line = line.strip().lstrip("# ")
    return [field.strip('" ') for field in (line.split("\t") if "\t" in line else _SEPARATOR.split(line))]


def _cell_count(row: str) -> int:
    """With the empty cells between semicolons or commas."""
    return max(len(_fields(row)), row.count(";") + 1, row.count(",") + 1 if ",," in row or row.endswith(",") else 0)


def _is_header(line: str, below: list[str]) -> bool:
    """Whether a line names the columns of the rows below. A remark that only mentions a SNP does not."""
    headings = [plain_name(field) for field in _fields(line)]
    if _BED_ROW.match(line) or len(headings) < 2:
        return False
    # R leaves its column of row names out of the header, and a row may end in empty cells.
    rows = [_fields(row) for row in below if "\t" in line or _cell_count(row) >= len(headings)]
    if _CHROMOSOME_HEADINGS.intersection(headings):
        return bool(rows)
    if not _NAME_HEADINGS.intersection(headings):
        return False
    if not any(_VARIANT.match(field) for fields in rows for field in fields):
        return False
    is_plain_list = all(_SPACED_POSITION.fullmatch(row) or all(map(_VARIANT.match, _fields(row))) for row in below)
    all_name_columns = all(heading in _NAME_HEADINGS or heading.startswith("pos") for heading in headings)
    return "\t" in line or not is_plain_list or (all_name_columns and not holds_no_row(line))


def _header_of(opening: list[str]) -> str | None:
    """The header among the first lines, be it marked as a remark."""
    rows = [number for number, line in enumerate(opening) if not holds_no_row(line)]
    for number in range(min(rows[0] + _TITLE_LINES, rows[-1])):
        below = [opening[row] for row in rows if row > number][:_OPENING_ROWS]
        if _is_header(opening[number], below):
            return opening[number]
    return None


def _entries(line: str) -> list[str]:
    """The variants on one line of a plain list. A line with none stays whole, as one entry that cannot be placed."""
    if _SPACED_POSITION.fullmatch(line):
        return [re.sub(r"[\s,;]+", ":", line)]
    words = [word for word in _SEPARATOR.split(line) if word]
    return words if len(words) == 1 or any(map(_VARIANT.match, words)) else [line]


def _from_list(lines: list[str]) -> VariantFile:
    entries = [entry for line in lines for entry in _entries(line.strip().strip('"'))]
    if entries and plain_name(entries[0]) in _NAME_HEADINGS:
        del entries[0]
    return VariantFile(from_names(pd.Series(entries, dtype="str")))


def _from_bare_rows(path: Path, content: bytes, rows: list[str], weights: str | None) -> VariantFile:
    """A file without a header: BED, PLINK, or a plain list."""
    rows = [row.replace('"', "") for row in rows]
    if all(map(_BED_ROW.match, rows)) or all(map(PLINK_ROW.fullmatch, rows)):
        return from_table(Table(path, False, content), weights)
    lines = [line for line in content.decode().splitlines() if not holds_no_row(line)]
    if 2 * sum(bool(_BED_ROW.match(row)) for row in rows) < len(rows):
        return _from_list(lines)
    bed = from_table(Table(path, False, "\n".join(filter(_BED_ROW.match, lines)).encode()), weights)
    rest = _from_list([line for line in lines if not _BED_ROW.match(line)]).rows
    return replace(bed, rows=pd.concat([bed.rows, rest], ignore_index=True))


def _build_in_remarks(remarks: str) -> ShownBuild | None:
    """Lengths come first, since programs that lift a VCF often leave its other lines as they were."""
    lengths = {}
    for contig in re.findall(r"(?m)^##contig=<(.*)>", remarks):
        name, length = re.search(r"\bID=([^,]+)", contig), re.search(r"\blength=(\d{1,12})", contig)
        if name and length:
            lengths[name[1]] = int(length[1])
    if build := builds.build_with_lengths(lengths):
        return ShownBuild(build, "its header gives that build's chromosome lengths")
    for line in re.findall(r"(?im)^##(?:reference|assembly|contig|genome.?build)=(.*)", remarks):
        # A path may pass through a folder that is named for another build.
        if build := builds.build_named_in(line.rpartition("/")[2]) or builds.build_named_in(line):
            return ShownBuild(build, "its header names that build")
    return None


def _build_in_names(rows: pd.DataFrame) -> ShownBuild | None:
    """GTEx ends a variant's name with its build. That says nothing of positions that were lifted since."""
    first = rows.head(_OPENING_ROWS)
    names = first.get("identifier", first["variant"]).fillna("")
    endings = names[from_names(names)["start"] == first["start"]].str.extract(r"_(b3[78])$")[0].dropna()
    if endings.empty:
        return None
    return ShownBuild(builds.build_of(endings.iloc[0]), f"its variants' names end in {endings.iloc[0]}")


def read_variants(path: Path, content: bytes | None = None, weights: str | None = None) -> VariantFile:
    """`content` (UTF-8) stands in for the file's own, and `weights` names the column that should give them."""
    content = read_utf8(path) if content is None else content
    if content.count(b"\n") > MOST_VARIANTS:
        raise InputError(f"{path}: has more than the limit of {MOST_VARIANTS:,} lines. Keep the significant variants.")
    text = content[:_OPENING_BYTES].decode(errors="ignore")
    opening = [line for line in text.splitlines() if not line.startswith("##")][: 10 * _OPENING_ROWS]
    rows = [line for line in opening if not holds_no_row(line)][:_OPENING_ROWS]
    if not rows:
        raise InputError(f"{path}: has no variants.")
    if header := _header_of(opening):
        table = Table(path, None if holds_no_row(header) else True, content)
        is_catalog = table.find("CHR_ID") is not None and table.find("CHR_POS") is not None
        file = from_catalog(table) if is_catalog else from_table(table, weights)
    else:
        file = _from_bare_rows(path, content, rows, weights)
    if weights not in (None, EQUAL_WEIGHTS) and not file.weight_columns:
        raise InputError(f"{path}: has no column '{weights}' to give the weights.")

    variants = file.rows.assign(variant=file.rows["variant"].fillna(""))
    without_position = variants["variant"][variants["start"].isna()]
    unread = without_position[~without_position.str.fullmatch(RSID)]
    if variants.empty or len(unread) > _MOST_UNREAD * len(variants):
        raise InputError(
            f"{path}: is not a list of variants: it holds {listed(unread.str[:40], 4)}. "
            "Give positions such as chr1:1000, rsIDs, BED, VCF, or a table with 'chrom' and 'pos'."
        )
    return replace(file, rows=variants, build=file.build or _build_in_remarks(text) or _build_in_names(variants))
