"""The folder where the Run page keeps studies: one folder each, with study.toml, inputs/ and results/."""

import itertools
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from cislink.core.errors import InputError
from cislink.core.io.text.files import read_toml
from cislink.core.io.writers.study_text import as_toml, beside, relocated
from cislink.core.study.manifest import MANIFEST, read_manifest

STUDY_FILE, INPUTS, RESULTS = "study.toml", "inputs", "results"


def studies_home() -> Path:
    """Not under Documents, which is often copied to a cloud."""
    return Path(os.environ.get("CISLINK_STUDIES") or "~/cislink-studies").expanduser().absolute()


@dataclass(frozen=True)
class SavedStudy:
    folder: Path
    name: str
    methods: list[str]
    made: datetime

    def portable_toml(self) -> str:
        """The study file with whole paths, so that it runs from wherever it is saved."""
        return as_toml(relocated(read_toml(self.folder / STUDY_FILE), beside(self.folder)))


def saved_studies(home: Path) -> list[SavedStudy]:
    """The newest first."""
    studies = []
    for path in home.glob(f"*/{RESULTS}/{MANIFEST}"):
        with suppress(InputError):  # a damaged or newer folder is not listed
            manifest = read_manifest(path.parent)
            methods = [method.title for method in manifest.methods]
            made = datetime.fromtimestamp(path.stat().st_mtime)
            studies.append(SavedStudy(path.parents[1], manifest.settings.name, methods, made))
    return sorted(studies, key=lambda study: study.made, reverse=True)


def saved_study(home: Path, folder_name: str) -> SavedStudy:
    for study in saved_studies(home):
        if study.folder.name == folder_name:
            return study
    raise InputError(f"{home}: has no study '{folder_name}'. It may have been moved or deleted.")


def save(folder: Path, home: Path) -> Path:
    """Moves a finished study into the home, under a name that no other has."""
    name = read_manifest(folder / RESULTS).settings.name
    stem = "-".join(re.findall(r"\w+", name.lower()))[:50] or "study"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return folder.rename(next(home / name for name in names if not os.path.lexists(home / name)))
