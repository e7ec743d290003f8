"""The Run page's table of samples: groups and replicates as proposed from the names, to be corrected in place."""

from collections import Counter
from typing import Any

import pandas as pd
from dash import html

from cislink.components.new_study_routes import address_of
from cislink.components.pages.new_study.fields import remover, text_box
from cislink.components.view import View
from cislink.components.widgets.card import Card
from cislink.components.widgets.table import Field, Grid, table
from cislink.core.drafts.contents import Contents
from cislink.core.drafts.design import GROUP, SAMPLE, Row
from cislink.core.errors import listed
from cislink.core.numbers import counted


def _reading(rows: list[Row], first_of_samples: list[Row]) -> str:
    summary = counted(len(first_of_samples), "sample")
    if len(rows) > len(first_of_samples):
        summary += f" from {len(rows):,} names"
    if sizes := Counter(row.group for row in first_of_samples if row.group):
        summary += f", in {counted(len(sizes), 'group')}: {listed(f'{name} ({n})' for name, n in sizes.items())}"
    return f"{summary}. Rows with the same sample are its replicates. Any two groups or samples can be contrasted."


def _assays(row: Row) -> str:
    if not row.has_accessibility:
        return "Expression only"
    return "Both" if row.expression_name else "Accessibility only"


def _box(row: Row, column: str, value: str) -> html.Label:
    return text_box(f"{column.capitalize()} of {row.name}", "design", address_of(column, row.name), value)


def design_table(view: View, contents: Contents, rows: list[Row]) -> Card:
    first_of_sample = {row.sample: row for row in reversed(rows)}

    def group(row: Row) -> Any:
        if first_of_sample[row.sample] is row:
            return _box(row, GROUP, row.group)
        return html.Span("As above", className="run-small")

    def covariate(column: str) -> Field:
        return Field(f"covariate {column}", column, lambda row: _box(row, column, row.covariates[column]))

    fields = [
        Field("name", "Name in the files", lambda row: row.name),
        Field("assays", "Assays", _assays),
        Field("sample box", "Sample", lambda row: _box(row, SAMPLE, row.sample)),
        Field("group box", "Group", group),
        *map(covariate, contents.covariates),
    ]
    grid = Grid(
        pd.DataFrame({"row": rows}),
        fields,
        page_size=12,
        complete=lambda shown: shown.assign(**{field.name: shown["row"] for field in fields}),
    )
    added = [html.Span([column, remover("covariate", column)], className="run-chip") for column in contents.covariates]
    adder = text_box("Add a covariate", "covariate", "", "", "Such as donor or batch")
    return Card(
        table(grid, "run-design", view),
        below=html.Div([adder, *added], className="run-covariates"),
        reading=_reading(rows, list(reversed(first_of_sample.values()))),
    )
