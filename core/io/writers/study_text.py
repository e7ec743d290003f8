"""A study file as plain tables: read, with its paths moved, and written."""

import json
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cislink.core.errors import InputError
from cislink.core.io.readers.recognise import is_contact_folder
from cislink.core.settings import SAMPLE_FIELD

_NEVER_PATHS = {"name", "genome", "sample", "method", "methods", "use", "contacts", "chrom", "assay", "effect"}


def read_tables(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from error
    except ValueError as error:
        raise InputError(f"{path}: not a TOML study file ({error}).") from error


def relocated(value: Any, locate: Callable[[str], str | None], key: str = "") -> Any:
    """The tables, with each text that `locate` knows as a file replaced by its answer."""
    if isinstance(value, dict):
        return value if key == "columns" else {name: relocated(each, locate, name) for name, each in value.items()}
    if isinstance(value, list):
        return [relocated(each, locate, key) for each in value]
    is_text = isinstance(value, str) and value and key not in _NEVER_PATHS and not key.endswith("_scale")
    return (locate(value) or value) if is_text else value


def beside(folder: Path) -> Callable[[str], str | None]:
    """For `relocated`: gives the whole path of what lies in the folder."""

    def locate(text: str) -> str | None:
        path = folder / text
        is_pattern = SAMPLE_FIELD in text and not text.startswith("~")
        return str(path) if is_pattern or path.is_file() or is_contact_folder(path) else None

    return locate


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(_pairs(value)) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_text, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", r"\u007f")


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _text(name)


def _pairs(table: dict[str, Any]) -> list[str]:
    return [f"{_key(name)} = {_text(value)}" for name, value in table.items()]


def as_toml(study: dict[str, Any]) -> str:
    plain, tables = {}, []
    for name, value in study.items():
        if isinstance(value, dict):
            tables += ["", f"[{_key(name)}]", *_pairs(value)]
        elif isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
            tables += [line for each in value for line in ("", f"[[{_key(name)}]]", *_pairs(each))]
        else:
            plain[name] = value
    return "\n".join([*_pairs(plain), *tables, ""])
