"""The table. Sorting and paging are in the address, so the server sends one page of rows at a time."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
from dash import html

from cislink.components.view import View, target
from cislink.components.widgets.controls import go
from cislink.components.widgets.terms import attributes, meaning_of
from cislink.core import numbers
from cislink.core.schema import LINK_COLUMNS


@dataclass(frozen=True)
class Field:
    """A column as shown. One of the link table's needs only its name."""

    name: str
    label: str = ""
    show: Callable[[Any], Any] = numbers.written  # a present value to text or a component
    meaning: str = ""


@dataclass(frozen=True)
class Grid:
    rows: pd.DataFrame  # in their default order; downloaded whole
    fields: list[Field]
    reading: str = ""
    opens: Callable[[pd.Series], str] | None = None  # a row's target
    is_chosen: Callable[[pd.Series], bool] | None = None
    page_size: int = 10
    # Adds the columns that are too slow to make for every row, to a page of rows or to the download.
    complete: Callable[[pd.DataFrame], pd.DataFrame] = lambda rows: rows


def _alignment(numeric: bool) -> str:
    return "number" if numeric else ""


def _heading(field: Field, name: str, grid: Grid, order: str, numeric: bool) -> html.Th:
    known = LINK_COLUMNS.get(field.name)
    label = field.label or (known.label if known else field.name.replace("_", " ").capitalize())
    meaning = field.meaning or (known.meaning if known else meaning_of(label))
    direction = {field.name: "ascending", f"-{field.name}": "descending"}.get(order)
    tip = attributes(data_tip=meaning)
    if field.name in grid.rows and len(grid.rows) > 1:
        descend = direction == "ascending" or (direction is None and numeric)
        next_order = f"-{field.name}" if descend else field.name
        content: html.A | html.Span = go(label, target(**{f"{name}.sort": next_order}), **tip)
    else:
        content = html.Span(label, **tip)
    return html.Th(content, scope="col", className=_alignment(numeric), **attributes(aria_sort=direction))


def _row(grid: Grid, row: pd.Series, numeric: list[bool]) -> html.Tr:
    cells = [numbers.MISSING if pd.isna(row[field.name]) else field.show(row[field.name]) for field in grid.fields]
    to = grid.opens(row) if grid.opens else None
    if to:
        cells[0] = go(cells[0], to)
    chosen = bool(grid.is_chosen and grid.is_chosen(row))
    columns = [html.Td(cell, className=_alignment(right)) for cell, right in zip(cells, numeric, strict=True)]
    return html.Tr(columns, className="chosen" if chosen else "", **attributes(data_go=to or None))


def _pager(name: str, page: int, pages: int, first: int, shown: int, total: int) -> html.Div:
    def step(text: str, to: int) -> html.A | html.Span:
        return go(text, target(**{f"{name}.page": to})) if 1 <= to <= pages else html.Span(text, className="off")

    place = html.Span(f"{first + 1:,}–{first + shown:,} of {total:,}")
    return html.Div([place, step("Previous", page - 1), step("Next", page + 1)], className="pager")


def table(grid: Grid, name: str, view: View) -> list[Any]:
    """`name` prefixes the table's two keys in the address."""
    rows, order = grid.rows, view.get(f"{name}.sort")
    pages = max(math.ceil(len(rows) / grid.page_size), 1)
    page = int(min(max(view.number(f"{name}.page", 1), 1), pages))
    window = slice((page - 1) * grid.page_size, page * grid.page_size)
    if (column := order.removeprefix("-")) in rows:
        values = rows[column].reset_index(drop=True)
        rows = rows.take(values.sort_values(ascending=column == order, kind="stable").index[window])
    else:
        rows = rows.iloc[window]
    rows = grid.complete(rows)
    numeric = [rows[field.name].dtype.kind in "iuf" for field in grid.fields]
    head = [_heading(field, name, grid, order, right) for field, right in zip(grid.fields, numeric, strict=True)]
    body = [_row(grid, row, numeric) for _, row in rows.astype(object).iterrows()]
    drawn = html.Div(html.Table([html.Thead(html.Tr(head)), html.Tbody(body)]), className="table")
    return [drawn, _pager(name, page, pages, window.start, len(rows), len(grid.rows))] if pages > 1 else [drawn]
