"""manifest.json: what a results folder says about itself.

A field that an earlier format lacks has a default, so that every released format opens.
"""

import json
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, Self, TypeVar, get_args, get_origin

from pydantic import BaseModel, Field, StrictInt, ValidationError, model_validator

from cislink.core.errors import InputError
from cislink.core.io.state_model import StateModel
from cislink.core.ledger import Account
from cislink.core.methods.base import Cutoff
from cislink.core.settings import Settings, StudySettings
from cislink.core.version import VERSION

MANIFEST = "manifest.json"
FORMAT_VERSION = 2

Recorded = TypeVar("Recorded", bound=Settings)


def from_record(model: type[Recorded], record: dict[str, Any]) -> Recorded:
    """Settings as a run recorded them. A key that is newer than the folder gets its default.

    They are not validated again: they were at the run, and their files may be on another machine.
    """
    fields = {key: field for key, field in model.model_fields.items() if key in record}
    values = {key: _typed(record[key], _plain_types(field.annotation)) for key, field in fields.items()}
    return model.model_construct(**values)


def _plain_types(annotation: Any) -> list[type]:
    """The classes that an annotation is made of: Path for `list[InputFile] | None`."""
    if get_origin(annotation) is Annotated:
        return _plain_types(get_args(annotation)[0])
    if get_origin(annotation) is not None:
        return [kind for part in get_args(annotation) for kind in _plain_types(part)]
    return [annotation] if isinstance(annotation, type) and annotation is not NoneType else []


def _typed(value: Any, kinds: list[type]) -> Any:
    if isinstance(value, list):
        return [_typed(item, kinds) for item in value]
    if isinstance(value, str) and Path in kinds and str not in kinds:
        return Path(value)
    tables = [kind for kind in kinds if issubclass(kind, Settings)]
    if isinstance(value, dict) and tables:
        return from_record(tables[0], value)
    return value


class InputEntry(BaseModel):
    file: str
    bytes: int
    sha256: str | None = None
    sha256_of_ends: str | None = None  # in its place, for a very large file


class MapEntry(BaseModel):
    name: str
    format: str
    resolution: int | None  # a list of loops has none
    normalization: str | None
    chromosomes: list[str]
    band: str | None = None  # the table of its coarse band
    band_resolution: int | None = None


class MethodEntry(BaseModel):
    name: str
    kind: str  # the method's name in the registry
    title: str
    about: str
    score_label: str
    tables: str  # the prefix of its tables' names
    samples: list[str] | None
    rule: list[Cutoff]
    funnel: list[tuple[str, int]]
    links: int
    options: dict[str, Any]  # read them through `MethodResult.options`
    summary: dict[str, Any]
    pairs_tested: int | None = None
    why_empty: str | None = None


def _upgrade_format_1(entry: MethodEntry) -> None:
    """Format 1 kept two facts in the summary, and left two of a cut-off's to be told from its column."""
    entry.pairs_tested, entry.why_empty = entry.summary.get("pairs_tested"), entry.summary.get("why_empty")
    entry.rule = [
        replace(cutoff, missing_passes=cutoff.column == "contact", is_rank=cutoff.column == "rank")
        for cutoff in entry.rule
    ]


class Header(BaseModel):
    """What every format has, later ones too: enough to know a results folder, its files and its inputs."""

    format: Literal["cislink-results"]
    format_version: StrictInt
    cislink_version: str = ""
    inputs: list[InputEntry] = []
    files: dict[str, int]  # each table's size in bytes


class Manifest(Header):
    recorded_settings: dict[str, Any] = Field(alias="settings")
    tss_rule: str = ""
    state_model: StateModel | None = None
    chromosomes: dict[str, int]  # those with elements, and their lengths
    maps: list[MapEntry] = []
    methods: list[MethodEntry]
    accounts: list[Account] = []
    notices: list[str] = []

    @model_validator(mode="after")
    def _upgrade(self) -> Self:
        if self.format_version == 1:
            for entry in self.methods:
                _upgrade_format_1(entry)
        return self

    @cached_property
    def settings(self) -> StudySettings:
        return from_record(StudySettings, self.recorded_settings)


def new_manifest(**fields: Any) -> Manifest:
    """A manifest of the present format, which lists no files yet."""
    header = {"format": "cislink-results", "format_version": FORMAT_VERSION, "cislink_version": VERSION, "files": {}}
    return Manifest.model_validate(header | fields)


def table_sizes(folder: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in sorted(folder.iterdir())}


def write_manifest(folder: Path, manifest: Manifest) -> None:
    fields = manifest.model_dump(by_alias=True, warnings=False)  # a whole number may stand for a float
    text = json.dumps(fields, indent=1, ensure_ascii=False, default=lambda number: number.item())
    (folder / MANIFEST).write_text(text, encoding="utf-8")


def header_in(folder: Path) -> Header | None:
    """None where the folder is not a results folder."""
    try:
        return Header.model_validate_json((folder / MANIFEST).read_bytes())
    except (OSError, ValidationError):
        return None


def read_manifest(folder: Path) -> Manifest:
    header = header_in(folder)
    if header is not None and header.format_version > FORMAT_VERSION:
        raise InputError(
            f"{folder}: was written by a newer cislink ({header.cislink_version}), "
            f"in format {header.format_version}. Upgrade cislink to open it."
        )
    try:
        return Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (OSError, ValidationError) as error:
        cause = f"its {MANIFEST} is missing or damaged" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder}: is not a results folder: {cause}. `cislink run` makes one.") from error
