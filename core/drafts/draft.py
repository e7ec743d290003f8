"""A study in the making. It lives on disk under an unguessable name, so the server keeps nothing per visitor."""

import hashlib
import itertools
import re
import secrets
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Literal

from pydantic import BaseModel, ConfigDict

from cislink.core import limits
from cislink.core.drafts import names
from cislink.core.drafts.home import INPUTS
from cislink.core.errors import InputError
from cislink.core.io.readers.recognise import Recognised, Role, is_contact_folder, recognise
from cislink.core.io.writers.plain import whole_file

PER_SAMPLE = (Role.PEAKS, Role.QUANTIFICATION, Role.SIGNAL, Role.H3K27AC)
SCALES = {Role.ACCESSIBILITY: ("counts", "linear", "log2"), Role.EXPRESSION: ("counts", "tpm", "log2")}
KEPT_DAYS = 30
_DRAFTS, _CONTENTS, _ARRIVING = ".drafts", "draft.json", "arriving"
_editing = threading.Lock()


class Entry(BaseModel):
    name: str  # as the user knows it
    path: str  # within the draft's folder if it was dropped, else whole
    size: int
    found: Recognised
    role: Role = Role.UNUSED
    detail: str = ""  # by role: the sample, the scale, or an import's effect
    cell: str = ""  # the cell type that the user chose for a map or an import
    confirmed: bool = False  # the user has agreed to the scale

    @property
    def dropped(self) -> bool:
        return not Path(self.path).is_absolute()

    def assign(self, role: Role) -> None:
        """Gives the file a role, with the likeliest detail."""
        self.role, self.detail, self.cell, self.confirmed = role, "", "", False
        if role in PER_SAMPLE:
            self.detail = names.sample_of(self.name)
        elif role in SCALES:
            self.detail = SCALES[role][SCALES[Role.ACCESSIBILITY].index(self.found.scale or "counts")]
        elif role is Role.IMPORT and "silencer" in self.name.lower():
            self.detail = "silencer"


class Contents(BaseModel):
    """A blank choice is made from the files."""

    model_config = ConfigDict(validate_assignment=True, str_max_length=200)

    name: str = ""
    genome: str = ""
    design: Literal["", "panel", "cells"] = ""
    assay: Literal["", "dnase", "atac"] = ""
    domains: Literal["", "window", "call"] = ""
    skipped: list[str] = []  # methods
    files: list[Entry] = []

    def having(self, *roles: Role) -> list[Entry]:
        return [entry for entry in self.files if entry.role in roles]

    def entry(self, name: str) -> Entry:
        for entry in self.files:
            if entry.name == name:
                return entry
        raise InputError(f"{name}: is no longer in this study.")

    @property
    def unconfirmed(self) -> list[Entry]:
        return [] if self.having(Role.STUDY) else [entry for entry in self.having(*SCALES) if not entry.confirmed]


def size_text(size: float) -> str:
    unit, power = next((pair for pair in (("GB", 30), ("MB", 20)) if size >= 2 ** pair[1]), ("kB", 10))
    return f"{max(size / 2**power, 0.1):,.{int(size < 10 * 2**power)}f} {unit}"


class Draft:
    def __init__(self, home: Path, key: str) -> None:
        self.key, self.folder = key, home / _DRAFTS / key
        if not re.fullmatch("[0-9a-f]{32}", key) or not (self.folder / _CONTENTS).is_file():
            raise InputError("This draft no longer exists. Start a new study.")

    @classmethod
    def new(cls, home: Path) -> "Draft":
        for contents in (home / _DRAFTS).glob(f"*/{_CONTENTS}"):
            with suppress(FileNotFoundError):
                if time.time() - contents.stat().st_mtime > KEPT_DAYS * 86_400:
                    shutil.rmtree(contents.parent, ignore_errors=True)
        folder = home / _DRAFTS / secrets.token_hex(16)
        for each in home, folder.parent, folder:
            each.mkdir(0o700, parents=True, exist_ok=True)
        (folder / _CONTENTS).write_text(Contents().model_dump_json(), encoding="utf-8")
        return cls(home, folder.name)

    def read(self) -> Contents:
        return Contents.model_validate_json((self.folder / _CONTENTS).read_bytes())

    @contextmanager
    def edit(self) -> Iterator[Contents]:
        with _editing:
            yield (contents := self.read())
            with whole_file(self.folder / _CONTENTS) as scratch:
                scratch.write_text(contents.model_dump_json(), encoding="utf-8")

    def fingerprint(self, contents: Contents) -> str:
        """Changes with anything that a check of the inputs depends on."""
        facts: list[object] = [contents.design, contents.assay, contents.domains]
        for entry in contents.files:
            facts += [entry.path, entry.role, entry.detail, entry.cell]
            with suppress(OSError):
                facts.append((self.folder / entry.path).stat().st_mtime_ns)
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def receive(self, given: str, size: int, offset: int, piece: IO[bytes]) -> bool:
        """Takes the piece of a file that begins at `offset`. True if it ends a file that replaces a namesake."""
        name = names.clean_name(given)
        stored = f"{INPUTS}/{names.stored_name(name)}"
        partial = self.folder / _ARRIVING / hashlib.sha256(stored.encode()).hexdigest()
        if offset == 0:
            self.require_room(name, size)
            partial.parent.mkdir(exist_ok=True)
            partial.write_bytes(b"")
            partial.with_suffix(".size").write_text(str(size))
        begun = partial.is_file() and partial.with_suffix(".size").read_text() == str(size)
        if not begun or partial.stat().st_size != offset:
            raise InputError(f"{name}: a piece of it was lost on the way. Drop it again.")
        with partial.open("ab") as file:
            shutil.copyfileobj(piece, file, 2**20)
        if (held := partial.stat().st_size) < size:
            return False
        partial.with_suffix(".size").unlink()
        if held > size:
            partial.unlink()
            raise InputError(f"{name}: grew while it was being sent. Drop it again when it is whole.")
        (self.folder / stored).parent.mkdir(parents=True, exist_ok=True)
        partial.replace(self.folder / stored)  # a new file: finished studies hold links to the earlier one
        return self._enter([(name, stored)])

    def require_room(self, name: str, size: int) -> None:
        others = [entry for entry in self.read().files if entry.name != name]
        cure = "Give its path instead: a file is then read where it lies."
        if size > limits.UPLOAD_FILE_BYTES:
            raise InputError(f"{name}: is over the limit of {size_text(limits.UPLOAD_FILE_BYTES)} a file. {cure}")
        if size + sum(entry.size for entry in others if entry.dropped) > limits.DRAFT_BYTES:
            raise InputError(f"{name}: would pass the limit of {size_text(limits.DRAFT_BYTES)} a study. {cure}")
        if size > (free := shutil.disk_usage(self.folder).free):
            raise InputError(f"{name}: does not fit in the {size_text(free)} that is free on the disk. {cure}")
        _require_few(name, len(others) + 1)

    def add_path(self, path: Path) -> None:
        """A file, or the files in a folder and those below it. They are read where they lie."""
        if not path.is_absolute():
            raise InputError(f"{path}: is not a whole path. Give it from the top, such as {Path.home() / 'peaks'}.")
        if not path.exists():
            raise InputError(f"There is no file {path}.")
        whole = path.is_file() or is_contact_folder(path)
        files = [path] if whole else list(itertools.islice(_files_below(path), limits.DRAFT_FILES + 1))
        _require_few(str(path), len(files) + len(self.read().files))
        if not files:
            raise InputError(f"{path}: holds no files.")
        self._enter([(file.relative_to(path.parent).as_posix(), str(file)) for file in files])

    def _enter(self, files: list[tuple[str, str]]) -> bool:
        """Whether any took the place of an earlier one."""
        entries = []
        for name, path in files:
            file = self.folder / path
            entries.append(entry := Entry(name=name, path=path, size=file.stat().st_size, found=recognise(file)))
            aside = entry.found.role in (Role.SIGNAL, Role.H3K27AC, Role.ELEMENTS) and names.is_by_product(name)
            entry.assign(Role.UNUSED if aside else entry.found.role)
        with self.edit() as contents:
            held = {entry.path: entry for entry in contents.files}
            replaces = any(entry.path in held for entry in entries)
            for entry in entries:
                held.pop(entry.path, None)
                if any(other.name == entry.name for other in held.values()):
                    entry.name = entry.path
                held[entry.path] = entry
            contents.files = list(held.values())
            peaks = {entry.name: entry for entry in contents.having(Role.PEAKS)}
            for name in peaks:  # MACS writes its peaks twice, and they would pass for replicates
                if twin := peaks.get(re.sub(r"\.(narrow|broad)Peak(\.gz)?$", "", name) + ".xls"):
                    twin.assign(Role.UNUSED)
        return replaces

    def remove(self, name: str) -> None:
        with self.edit() as contents:
            contents.files.remove(entry := contents.entry(name))
            if entry.dropped:
                (self.folder / entry.path).unlink(missing_ok=True)

    def forget_partial_files(self) -> None:
        shutil.rmtree(self.folder / _ARRIVING, ignore_errors=True)

    def plainly(self, message: str, *folders: Path) -> str:
        """A message that names dropped files as the user does."""
        for folder in *folders, self.folder:
            message = re.sub(rf"{re.escape(str(folder))}[/\\]({INPUTS}[/\\])?", "", message)
        return message


def _files_below(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()) if folder.is_dir() else []:
        if path.name.startswith("."):
            continue
        if path.is_file():
            yield path
        elif not path.is_symlink() and not (path / "manifest.json").exists():  # results are no input
            yield from _files_below(path)


def _require_few(name: str, count: int) -> None:
    if count > limits.DRAFT_FILES:
        raise InputError(f"{name}: would pass the limit of {limits.DRAFT_FILES:,} files a study. Give fewer.")
