"""A study file as plain tables: with its paths moved, and written."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomli_w

from cislink.core.settings import SAMPLE_FIELD

_NEVER_PATHS = {
    "name",
    "genome",
    "sample",
    "method",
    "methods",
    "use",
    "contacts",
    "chrom",
    "assay",
    "effect",
    "covariates",
    "numeric_covariates",
    "replicates",
    "cell_type",
    "donor",
    "layer",
    "normalization",
    "activity",
    "weights",
}


def relocated(value: Any, locate: Callable[[str], str | None], key: str = "") -> Any:
    """The tables, with each text that `locate` knows as a file replaced by its answer."""
    if isinstance(value, dict) and key != "columns":
        return {name: relocated(item, locate, name) for name, item in value.items()}
    if key == "samples" and isinstance(value, list):  # a method's, and not the sheet
        return value
    if isinstance(value, list):
        return [relocated(item, locate, key) for item in value]
    if isinstance(value, str) and value and key not in _NEVER_PATHS and not key.endswith("_scale"):
        return locate(value) or value
    return value


def beside(folder: Path) -> Callable[[str], str | None]:
    """For `relocated`: gives the whole path of what lies in the folder."""

    def locate(text: str) -> str | None:
        path = folder / text
        is_pattern = SAMPLE_FIELD in text and not text.startswith("~")
        return str(path) if is_pattern or path.exists() else None

    return locate


def as_toml(study: dict[str, Any]) -> str:
    return tomli_w.dumps(study)
