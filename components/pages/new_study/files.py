"""The Run page's files: where they are dropped, what each was taken for, and its first rows."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from dash import dcc, html

from cislink.components.view import View, target
from cislink.components.widgets.controls import go, note
from cislink.components.widgets.table import Field, Grid, table
from cislink.components.widgets.terms import attributes
from cislink.core import limits
from cislink.core.commands.summary import counted
from cislink.core.drafts.compose import EVERY_CELL, NO_CELL, cell_names, map_owner
from cislink.core.drafts.draft import PER_SAMPLE, SCALES, Contents, Draft, Entry, size_text
from cislink.core.io.readers.recognise import Role

ROLES = {
    Role.GENES: "Gene annotation",
    Role.PEAKS: "Peaks of one sample",
    Role.ACCESSIBILITY: "Accessibility matrix",
    Role.EXPRESSION: "Expression matrix",
    Role.QUANTIFICATION: "Expression of one sample",
    Role.SIGNAL: "ATAC or DNase signal",
    Role.H3K27AC: "H3K27ac signal",
    Role.SINGLE_CELL: "Single-cell counts",
    Role.LABELS: "Cell labels",
    Role.SAMPLES: "Sample sheet",
    Role.DOMAINS: "Domains",
    Role.CONTACTS: "Contact map or loops",
    Role.ELEMENTS: "Elements",
    Role.BLOCKLIST: "Block list",
    Role.IMPORT: "Another tool's links",
    Role.CRISPR: "CRISPR results",
    Role.GWAS: "GWAS variants",
    Role.EQTL: "eQTL pairs",
    Role.GENE_SETS: "Gene sets",
    Role.STUDY: "Study file",
    Role.UNUSED: "Not used",
}
_SCALE_NAMES = {"counts": "Counts", "linear": "Linear", "tpm": "TPM or FPKM", "log2": "log2"}
_EFFECTS = {"": "Unstated", "enhancer": "Enhancers", "silencer": "Silencers"}
_RECIPES = [
    ("Always", "A gene annotation: GTF, GFF3 or BED."),
    ("One cell type", "Its ATAC or DNase peaks. Expression, H3K27ac and reads add methods and accuracy."),
    ("Many samples", "Peak files or an accessibility matrix, with an expression matrix or RSEM files."),
    ("Single cells", "A multiome as 10x .h5 or .h5ad, with a table of cell labels."),
    ("If you have them", "Domains, Hi-C, a sample sheet, a block list, another tool's links, or a study.toml."),
]


def does(action: str, name: str = "", value: str | None = None) -> dict[str, Any]:
    """Marks a control for assets/run.js, which sends the action to components/new_study_routes.py."""
    return attributes(data_run=action, data_name=name, data_value=value)


def button(text: str, action: str, name: str = "", value: str = "", kind: str = "", **more: Any) -> html.Button:
    return html.Button(text, className=f"button {kind}", **does(action, name, value), **more)


def menu(label: str, action: str, name: str, options: Mapping[Any, str], chosen: str) -> html.Select:
    items = [html.Option(text, value=str(value), selected=value == chosen) for value, text in options.items()]
    return html.Select(items, key=f"{name}={chosen}", **does(action, name), **attributes(aria_label=label))


def text_box(label: str, action: str, name: str, value: str, hint: str = "") -> html.Label:
    box = dcc.Input(value=value, placeholder=hint, type="text", autoComplete="off", spellCheck=False, maxLength=200)
    return html.Label([html.Span(label), box], className="run-field", **does(action, name))


def pairs(rows: Iterable[tuple[str, object]]) -> html.Dl:
    return html.Dl([html.Div([html.Dt(label), html.Dd(str(text))]) for label, text in rows], className="run-pairs")


def drop_zone(first: bool) -> list[Any]:
    choices = [button("Choose files", "pick", kind="primary" * first), button("Choose a folder", "pick", "folder")]
    words = [
        html.Strong("Drop files or a folder here" if first else "Drop more files here"),
        html.Span("Each is recognised by its content. Nothing leaves this computer."),
    ]
    zone = html.Div(
        [html.Div(words), html.Div(choices, className="run-buttons")], className="run-drop" + " first" * first
    )
    box = dcc.Input(type="text", placeholder="A file, a folder of files, or a results folder", spellCheck=False)
    by_path = html.Form(
        [html.Label([html.Span("Or give a path"), box], className="run-field"), html.Button("Add", className="button")],
        className="run-path",
    )
    parts = [html.Div([zone, by_path], className="run-intake" + " first" * first), html.Output(className="run-uploads")]
    if not first:
        return parts
    most = (
        f"Dropped files are copied: up to {size_text(limits.UPLOAD_FILE_BYTES)} each, and "
        f"{size_text(limits.DRAFT_BYTES)} or {limits.DRAFT_FILES:,} files a study. A path is read where it lies."
    )
    return [*parts, html.H3("What to bring"), pairs(_RECIPES), note(most)]


def _cell_menu(entry: Entry, contents: Contents) -> list[Any]:
    """Whose map or links the file holds."""
    if not (cells := cell_names(contents)):
        return []
    if entry.role is Role.CONTACTS:
        others, chosen = {EVERY_CELL: "Every cell type", NO_CELL: "No cell type"}, map_owner(entry, contents, cells)
    else:
        others, chosen = {"": "As the file says"}, entry.cell if entry.cell in cells else ""
    options = others | {cell: cell for cell in cells}
    return [html.Span("For"), menu(f"Cell type of {entry.name}", "cell", entry.name, options, chosen)]


def _detail(entry: Entry, contents: Contents) -> Any:
    if entry.role in PER_SAMPLE:
        return text_box("Sample", "detail", entry.name, entry.detail)
    if entry.role is Role.CONTACTS:
        return html.Div(_cell_menu(entry, contents), className="run-field")
    if entry.role is Role.IMPORT:
        effect = menu(f"Effect of {entry.name}", "detail", entry.name, _EFFECTS, entry.detail)
        return html.Div([html.Span("Effect"), effect, *_cell_menu(entry, contents)], className="run-field")
    if entry.role not in SCALES:
        return ""
    scales = {scale: _SCALE_NAMES[scale] for scale in SCALES[entry.role]}
    asked = menu(f"Scale of {entry.name}", "detail", entry.name, scales, entry.detail)
    agreed = html.Span("✓ Confirmed", className="run-good")
    confirm = agreed if entry.confirmed else button("Confirm", "detail", entry.name, entry.detail, "asks")
    return html.Div([html.Span("Scale"), asked, confirm], className="run-field")


def _described(draft: Draft, entry: Entry) -> html.Div:
    facts = [entry.found.about, size_text(entry.size), "" if entry.dropped else "read where it lies"]
    fault = html.Div(draft.plainly(entry.found.fault), className="run-bad") if entry.found.fault else None
    name = go(entry.name, target(file=entry.name))
    return html.Div([name, html.Div(" · ".join(filter(None, facts)), className="run-small"), fault])


def _preview(entry: Entry) -> html.Div:
    found = entry.found
    head = html.Thead(html.Tr([html.Th(name) for name in found.header])) if found.header else None
    rows = html.Table([head, html.Tbody([html.Tr([html.Td(cell) for cell in row]) for row in found.rows])])
    shown = max(map(len, found.rows), default=0)
    cut = f", and {shown} of its {found.width:,} columns" * (found.width > shown)
    says = f": its first rows{cut}" if found.rows else f": {found.about or 'unreadable'}, with no rows to show"
    title = html.Div([html.Strong(entry.name), says], className="run-small")
    return html.Div([title, html.Div(rows, className="table") if found.rows else None], className="run-preview")


def files_table(view: View, draft: Draft, contents: Contents) -> list[Any]:
    """Files of which a study has one come first, then those of each sample."""
    entries = sorted(contents.files, key=lambda entry: (entry.found.role in PER_SAMPLE, entry.name.lower()))
    usual = max(entries, key=lambda entry: (entry.role is Role.STUDY, bool(entry.found.scale), bool(entry.found.rows)))
    chosen = next((entry for entry in entries if entry.name == view.get("file")), usual)
    overruled = bool(contents.having(Role.STUDY))

    def role(entry: Entry) -> Any:
        if overruled and Role.STUDY not in (entry.role, entry.found.role):
            return html.Span("As the study file says", className="run-small")
        return menu(f"Role of {entry.name}", "role", entry.name, ROLES, entry.role)

    def remove(entry: Entry) -> html.Button:
        marks = does("remove", entry.name) | attributes(aria_label=f"Remove {entry.name}")
        return html.Button("×", className="run-remove", title="Remove from this study", **marks)

    cells = {
        "File": lambda entry: _described(draft, entry),
        "Role": role,
        "Details": lambda entry: "" if overruled else _detail(entry, contents),
        "Remove": remove,
    }
    fields = [Field(label, label, show) for label, show in cells.items()]
    grid = Grid(
        pd.DataFrame({"entry": entries}),
        fields,
        is_chosen=lambda row: row["entry"] is chosen,
        page_size=12,
        complete=lambda rows: rows.assign(**dict.fromkeys(cells, rows["entry"])),
    )
    return [*table(grid, "run-files", view), _preview(chosen)]


def files_reading(contents: Contents) -> str:
    if contents.having(Role.STUDY):
        return "The study file decides what each file is for. If you dropped it, drop the files that it names too."
    unused = len(contents.having(Role.UNUSED))
    return (
        f"{counted(len(contents.files), 'file')}"
        + f", {unused:,} of them not used" * bool(unused)
        + ". Correct any role that is wrong; a file's name shows its first rows."
    )
