"""What a visitor is looking at. All of it is in the address, so the server keeps nothing per visitor."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import parse_qsl, quote_plus

from cislink.components.library import Library
from cislink.core.analysis.links import Links
from cislink.core.memoize import remembered
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

CUTOFF_PREFIX = "cut."


@lru_cache(256)  # a chart's thousands of points have most of their address in common
def _quoted(text: str) -> str:
    return quote_plus(text, safe=":,")


def target(path: str = "", /, **changes: object) -> str:
    """Where a click leads: changes to the present address, on another page if `path` is given. None removes a key."""
    texts = {key: "" if value is None else str(value) for key, value in changes.items()}
    return f"{path}?" + "&".join(f"{_quoted(key)}={_quoted(text)}" for key, text in texts.items())


@remembered(4)
def _links(result: MethodResult, cutoffs: tuple[tuple[str, float], ...]) -> Links:
    return Links(result, dict(cutoffs))


@dataclass(frozen=True)
class View:
    """A value that the study does not have, as in an address from another study, gives the default."""

    library: Library
    study: Study
    query: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, library: Library, query: str) -> "View":
        given = dict(parse_qsl(query.lstrip("?")))
        return cls(library, library.get(given.get("study")), tuple(sorted(given.items())))

    @property
    def cache_owner(self) -> Study:
        """What is remembered about a view is kept by its study, and freed with it."""
        return self.study

    def get(self, key: str, default: str = "") -> str:
        return dict(self.query).get(key, default)

    def choice(self, key: str, choices: Collection[str]) -> str:
        """The key's value if it is one of the choices, else the first of them."""
        return self.get(key) if self.get(key) in choices else next(iter(choices))

    def number(self, key: str, default: float) -> float:
        try:
            value = float(self.get(key))
        except ValueError:
            return default
        return value if math.isfinite(value) else default

    def only(self, *keys: str) -> "View":
        """The view with just these keys and the shared ones, as the argument of a remembered function."""
        kept = [pair for pair in self.query if pair[0] in (*keys, "method") or pair[0].startswith(CUTOFF_PREFIX)]
        return View(self.library, self.study, tuple(kept))

    @property
    def result(self) -> MethodResult:
        return self.study.method(self.choice("method", self.study.methods))

    @property
    def sample(self) -> str | None:
        """A sample or a group. None stands for all samples: the static network."""
        return self.get("sample") if self.result.knows(self.get("sample")) else None

    @property
    def members(self) -> list[str]:
        """The chosen sample, or the chosen group's samples; none for the static network."""
        return self.result.members(self.sample) if self.sample else []

    @property
    def links(self) -> Links:
        """The chosen method's links at the sliders' thresholds."""
        return self.links_of(self.result)

    def links_of(self, result: MethodResult) -> Links:
        """Any method's links. The sliders move only the chosen method's."""
        if result is not self.result:
            return _links(result, ())
        moved = []
        for cutoff in result.rule:
            value = self.number(CUTOFF_PREFIX + cutoff.key, math.nan)
            if cutoff.allows(value) and value != cutoff.value:
                moved.append((cutoff.key, value))
        return _links(result, tuple(moved))
