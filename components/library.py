"""The studies that a server has open."""

import gc
import itertools
import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cislink.core.drafts.home import RESULTS, studies_home
from cislink.core.drafts.jobs import Jobs
from cislink.core.errors import InputError
from cislink.core.study.study import Study

_SAVED = "saved."  # before a saved study's key, where another study has its name


class Library:
    """Studies by the key that addresses use: the folder's name, numbered where two share one.

    The studies that the Run page has saved are open too, unless the server is read-only.
    """

    def __init__(self, studies: Iterable[Study], read_only: bool = False) -> None:
        self.read_only = read_only
        self.jobs = Jobs(studies_home(), self.add_saved)
        self._studies: dict[str, Study] = {}
        self._lock = threading.Lock()
        for study in studies:
            self.add(study)
        self._add_all_saved()

    def _key_of(self, folder: Path) -> str | None:
        return next((key for key, study in self._studies.items() if study.folder == folder), None)

    def add(self, study: Study, name: str = "") -> str:
        """Returns the study's key, which is made from `name` if one is given."""
        name = name or study.folder.name
        with self._lock:
            numbered = (f"{name}-{number}" for number in itertools.count(2))
            unused = (key for key in itertools.chain([name], numbered) if key not in self._studies)
            key = self._key_of(study.folder) or next(unused)
            self._studies = self._studies | {key: study}
        return key

    def add_saved(self, folder: Path) -> str:
        """Opens a study that the Run page made, given the folder that holds its inputs and results."""
        name = f"{_SAVED}{folder.name}" if folder.name in self._studies else folder.name
        return self.add(Study(folder / RESULTS), name)

    def _add_all_saved(self) -> None:
        if self.read_only:
            return
        for results in sorted(self.jobs.home.glob(f"*/{RESULTS}")):
            if self._key_of(results.resolve()) is None:
                with suppress(InputError):  # a damaged or newer folder is left out
                    self.add_saved(results.parent)

    def _key_of_saved(self, key: str) -> str:
        """A saved study's address holds, whatever else the server was started with."""
        self._add_all_saved()
        name = key.removeprefix(_SAVED)
        saved = self._key_of((self.jobs.home / name / RESULTS).resolve()) if re.fullmatch(r"[\w-]+", name) else None
        if saved is None:
            raise InputError(f"This server has no study '{key}'. Choose one at the top of the page.")
        return saved

    @property
    def folders(self) -> dict[Path, str]:
        return {study.folder: key for key, study in self._studies.items()}

    @property
    def names(self) -> dict[str, str]:
        return {key: study.name for key, study in self._studies.items()}

    def get(self, key: str | None) -> Study:
        """The first study where no key is given. A folder that a new run has replaced is opened again."""
        if key and key not in self._studies:
            key = self._key_of_saved(key)
        key = key or next(iter(self._studies))
        if self._studies[key].tables.replaced:
            with suppress(InputError):  # if it is gone, reading from it says so
                self._studies[key] = Study(self._studies[key].folder)
                gc.collect()  # the old study and its caches refer to each other, and may hold gigabytes
        return self._studies[key]
