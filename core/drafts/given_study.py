"""A study file that the user brought, with its paths turned to where its files now lie."""

import posixpath
import re
from pathlib import Path, PurePosixPath
from typing import Any

from cislink.core.drafts.contents import Entry
from cislink.core.drafts.home import INPUTS
from cislink.core.drafts.names import stored_name
from cislink.core.errors import InputError
from cislink.core.io.text.files import read_toml
from cislink.core.io.writers.study_text import beside, relocated
from cislink.core.settings import SAMPLE_FIELD


class _DroppedFiles:
    """Finds what a dropped study file names among the draft's files, which may have come without their folders."""

    def __init__(self, entries: list[Entry], study_file: Entry) -> None:
        self._entries, self._study_file = entries, study_file
        self._named_as: dict[str, PurePosixPath] = {}

    def _ending_in(self, tail: str, in_any_folder: bool) -> str | None:
        """The path of the one file so named, or the pattern of those that fit in one folder."""
        folder_shape = "(.*/|)" if in_any_folder else "()"
        shape = re.compile(folder_shape + re.escape(tail).replace(re.escape(SAMPLE_FIELD), "[^/]+"))
        fits = [(entry, fit[1]) for entry in self._entries if (fit := shape.fullmatch(entry.name))]
        if len({folder for _, folder in fits}) != 1:
            return None
        entry, folder = fits[0]
        if SAMPLE_FIELD not in tail:
            return entry.path
        if entry.dropped:
            return f"{INPUTS}/{stored_name(folder)}{tail}"
        return entry.path.removesuffix(entry.name) + folder + tail

    def _likeliest(self, given: PurePosixPath) -> str | None:
        """Beside the study file; else anywhere by its whole path; else by less and less of that path."""
        parts = [part for part in given.parts if part not in ("/", "..")]
        beside_study = posixpath.normpath(PurePosixPath(self._study_file.name).parent / given)
        tries = [(beside_study, False), ("/".join(parts), True)]
        tries += [("/".join(parts[first:]), False) for first in range(1, len(parts))]
        for tail, in_any_folder in tries:
            keeps_pattern = (SAMPLE_FIELD in tail) == (SAMPLE_FIELD in str(given))
            if keeps_pattern and (path := self._ending_in(tail, in_any_folder)):
                return path
        return None

    def locate(self, text: str) -> str | None:
        if Path(text).is_absolute() and Path(text).exists():
            return None
        given = PurePosixPath(text.replace("\\", "/"))
        path = self._likeliest(given)
        if path and self._named_as.setdefault(path, given) != given:
            raise InputError(
                f"{self._study_file.name}: names {self._named_as[path]} and {given}, and one dropped file fits both. "
                "Drop the folder that holds them, or give the study file's path."
            )
        return path


def given_study(study_file: Entry, entries: list[Entry], folder: Path) -> dict[str, Any]:
    path = folder / study_file.path
    locate = _DroppedFiles(entries, study_file).locate if study_file.dropped else beside(path.parent)
    return {"name": path.stem} | relocated(read_toml(path), locate)
