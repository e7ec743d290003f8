"""Reading a study file: its tables checked, its genome's files fetched, and its faults put in words."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeVar

from pydantic import (
    ValidationError,
)

from cislink.core import genomes
from cislink.core.errors import InputError, listed, suggestion
from cislink.core.io.text.files import read_toml
from cislink.core.settings import Settings, StudySettings
from cislink.core.workers import Progress

Model = TypeVar("Model", bound=Settings)
StudySource = Path | dict[str, Any]


class StudyFile:
    """A study file, read and checked. `method_tables` names the tables that belong to methods.

    A dict stands for a file in the working folder.
    """

    def __init__(
        self, source: StudySource, method_tables: Collection[str] = (), progress: Progress | None = None
    ) -> None:
        if isinstance(source, dict):
            path, given = Path("settings"), {"name": StudySettings.model_fields["name"].default} | source
        else:
            path, given = source, read_toml(source)
        self.path = path
        self.folder = Path(os.path.abspath(path)).parent  # noqa: PTH100 - a linked study file keeps its folder
        known = [*StudySettings.model_fields, *method_tables]
        for key in given:
            if key not in known:
                raise InputError(f"{path}: unknown key '{key}'. {suggestion(key, known)}")
        self.method_tables = {name: given.pop(name) for name in method_tables if name in given}
        self._progress = progress
        self.settings = self.validate(StudySettings, {"name": path.stem} | self._with_genome_files(given))

    def _with_genome_files(self, given: dict[str, Any]) -> dict[str, Any]:
        """The study, with the genome's own genes, block list and sequence where it leaves them to cislink."""
        genome, evidence = str(given.get("genome", "")), given.get("evidence")
        fetches = given.get("fetch", "genes" not in given) is True
        wants_sequence = isinstance(evidence, dict) and evidence.get("sequence") is True
        if (fetches or wants_sequence) and not genomes.is_known(genome):
            wanted = "genes" if fetches else "evidence.sequence"
            raise self.fault(f"name a file as '{wanted}', or one of {listed(genomes.known_genomes())} as 'genome'")

        def fetched(part: genomes.Part) -> Path | None:
            return genomes.genome_file(genome, part, self._progress)

        filled = given | {"fetch": given.get("fetch", fetches)}
        if fetches and "genes" not in given:
            filled["genes"] = fetched("genes")
        if fetches and "blocklist" not in given and given.keys() & {"panel", "single_cell", "cells", "samples"}:
            filled["blocklist"] = fetched("blocklist")
        if wants_sequence:
            filled["evidence"] = given["evidence"] | {"sequence": fetched("sequence")}
        return filled

    def method_options(self, model: type[Model], given: object, table: str) -> Model:
        """A method that takes a list of housekeeping genes gets the genome's, unless it is given one."""
        takes_list = self.settings.fetch and "housekeeping" in model.model_fields
        if takes_list and isinstance(given, dict) and "housekeeping" not in given:
            given = given | {"housekeeping": genomes.genome_file(self.settings.genome, "housekeeping", self._progress)}
        return self.validate(model, given, table)

    def validate(self, model: type[Model], given: object, table: str = "") -> Model:
        try:
            return model.model_validate(given, context={"folder": self.folder})
        except ValidationError as error:
            fault = error.errors()[0]
            parts = [table, *(part + 1 if isinstance(part, int) else part for part in fault["loc"])]
            key = ".".join(str(part) for part in parts if part)
            cause = "this key is required" if fault["type"] == "missing" else fault["msg"]
            if fault["type"] == "list_type" and isinstance(fault["input"], dict):
                cause = f"there can be several, so head each one [[{key}]]"
            elif fault["type"] == "model_type":
                cause = "must be one table of settings"
            cause = cause.removeprefix("Value error, ")
            raise self.fault(f"{key}: {cause}" if key else cause) from error

    def fault(self, cause: str) -> InputError:
        sentence = cause if cause.endswith((".", "?")) else f"{cause}."
        return InputError(f"{self.path}: {sentence}")

    def record(self, settings: Settings) -> dict[str, Any]:
        """Effective settings, as the manifest keeps them."""
        return settings.model_dump(mode="json", context={"folder": self.folder})
