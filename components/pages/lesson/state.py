"""What the lesson works on, whichever study the top bar shows: the demo, and the blood example if it is open."""

from collections.abc import Callable
from typing import TypeVar

from cislink.components.library import Library
from cislink.components.view import View, target
from cislink.core.analysis.lesson.examples import Examples
from cislink.core.analysis.provenance import example_behind
from cislink.core.demo import demo_study
from cislink.core.memoize import remembered_for_process
from cislink.core.workers import Workers

Answer = TypeVar("Answer")


@remembered_for_process(1)
def examples() -> Examples:
    return Examples(demo_study(Workers()))


def blood_view(library: Library) -> View | None:
    """CAPP's results on the blood example, at their own thresholds."""
    for key in library.names:
        study = library.get(key)
        if example_behind(study) == "blood" and "capp" in study.methods:
            view = View.of(library, target(study=key, method="capp"))
            if len(view.links):
                return view
    return None


def by_step(*functions: Callable[..., Answer]) -> dict[str, Callable[..., Answer]]:
    """Each function is named after its step in data/lesson.toml."""
    return {function.__name__.lstrip("_"): function for function in functions}


def ticked(view: View, key: str, count: int) -> set[int]:
    """The numbers from 1 to `count` that a key lists."""
    return {number for number in range(1, count + 1) if str(number) in view.get(key).split(",")}


def toggle(key: str, number: int) -> str:
    """The browser works the new list out from the address as it is at the click (assets/address.js)."""
    return target(**{f"{key}^": number})
