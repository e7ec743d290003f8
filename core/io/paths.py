"""Paths that stand in a table's cells, which a results folder must not repeat."""

import re

import pandas as pd

_ABSOLUTE = r"(?:[/\\]|~/|[A-Za-z]:[/\\]).+[/\\]."


def without_folders(texts: pd.Series) -> pd.Series:
    """Each absolute path cut to its last part, or to as many parts as keep the texts apart."""
    paths = {path: re.split(r"[/\\]", path.rstrip("/\\")) for path in texts[texts.str.match(_ABSOLUTE)].unique()}
    for kept in range(1, max(map(len, paths.values()), default=0)):
        shortened = texts.replace({path: "/".join(parts[-kept:]) for path, parts in paths.items()})
        if shortened.nunique() == texts.nunique():
            return shortened
    return texts
