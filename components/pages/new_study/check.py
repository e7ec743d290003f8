"""What the Run page shows before anything runs: what matched, and the methods now possible."""

from typing import Any

import pandas as pd
from dash import html

from cislink.components.pages.new_study.files import does, menu, text_box
from cislink.components.view import View
from cislink.components.widgets.accounts import accounts_grid
from cislink.components.widgets.controls import tiles
from cislink.components.widgets.table import Field, Grid, table
from cislink.components.widgets.terms import attributes, explained, sentence_list
from cislink.core import numbers
from cislink.core.drafts import compose
from cislink.core.drafts.draft import Contents
from cislink.core.drafts.status import Possible, Status
from cislink.core.errors import listed
from cislink.core.io.readers.recognise import Role
from cislink.core.ledger import Account

# What a method lacks, in the study file's words and then in the page's.
_NEEDS = {
    "a [panel]": "accessibility for many samples",
    "a [panel] with expression": "accessibility and expression for many samples",
    "a cell type under [[cells]]": "one cell type's peaks or signal",
    "a cell type with 'expression' under [[cells]]": "one cell type's peaks and expression",
}
_NO_SUCH_SAMPLE = "No cell type has that name. Give one cell type's files the same sample name, or correct the role."
_WHY_UNREAD = {
    Role.CONTACTS: "Beside each map, choose the cell type that it is for.",
    Role.SAMPLES: "A sample sheet describes a panel, and these files make none.",
    Role.EXPRESSION: "An expression matrix is for a panel. A cell type takes a file of its own expression.",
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


def matches(view: View, check: Status, contents: Contents) -> list[Any]:
    unread: dict[str, list[str]] = {}
    for entry in contents.files:
        if entry.name in check.unread:
            unread.setdefault(_WHY_UNREAD.get(entry.role, _NO_SUCH_SAMPLE), []).append(entry.name)
    cells = pd.DataFrame([(name, ", ".join(own)) for name, own in check.cells.items()], columns=["cell", "files"])
    made_from = Grid(cells, [Field("cell", "Cell type"), Field("files", "Scored from")])
    return [
        *(html.P(f"Left out: {listed(names)}. {why}", className="run-warning") for why, names in unread.items()),
        _headline(check, contents),
        *(table(made_from, "run-cells", view) if check.cells else []),
        *table(accounts_grid(check.accounts), "run-matches", view),
        sentence_list(check.notices),
    ]


def _method(method: Possible, chosen: bool) -> html.Li:
    words = [html.Strong(method.title), html.Span(explained(method.about), className="run-small")]
    marks = does("method", method.name, "" if chosen else "yes") if method.optional else {}
    state = attributes(role="checkbox", aria_checked=str(chosen).lower(), disabled=not method.optional)
    return html.Li(html.Button([html.Span(className="run-tick"), html.Span(words)], **marks, **state))


def methods(check: Status, contents: Contents) -> list[Any]:
    possible = [each for each in check.methods if not each.needs]
    waiting: dict[str, list[str]] = {}
    for each in check.methods:
        if each.needs:
            waiting.setdefault(_NEEDS.get(each.needs, each.needs), []).append(each.title)
    items = [_method(each, not each.optional or each.name not in contents.skipped) for each in possible]
    others = [html.Li(f"{listed(titles)} would need {needs}.") for needs, titles in waiting.items()]
    return [html.Ul(items, className="run-methods"), html.Ul(others, className="run-waiting")]


def settings(contents: Contents) -> html.Div:
    def choice(label: str, key: str, options: dict[str, str], chosen: str) -> html.Div:
        return html.Div([html.Span(label), menu(label, "choose", key, options, chosen)], className="run-field")

    from_file = bool(contents.having(Role.STUDY))
    hints = ("As the study file says",) * 2 if from_file else (compose.DEFAULT_NAME, "Such as hg38")
    fields: list[Any] = [
        text_box("Name", "choose", "name", contents.name, hints[0]),
        text_box("Genome", "choose", "genome", contents.genome, hints[1]),
    ]
    if from_file:
        return html.Div(fields, className="run-settings")
    if compose.may_be_panel(contents):
        designs = {"panel": "One panel, compared across samples", "cells": "Cell types, each scored alone"}
        fields.append(choice("The samples are", "design", designs, compose.design_of(contents)))
    if compose.cell_names(contents):
        fields.append(choice("Assay", "assay", {"atac": "ATAC", "dnase": "DNase"}, compose.assay_of(contents)))
    if contents.having(Role.CONTACTS) and not contents.having(Role.DOMAINS):
        domains = {"window": "None", "call": "Call them from the map"}
        fields.append(choice("Domains", "domains", domains, contents.domains or "window"))
    return html.Div(fields, className="run-settings")
