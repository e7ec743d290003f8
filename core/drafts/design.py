"""A panel's design: which names in the files are replicates of one sample, and which samples form a group."""

import re
from collections import Counter
from dataclasses import dataclass

from cislink.core.drafts.contents import Contents
from cislink.core.errors import InputError
from cislink.core.inputs.samples import pair_names
from cislink.core.io.readers.recognise import Role
from cislink.core.io.text.table import plain_name

SAMPLE, GROUP = "sample", "group"
_SHEET_COLUMNS = (SAMPLE, GROUP, "replicate", "peaks", "atac", "expression", "rna", "rsem")
_REPLICATE = re.compile(r"(.+?)(?:[._ -]r|[._ -]?rep|[._ -]?replicate)[._ -]?\d+(?:[._].*\.bam|\.bam)?", re.I)
_UNIT = r"(?:[A-Za-z]*\d+|[A-Za-z])"  # what tells the samples of one group apart: 2, D2, mouse2 or B
_DONOR = re.compile(r"[a-z]|([a-z]?|donor|patient|mouse|rep)\d+", re.I)
_GROUP_IN_NAME = [re.compile(shape) for shape in (rf"(.+)[._ -]{_UNIT}", rf"{_UNIT}[._ -](.+)", r"(.*\D)\d+")]


@dataclass(frozen=True)
class Row:
    name: str  # as the files have it
    has_accessibility: bool
    expression_name: str | None  # its name in the expression data
    sample: str
    group: str
    covariates: dict[str, str]


def propose_samples(names: list[str]) -> dict[str, str]:
    """Names that differ only in an ending such as `_rep2` are replicates of one sample."""
    stems = {name: fit[1] for name in names if (fit := _REPLICATE.fullmatch(name))}
    if len(set(stems.values())) == len(stems):
        return {name: name for name in names}
    return {name: stems.get(name, name) for name in names}


def propose_pairs(names: list[str], samples: list[str]) -> dict[str, str]:
    """The sample that each name has as a word of its own, such as P1 in `Donor2_P1_Rep2`, if it has just one."""
    by_word = {sample.lower(): sample for sample in samples if not sample.isdecimal()}
    mentioned = {name: by_word.keys() & re.split(r"[._ -]", name.lower()) for name in names}
    return {name: by_word[words.pop()] for name, words in mentioned.items() if len(words) == 1}


def propose_groups(samples: list[str]) -> dict[str, str]:
    """`ctrl` for `ctrl_1` or `D1_ctrl`, but only where that puts every sample in one of several shared groups."""
    proposals = []
    for shape in _GROUP_IN_NAME:
        groups = {sample: fit[1] for sample in samples if (fit := shape.fullmatch(sample))}
        sizes = Counter(groups.values())
        if len(groups) == len(samples) and len(sizes) > 1 and min(sizes.values()) > 1:
            proposals.append(groups)
    return min(proposals, key=_unlikeliness, default={})


def _unlikeliness(groups: dict[str, str]) -> tuple[bool, int]:
    """A condition is seldom named as a donor is, and a design has fewer conditions than donors."""
    names = set(groups.values())
    return all(map(_DONOR.fullmatch, names)), len(names)


def require_new_column(column: str, contents: Contents) -> None:
    if not re.fullmatch(r"[^\W_][\w -]*", column):
        raise InputError("Name a covariate with letters and digits, such as donor.")
    if plain_name(column) in map(plain_name, (*_SHEET_COLUMNS, *contents.covariates)):
        raise InputError(f"The table of samples already has a use for '{column}'. Choose another name.")


def design_rows(contents: Contents) -> list[Row]:
    """A row for each name in either assay: the proposal, with the user's corrections. A sample's rows lie together."""
    accessible = contents.sample_names(Role.PEAKS)
    if contents.having(Role.ACCESSIBILITY):
        accessible = contents.sample_names(Role.ACCESSIBILITY)
    expressed = contents.sample_names(Role.EXPRESSION) or contents.sample_names(Role.QUANTIFICATION)
    expression_names = pair_names(accessible, expressed)
    paired = set(expression_names.values())
    unpaired = [name for name in expressed if name not in paired]
    expression_names |= {name: name for name in unpaired}
    names = accessible + unpaired

    def edited(name: str, column: str, proposal: str) -> str:
        return contents.sample_edits.get(name, {}).get(column, proposal)

    proposed = propose_samples(names)
    if len(accessible) == len(expressed) == len(unpaired) == 1:  # one sample, under two names
        proposed[unpaired[0]] = accessible[0]
    if not paired:
        proposed |= propose_pairs(unpaired, [proposed[name] for name in accessible])
    members: dict[str, list[str]] = {}
    for name in names:
        members.setdefault(edited(name, SAMPLE, "") or proposed[name], []).append(name)
    groups, with_accessibility = propose_groups(list(members)), set(accessible)
    rows = []
    for sample, replicates in members.items():
        group = edited(replicates[0], GROUP, groups.get(sample, ""))
        for name in replicates:
            covariates = {column: edited(name, column, "") for column in contents.covariates}
            rows.append(Row(name, name in with_accessibility, expression_names.get(name), sample, group, covariates))
    return rows
