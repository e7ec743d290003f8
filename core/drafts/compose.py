"""From a draft's files, roles and settings to a study file."""

from pathlib import Path
from typing import Any

import pandas as pd

from cislink.core import genomes
from cislink.core.drafts import cell_types
from cislink.core.drafts.contents import PER_SAMPLE, SCALES, Contents, Entry
from cislink.core.drafts.design import design_rows
from cislink.core.drafts.given_study import given_study
from cislink.core.drafts.names import UNNAMED, stem_of
from cislink.core.drafts.settings_form import chosen_settings, table_of
from cislink.core.drafts.sheet import sheet_of_design, sheet_with_files, write_sheet
from cislink.core.errors import InputError, listed
from cislink.core.inputs.samples import pair_names
from cislink.core.io.readers.recognise import Role
from cislink.core.io.writers.study_text import relocated
from cislink.core.methods.registry import METHOD_NAMES

DEFAULT_NAME = "My study"
_SAMPLE_SHEET, _FACTOR_TABLE = "samples.tsv", "factors.tsv"
_EVIDENCE = (Role.CRISPR, Role.GWAS, Role.EQTL, Role.GENE_SETS, Role.CONSERVATION, Role.SEQUENCE, Role.MOTIFS)
Table = dict[str, Any]


def _only(entries: list[Entry], what: str) -> Entry | None:
    if len(entries) > 1:
        given = listed(entry.name for entry in entries)
        raise InputError(f"{given}: a study takes one file as {what}. Change the others' role, or remove them.")
    return entries[0] if entries else None


def _only_path(entries: list[Entry], what: str) -> str | None:
    entry = _only(entries, what)
    return entry.path if entry else None


def _paths(entries: list[Entry]) -> list[str]:
    return [entry.path for entry in entries]


def _filled(**table: Any) -> Table:
    return {key: value for key, value in table.items() if value}


def _short_names(entries: list[Entry]) -> dict[str, str]:
    """By path: each file's stem, or its whole name where the stem is not its alone."""
    stems = [stem_of(entry.name) for entry in entries]
    reserved = (*METHOD_NAMES, "distance")
    return {
        entry.path: entry.name if stems.count(stem) > 1 or stem in reserved else stem
        for entry, stem in zip(entries, stems, strict=True)
    }


def _expression_scale(cell: str, entries: list[Entry]) -> str | None:
    """A table with a column named as the cell type is a matrix, and must say what it holds."""
    if len(entries) != 1:
        return None
    if entries[0].role is Role.EXPRESSION:
        return entries[0].detail
    return "counts" if pair_names([cell], entries[0].recognised.header[1:]) else None


class Composition:
    """The tables of a study file that will stand in `folder`, which already holds the dropped files.

    The engine refuses a file that nothing reads. Here such a file is left out, and listed in `unread`.
    """

    def __init__(self, contents: Contents, folder: Path) -> None:
        self._contents, self._folder = contents, folder
        self._settings = chosen_settings(contents)
        self._listed_files: set[str] = set()  # those that the sheet or the table of factors names
        self.files_of_cells: dict[str, list[str]] = {}
        self.unread: list[str] = []
        if study_file := _only(contents.having(Role.STUDY), "its study file"):
            self.study = given_study(study_file, contents.files, folder)
        else:
            self.study = self._from_roles()
            relocated(self.study, self._listed_files.add)
            self.unread = [
                entry.name
                for entry in contents.files
                if entry.role is not Role.UNUSED and entry.path not in self._listed_files
            ]
        self.study |= _filled(name=contents.name.strip(), genome=contents.genome.strip())

    def _one(self, role: Role, what: str) -> str | None:
        return _only_path(self._contents.having(role), what)

    def _set_for(self, entry: Entry) -> Table:
        return self._settings.get(table_of(entry), {})

    def _from_roles(self) -> Table:
        contents = self._contents
        for entry in contents.files:
            if entry.recognised.damaged:
                raise InputError(f"{entry.recognised.fault} Or remove it from the study.")
        study: Table = _filled(name=DEFAULT_NAME, genes=self._one(Role.GENES, "its genes"))
        if contents.fetch and genomes.is_known(contents.genome):
            study["fetch"] = True
        if cell_types.has_panel(contents):
            study["panel"] = self._panel()
        if contents.having(Role.SINGLE_CELL):
            labels = self._one(Role.LABELS, "its cell labels")
            files = _filled(files=_paths(contents.having(Role.SINGLE_CELL)), labels=labels)
            study["single_cell"] = files | self._settings.get("single_cell", {})
        has_many_samples = "panel" in study or "single_cell" in study
        if has_many_samples:
            study |= _filled(samples=self._sheet())
        cells, domains = self._cells(), self._domains()
        if cells or has_many_samples:
            elements, blocklist = self._one(Role.ELEMENTS, "its elements"), self._one(Role.BLOCKLIST, "its block list")
            study |= _filled(elements=elements, blocklist=blocklist)
        maps = self._maps()
        if cells and not has_many_samples and not domains.get("call"):
            maps = [table for table in maps if table["name"] in {cell.get("contacts") for cell in cells}]
        study |= _filled(domains=domains, contacts=maps, cells=cells, imports=self._imports())
        study |= _filled(evidence=self._evidence(), tracks=self._tracks())
        return study | {name: self._settings[name] for name in METHOD_NAMES if name in self._settings}

    def _panel(self) -> Table:
        panel: Table = {"assay": cell_types.assay_of(self._contents)}
        for role in SCALES:
            if entry := _only(self._contents.having(role), f"its {role} matrix"):
                panel |= {str(role): entry.path, f"{role}_scale": entry.detail}
        return panel | self._settings.get("panel", {})

    def _sheet(self) -> str | None:
        contents = self._contents
        given = self._one(Role.SAMPLES, "its sample sheet")
        if not cell_types.has_panel(contents):
            return given
        files = {}
        if cell_types.peaks_make_panel(contents):
            files["peaks"] = contents.having(Role.PEAKS)
        if contents.having(Role.QUANTIFICATION) and not contents.having(Role.EXPRESSION):
            files["expression"] = contents.having(Role.QUANTIFICATION)
        if given is None:
            rows = sheet_of_design(design_rows(contents), files)
        elif files:
            rows = sheet_with_files(self._folder / given, files, self._folder)
            self._listed_files.add(given)
        else:
            return given
        if rows.empty:
            return None
        self._listed_files.update(entry.path for entries in files.values() for entry in entries)
        write_sheet(rows, self._folder / _SAMPLE_SHEET)
        return _SAMPLE_SHEET

    def _domains(self) -> Table:
        if files := self._contents.having(Role.DOMAINS):
            return {"files": _paths(files)}
        if self._contents.domains != "call":
            return self._settings.get("domains", {})
        if self._contents.having(Role.CONTACTS):
            return {"call": True} | self._settings.get("domains", {})
        return {}

    def _maps(self) -> list[Table]:
        maps = self._contents.having(Role.CONTACTS)
        names = _short_names(maps)
        return [{"name": names[entry.path], "file": entry.path} | self._set_for(entry) for entry in maps]

    def _map_of(self, cell: str, cells: list[str]) -> Entry | None:
        maps = self._contents.having(Role.CONTACTS)
        for owner in cell, cell_types.EVERY_CELL:
            if owned := [entry for entry in maps if cell_types.map_owner(entry, self._contents, cells) == owner]:
                return _only(owned, f"the map of {cell}")
        return None

    def _cells(self) -> list[Table]:
        contents = self._contents
        names, map_names = cell_types.cell_names(contents), _short_names(contents.having(Role.CONTACTS))
        files = {role: cell_types.files_by_cell(contents, role) for role in PER_SAMPLE}
        cells = []
        for name in names:
            peaks, expression, signals, marks = (files[role][name] for role in PER_SAMPLE)
            if cell_types.peaks_make_panel(contents):  # it takes these from the panel
                peaks, expression = [], []
            elif not expression and not cell_types.has_panel(contents):
                matrices = contents.having(Role.EXPRESSION)
                expression = [entry for entry in matrices if pair_names([name], entry.recognised.samples)]
            contacts = self._map_of(name, names)
            cell = _filled(
                name=name,
                assay=cell_types.assay_of(contents),
                peaks=_only_path(peaks, f"the peaks of {name}"),
                accessibility=_paths(signals),
                h3k27ac=_paths(marks),
                expression=_paths(expression),
                expression_scale=_expression_scale(name, expression),
                contacts=contacts and map_names[contacts.path],
            )
            cells.append(cell | self._settings.get("cells", {}))
            sources = [*contents.having(Role.ELEMENTS), *peaks, *signals, *marks, *expression, contacts]
            self.files_of_cells[name] = [entry.name for entry in sources if entry]
        return cells

    def _imports(self) -> list[Table]:
        entries, cells = self._contents.having(Role.IMPORT), cell_types.cell_names(self._contents)
        names, imports = _short_names(entries), []
        for entry in entries:
            sample = entry.cell if entry.cell in cells else None
            table = _filled(name=names[entry.path], file=entry.path, effect=entry.detail, sample=sample)
            imports.append(table | self._set_for(entry))
        return imports

    def _tracks(self) -> list[Table]:
        entries = self._contents.having(Role.TRACK)
        names = _short_names(entries)
        return [{"name": names[entry.path], "file": entry.path} | self._set_for(entry) for entry in entries]

    def _evidence(self) -> Table:
        contents, evidence = self._contents, Table()
        if contents.sequence and genomes.is_known(contents.genome):
            evidence["sequence"] = True
        for role in _EVIDENCE:
            if entry := _only(contents.having(role), f"its {role.replace('_', ' ')}"):
                details = self._set_for(entry)
                if role is Role.CRISPR and cell_types.cell_names(contents) == [UNNAMED]:
                    # With no name to set against the file's cell type, no method would be judged.
                    details = {"sample": UNNAMED} | details
                evidence[str(role)] = {"file": entry.path} | details if details else entry.path
        if "sequence" not in evidence:
            evidence.pop("motifs", None)
        if sites := contents.having(Role.FACTOR):
            table = pd.DataFrame({"factor": [entry.detail for entry in sites], "file": _paths(sites)})
            write_sheet(table, self._folder / _FACTOR_TABLE)
            self._listed_files.update(_paths(sites))
            evidence["factors"] = _FACTOR_TABLE
        return evidence
