"""Finding each sample's files, and pairing sample names across files and with the sample sheet."""

import glob
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from cislink.core.errors import InputError, listed
from cislink.core.io.readers.sample_sheet import SampleSheet
from cislink.core.ledger import Ledger
from cislink.core.settings import SAMPLE_FIELD

_STEP = r"[._](?:sorted|markdup|dedup|filtered|nodup|mLb|mRp|clN|mkD)|[._]?Aligned\.\w+\.out"
_BAM_FILE = re.compile(rf"(?:.*/)?(.+?)(?:{_STEP})*\.bam")
_NF_CORE_PEAKS = re.compile(r"(.+)\.m(?:Lb|Rp)\.clN(?:_peaks)?")
_HOMER_TAGS = re.compile(r"(?:.*/)?([^/]+?)/? Tag Count in .*")


def is_pattern(path: Path) -> bool:
    return SAMPLE_FIELD in str(path)


def files_by_sample(pattern: Path) -> dict[str, list[Path]]:
    """The files that fit a path with {sample} in it."""
    first, *rest = str(pattern).split(SAMPLE_FIELD)
    shape = re.compile(re.escape(first) + "(?P<sample>.+)" + "(?P=sample)".join(map(re.escape, rest)))
    paths = glob.glob("*".join(map(glob.escape, [first, *rest])))  # noqa: PTH207 - the pattern is absolute
    files = {fit["sample"]: [Path(path)] for path in sorted(paths) if (fit := shape.fullmatch(path))}
    if not files:
        raise InputError(f"{pattern}: no file fits this pattern.")
    return files


def without_file_marks(label: str) -> str:
    """`WT` for a column or file that a pipeline named by its input, such as `bam/WT.mLb.clN.sorted.bam`."""
    for pattern in _BAM_FILE, _NF_CORE_PEAKS, _HOMER_TAGS:
        if marked := pattern.fullmatch(label):
            return marked[1]
    return label


def _bare(name: str) -> str:
    """Without those marks, and the X that R puts before a digit."""
    return re.sub(r"^X(?=\d)", "", without_file_marks(unicodedata.normalize("NFKC", name).strip()))


def _loose(name: str) -> str:
    """What survives letter case and R's `make.names`."""
    return re.sub(r"[\W_]", ".", _bare(name)).lower()


def _differ_in_sign(one: str, other: str) -> bool:
    """CD4+ and CD4- are not one sample, though R writes both as `CD4.`."""
    return any(set(marks) == {"+", "-"} for marks in zip(_bare(one), _bare(other), strict=False))


def pair_names(ours: Iterable[str], theirs: Iterable[str]) -> dict[str, str]:
    """Their name for each of ours that has one: the same name, else the only one that is loosely the same."""
    ours, theirs = list(ours), list(theirs)
    same = set(ours) & set(theirs)
    left = [name for name in ours if name not in same]
    right = [name for name in theirs if name not in same]
    counts = [Counter(map(_loose, names)) for names in (left, right)]
    by_key = {_loose(name): name for name in right if all(count[_loose(name)] == 1 for count in counts)}
    alike = {name: by_key[_loose(name)] for name in left if _loose(name) in by_key}
    return {name: name for name in same} | {
        one: other for one, other in alike.items() if not _differ_in_sign(one, other)
    }


def with_sheet_columns(samples: pd.DataFrame, sheet: SampleSheet | None) -> pd.DataFrame:
    """The samples with the sheet's columns. The sheet has the last word."""
    if sheet is None:
        return samples
    sheet_names = pair_names(samples["sample"], sheet.samples["sample"])
    rows = [sheet_names.get(name) for name in samples["sample"]]
    described = sheet.samples.set_index("sample").reindex(rows).reset_index(drop=True)
    for column in samples:
        if column in described:
            described[column] = described[column].fillna(samples[column].astype("str"))
        else:
            described[column] = samples[column]
    return described


def note_sheet_mismatches(names: list[str], sheet: SampleSheet, ledger: Ledger) -> None:
    """`names` are all the study's samples."""
    sheet_names = pair_names(names, sheet.samples["sample"])
    if absent := [name for name in names if name not in sheet_names]:
        ledger.notice(f"{sheet.path.name} has no row for {listed(absent)}, so it gives them no group.")
    if unused := sorted(set(sheet.samples["sample"]) - set(sheet_names.values())):
        ledger.notice(f"{sheet.path.name} names samples that have no accessibility: {listed(unused)}.")


def sample_named(name: str, samples: Iterable[str]) -> str | None:
    """The sample of that name, in the same letter case if there is one."""
    alike = [sample for sample in samples if sample.lower() == name.lower()]
    return name if name in alike else next(iter(alike), None)
