"""Which methods the address asks to compare, worked out once for all the sections of the page."""

from collections.abc import Callable
from typing import Any, Literal

import pandas as pd

from cislink.components.figures.theme import Chart
from cislink.components.figures.venn import region_name, sides_in, venn
from cislink.components.view import View
from cislink.components.widgets.card import Empty
from cislink.core import numbers
from cislink.core.analysis.comparison.ranking import rivals
from cislink.core.analysis.comparison.sides import NEAREST, Comparison, usual_rivals
from cislink.core.memoize import remembered
from cislink.core.schema import EFFECTS
from cislink.core.study.result import MethodResult

KEYS = ("sample", "effect", "against", "also", "top")
NO_THIRD = "none"


def our_result(view: View) -> MethodResult:
    results = rivals(view.study)
    if not results:
        raise Empty("The study has only the nearest gene. Add a method or [[imports]] to compare it with.")
    return view.result if view.result in results else results[0]


def chosen_effect(view: View) -> str:
    """By default enhancers, unless the method calls only silencers."""
    links = view.links_of(our_result(view))
    return view.choice("effect", EFFECTS[::-1] if len(links) and links.silences.all() else EFFECTS)


def offered_methods(view: View) -> dict[str, str]:
    return {result.name: result.title for result in rivals(view.study) if result is not our_result(view)} | {
        NEAREST: "Nearest gene"
    }


def other_methods(view: View) -> list[str]:
    offered = offered_methods(view)
    usual = usual_rivals(view.study, our_result(view), chosen_effect(view), view.sample)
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


def chosen_top(view: View) -> int | Literal["called"] | None:
    if view.get("top") == "called":
        return "called"
    return max(int(view.number("top", 0)), 0) or None


def chosen_comparison(view: View) -> Comparison:
    return compared(view.only("sample", "effect"), tuple(other_methods(view)), chosen_top(view))


def has_links(comparison: Comparison) -> bool:
    return all(len(side.links) for side in comparison.sides)


def needs_links(draw: Callable[[View, Comparison], Any]) -> Callable[[View], Any]:
    """Hides a section while a side has no links, which the controls say once."""

    def guarded(view: View) -> Any:
        if rivals(view.study) and has_links(comparison := chosen_comparison(view)):
            return draw(view, comparison)
        return None

    return guarded


def _caption(comparison: Comparison, unit: str) -> list[str]:
    """What a Venn counts, for when it is saved without its card."""
    counted = f"{comparison.effect.capitalize()} links"
    if unit != "links":
        counted = f"{unit.capitalize()} with {comparison.effect} links"
    cut = "all of each method's links" if comparison.top is None else f"each method's top {comparison.top:,}"
    return [counted, f"{comparison.sample or 'All samples'}; {cut}"]


def venn_chart(comparison: Comparison, unit: str, opens: Callable[[int], str], chosen: int | None = None) -> Chart:
    counts, titles = comparison.counts(unit), comparison.titles
    rows = [
        (region_name(titles, region), titles[side], counts[side, region])
        for region in range(1, counts.shape[1])
        for side in sides_in(region)
    ]
    total, ours_alone = counts[0].sum(), counts[0, 1]
    shared = numbers.share(1 - ours_alone / total)
    reading = f"{titles[0]} shares {shared} of its {total:,} {unit} with {' or '.join(titles[1:])}."
    drawn = venn(titles, counts, _caption(comparison, unit), opens, chosen)
    return Chart(drawn, reading, pd.DataFrame(rows, columns=["region", "counted_in", unit]))
