"""From a draft's files and their roles to a study file."""

import posixpath
import re
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from cislink.core.drafts.draft import PER_SAMPLE, Contents, Entry
from cislink.core.drafts.home import INPUTS
from cislink.core.drafts.names import UNNAMED, mentions, source_of, stem_of, stored_name
from cislink.core.errors import InputError, listed
from cislink.core.inputs.samples import pair_names
from cislink.core.io.readers.recognise import Role
from cislink.core.io.readers.sample_sheet import read_sample_sheet
from cislink.core.io.text.files import read_toml
from cislink.core.io.writers.study_text import beside, relocated
from cislink.core.methods.registry import METHOD_NAMES
from cislink.core.settings import SAMPLE_FIELD

DEFAULT_NAME = "My study"
EVERY_CELL, NO_CELL = "/every", "/none"  # whom a map is for; no name from a file has a slash
_SHEET = "samples.tsv"
_SMALLEST_PANEL = 10  # CAPP's test needs five samples on either side
_DATA = (Role.PEAKS, Role.ACCESSIBILITY, Role.SIGNAL, Role.SINGLE_CELL, Role.IMPORT)


def lacking(contents: Contents) -> list[str]:
    """What must still be added before the files can be checked."""
    if contents.having(Role.STUDY):
        return []
    needs = {
        "a gene annotation (GTF, GFF3 or BED)": contents.having(Role.GENES),
        "accessibility (peak files, a matrix or single-cell counts)": contents.having(*_DATA),
    }
    return [what for what, found in needs.items() if not found]


def _samples(contents: Contents, *roles: Role) -> list[str]:
    return list(dict.fromkeys(entry.detail for entry in contents.having(*roles)))


def may_be_panel(contents: Contents) -> bool:
    """Whether the peak files could be one panel as well as separate cell types."""
    return len(_samples(contents, Role.PEAKS)) > 1 and not contents.having(Role.ACCESSIBILITY, Role.SINGLE_CELL)


def design_of(contents: Contents) -> str:
    if not may_be_panel(contents):
        return "cells"
    many = contents.having(Role.EXPRESSION) or len(_samples(contents, Role.QUANTIFICATION)) >= _SMALLEST_PANEL
    return contents.design or ("panel" if many else "cells")


def _owners(cells: list[str], samples: list[str]) -> dict[str, list[str]]:
    """The cell types of each sample name: the one so named, else those that it is a replicate or the source of."""
    paired = {sample: [cell] for cell, sample in pair_names(cells, samples).items()}
    by_source: dict[str, list[str]] = {}
    for cell in filter(source_of, cells):
        by_source.setdefault(source_of(cell), []).append(cell)
    return {sample: paired.get(sample) or by_source.get(source_of(sample), []) for sample in samples}


def cell_names(contents: Contents) -> list[str]:
    if design_of(contents) == "panel":
        return _samples(contents, Role.SIGNAL, Role.H3K27AC)
    names = _samples(contents, Role.PEAKS)
    if len(names) == 1:
        return names
    return names + [sample for sample, cells in _owners(names, _samples(contents, Role.SIGNAL)).items() if not cells]


def map_owner(entry: Entry, contents: Contents, cells: list[str]) -> str:
    """The cell type that the user chose for a map, or else the one that its name mentions."""
    if entry.cell in (*cells, EVERY_CELL, NO_CELL):
        return entry.cell
    unclaimed = EVERY_CELL if len(contents.having(Role.CONTACTS)) == 1 else NO_CELL
    stem = stem_of(entry.name)
    if named := [cell for cell in cells if mentions(stem, cell)]:
        return max(named, key=len)
    alike = [cell for cell in cells if source_of(cell) and mentions(stem, source_of(cell))]
    return alike[0] if len(alike) == 1 else NO_CELL if 0 < len(alike) < len(cells) else unclaimed


def assay_of(contents: Contents) -> str:
    names = " ".join(entry.name.lower() for entry in contents.having(Role.PEAKS, Role.SIGNAL))
    return contents.assay or ("atac" if re.search("atac|fragments", names) else "dnase")


def _only(entries: list[Entry], what: str) -> Entry | None:
    if len(entries) > 1:
        given = listed(entry.name for entry in entries)
        raise InputError(f"{given}: a study takes one file as {what}. Change the others' role, or remove them.")
    return entries[0] if entries else None


def _path(entries: list[Entry], what: str) -> str | None:
    return entry.path if (entry := _only(entries, what)) else None


def _filled(**table: Any) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value}


def _distinct_stems(entries: list[Entry]) -> list[str]:
    stems = [stem_of(entry.name) for entry in entries]
    taken = (*METHOD_NAMES, "distance")
    return [
        entry.name if stems.count(stem) > 1 or stem in taken else stem
        for entry, stem in zip(entries, stems, strict=True)
    ]


def _cells(contents: Contents, maps: dict[str, str], has_panel: bool) -> list[dict[str, Any]]:
    names = cell_names(contents)
    owners = {role: _owners(names, _samples(contents, role)) for role in PER_SAMPLE}
    if len(names) == 1 and not has_panel:  # it also takes the files that are not named for anything else
        agreed = len({source_of(sample) for sample in _samples(contents, *PER_SAMPLE)} - {""}) <= 1
        for samples in owners.values():
            samples |= {sample: names for sample in samples if agreed or not source_of(sample)}
    chosen = [(entry, map_owner(entry, contents, names)) for entry in contents.having(Role.CONTACTS)]

    def own(name: str, role: Role) -> list[Entry]:
        files = [entry for entry in contents.having(role) if name in owners[role][entry.detail]]
        takes_one = role in (Role.PEAKS, Role.QUANTIFICATION)
        return takes_one and [entry for entry in files if entry.detail == name] or files

    def own_map(name: str) -> str | None:
        its, common = ([entry for entry, owner in chosen if owner == whose] for whose in (name, EVERY_CELL))
        return maps.get(_path(its or common, f"the map of {name}") or "")

    return [
        _filled(
            name=name,
            assay=assay_of(contents),
            peaks=_path(own(name, Role.PEAKS), f"the peaks of {name}"),
            accessibility=[entry.path for entry in own(name, Role.SIGNAL)],
            h3k27ac=[entry.path for entry in own(name, Role.H3K27AC)],
            expression=_path(own(name, Role.QUANTIFICATION), f"the expression of {name}"),
            contacts=own_map(name),
        )
        for name in names
    ]


def _write_sheet(folder: Path, given: str | None, columns: dict[str, list[Entry]]) -> str:
    """The user's sheet, if any, with a row added for each sample's file that it does not name."""
    rows = pd.DataFrame(
        {"sample": entry.detail, column: entry.path} for column, entries in columns.items() for entry in entries
    )
    if given:
        sheet = read_sample_sheet(folder / given)
        named = [
            {"sample": sample, column: str(path.relative_to(folder) if path.is_relative_to(folder) else path)}
            for column, files in (("peaks", sheet.peaks), ("expression", sheet.expression))
            for sample, paths in files.items()
            for path in paths
        ]
        claimed = {(folder / path).resolve() for row in named for key, path in row.items() if key != "sample"}
        paths = [entry.path for entries in columns.values() for entry in entries]
        rows = rows[[(folder / path).resolve() not in claimed for path in paths]]
        rows["sample"] = rows["sample"].replace(sheet.replicates)
        rows["sample"] = rows["sample"].replace(pair_names(rows["sample"].unique(), sheet.samples["sample"]))
        replicates = pd.DataFrame({"sample": sample, "replicate": own} for own, sample in sheet.replicates.items())
        rows = pd.concat([sheet.samples, replicates, pd.DataFrame(named), rows])
    rows = rows.dropna(axis=1, how="all").astype("str").fillna("").drop_duplicates()
    # A space keeps a name such as +dox from being a formula or a remark, and unlike an apostrophe it is not read back.
    rows.replace(r"^(?=[-+=@#])", " ", regex=True).to_csv(folder / _SHEET, sep="\t", index=False)
    return _SHEET


def _matrices(contents: Contents) -> dict[str, str]:
    panel: dict[str, str] = {}
    for role in Role.ACCESSIBILITY, Role.EXPRESSION:
        if entry := _only(contents.having(role), f"its {role} matrix"):
            panel |= {str(role): entry.path, f"{role}_scale": entry.detail}
    return panel


def _from_roles(contents: Contents, folder: Path) -> dict[str, Any]:
    def one(role: Role, what: str) -> str | None:
        return _path(contents.having(role), what)

    def paths(role: Role) -> list[str]:
        return [entry.path for entry in contents.having(role)]

    peaks = contents.having(Role.PEAKS) if design_of(contents) == "panel" else []
    has_panel = bool(peaks or contents.having(Role.ACCESSIBILITY))
    per_sample = _filled(peaks=peaks, expression=contents.having(Role.QUANTIFICATION) if has_panel else [])
    if contents.having(Role.EXPRESSION):  # the files are then for the cell types alone
        per_sample.pop("expression", None)
    maps, imports = contents.having(Role.CONTACTS), contents.having(Role.IMPORT)
    map_names = dict(zip(paths(Role.CONTACTS), _distinct_stems(maps), strict=True))
    cells, single_cells = _cells(contents, map_names, has_panel), paths(Role.SINGLE_CELL)
    named = cell_names(contents)
    call = bool(maps) and contents.domains == "call" and not paths(Role.DOMAINS)
    # The engine refuses what nothing reads. Here it is left out, and the page says so.
    has_samples = has_panel or single_cells
    sheet = one(Role.SAMPLES, "its sample sheet") if has_samples else None
    if cells and not has_samples and not call:
        map_names = {path: name for path, name in map_names.items() if name in {cell.get("contacts") for cell in cells}}
    evidence: dict[str, Any] = _filled(
        **{role: one(role, f"its {role}") for role in (Role.CRISPR, Role.GWAS, Role.EQTL, Role.GENE_SETS)}
    )
    if Role.CRISPR in evidence and named == [UNNAMED] and not has_panel:
        # With no name to set against the file's cell type, no method would be judged.
        evidence[Role.CRISPR] = {"file": evidence[Role.CRISPR], "sample": UNNAMED}
    return _filled(
        name=DEFAULT_NAME,
        genes=one(Role.GENES, "its genes"),
        elements=(cells or has_samples) and one(Role.ELEMENTS, "its elements"),
        blocklist=(cells or has_samples) and one(Role.BLOCKLIST, "its block list"),
        samples=_write_sheet(folder, sheet, per_sample) if per_sample else sheet,
        single_cell=single_cells and _filled(files=single_cells, labels=one(Role.LABELS, "its cell labels")),
        domains=_filled(files=paths(Role.DOMAINS)) or _filled(call=call),
        contacts=[{"name": name, "file": path} for path, name in map_names.items()],
        cells=cells,
        imports=[
            _filled(name=name, file=entry.path, effect=entry.detail, sample=entry.cell in named and entry.cell)
            for name, entry in zip(_distinct_stems(imports), imports, strict=True)
        ],
        evidence=evidence,
    ) | ({"panel": _matrices(contents)} if has_panel else {})


def _among(entries: list[Entry], study_file: Entry) -> Callable[[str], str | None]:
    """Finds what a dropped study file names among the draft's files, which may have come without their folders."""
    meant: dict[str, PurePosixPath] = {}

    def find(tail: str, above: str) -> str | None:
        shape = re.compile(f"({above})" + re.escape(tail).replace(re.escape(SAMPLE_FIELD), "[^/]+"))
        fits = [(entry, fit[1]) for entry in entries if (fit := shape.fullmatch(entry.name))]
        if len({top for _, top in fits}) != 1:
            return None
        entry, top = fits[0]
        if SAMPLE_FIELD not in tail:
            return entry.path
        return (f"{INPUTS}/{stored_name(top)}" if entry.dropped else entry.path.removesuffix(entry.name) + top) + tail

    def locate(text: str) -> str | None:
        given = PurePosixPath(text.replace("\\", "/"))
        if Path(text).is_absolute() and Path(text).exists():
            return None
        parts = [part for part in given.parts if part not in ("/", "..")]
        near = posixpath.normpath(PurePosixPath(study_file.name).parent / given)
        tails = ["/".join(parts[first:]) for first in range(1, len(parts))]
        tries = [(near, ""), ("/".join(parts), ".*/|"), *((tail, "") for tail in tails)]
        found = (find(tail, above) for tail, above in tries if (SAMPLE_FIELD in tail) == (SAMPLE_FIELD in text))
        path = next(filter(None, found), None)
        if path and meant.setdefault(path, given) != given:
            raise InputError(
                f"{study_file.name}: names {meant[path]} and {given}, and one dropped file fits both. "
                "Drop the folder that holds them, or give the study file's path."
            )
        return path

    return locate


def compose(contents: Contents, folder: Path) -> dict[str, Any]:
    """The study file's tables. `folder` is where it will stand, and already holds the dropped files."""
    if entry := _only(contents.having(Role.STUDY), "its study file"):
        path = folder / entry.path
        locate = _among(contents.files, entry) if entry.dropped else beside(path.parent)
        study = {"name": path.stem} | relocated(read_toml(path), locate)
    else:
        study = _from_roles(contents, folder)
    return study | _filled(name=contents.name.strip(), genome=contents.genome.strip())


def files_of_cells(contents: Contents, study: dict[str, Any]) -> dict[str, list[str]]:
    """Each cell type's files, by the names that the user knows."""
    if contents.having(Role.STUDY):
        return {}
    known = {entry.path: entry.name for entry in contents.files}
    maps = {each["name"]: each["file"] for each in study.get("contacts", [])}
    found = {}
    for cell in study.get("cells", []):
        signals = *cell.get("accessibility", []), *cell.get("h3k27ac", [])
        paths = (
            study.get("elements"),
            cell.get("peaks"),
            *signals,
            cell.get("expression"),
            maps.get(cell.get("contacts")),
        )
        found[cell["name"]] = [known[path] for path in paths if path]
    return found


def unread(contents: Contents, study: dict[str, Any]) -> list[str]:
    """The files that have a role but no place in the study, such as expression for a sample without peaks."""
    if contents.having(Role.STUDY):
        return []
    named: set[str] = set()
    relocated(study, named.add)
    in_sheet: tuple[Role, ...] = () if study.get("samples") != _SHEET else (Role.SAMPLES, Role.PEAKS)
    if in_sheet and not contents.having(Role.EXPRESSION):
        in_sheet += (Role.QUANTIFICATION,)
    return [
        entry.name for entry in contents.files if entry.path not in named and entry.role not in (*in_sheet, Role.UNUSED)
    ]
