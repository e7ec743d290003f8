"""What a page is: sections, each a plain function of the view."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from cislink.components.view import View
from cislink.components.widgets.card import Empty
from cislink.core.analysis.links import Links
from cislink.core.analysis.no_links import why_no_links


@dataclass(frozen=True)
class Section:
    """`draw` returns a Chart, a Grid, a Card or components; None hides the section; raising Empty explains.

    It sees the study, the method, the sliders and the keys in `uses`, and is drawn again when one of them changes.
    """

    name: str  # unique in the dashboard; it names the downloads
    title: str  # with none, the content has no frame
    draw: Callable[[View], Any]
    uses: tuple[str, ...] = ()
    width: int = 12  # twelfths of the page; neighbours grow to fill a row
    live: bool = False  # it shows something that changes outside the address, so it is never remembered
    any_study: bool = False  # it does not show the address's study, so it is drawn even if there is no such study


@dataclass(frozen=True)
class Stack:
    """Sections one above another, beside a taller one."""

    sections: list[Section]
    width: int


@dataclass(frozen=True)
class Page:
    path: str
    label: str  # in the side bar, where assets/icon-<label>.svg goes with it
    question: str  # what the page answers, under its heading
    parts: list[Section | Stack]

    @property
    def sections(self) -> Iterator[Section]:
        for part in self.parts:
            yield from part.sections if isinstance(part, Stack) else [part]


def require_links(view: View) -> Links:
    links = view.links
    if not len(links):
        raise Empty(f"{view.result.title} calls no links here. {why_no_links(links)}")
    return links
