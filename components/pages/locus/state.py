"""What the locus page's address asks for, worked out once for all its sections."""

import functools
from collections.abc import Callable
from typing import Any

import pandas as pd

from cislink.components.view import View
from cislink.core.analysis.locus import Locus, NotFound, Selection, find_locus, locus_links, select_pair
from cislink.core.memoize import remembered

PAIR_KEYS = ("q", "at", "sample", "element", "gene")


@remembered(32)
def _resolve(view: View) -> tuple[Locus, pd.DataFrame, Selection | None]:
    query = view.get("q").strip()
    own_element = view.get("element") if view.get("gene").lower() in ("", query.lower()) else ""
    locus = find_locus(view.study, view.links, query, view.get("at"), own_element)
    shown = locus_links(view.links, locus, view.sample)
    return (
        locus,
        shown,
        select_pair(view.study, view.links, locus, shown, view.sample, view.get("element"), view.get("gene")),
    )


def chosen_locus(view: View) -> Locus:
    return _resolve(view.only(*PAIR_KEYS))[0]


def shown_links(view: View) -> pd.DataFrame:
    return _resolve(view.only(*PAIR_KEYS))[1]


def chosen_pair(view: View) -> Selection | None:
    return _resolve(view.only(*PAIR_KEYS))[2]


def needs_locus(draw: Callable[[View], Any]) -> Callable[[View], Any]:
    """Hides a section when the search missed, which the tracks' card says once."""

    @functools.wraps(draw)
    def guarded(view: View) -> Any:
        try:
            return draw(view)
        except NotFound:
            return None

    return guarded
