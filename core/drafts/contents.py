"""What a draft holds: its files with their roles, and the choices made on the page."""

import re
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from cislink.core import genomes
from cislink.core.drafts import names
from cislink.core.errors import InputError
from cislink.core.io.readers.recognise import Recognised, Role

PER_SAMPLE = (Role.PEAKS, Role.QUANTIFICATION, Role.SIGNAL, Role.H3K27AC)
SCALES = {Role.ACCESSIBILITY: ("counts", "linear", "log2"), Role.EXPRESSION: ("counts", "tpm", "log2")}
_ACCESSIBILITY_OR_LINKS = (Role.PEAKS, Role.ACCESSIBILITY, Role.SIGNAL, Role.SINGLE_CELL, Role.IMPORT)


class Entry(BaseModel):
    name: str  # as the user knows it
    path: str  # within the draft's folder if it was dropped, else whole
    size: int
    recognised: Recognised
    role: Role = Role.UNUSED
    role_is_chosen: bool = False  # by the user
    detail: str = ""  # by role: the sample, the scale, the factor, or an import's effect
    cell: str = ""  # the cell type that the user chose for a map or an import
    confirmed: bool = False  # the user has agreed to the scale
    why_unused: str = ""

    @property
    def dropped(self) -> bool:
        return not Path(self.path).is_absolute()

    def assign(self, role: Role, why_unused: str = "") -> None:
        """Gives the file a role, with the likeliest detail."""
        self.role, self.why_unused = role, why_unused
        self.detail, self.cell, self.confirmed = "", "", False
        if role in PER_SAMPLE:
            self.detail = names.sample_of(self.name)
        elif role is Role.FACTOR:
            self.detail = names.factor_of(self.name)
        elif role in SCALES:
            scale = self.recognised.scale or "counts"
            if scale == "linear" and re.search(r"counts\.", self.name) and "norm" not in self.name.lower():
                scale = "counts"  # as salmon and RSEM estimate them, in fractions
            self.detail = "tpm" if (role, scale) == (Role.EXPRESSION, "linear") else scale
        elif role is Role.IMPORT and "silencer" in self.name.lower():
            self.detail = "silencer"


class Contents(BaseModel):
    """A blank choice is made from the files."""

    model_config = ConfigDict(validate_assignment=True)

    name: str = ""
    genome: str = ""
    fetch: bool = False  # the genome's other files, beside the user's own genes
    sequence: bool = False  # the genome's, for factors
    design: Literal["", "panel", "cells"] = ""
    assay: Literal["", "dnase", "atac"] = ""
    domains: Literal["", "window", "call"] = ""
    ticks: dict[str, bool] = {}  # the methods that the user has ticked or unticked
    files: list[Entry] = []
    settings: dict[str, dict[str, str]] = {}  # as typed, by table and key
    covariates: list[str] = []  # the columns added to the table of samples
    sample_edits: dict[str, dict[str, str]] = {}  # corrections to that table, by row and column

    def having(self, *roles: Role) -> list[Entry]:
        return [entry for entry in self.files if entry.role in roles]

    def entry(self, name: str) -> Entry:
        for entry in self.files:
            if entry.name == name:
                return entry
        raise InputError(f"{name}: is no longer in this study.")

    def sample_names(self, *roles: Role) -> list[str]:
        """Each name once: those given to files of one sample, and the matrices' columns."""
        every_name = []
        for entry in self.having(*roles):
            every_name += entry.recognised.samples if entry.role in SCALES else [entry.detail]
        return list(dict.fromkeys(every_name))

    @property
    def has_study_file(self) -> bool:
        return bool(self.having(Role.STUDY))

    @property
    def lacks_genes(self) -> bool:
        return not (self.has_study_file or self.having(Role.GENES) or genomes.is_known(self.genome))

    @property
    def lacks_accessibility(self) -> bool:
        return not (self.has_study_file or self.having(*_ACCESSIBILITY_OR_LINKS))

    @property
    def unconfirmed(self) -> list[Entry]:
        if self.has_study_file:
            return []
        return [entry for entry in self.having(*SCALES) if not entry.confirmed]
