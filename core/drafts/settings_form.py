"""The study file's settings as fields that the page can show, so that no message sends one to a text editor."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from cislink.core import settings
from cislink.core.drafts.cell_types import cell_names, has_panel
from cislink.core.drafts.contents import Contents, Entry
from cislink.core.io.readers.recognise import Role
from cislink.core.methods.registry import METHOD_NAMES, method_named
from cislink.core.settings import Settings

_LIFTING = ("genome", "chain")
_OF_FILES: dict[Role, tuple[type[Settings], tuple[str, ...]]] = {
    Role.IMPORT: (settings.ImportSettings, (*_LIFTING, "threshold", "columns")),
    Role.CONTACTS: (settings.ContactSettings, ("resolution", "normalization", "chrom", "kind")),
    Role.CRISPR: (settings.ExperimentSource, (*_LIFTING, "sample")),
    Role.GWAS: (settings.VariantSource, (*_LIFTING, "weights")),
    Role.EQTL: (settings.ExperimentSource, (*_LIFTING, "sample")),
    Role.TRACK: (settings.TrackSettings, ("name", "sample", "normalize")),
}


@dataclass(frozen=True)
class Setting:
    key: str  # as in the study file; `columns.gene` for a key of an inner table
    default: Any
    parts: tuple[Any, ...]  # of its annotation: classes, `list`, and the values that it may take

    @property
    def takes_file(self) -> bool:
        return Path in self.parts

    @property
    def choices(self) -> list[str]:
        """Empty where the value is typed."""
        if bool in self.parts:
            return ["true", "false"]
        if list in self.parts:
            return []
        return [part for part in self.parts if isinstance(part, str)]

    def value_of(self, text: str) -> Any:
        """Text that fits no type stays text, and the check then says what is wrong with it."""
        if bool in self.parts:
            return text == "true"
        if list in self.parts and text not in self.parts:
            return [self._one_value(item.strip()) for item in text.split(",") if item.strip()]
        return self._one_value(text)

    def _one_value(self, text: str) -> Any:
        with suppress(ValueError):
            if int in self.parts:
                return int(text.replace(",", ""))
            if float in self.parts:
                return float(text)
        return text


@dataclass(frozen=True)
class Form:
    table: str  # the table of the study file, or a file's `table_of`
    title: str
    settings: list[Setting]


def _parts(annotation: Any) -> list[Any]:
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return list(inner)
    if origin is Annotated:
        return _parts(inner[0])
    if origin is None:
        return [annotation]
    inner_parts = [part for argument in inner for part in _parts(argument)]
    return [list, *inner_parts] if origin is list else inner_parts


def _settings(model: type[Settings], keys: tuple[str, ...] | None = None, prefix: str = "") -> list[Setting]:
    shown = []
    for key in keys or model.model_fields:
        field = model.model_fields[key]
        parts = _parts(field.annotation)
        if isinstance(parts[0], type) and issubclass(parts[0], Settings):
            shown += _settings(parts[0], prefix=f"{key}.")
        elif parts != [field.default]:  # else it is fixed
            shown.append(Setting(prefix + key, None if field.is_required() else field.default, tuple(parts)))
    return shown


def table_of(entry: Entry) -> str:
    return f"{entry.role}/{entry.name}"


def forms(contents: Contents) -> dict[str, Form]:
    """The settings that these files could use, by table."""
    shown = []
    for name in METHOD_NAMES:
        method = method_named(name)
        shown.append(Form(name, method.title, _settings(method.options)))
    if contents.domains == "call":
        shown.append(Form("domains", "Calling domains", _settings(settings.DomainSettings, ("use", "resolutions"))))
    elif (has_panel(contents) or contents.having(Role.SINGLE_CELL)) and not contents.having(Role.DOMAINS):
        shown.append(Form("domains", "The window around a gene", _settings(settings.DomainSettings, ("window",))))
    if has_panel(contents):
        keys = ("state_model",) if contents.having(Role.EXPRESSION) else ("state_model", "expression_scale")
        shown.append(Form("panel", "The panel", _settings(settings.PanelSettings, keys)))
    if contents.having(Role.SINGLE_CELL):
        pooling = _settings(settings.SingleCellSettings, ("cell_type", "donor", "min_cells", "layer"))
        shown.append(Form("single_cell", "Single cells", pooling))
    if cell_names(contents):
        elements = _settings(settings.CellSettings, ("top_peaks", "element_width", "include"))
        shown.append(Form("cells", "Each cell type's elements", elements))
    for entry in contents.having(*_OF_FILES):
        shown.append(Form(table_of(entry), entry.name, _settings(*_OF_FILES[entry.role])))
    return {form.table: form for form in shown if form.settings}


def needs_other_method(contents: Contents) -> bool:
    """Whether a setting names a method, as `activity = "ivea"` does, so that unticking one could break another."""
    return any(text in METHOD_NAMES for table in contents.settings.values() for text in table.values())


def chosen_settings(contents: Contents) -> dict[str, dict[str, Any]]:
    """What the user has set, by table, as the study file would hold it."""
    paths = {entry.name: entry.path for entry in contents.files}
    tables: dict[str, dict[str, Any]] = {}
    for table, form in forms(contents).items():
        for setting in form.settings:
            text = contents.settings.get(table, {}).get(setting.key)
            if not text or (setting.takes_file and text not in paths):
                continue
            inner_table, _, key = setting.key.rpartition(".")
            values = tables.setdefault(table, {})
            if inner_table:
                values = values.setdefault(inner_table, {})
            values[key] = paths[text] if setting.takes_file else setting.value_of(text)
    return tables
