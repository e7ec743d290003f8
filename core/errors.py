"""The one error that users are meant to see."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """A fault in the user's files or settings. Its message names the file, the cause and the cure."""


def listed(names: Iterable[object], most: int = 6) -> str:
    """Names for a message, cut with a count of the rest."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return (", ".join(texts[:most]) or "none") + rest


def suggestion(name: str, known: Iterable[str]) -> str:
    """What to say after an unknown name: the nearest known one, or else all of them."""
    choices = list(known)
    near = difflib.get_close_matches(name, choices, n=1)
    return f"Did you mean '{near[0]}'?" if near else f"Known: {listed(choices, 20)}."
