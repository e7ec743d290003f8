"""What a check found: how the files matched, and which were left out."""

from typing import Any

import pandas as pd
from dash import html

from cislink.components.pages.new_study.fields import warning
from cislink.components.view import View
from cislink.components.widgets.accounts import accounts_grid
from cislink.components.widgets.controls import tiles
from cislink.components.widgets.table import Field, Grid, table
from cislink.components.widgets.terms import sentence_list
from cislink.core import numbers
from cislink.core.drafts.contents import Contents
from cislink.core.drafts.status import Status
from cislink.core.errors import listed
from cislink.core.io.readers.recognise import Role
from cislink.core.ledger import Account

_NO_SUCH_SAMPLE = "No cell type has that name. Give one cell type's files the same sample name, or correct the role."
_WHY_UNREAD = {
    Role.CONTACTS: "Beside each map, choose the cell type that it is for.",
    Role.SAMPLES: "A sample sheet describes a panel, and these files make none.",
    Role.EXPRESSION: "No column is named as a cell type is. Correct the sample name beside its peaks.",
    Role.CHAIN: "Under Settings, choose the file that it lifts, and then this as its chain.",
    Role.MOTIFS: "Motifs need the genome's sequence. Add it, or tick it under The study.",
    Role.LABELS: "Cell labels need single-cell counts.",
    **dict.fromkeys((Role.ELEMENTS, Role.BLOCKLIST), "Another tool's links bring their own elements."),
}
_UNMATCHED_CHROMOSOMES = "chromosomes have no annotated gene"


def _headline(check: Status, contents: Contents) -> html.Div:
    def first(start: str) -> Account | None:
        return next((account for account in check.accounts if account.what.startswith(start)), None)

    figures = []
    if samples := first("Samples"):
        figures.append((f"{samples.kept:,} of {samples.given:,}", "Samples paired", "by name, across the two assays"))
    if genes := first("Genes in the annotation"):
        if rows := first("Expression rows"):
            detail = f"of {rows.given:,} with expression and {genes.kept:,} annotated"
            figures.append((numbers.count(rows.kept), "Genes matched", detail))
        else:
            figures.append((numbers.count(genes.kept), "Genes", "in the annotation"))
    if samples or contents.having(Role.PEAKS):  # a panel's or a peak file's unmatched chromosomes are always noted
        strays = any(_UNMATCHED_CHROMOSOMES in notice for notice in check.notices)
        detail = "the others are listed below" if strays else "of those with accessibility"
        figures.append(("Some" if strays else "All", "Chromosomes matched", detail))
    return tiles(*figures)


def what_matched(view: View, check: Status, contents: Contents) -> list[Any]:
    unread: dict[str, list[str]] = {}
    for entry in contents.files:
        if entry.name in check.unread:
            unread.setdefault(_WHY_UNREAD.get(entry.role, _NO_SUCH_SAMPLE), []).append(entry.name)
    cells = pd.DataFrame({"cell": list(check.cells), "files": [", ".join(files) for files in check.cells.values()]})
    made_from = Grid(cells, [Field("cell", "Cell type"), Field("files", "Scored from")])
    return [
        *(warning(f"Left out: {listed(names)}. {why}") for why, names in unread.items()),
        _headline(check, contents),
        *(table(made_from, "run-cells", view) if check.cells else []),
        *table(accounts_grid(check.accounts), "run-matches", view),
        sentence_list(check.notices),
    ]
