"""The Run page's files: where they are dropped, what each was taken for, and its first rows."""

from typing import Any

import pandas as pd
from dash import dcc, html

from cislink.components.pages.new_study.fields import button, buttons, menu, pairs, remover, text_box
from cislink.components.view import View, target
from cislink.components.widgets.controls import go, note
from cislink.components.widgets.table import Field, Grid, table
from cislink.core import limits
from cislink.core.drafts.cell_types import EVERY_CELL, NO_CELL, cell_names, map_owner
from cislink.core.drafts.contents import PER_SAMPLE, SCALES, Contents, Entry
from cislink.core.drafts.draft import Draft, size_text
from cislink.core.io.readers.recognise import Role
from cislink.core.numbers import counted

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
    Role.FACTOR: "A factor's binding sites",
    Role.SEQUENCE: "Genome sequence",
    Role.MOTIFS: "Motifs",
    Role.CONSERVATION: "Conservation",
    Role.TRACK: "Track to draw",
    Role.CHAIN: "Chain between builds",
    Role.STUDY: "Study file",
    Role.UNUSED: "Not used",
}
_SCALE_NAMES = {"counts": "Counts", "linear": "Linear", "tpm": "TPM or FPKM", "log2": "log2"}
_EFFECTS = {"": "Unstated", "enhancer": "Enhancers", "silencer": "Silencers"}
_RECIPES = [
    ("One cell type", "Its ATAC or DNase peaks are enough. Expression, H3K27ac and reads add methods and accuracy."),
    ("Many samples", "Peak files or an accessibility matrix, with an expression matrix or a file for each sample."),
    ("Two conditions", "A count matrix of each assay, or the paths of nf-core's atacseq and rnaseq results."),
    ("Single cells", "A multiome as 10x output, .h5ad or .h5mu, with a table of cell labels."),
    ("Genes", "Fetched for human and mouse. For other genomes, a GTF, GFF3 or BED file."),
    ("If you have them", "Hi-C, domains, a sample sheet, factors' peaks, tracks, another tool's links, a study.toml."),
]


def drop_zone(is_first: bool) -> list[Any]:
    size, kind = ("first", "primary") if is_first else ("", "")
    words = [
        html.Strong("Drop files or a folder here" if is_first else "Drop more files here"),
        html.Span("Each is recognised by its content. Your files never leave this computer."),
    ]
    pickers = buttons(button("Choose files", "pick", kind=kind), button("Choose a folder", "pick", "folder"))
    zone = html.Div([html.Div(words), pickers], className=f"run-drop {size}")
    box = dcc.Input(type="text", placeholder="A file, a folder of files, or a results folder", spellCheck=False)
    by_path = html.Form(
        [html.Label([html.Span("Or give a path"), box], className="run-field"), html.Button("Add", className="button")],
        className="run-path",
    )
    parts = [html.Div([zone, by_path], className=f"run-intake {size}"), html.Output(className="run-uploads")]
    if not is_first:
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
    if entry.role is Role.FACTOR:
        return text_box("Factor", "detail", entry.name, entry.detail)
    if entry.role is Role.UNUSED:
        return html.Span(entry.why_unused, className="run-small")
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
    facts = [entry.recognised.about, size_text(entry.size), "" if entry.dropped else "read where it lies"]
    parts = [go(entry.name, target(file=entry.name)), html.Div(" · ".join(filter(None, facts)), className="run-small")]
    if entry.recognised.fault:
        parts.append(html.Div(draft.plainly(entry.recognised.fault), className="run-bad"))
    return html.Div(parts)


def _preview(entry: Entry) -> html.Div:
    recognised = entry.recognised
    if recognised.rows:
        shown_columns = max(map(len, recognised.rows))
        says = ": its first rows"
        if recognised.width > shown_columns:
            says += f", and {shown_columns} of its {recognised.width:,} columns"
        head = html.Thead(html.Tr([html.Th(name) for name in recognised.header])) if recognised.header else None
        body = html.Tbody([html.Tr([html.Td(cell) for cell in row]) for row in recognised.rows])
        rows = html.Div(html.Table([head, body]), className="table")
    else:
        says, rows = f": {recognised.about or 'unreadable'}, with no rows to show", None
    return html.Div([html.Div([html.Strong(entry.name), says], className="run-small"), rows], className="run-preview")


def _worth_a_look(entry: Entry) -> tuple[bool, bool, bool]:
    return entry.role is Role.STUDY, entry.role in SCALES, bool(entry.recognised.rows)


def files_table(view: View, draft: Draft, contents: Contents) -> list[Any]:
    """Files of which a study has one come first, then those of each sample."""
    entries = sorted(contents.files, key=lambda entry: (entry.recognised.role in PER_SAMPLE, entry.name.lower()))
    usual = max(entries, key=_worth_a_look)
    chosen = next((entry for entry in entries if entry.name == view.get("file")), usual)
    overruled = contents.has_study_file

    def role(entry: Entry) -> Any:
        if overruled and Role.STUDY not in (entry.role, entry.recognised.role):
            return html.Span("As the study file says", className="run-small")
        return menu(f"Role of {entry.name}", "role", entry.name, ROLES, entry.role)

    cells = {
        "File": lambda entry: _described(draft, entry),
        "Role": role,
        "Details": lambda entry: "" if overruled else _detail(entry, contents),
        "Remove": lambda entry: remover("remove", entry.name),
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
    if contents.has_study_file:
        return "The study file decides what each file is for. If you dropped it, drop the files that it names too."
    tally = counted(len(contents.files), "file")
    if unused := contents.having(Role.UNUSED):
        tally += f", {len(unused):,} of them not used"
    return f"{tally}. Correct any role that is wrong; a file's name shows its first rows."
