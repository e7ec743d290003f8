"""Roles that a file alone cannot show, and which follow from the other files of its draft."""

import re

from cislink.core.drafts import names
from cislink.core.drafts.contents import Contents, Entry
from cislink.core.io.readers.recognise import Role

_BY_PRODUCT = "Its name marks it as a control, another mark or MACS's summits. If it is not, give it a role."
_SECOND_COPY = "MACS writes its peaks twice, and the two would pass for replicates."
_PART_OF_MATRIX = "It is read with the matrix beside it."
_MAY_BE_BY_PRODUCT = (Role.PEAKS, Role.SIGNAL, Role.H3K27AC, Role.ELEMENTS, Role.FACTOR)
_NAMED_AS_ELEMENTS = re.compile("element|crm|ccre|candidate", re.I)


def _likeliest(entry: Entry, file_names: set[str], has_accessibility: bool) -> tuple[Role, str]:
    """The role, and the reason if that is to be unused."""
    role = entry.recognised.role
    if role in _MAY_BE_BY_PRODUCT and names.is_by_product(entry.name):
        return Role.UNUSED, _BY_PRODUCT

    def lies_beside(ending: str, *other_endings: str) -> bool:
        stem = re.sub(rf"{ending}(\.gz)?$", "", entry.name)
        others = {stem + other + packing for other in other_endings for packing in ("", ".gz")}
        return stem != entry.name and not file_names.isdisjoint(others)

    if role is Role.PEAKS and lies_beside(r"\.xls", ".narrowPeak", ".broadPeak"):
        return Role.UNUSED, _SECOND_COPY
    if lies_beside(r"(barcodes|features|genes)\.tsv", "matrix.mtx"):
        return Role.UNUSED, _PART_OF_MATRIX
    if role is Role.ELEMENTS and not has_accessibility and not _NAMED_AS_ELEMENTS.search(entry.name):
        return Role.PEAKS, ""  # bare regions are a sample's peaks, unless there is something to measure on them
    return role, entry.recognised.why_unused


def settle_roles(contents: Contents) -> None:
    """Gives each file its likeliest role, unless the user has chosen one."""
    file_names = {entry.name for entry in contents.files}
    measured = (Role.PEAKS, Role.ACCESSIBILITY, Role.SINGLE_CELL)
    has_accessibility = any(entry.recognised.role in measured for entry in contents.files)
    for entry in contents.files:
        role, why_unused = _likeliest(entry, file_names, has_accessibility)
        if not entry.role_is_chosen and (role is not entry.role or role is Role.UNUSED):
            entry.assign(role, why_unused)
