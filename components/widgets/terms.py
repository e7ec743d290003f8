"""Tooltips for the field's words."""

import re
import tomllib
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from dash import html

GLOSSARY: dict[str, str] = tomllib.loads((files("cislink.data") / "glossary.toml").read_text(encoding="utf-8"))
_MEANINGS = {word.lower(): meaning for word, meaning in GLOSSARY.items()}
_WORDS = re.compile(r"\b(" + "|".join(sorted(map(re.escape, GLOSSARY), key=len, reverse=True)) + r")s?\b", re.I)


def attributes(**given: object) -> dict[str, Any]:
    """data-* and aria-* attributes, written as keywords."""
    return {name.replace("_", "-"): value for name, value in given.items() if value is not None}


def meaning_of(text: str) -> str | None:
    """The meaning of the first glossary word in the text."""
    match = _WORDS.search(text)
    return _MEANINGS[match[1].lower()] if match else None


def term(text: str, meaning: str | None = None, focusable: bool = True) -> html.Span | str:
    meaning = meaning or meaning_of(text)
    if not meaning:
        return text
    return html.Span(text, className="term", tabIndex=0 if focusable else -1, **attributes(data_tip=meaning))


def explained(text: str) -> list[html.Span | str]:
    """The text, with a tooltip on the first use of each glossary word."""
    parts: list[html.Span | str] = []
    done, seen = 0, set()
    for match in _WORDS.finditer(text):
        if match[1].lower() not in seen:
            seen.add(match[1].lower())
            parts += [text[done : match.start()], term(match[0], focusable=False)]
            done = match.end()
    return [*parts, text[done:]]


def sentence_list(sentences: Iterable[str]) -> html.Ul:
    return html.Ul([html.Li(explained(sentence)) for sentence in sentences], className="sentences")
