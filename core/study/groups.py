"""A group of samples can be named wherever a sample can."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from cislink.core.errors import InputError, suggestion


def groups_of(samples: pd.DataFrame) -> dict[str, list[str]]:
    """Each group's samples, in the table's order. Where a sample has a group's name, the name means the sample."""
    names = set(samples["sample"])
    groups: dict[str, list[str]] = {}
    for sample, group in zip(samples["sample"], samples["group"], strict=True):
        if pd.notna(group) and group and group not in names:
            groups.setdefault(group, []).append(sample)
    return groups


def members_of(name: str, samples: Collection[str], groups: Mapping[str, list[str]], owner: str) -> list[str]:
    """The sample itself, or the group's samples. `owner` begins the message for any other name."""
    if name in samples:
        return [name]
    if name in groups:
        return groups[name]
    raise InputError(f"{owner} has no sample or group '{name}'. {suggestion(name, [*samples, *groups])}")


def in_display_order(samples: pd.DataFrame) -> pd.DataFrame:
    """By group, and then by name with numbers in order."""
    padded = samples["sample"].str.replace(r"\d+", lambda digits: digits[0].zfill(9), regex=True)
    return samples.take(np.lexsort((padded.to_numpy(str), samples["group"].to_numpy(str))))
