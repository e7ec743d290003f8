"""The card: a section's content with its reading and downloads."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from dash import dcc, html

from cislink.components.figures.theme import Chart, Figure, marked_simulated
from cislink.components.view import View
from cislink.components.widgets.table import Grid, table
from cislink.components.widgets.terms import attributes, explained

_GRAPH: Any = {
    "displayModeBar": False,
    "showSendToCloud": False,
    "displaylogo": False,
    "showTips": False,
    "doubleClick": False,
}


class Empty(Exception):
    """Raised by a section that has nothing to show. Its message says why, and what would fill it."""


@dataclass(frozen=True)
class Card:
    """Content with more than a chart or a table alone needs."""

    content: Any  # a Chart, a Grid or any components
    title: str = ""  # in place of the section's
    above: Any = None  # controls
    below: Any = None
    reading: str = ""
    files: Mapping[str, Callable[[], pd.DataFrame | bytes]] = field(default_factory=dict)  # more downloads, by suffix
    picture: Callable[[], Figure] | None = None  # what SVG and PNG save, where the content is no Chart

    @classmethod
    def of(cls, content: Any) -> "Card":
        return content if isinstance(content, Card) else cls(content)

    @property
    def downloads(self) -> dict[str, Callable[[], pd.DataFrame | bytes]]:
        content = self.content
        if isinstance(content, Chart):
            return {"tsv": lambda: content.data, **self.files}
        if isinstance(content, Grid):
            return {"tsv": lambda: content.complete(content.rows), **self.files}
        return dict(self.files)


def finished(drawn: Figure, view: View) -> Figure:
    return marked_simulated(drawn) if view.study.simulated else drawn


def graph(drawn: Figure, name: str, view: View) -> dcc.Graph:
    """The one graph wrapper. A point whose `customdata` is a `target` leads there when clicked."""
    style = {"height": drawn["layout"]["height"]}
    kind = "roomy" if "roomy" in drawn["layout"].get("meta", {}) else ""
    return dcc.Graph(
        id={"chart": name}, figure=finished(drawn, view), config=_GRAPH, style=style, responsive=True, className=kind
    )


def _downloads(card: Card, name: str, query: str) -> html.Div:
    picture = f"/download/{name}.json?{query}" if card.picture else None
    saves = [
        html.Button(kind.upper(), **attributes(data_save=kind, data_name=name, data_picture=picture))
        for kind in (("svg", "png") if isinstance(card.content, Chart) or picture else ())
    ]
    files = [
        html.A("GraphML" if kind == "graphml" else kind.upper(), href=f"/download/{name}.{kind}?{query}", download="")
        for kind in card.downloads
    ]
    return html.Div([*saves, *files], className="downloads", role="group", **attributes(aria_label="Download"))


def framed(title: str, body: list[Any], tools: Any = None) -> html.Div:
    """With no title there is no frame."""
    if not title:
        return html.Div(body, className="bare")
    return html.Div([html.Header([html.H2(explained(title)), tools]), *body], className="card")


def card(content: Any, name: str, title: str, view: View, query: str) -> html.Div:
    whole = Card.of(content)
    inner = whole.content
    reading = whole.reading or (inner.reading if isinstance(inner, Chart | Grid) else "")
    if isinstance(inner, Chart):
        body = [graph(inner.figure, name, view)]
    elif isinstance(inner, Grid):
        body = table(inner, name, view)
    else:
        body = inner if isinstance(inner, list) else [inner]
    lead = html.P(explained(reading), className="reading") if reading else None
    parts = [part for part in (lead, whole.above, *body, whole.below) if part is not None]
    return framed(whole.title or title, parts, _downloads(whole, name, query))


def empty(reason: str) -> html.P:
    return html.P(explained(reason), className="empty")
