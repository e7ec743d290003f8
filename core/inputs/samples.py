"""Finding each sample's files, and pairing sample names across files."""

import glob
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from cislink.core.errors import InputError
from cislink.core.settings import SAMPLE_FIELD

_BAM_FILE = re.compile(r"^(?:.*/)?(.+?)(?:[._](?:sorted|markdup|dedup)|[._]?Aligned\.\w+\.out)*\.bam$")


def is_pattern(path: Path) -> bool:
    return SAMPLE_FIELD in str(path)


def files_by_sample(pattern: Path) -> dict[str, list[Path]]:
    """The files that fit a path with {sample} in it."""
    first, *rest = str(pattern).split(SAMPLE_FIELD)
    shape = re.compile(re.escape(first) + "(?P<sample>.+)" + "(?P=sample)".join(map(re.escape, rest)))
    paths = glob.glob("*".join(map(glob.escape, [first, *rest])))  # noqa: PTH207 - the pattern is absolute
    found = {fit["sample"]: [Path(path)] for path in sorted(paths) if (fit := shape.fullmatch(path))}
    if not found:
        raise InputError(f"{pattern}: no file fits this pattern.")
    return found


def _bare(name: str) -> str:
    """Without the X that R puts before a digit, and the path by which featureCounts names a column."""
    name = _BAM_FILE.sub(r"\1", unicodedata.normalize("NFKC", name).strip())
    return re.sub(r"^X(?=\d)", "", name)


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
