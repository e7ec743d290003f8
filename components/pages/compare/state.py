"""Which methods the address asks to compare, worked out once for all the sections of the page."""

from collections.abc import Callable
from typing import Any, Literal

import pandas as pd

from cislink.components.figures.theme import Chart
from cislink.components.figures.venn import region_name, venn
from cislink.components.view import View
from cislink.components.widgets.card import Empty
from cislink.core import numbers
from cislink.core.analysis.comparison.ranking import rivals
from cislink.core.analysis.comparison.sides import NEAREST, Comparison, telling_rivals
from cislink.core.memoize import remembered
from cislink.core.schema import EFFECTS
from cislink.core.study.result import MethodResult

KEYS = ("sample", "effect", "against", "also", "top")
NO_THIRD = "none"


def our_result(view: View) -> MethodResult:
    results = rivals(view.study)
    if not results:
        raise Empty("The study has only the nearest gene. Add expression, [[cells]] or [[imports]] to compare it with.")
    return view.result if view.result in results else results[0]


def chosen_effect(view: View) -> str:
    links = view.links_of(our_result(view))
    return view.choice("effect", EFFECTS[::-1] if len(links) and links.silences.all() else EFFECTS)


def offered_methods(view: View) -> dict[str, str]:
    return {result.name: result.title for result in rivals(view.study) if result is not our_result(view)} | {
        NEAREST: "Nearest gene"
    }


def other_methods(view: View) -> list[str]:
    offered, usual = offered_methods(view), telling_rivals(view.study, our_result(view), chosen_effect(view))
    second = view.choice("against", [*usual, *offered])
    usual = [] if view.get("against") in offered else usual[1:]
    third = view.choice("also", [name for name in (*usual, NO_THIRD, *offered) if name != second])
    return [second] if third == NO_THIRD else [second, third]


@remembered(4)
def compared(view: View, others: tuple[str, ...], top: int | Literal["called"] | None) -> Comparison:
    ours = our_result(view)
    return Comparison(
        view.study, [ours.name, *others], view.sample, chosen_effect(view), top, view.links_of(ours).cutoffs
    )


def chosen_comparison(view: View) -> Comparison:
    top: int | Literal["called"] | None = max(int(view.number("top", 0)), 0) or None
    return compared(
        view.only("sample", "effect"), tuple(other_methods(view)), "called" if view.get("top") == "called" else top
    )


def needs_links(draw: Callable[[View, Comparison], Any]) -> Callable[[View], Any]:
    """Hides a section while a side has no links, which the controls say once."""

    def guarded(view: View) -> Any:
        found = chosen_comparison(view) if rivals(view.study) else None
        return draw(view, found) if found and all(len(side.links) for side in found.sides) else None

    return guarded


def venn_chart(found: Comparison, unit: str, opens: Callable[[int], str], chosen: int | None = None) -> Chart:
    counts, titles = found.counts(unit), [side.title for side in found.sides]
    rows = [
        (region_name(titles, region), titles[side], counts[side, region])
        for region in range(1, counts.shape[1])
        for side in range(len(titles))
        if region >> side & 1
    ]
    total = counts[0].sum()
    shared = numbers.share(1 - counts[0, 1] / total)
    reading = f"{titles[0]} shares {shared} of its {total:,} {unit} with {' or '.join(titles[1:])}."
    return Chart(
        venn(titles, counts, opens, chosen), reading, pd.DataFrame(rows, columns=["region", "counted_in", unit])
    )
