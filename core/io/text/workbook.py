"""Which sheet of a workbook holds its table, where others hold a title page, a legend or nothing."""

import re
from pathlib import Path
from typing import Any

from cislink.core.errors import InputError, listed
from cislink.core.io.text.layout import is_number

_OPENING_ROWS = 50
_NOTES = re.compile(r"read ?me|notes?|info(rmation)?|legend|about|description|summary|contents|cover|index|key", re.I)
_LABELS = re.compile(r"sample([ _]?(id|name))?|(cell_)?barcodes?", re.I)  # these head tables that need no numbers


def sheet_of_table(path: Path, book: Any) -> Any:
    """The first sheet if it holds data, or else the only one that does."""
    openings = {sheet: _opening(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    filled = [sheet for sheet, rows in openings.items() if rows] or book.worksheets
    named_as_data = [sheet for sheet in filled if not _NOTES.fullmatch(sheet.title.strip())] or filled
    tables = [sheet for sheet in named_as_data if _holds_data(openings.get(sheet, []))]
    if len(tables) > 1 and tables[0] is not filled[0]:
        names = listed(sheet.title for sheet in tables)
        raise InputError(f"{path}: has tables on several sheets ({names}). Move the right one to the front.")
    return (tables or named_as_data)[0]


def _opening(sheet: Any) -> list[list[str]]:
    """The filled cells of the first rows that have any."""
    rows = sheet.iter_rows(max_row=_OPENING_ROWS, values_only=True)
    return [cells for row in rows if (cells := [str(cell) for cell in row if cell is not None])]


def _holds_data(rows: list[list[str]]) -> bool:
    wide = [row for row in rows if len(row) > 1]
    if len(wide) < 2:
        return False
    with_numbers = sum(any(map(is_number, row)) for row in wide)
    return 2 * with_numbers >= len(wide) or any(map(_LABELS.fullmatch, wide[0]))
