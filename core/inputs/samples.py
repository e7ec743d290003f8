"""Finding each sample's files, and pairing sample names across files."""

import glob
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from cislink.core.errors import InputError
from cislink.core.settings import SAMPLE_FIELD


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


def _loose(name: str) -> str:
    """What survives letter case, R's `make.names`, and featureCounts naming a column by its BAM file."""
    name = re.sub(r"^(?:.*/)?(.+?)(?:\.sorted)?\.bam$", r"\1", name.strip())
    return re.sub(r"[\W_]", ".", re.sub(r"^X(?=\d)", "", name)).lower()


def pair_names(ours: Iterable[str], theirs: Iterable[str]) -> dict[str, str]:
    """Their name for each of ours that has one: the same name, else the only one that is loosely the same."""
    ours, theirs = list(ours), list(theirs)
    same = set(ours) & set(theirs)
    left = [name for name in ours if name not in same]
    right = [name for name in theirs if name not in same]
    counts = [Counter(map(_loose, names)) for names in (left, right)]
    by_key = {_loose(name): name for name in right if all(count[_loose(name)] == 1 for count in counts)}
    return {name: name for name in same} | {name: by_key[_loose(name)] for name in left if _loose(name) in by_key}
