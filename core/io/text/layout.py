"""Finding a text table's delimiter, header and first row from its opening lines."""

import csv
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

_DELIMITERS = "\t;, "
_NUMBER = re.compile(r"[-+−]?(\d(?:[\d.,]|[ '’\xa0\u202f](?=\d{3}))*|[.,]\d+)([eE][-+]?\d+)?")
_FAILED_NUMBER = re.compile(r"-?[Ii]nf(inity)?|#[A-Z/\d]+[!?]")  # the latter as spreadsheets write errors
_REMARK = re.compile(r"""\s*"?(#|track[\s"]|browser\s|sep=.\s*$)""")
_HASH = re.compile(r'^("?)#[# ]*')
MISSING = ["", ".", "NA", "NaN", "nan", "N/A", "n/a", "#N/A", "null", "NULL", "None"]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    width: int
    header: list[str] | None
    skipped_lines: int
    rows: list[list[str]]  # the first few


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text.strip()) is not None


def holds_no_row(line: str) -> bool:
    return not line.strip(_DELIMITERS + '"\r') or _REMARK.match(line) is not None


def _fields(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = " ".join(line.split())
    fields = next(csv.reader([line], delimiter=delimiter)) if '"' in line else line.split(delimiter)
    return [field.strip() for field in fields]


def _shape(lines: list[str]) -> tuple[str, int]:
    """The first delimiter that splits most of the lines, and the usual number of fields."""
    for delimiter in _DELIMITERS:
        widths = [len(_fields(line, delimiter)) for line in reversed(lines)]
        split = [width for width in widths if width > 1]
        if len(split) * 2 >= len(widths) and (delimiter == "\t" or widths[0] > 1):
            return delimiter, Counter(split).most_common(1)[0][0]
    return "\t", 1


def _filled(fields: list[str]) -> int:
    return sum(map(bool, fields))


def _stands_for_number(cell: str) -> bool:
    """A first row with a spoilt number is data, and must not vanish as a header."""
    return is_number(unicodedata.normalize("NFKC", cell)) or cell in MISSING or bool(_FAILED_NUMBER.fullmatch(cell))


def _names_columns(first: list[str], rows: list[list[str]]) -> bool:
    """Whether `first` has words above every column of numbers, as no row of data would."""
    above_numbers = [
        name
        for name, *cells in zip(first, *rows, strict=False)
        if any(map(is_number, cells)) and all(is_number(cell) or cell in MISSING for cell in cells)
    ]
    worded = [name for name in above_numbers if not _stands_for_number(name)]
    if not above_numbers:
        return not any(map(is_number, first))
    return len(worded) * 2 > len(above_numbers)


def _has_positions(fields: list[str]) -> bool:
    return len(fields) >= 3 and all(map(is_number, fields[1:3]))


def find_layout(lines: list[str], header: bool | None) -> Layout | None:
    """The layout, or None where the lines hold no row. With `header` None, the lines decide."""
    numbers = [number for number, line in enumerate(lines) if not holds_no_row(line)]
    if not numbers:
        return None
    delimiter, width = _shape([lines[number] for number in numbers[-30:]])
    rows = [_fields(lines[number], delimiter) for number in numbers[:40]]
    usual = min(map(_filled, rows[len(rows) // 2 :]))

    def is_title(fields: list[str], below: list[str]) -> bool:
        if _has_positions(fields) and _has_positions(below):  # a row of data that lacks fields must not vanish
            return False
        sparse = _filled(fields) * 2 <= usual
        if width == 2:
            return bool(header is not False and sparse and fields[0]) and not any(map(is_number, below))
        return len(fields) < width - 1 or (sparse and width > 2)

    while len(rows) > 1 and is_title(*rows[:2]):
        del rows[0], numbers[0]
    remarks = [_fields(_HASH.sub(r"\1", line), delimiter) for line in lines[: numbers[0]] if _HASH.match(line)]
    remarked = next((fields for fields in reversed(remarks) if len(fields) == width), None)
    # R leaves the column of row names out of its header; a script may end only the rows with a delimiter.
    lacks_a_name = len(rows[0]) == width - 1 and (header or not any(map(is_number, rows[0])))
    looks_like_header = header is not False and _names_columns(rows[0], rows[1:])
    if not (lacks_a_name or looks_like_header or (header and not remarked)):
        return Layout(delimiter, width, remarked, numbers[0], rows)
    names = rows[0]
    if lacks_a_name:
        last_column_is_blank = not any(fields[-1] for fields in rows[1:])
        names = [*names, ""] if last_column_is_blank else ["", *names]
    return Layout(delimiter, width, names, numbers[0] + 1, rows[1:])
