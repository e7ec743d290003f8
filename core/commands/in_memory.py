"""Data in memory, put where the readers expect a file, so that it passes through the very same checks."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from cislink.core.errors import InputError
from cislink.core.io.writers import objects
from cislink.core.settings import SAMPLE_FIELD

_INDEX_NAMES = {"samples": "sample", "genes": "gene", "evidence.factors": "factor", "single_cell.labels": "barcode"}
_TABLES_OF_FILES = ("samples", "evidence.factors")
_ASSAY_OF_MATRIX = {"panel.accessibility": "accessibility", "panel.expression": "expression"}
_BY_SAMPLE = ("panel.peaks", "panel.expression")


def user_path(given: str | Path) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"A path is needed here, and not a {type(given).__name__}.")
    return Path(os.path.expanduser(given))  # noqa: PTH111 - ~old is a name


def _from_here(cell: object) -> object:
    """A table's files would be looked for beside it, and one in memory means the working folder."""
    if not isinstance(cell, str | Path) or not Path(cell).suffix:
        return cell
    is_file = os.path.isfile  # Path's raises for text that is too long to be a name
    parts = [str(cell)] if is_file(cell) else str(cell).split(",")
    return ",".join(str(Path(part.strip()).absolute()) if is_file(part.strip()) else part for part in parts)


class Stage:
    """A scratch folder, whose files are named after the settings that they fill."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def filed(self, given: Any, key: str) -> Any:
        """Any setting, with files in place of the data in it. `key` is its name, such as `panel.expression`."""
        if objects.is_data(given):
            return self._cell_files(given, key) if key.startswith("single_cell.files") else self._table_file(given, key)
        if isinstance(given, Mapping):
            if key in _BY_SAMPLE:
                return self._files_by_sample(given, key)
            return {name: self.filed(value, f"{key}.{name}".lstrip(".")) for name, value in given.items()}
        if isinstance(given, list | tuple):
            return [self.filed(value, f"{key}.{number}") for number, value in enumerate(given, 1)]
        return given.item() if isinstance(given, np.generic) else given

    def file(self, given: Any, key: str) -> Path | None:
        """A command's own input: a table, a path or None."""
        if objects.is_data(given):
            return self._table_file(given, key)
        if given is not None and not user_path(given).is_file():
            raise InputError(f"{given}: there is no such file.")
        return None if given is None else user_path(given)

    def _path(self, key: str, suffix: str) -> Path:
        return self._folder / (re.sub(r"[^\w.-]", "_", key) + suffix)

    def _table_file(self, given: Any, key: str) -> Path:
        if objects.is_mudata(given) and key in _ASSAY_OF_MATRIX:
            given = objects.modality(given, _ASSAY_OF_MATRIX[key], key)
        table = objects.as_table(given, key, _INDEX_NAMES.get(key, "id"))
        if key == "genes" and "Feature" in table:  # a whole GTF, as PyRanges reads it
            table = table[table["Feature"] == "gene"]
        if key in _TABLES_OF_FILES:
            table = table.map(_from_here)
        objects.write_object_table(path := self._path(key, ".tsv"), table)
        return path

    def _files_by_sample(self, tables: Mapping[str, Any], key: str) -> Path:
        folder = self._path(key, "")
        folder.mkdir()
        for sample, given in tables.items():
            if not objects.is_data(given) or re.search(r"[/\\\0]", str(sample)):
                raise InputError(f"{key}: needs a table for each sample, and no slash in a name. See '{sample}'.")
            objects.write_object_table(folder / f"{sample}.tsv", objects.as_table(given, key))
        return folder / f"{SAMPLE_FIELD}.tsv"

    def _cell_files(self, given: Any, key: str) -> Path | list[Path]:
        if objects.is_anndata(given):
            objects.write_cells(path := self._path(key, ".h5ad"), given)
            return path
        if not objects.is_mudata(given):
            raise InputError(f"{key}: takes files, AnnData or MuData, and not a {type(given).__name__}.")
        paths = []
        for assay in _ASSAY_OF_MATRIX.values():
            paths.append(self._path(f"{key}.{assay}", ".h5ad"))
            objects.write_cells(paths[-1], objects.modality(given, assay, key), pd.DataFrame(given.obs))
        return paths


@contextmanager
def staged_data() -> Iterator[Stage]:
    """Messages raised within name the setting at fault, without the scratch folder."""
    with TemporaryDirectory(prefix="cislink-") as folder:
        try:
            yield Stage(Path(folder))
        except InputError as fault:
            fault.args = (str(fault).replace(folder + os.sep, ""),)
            raise
