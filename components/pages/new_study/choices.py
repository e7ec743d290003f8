"""What the Run page lets one choose: the genome, the methods, and any setting that a message may name."""

import re
from typing import Any

from dash import html

from cislink.components.new_study_routes import address_of
from cislink.components.pages.new_study.fields import labelled_menu, text_box, tick
from cislink.components.view import View
from cislink.components.widgets.card import Card
from cislink.components.widgets.controls import note, picker
from cislink.core import genomes
from cislink.core.builds import SPECIES, build_of
from cislink.core.drafts import cell_types
from cislink.core.drafts.compose import DEFAULT_NAME
from cislink.core.drafts.contents import Contents
from cislink.core.drafts.draft import size_text
from cislink.core.drafts.settings_form import Form, Setting, forms
from cislink.core.drafts.status import OfferedMethod, Status
from cislink.core.errors import listed
from cislink.core.io.readers.recognise import Role

GENOMES = {name: f"{SPECIES[name].capitalize()}, {name}" for name in genomes.known_genomes()}
# What a method lacks, in the study file's words and then in the page's.
_NEEDS = {
    "a [panel]": "accessibility for many samples",
    "a [panel] with expression": "accessibility and expression for many samples",
    "a [panel], or a cell type under [[cells]]": "peaks or a matrix of accessibility",
    "a cell type with 'expression' under [[cells]]": "one cell type's peaks and expression",
}
_OPTIONAL_FILES = (Role.UNUSED, Role.CHAIN, Role.ELEMENTS)


def _genome_ticks(contents: Contents) -> list[Any]:
    genome = contents.genome
    ticks: list[Any] = []
    if contents.having(Role.GENES):
        about = "Its block list and, for human, housekeeping genes and chains. Your own genes are kept."
        ticks.append(tick("Fetch the genome's other files", about, "choose", "fetch", contents.fetch))
    else:
        ticks.append(note(f"Fetched once, and kept: {genomes.sources(genome)}."))
    if not contents.having(Role.SEQUENCE):
        size = genomes.bytes_to_fetch(genome, "sequence")
        cost = f"{size_text(size)} to fetch from UCSC, once" if size else "already on this computer"
        title, about = f"Use the sequence ({cost})", "Its motifs rank the factors behind each sample's links."
        ticks.append(tick(title, about, "choose", "sequence", contents.sequence))
    return ticks


def study_fields(contents: Contents) -> list[Any]:
    if contents.has_study_file:
        as_in_file = [("Name", "name", contents.name), ("Genome", "genome", contents.genome)]
        boxes = [text_box(label, "choose", key, value, "As the study file says") for label, key, value in as_in_file]
        return [html.Div(boxes, className="run-settings")]
    is_known, has_own_genes = genomes.is_known(contents.genome), bool(contents.having(Role.GENES))
    no_genome = {"": "Another, or not known" if has_own_genes else "Choose…"}
    fields: list[Any] = [
        text_box("Name", "choose", "name", contents.name, DEFAULT_NAME),
        labelled_menu("Genome", "choose", "genome", no_genome | GENOMES, build_of(contents.genome)),
    ]
    if has_own_genes and not is_known:
        fields.append(text_box("The genome's name", "choose", "genome", contents.genome, "Such as dm6"))
    if cell_types.has_choice_of_design(contents):
        designs = {"panel": "One panel, with shared elements", "cells": "Cell types, each scored alone"}
        design = "panel" if cell_types.peaks_make_panel(contents) else "cells"
        fields.append(labelled_menu("The samples are", "choose", "design", designs, design))
    if cell_types.has_panel(contents) or cell_types.cell_names(contents):
        assays = {"atac": "ATAC", "dnase": "DNase"}
        fields.append(labelled_menu("Assay", "choose", "assay", assays, cell_types.assay_of(contents)))
    if contents.having(Role.CONTACTS) and not contents.having(Role.DOMAINS):
        domains = {"window": "None", "call": "Call them from the map"}
        fields.append(labelled_menu("Domains", "choose", "domains", domains, contents.domains or "window"))
    return [html.Div(fields, className="run-settings"), *(_genome_ticks(contents) if is_known else [])]


def method_ticks(methods: list[OfferedMethod], contents: Contents) -> list[Any]:
    ticks, waiting = [], dict[str, list[str]]()
    for method in methods:
        if method.needs:
            waiting.setdefault(_NEEDS.get(method.needs, method.needs), []).append(method.title)
        else:
            ticked = method.is_ticked(contents.ticks)
            ticks.append(tick(method.title, method.about, "method", method.name, ticked, method.optional))
    others = [html.Li(f"{listed(titles)} would need {needs}.") for needs, titles in waiting.items()]
    return [*ticks, html.Ul(others, className="run-waiting")]


def _as_typed(default: Any) -> str:
    if isinstance(default, list):
        return ", ".join(map(str, default))
    if isinstance(default, float):
        return f"{default:g}"
    return "" if default is None else str(default).lower()


def _field(form: Form, setting: Setting, contents: Contents) -> Any:
    address, default = address_of(setting.key, form.table), _as_typed(setting.default)
    value = contents.settings.get(form.table, {}).get(setting.key, "")
    options = setting.choices
    if setting.takes_file:
        options = [entry.name for entry in contents.having(*_OPTIONAL_FILES)]
    elif not options:
        return text_box(setting.key, "setting", address, value, default)
    unset = {"": f"Default ({default})" if default else "Default"}
    return labelled_menu(setting.key, "setting", address, unset | {option: option for option in options}, value)


def forms_named_by(message: str, shown: dict[str, Form]) -> list[Form]:
    """Those whose table, file or keys a message has, the most mentioned first."""

    def mentions(form: Form) -> int:
        is_named = any(word in message for word in (f"[{form.table}]", f"{form.table}.", f"{form.title}:"))
        keys = [setting for setting in form.settings if re.search(rf"'{setting.key}'|\b{setting.key} =", message)]
        return len(keys) + (2 if is_named else 0)

    return sorted(filter(mentions, shown.values()), key=mentions, reverse=True)


def settings_card(view: View, contents: Contents, check: Status | None, message: str) -> Card | None:
    """It opens on the table that the last message is about."""
    lacking = {method.name for method in check.methods if method.needs} if check else set()
    shown = {table: form for table, form in forms(contents).items() if table not in lacking}
    if not shown:
        return None
    named = [form.table for form in forms_named_by(message, shown)]
    form = shown[view.choice("settings", [*named, *shown])]
    titles = {}
    for table, other in shown.items():
        changed = sum(map(bool, contents.settings.get(table, {}).values()))
        titles[table] = f"{other.title} ({changed} changed)" if changed else other.title
    return Card(
        html.Div([_field(form, setting, contents) for setting in form.settings], className="run-form"),
        above=html.Div(picker("Settings of", "settings", titles, form.table), className="toolbar"),
        reading="Named as in messages and the manual. Blank is the default; commas separate a list.",
    )
