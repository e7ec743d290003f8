"""Which earlier files a command's --out may replace."""

import os
from pathlib import Path

from cislink.core.errors import InputError
from cislink.core.io.checksum import checksum
from cislink.core.study.folder import current
from cislink.core.study.manifest import MANIFEST, Header, header_in


def _went_into(manifest: Header, path: Path) -> bool:
    """Results record no folders, so an input is known by its content or, once edited, by its place by a study file."""
    for entry in manifest.inputs:
        if entry.bytes == path.stat().st_size and checksum(path).items() <= dict(entry).items():
            return True
        folder = str(path).removesuffix(str(Path("/", entry.file)))
        if folder != str(path) and any(Path(folder).glob("*.toml")):
            return True
    return False


def _is_result(path: Path) -> bool:
    manifest = header_in(path.parent)
    return manifest is not None and path.name in {MANIFEST, *manifest.files}


def _is_read(path: Path, given: Path) -> bool:
    if manifest := header_in(current(given)):
        return _went_into(manifest, path)
    return given.exists() and any(map(given.samefile, [path, *path.parents]))


def refuse_overwriting_inputs(out: Path, *inputs: Path | None) -> None:
    """Refuses to replace a file of a results folder, or an input. A folder stands for its files, and results for the
    files that they were made from."""
    if not os.path.isfile(out):  # noqa: PTH113 - Path's raises for a name that cannot be looked up
        return
    path = out.resolve()
    if _is_result(path) or _is_result(out):
        raise InputError(f"{out}: is part of a results folder, so it is left alone. Choose another --out.")
    if any(_is_read(path, given) for given in filter(None, inputs)):
        raise InputError(f"{out}: is an input of this command or study, so it is left alone. Choose another --out.")
