"""Lists of names as the address holds them: `stack=Ery,HSC`, or `stack=late:P5|P6,early:P1|P2` for one's own groups."""

import re
from collections.abc import Iterable, Mapping, Sequence
from urllib.parse import quote, unquote


def _escaped(name: str) -> str:
    return re.sub(r"[%,:|]", lambda mark: quote(mark[0]), name)


def names_text(names: Iterable[str]) -> str:
    return ",".join(map(_escaped, names))


def names_in(text: str) -> list[str]:
    return [unquote(name) for name in text.split(",") if name]


def stack_text(rows: Mapping[str, Sequence[str]]) -> str:
    """`rows` maps each label to its samples. A label that is the study's own sample or group needs none."""
    parts = []
    for label, samples in rows.items():
        members = "|".join(map(_escaped, samples))
        parts.append(f"{_escaped(label)}:{members}" if members else _escaped(label))
    return ",".join(parts)


def stack_in(text: str) -> dict[str, list[str]]:
    rows = {}
    for part in filter(None, text.split(",")):
        label, _, members = part.partition(":")
        rows[unquote(label)] = [unquote(name) for name in members.split("|") if name]
    return rows
