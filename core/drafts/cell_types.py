"""Whether a draft's samples make a panel, and which files belong to each cell type that is scored alone."""

import re

from cislink.core.drafts.contents import PER_SAMPLE, Contents, Entry
from cislink.core.drafts.design import design_rows
from cislink.core.drafts.names import mentions, source_of, stem_of
from cislink.core.inputs.samples import pair_names
from cislink.core.io.readers.recognise import Role

EVERY_CELL, NO_CELL = "/every", "/none"  # whom a map is for; no name from a file has a slash


def has_choice_of_design(contents: Contents) -> bool:
    """Whether the peak files could be one panel as well as separate cell types."""
    return len(contents.sample_names(Role.PEAKS)) > 1 and not contents.having(Role.ACCESSIBILITY, Role.SINGLE_CELL)


def peaks_make_panel(contents: Contents) -> bool:
    if contents.having(Role.ACCESSIBILITY, Role.SINGLE_CELL) or not contents.having(Role.PEAKS):
        return False
    if has_choice_of_design(contents) and contents.design:
        return contents.design == "panel"
    if contents.having(Role.EXPRESSION):
        return True
    return has_choice_of_design(contents) and not contents.having(Role.SIGNAL, Role.H3K27AC, Role.CONTACTS)


def has_panel(contents: Contents) -> bool:
    return peaks_make_panel(contents) or bool(contents.having(Role.ACCESSIBILITY))


def assay_of(contents: Contents) -> str:
    paths = " ".join(entry.path.lower() for entry in contents.having(Role.PEAKS, Role.SIGNAL, Role.ACCESSIBILITY))
    return contents.assay or ("dnase" if re.search("dnase|dhs", paths) else "atac")


def _owners(cells: list[str], samples: list[str]) -> dict[str, list[str]]:
    """The cell types of each sample name: the one so named, else those that it is a replicate or the source of."""
    paired = {sample: [cell] for cell, sample in pair_names(cells, samples).items()}
    by_source: dict[str, list[str]] = {}
    for cell in filter(source_of, cells):
        by_source.setdefault(source_of(cell), []).append(cell)
    return {sample: paired.get(sample) or by_source.get(source_of(sample), []) for sample in samples}


def cell_names(contents: Contents) -> list[str]:
    """The samples that need a [[cells]] block. Those of a panel need one only for files that a panel cannot hold."""
    if peaks_make_panel(contents):
        samples = list(dict.fromkeys(row.sample for row in design_rows(contents)))
        owners = _owners(samples, contents.sample_names(Role.SIGNAL, Role.H3K27AC))
        return list(dict.fromkeys(cell for name, cells in owners.items() for cell in cells or [name]))
    names = contents.sample_names(Role.PEAKS)
    if len(names) == 1:
        return names
    signal_owners = _owners(names, contents.sample_names(Role.SIGNAL))
    return names + [name for name, cells in signal_owners.items() if not cells]


def files_by_cell(contents: Contents, role: Role) -> dict[str, list[Entry]]:
    """Each cell type's files of one role."""
    cells = cell_names(contents)
    owners = _owners(cells, contents.sample_names(role))
    if len(cells) == 1 and not has_panel(contents):  # it also takes the files that are not named for anything else
        sources = {source_of(name) for name in contents.sample_names(*PER_SAMPLE)} - {""}
        owners |= {name: cells for name in owners if len(sources) <= 1 or not source_of(name)}
    files = {}
    for cell in cells:
        files[cell] = [entry for entry in contents.having(role) if cell in owners[entry.detail]]
        namesakes = [entry for entry in files[cell] if entry.detail == cell]
        if namesakes and role in (Role.PEAKS, Role.QUANTIFICATION):
            files[cell] = namesakes
    return files


def map_owner(entry: Entry, contents: Contents, cells: list[str]) -> str:
    """The cell type that the user chose for a map, or else the one that its name mentions."""
    if entry.cell in (*cells, EVERY_CELL, NO_CELL):
        return entry.cell
    stem = stem_of(entry.name)
    if named := [cell for cell in cells if mentions(stem, cell)]:
        return max(named, key=len)
    alike = [cell for cell in cells if source_of(cell) and mentions(stem, source_of(cell))]
    if len(alike) == 1:
        return alike[0]
    is_only_map = len(contents.having(Role.CONTACTS)) == 1
    return EVERY_CELL if is_only_map and len(alike) in (0, len(cells)) else NO_CELL
