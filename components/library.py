"""The studies that a server has open."""

import gc
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cislink.core.drafts.home import RESULTS, studies_home
from cislink.core.drafts.jobs import Jobs
from cislink.core.errors import InputError
from cislink.core.study.study import Study


class Library:
    """Studies by the key that addresses use: the folder's name, numbered where two share one."""

    def __init__(self, studies: Iterable[Study], read_only: bool = False) -> None:
        self.read_only = read_only
        self.jobs = Jobs(studies_home(), self.add_finished)
        self._studies: dict[str, Study] = {}
        self._lock = threading.Lock()
        for study in studies:
            self.add(study)

    def add(self, study: Study, name: str = "") -> str:
        """Returns the study's key, which is made from `name` if one is given."""
        with self._lock:
            name = name or study.folder.name
            key, number = next((key for key, held in self._studies.items() if held.folder == study.folder), name), 1
            while key in self._studies and self._studies[key].folder != study.folder:
                number += 1
                key = f"{name}-{number}"
            self._studies = self._studies | {key: study}
        return key

    def add_finished(self, folder: Path) -> str:
        """Opens a study that the Run page made, given the folder that holds its inputs and results."""
        return self.add(Study(folder / RESULTS), folder.name)

    @property
    def folders(self) -> dict[Path, str]:
        return {study.folder: key for key, study in self._studies.items()}

    @property
    def names(self) -> dict[str, str]:
        return {key: study.name for key, study in self._studies.items()}

    def get(self, key: str | None) -> Study:
        """The first study where no key is given. A folder that a new run has replaced is opened again."""
        if key and key not in self._studies:
            raise InputError(f"This server has no study '{key}'. Choose one at the top of the page.")
        key = key or next(iter(self._studies))
        if self._studies[key].tables.replaced:
            with suppress(InputError):  # if it is gone, reading from it says so
                self._studies[key] = Study(self._studies[key].folder)
                gc.collect()  # the old study and its caches refer to each other, and may hold gigabytes
        return self._studies[key]
