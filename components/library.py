"""The studies that a server has open."""

import threading
from collections.abc import Iterable
from contextlib import suppress

from cislink.core.errors import InputError
from cislink.core.study.study import Study


class Library:
    """Studies by the key that addresses use: the folder's name, numbered where two share one."""

    def __init__(self, studies: Iterable[Study], read_only: bool = False) -> None:
        self.read_only = read_only
        self._studies: dict[str, Study] = {}
        self._lock = threading.Lock()
        for study in studies:
            self.add(study)

    def add(self, study: Study) -> str:
        with self._lock:
            key, number = study.folder.name, 1
            while key in self._studies and self._studies[key].folder != study.folder:
                number += 1
                key = f"{study.folder.name}-{number}"
            self._studies = self._studies | {key: study}
        return key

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
        return self._studies[key]
