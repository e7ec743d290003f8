"""The one reader of delimited text. Every other reader asks it for columns of text or numbers."""

import itertools
import re
from collections.abc import Generator, Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from cislink.core import limits
from cislink.core.errors import InputError, listed
from cislink.core.io.text.files import line_chunks, read_utf8
from cislink.core.io.text.layout import MISSING, find_layout, holds_no_row, is_number
from cislink.core.io.text.numerals import AmbiguousNumber, BadNumber, to_numbers

_OPENING_LINES = 400
_FIRST_LINE = re.compile(rb"([^\r\n]*)(?:\r\n|\n|\r|\Z)")


class OnlyHeader(InputError):
    """The table names its columns, and lists nothing."""


class StrayCell(InputError):
    """One cell is at fault in a column of numbers, so the file is still of the kind that it seems."""


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()


class Table:
    """A text table as people save it: packed or not, any delimiter, with titles, remarks and blank rows.

    Columns are addressed by position, and parsed on first use.
    """

    def __init__(
        self, path: Path, header: bool | None = None, content: bytes | None = None, lines_before: int = 0
    ) -> None:
        """`header` None lets the file decide. `content` (UTF-8) stands in for the file's own, after `lines_before`."""
        self.path = path
        self._lines_before = lines_before
        self._content = read_utf8(path) if content is None else content
        opening, rows = [], 0
        for line in _FIRST_LINE.finditer(self._content):
            opening.append(line)
            if not line[1].startswith(b"#"):
                rows += 1
            if rows == _OPENING_LINES:
                break
        layout = find_layout([line[1].decode() for line in opening], header)
        if layout is None:
            raise InputError(f"{path}: has no rows of data.")
        if not layout.rows:
            raise OnlyHeader(f"{path}: has no rows of data.")
        if layout.header and any(layout.header[layout.width :]):
            raise self.fault(f"its header names {len(layout.header)} columns, but its rows have {layout.width}.")
        self.header = layout.header and layout.header[: layout.width]
        self.width, self.first_rows = layout.width, layout.rows
        self._layout = layout
        self._body_start = opening[layout.skipped_lines].start()
        self._wanted: set[int] = set(range(self.width))

    def __len__(self) -> int:
        return self._cells.num_rows

    def keep(self, columns: Iterable[int | None]) -> None:
        """Parse only these columns, which is faster. Call it before reading any."""
        self._wanted = {0, *(column for column in columns if column is not None)}

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that the header has, whatever its case and punctuation."""
        header = [plain_name(name) for name in self.header or []]
        return next((header.index(plain_name(name)) for name in names if plain_name(name) in header), None)

    def has(self, *names: str) -> bool:
        return self.find(*names) is not None

    def require(self, *names: str) -> int:
        if (column := self.find(*names)) is None:
            raise self.fault(f"needs a column named '{names[0]}'. Its header has {listed(self.header or [], 12)}.")
        return column

    def looks_numeric(self, column: int) -> bool:
        """Whether most of the column's first cells are numbers."""
        cells = [row[column] for row in self.first_rows if column < len(row) and row[column] not in MISSING]
        return sum(map(is_number, cells)) * 2 > len(cells)

    def first_positions(self, column: int) -> np.ndarray:
        """Of `first_rows`, without parsing the rest. All are NaN if any is not a number."""
        cells = pa.chunked_array([[row[column] if column < len(row) else "" for row in self.first_rows]], pa.string())
        try:
            return to_numbers(cells, self._layout.delimiter, whole=True)
        except BadNumber:
            return np.full(len(cells), np.nan)

    def text(self, column: int) -> pd.Series:
        return pd.Series(pc.utf8_trim_whitespace(self._cells[str(column)]), dtype="str")

    def categories(self, column: int) -> pd.Categorical:
        """Text with few distinct values, such as chromosome names."""
        return pc.utf8_trim_whitespace(self._cells[str(column)]).dictionary_encode().to_pandas().array

    def numbers(self, column: int, allow_missing: bool = False, whole: bool = False) -> np.ndarray:
        """The column as floats. A blank or NA cell is a fault, or NaN where that is allowed."""
        cells = self._cells[str(column)]
        try:
            values = to_numbers(cells, self._layout.delimiter, whole)
        except BadNumber as error:
            raise self.cell_fault(error.row, column, "is not a number.") from error
        except AmbiguousNumber as error:
            cure = "could be a decimal or a thousand. Save numbers with a decimal point and no other mark."
            raise self.cell_fault(error.row, column, cure) from error
        bad = np.isinf(values) if allow_missing else ~np.isfinite(values)
        if bad.any():
            cure = "is missing or infinite, and cannot stand for 0. Fill the cell in, or remove its row."
            raise self.cell_fault(int(bad.argmax()), column, cure)
        return values

    def positions(self, column: int) -> np.ndarray:
        values = self.numbers(column, whole=True)
        bad = (values < 0) | (values > limits.POSITION) | (values != np.rint(values))
        if bad.any():
            raise self.cell_fault(int(bad.argmax()), column, "is not a position on a chromosome.")
        return values.astype(np.int64)

    def fault(self, cause: str, row: int | None = None) -> InputError:
        line = "" if row is None else f", line {self._line_number(row):,}"
        return InputError(f"{self.path}{line}: {cause}")

    def cell_fault(self, row: int, column: int, cause: str) -> InputError:
        name = f"'{self.header[column]}'" if self.header and self.header[column:] else column + 1
        fault = self.fault(f"'{self._cells[str(column)][row].as_py()[:60]}' in column {name} {cause}", row)
        cell_is_odd = self.looks_numeric(column) and not is_number(self._cells[str(column)][row].as_py())
        return StrayCell(str(fault)) if cell_is_odd else fault

    def _body_lines(self) -> Iterable[tuple[int, str]]:
        lines = (line[1].decode() for line in _FIRST_LINE.finditer(self._content, self._body_start))
        return enumerate(lines, self._lines_before + self._layout.skipped_lines + 1)

    def _line_number(self, row: int) -> int:
        numbers = (number for number, line in self._body_lines() if not holds_no_row(line))
        return next(itertools.islice(numbers, row, None), 0)

    @cached_property
    def _cells(self) -> pa.Table:
        body = memoryview(self._content)[self._body_start :]
        if self._layout.delimiter == " ":
            body = memoryview(re.sub(rb"(?m)^ | (?=\r?$)", b"", re.sub(rb"[ \t]+", b" ", body)))
        ragged: list[csv.InvalidRow] = []

        def skip_or_stop(row: csv.InvalidRow) -> str:
            if holds_no_row(row.text):
                return "skip"
            ragged.append(row)
            return "error"

        wanted = [str(column) for column in sorted(self._wanted)]
        try:
            cells = csv.read_csv(
                pa.py_buffer(body),
                csv.ReadOptions(
                    column_names=[str(column) for column in range(self.width)],
                    block_size=2**23,
                    use_threads=False,
                ),
                csv.ParseOptions(delimiter=self._layout.delimiter, invalid_row_handler=skip_or_stop),
                csv.ConvertOptions(column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted),
            )
        except pa.ArrowInvalid as error:
            if not ragged:
                raise self.fault(f"cannot be read as a table ({error}).") from error
            text = ragged[0].text
            line = next((number for number, line in self._body_lines() if line.split() == text.split()), 0)
            raise InputError(
                f"{self.path}, line {line:,}: has {ragged[0].actual_columns} fields where the others "
                f"have {self.width}: '{text[:60]}'. The file may be cut off, or two files joined."
            ) from error
        return _without_empty_rows(cells)


def table_chunks(path: Path, header: bool | None = None) -> Generator[Table]:
    """A file that need not fit in memory, as one table after another. Only the first can have a header."""
    lines_before = 0
    for chunk in line_chunks(path):
        yield Table(path, False if lines_before else header, chunk, lines_before)
        lines_before += chunk.count(b"\n")


def _without_empty_rows(cells: pa.Table) -> pa.Table:
    """Drops remarks, and the rows of bare delimiters that spreadsheets leave."""
    first = cells.column(0)
    skip = pc.equal(first, "")
    if pc.any(skip).as_py():
        for column in cells.columns[1:]:
            skip = pc.and_(skip, pc.equal(pc.utf8_trim_whitespace(column), ""))
    skip = pc.or_(skip, pc.and_not(pc.starts_with(first, "#"), pc.equal(first, "#N/A")))
    return cells.filter(pc.invert(skip)) if pc.any(skip).as_py() else cells
