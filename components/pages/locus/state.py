"""What the locus page's address asks for, worked out once for all its sections."""

import functools
from collections.abc import Callable
from typing import Any

from cislink.components.figures.locus_plot import TrackChoice
from cislink.components.stack_key import names_in, stack_in
from cislink.components.view import View
from cislink.core.analysis.locus import Locus, NotFound
from cislink.core.analysis.open_locus import LocusQuery, OpenLocus, open_locus
from cislink.core.analysis.selection import Selection
from cislink.core.analysis.stack import MOST_ROWS, StackRow, stack_rows

PAIR_KEYS = ("q", "sample", "stack", "element", "gene")
TRACK_KEYS = ("at", "hide", "order", "arcs", "versus")


def stacked_rows(view: View) -> list[StackRow]:
    """Those that the address names. The chosen sample joins them."""
    asked = stack_in(view.get("stack"))
    if asked and view.sample:
        asked.setdefault(view.sample, [])
    return stack_rows(view.study, asked)[0][:MOST_ROWS]


def track_choice(view: View) -> TrackChoice:
    versus = view.get("versus")
    is_compared = versus in view.study.methods and versus != view.result.name
    return TrackChoice(
        frozenset(names_in(view.get("hide"))) if view.get("hide") else None,
        tuple(names_in(view.get("order"))),
        view.links_of(view.study.method(versus)) if is_compared else None,
        {"all": True, "gene": False}.get(view.get("arcs")),
    )


def opened_locus(view: View) -> OpenLocus:
    rows, element, gene = tuple(stacked_rows(view)), view.get("element"), view.get("gene")
    query = LocusQuery(view.get("q").strip(), view.get("at"), view.sample, rows, element, gene)
    return open_locus(view.links, view.study, query)


def chosen_locus(view: View) -> Locus:
    return opened_locus(view).locus


def chosen_pair(view: View) -> Selection | None:
    return opened_locus(view).pair


def needs_locus(draw: Callable[[View], Any]) -> Callable[[View], Any]:
    """Hides a section when the search missed, which the tracks' card says once."""

    @functools.wraps(draw)
    def guarded(view: View) -> Any:
        try:
            return draw(view)
        except NotFound:
            return None

    return guarded
