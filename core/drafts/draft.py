"""A study in the making. It lives on disk, so it outlasts its tab and its server."""

import hashlib
import itertools
import re
import secrets
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import IO, Any

from pydantic import BaseModel, ValidationError

from cislink.core import limits
from cislink.core.drafts import names
from cislink.core.drafts.contents import Contents, Entry
from cislink.core.drafts.home import INPUTS
from cislink.core.drafts.roles import settle_roles
from cislink.core.errors import InputError
from cislink.core.io.readers import nf_core
from cislink.core.io.readers.recognise import is_contact_folder, recognise
from cislink.core.io.writers.plain import write_text

KEPT_DAYS = 30
_DRAFTS, _CONTENTS, _ARRIVING = ".drafts", "draft.json", "arriving"
_GONE = "This draft no longer exists. Start a new study."
_editing = threading.RLock()


class Upload(BaseModel):
    """A dropped file that has not all arrived."""

    name: str
    size: int
    arrived: int = 0


def size_text(size: float) -> str:
    if size >= 2**30:
        amount, unit = size / 2**30, "GB"
    elif size >= 2**20:
        amount, unit = size / 2**20, "MB"
    else:
        amount, unit = max(size / 2**10, 0.1), "kB"
    return f"{amount:.1f} {unit}" if amount < 10 else f"{amount:,.0f} {unit}"


def drafts_in(home: Path) -> list["Draft"]:
    """The last changed first."""
    changed = {}
    for contents in (home / _DRAFTS).glob(f"*/{_CONTENTS}"):
        with suppress(InputError, FileNotFoundError):  # it is being discarded
            draft = Draft(home, contents.parent.name)
            changed[draft] = draft.changed
    return sorted(changed, key=changed.__getitem__, reverse=True)


class Draft:
    def __init__(self, home: Path, key: str) -> None:
        self.key, self.folder = key, home / _DRAFTS / key
        if not re.fullmatch("[0-9a-f]{32}", key) or not (self.folder / _CONTENTS).is_file():
            raise InputError(_GONE)

    @classmethod
    def new(cls, home: Path) -> "Draft":
        for draft in drafts_in(home):
            if datetime.now() - draft.changed > timedelta(days=KEPT_DAYS):
                shutil.rmtree(draft.folder, ignore_errors=True)
        folder = home / _DRAFTS / secrets.token_hex(16)
        for level in home, folder.parent, folder:
            level.mkdir(0o700, parents=True, exist_ok=True)
        write_text(folder / _CONTENTS, Contents().model_dump_json())
        return cls(home, folder.name)

    @property
    def changed(self) -> datetime:
        return datetime.fromtimestamp((self.folder / _CONTENTS).stat().st_mtime)

    def read(self) -> Contents:
        try:
            with _editing:  # on Windows, a file cannot be read as it is replaced
                text = (self.folder / _CONTENTS).read_bytes()
            return Contents.model_validate_json(text)
        except (FileNotFoundError, ValidationError) as error:
            raise InputError(_GONE) from error

    @contextmanager
    def edit(self) -> Iterator[Contents]:
        with _editing:
            contents = self.read()
            yield contents
            write_text(self.folder / _CONTENTS, contents.model_dump_json())

    def fingerprint(self, contents: Contents) -> str:
        """Changes with all but the few things that no check depends on."""
        unchecked: Any = {"name": True, "ticks": True, "files": {"__all__": {"confirmed", "role_is_chosen"}}}
        digest = hashlib.sha256(contents.model_dump_json(exclude=unchecked).encode())
        for entry in contents.files:
            with suppress(OSError):
                digest.update(str((self.folder / entry.path).stat().st_mtime_ns).encode())
        return digest.hexdigest()

    def _partial_file(self, name: str) -> Path:
        """Its `Upload` lies beside it, as .json."""
        return self.folder / _ARRIVING / hashlib.sha256(name.encode()).hexdigest()

    def uploads(self) -> list[Upload]:
        uploads = []
        for record in sorted((self.folder / _ARRIVING).glob("*.json")):
            with suppress(OSError, ValidationError):  # it has just arrived
                upload = Upload.model_validate_json(record.read_bytes())
                upload.arrived = record.with_suffix("").stat().st_size
                uploads.append(upload)
        return uploads

    def forget_upload(self, name: str) -> None:
        self._partial_file(name).with_suffix(".json").unlink(missing_ok=True)
        self._partial_file(name).unlink(missing_ok=True)

    def receive(self, given: str, size: int, offset: int, piece: IO[bytes]) -> bool:
        """Takes the piece of a file that begins at `offset`. True if it ends a file that replaces a namesake."""
        name = names.clean_name(given)
        stored, partial = f"{INPUTS}/{names.stored_name(name)}", self._partial_file(name)
        if offset == 0:
            self.require_room(name, size)
            write_text(partial.with_suffix(".json"), Upload(name=name, size=size).model_dump_json())
            partial.write_bytes(b"")
        if Upload(name=name, size=size, arrived=offset) not in self.uploads():
            raise InputError(f"{name}: a piece of it was lost on the way. Drop it again.")
        with partial.open("ab") as file:
            shutil.copyfileobj(piece, file, 2**20)
        arrived = partial.stat().st_size
        if arrived < size:
            return False
        if arrived > size:
            self.forget_upload(name)
            raise InputError(f"{name}: grew while it was being sent. Drop it again when it is whole.")
        (self.folder / stored).parent.mkdir(parents=True, exist_ok=True)
        partial.replace(self.folder / stored)  # a new file: saved studies hold links to the earlier one
        self.forget_upload(name)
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
        files = _inputs_at(path)
        _require_few(str(path), len(files) + len(self.read().files))
        if not files:
            raise InputError(f"{path}: holds no files.")
        self._enter([(file.relative_to(path.parent).as_posix(), file.as_posix()) for file in files])

    def _enter(self, files: list[tuple[str, str]]) -> bool:
        """Takes files by name and path. True if any took the place of an earlier one."""
        entries = []
        for name, path in files:
            file = self.folder / path
            entries.append(Entry(name=name, path=path, size=file.stat().st_size, recognised=recognise(file)))
        with self.edit() as contents:
            by_path = {entry.path: entry for entry in contents.files}
            replaces = any(entry.path in by_path for entry in entries)
            for entry in entries:
                by_path.pop(entry.path, None)
                if any(other.name == entry.name for other in by_path.values()):
                    entry.name = entry.path
                by_path[entry.path] = entry
            contents.files = list(by_path.values())
            settle_roles(contents)
        return replaces

    def remove(self, name: str) -> None:
        with self.edit() as contents:
            entry = contents.entry(name)
            contents.files.remove(entry)
            settle_roles(contents)
            if entry.dropped:
                (self.folder / entry.path).unlink(missing_ok=True)

    def plainly(self, message: str, *folders: Path) -> str:
        """A message that names dropped files as the user does."""
        for folder in *folders, self.folder:
            message = re.sub(rf"{re.escape(str(folder))}[/\\]({INPUTS}[/\\])?", "", message)
        return message


def _inputs_at(path: Path) -> list[Path]:
    """Of a pipeline's results, only the few files that make a study."""
    if path.is_file() or is_contact_folder(path):
        return [path]
    if chosen := nf_core.study_files(path):
        return chosen
    for counts in path / "filtered_feature_bc_matrix", path / "filtered_feature_bc_matrix.h5":  # Cell Ranger's
        if counts.exists():
            return [counts]
    return list(itertools.islice(_files_below(path), limits.DRAFT_FILES + 1))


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
