"""The frame around every page, and the few callbacks that all pages share."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl

from dash import ALL, MATCH, ClientsideFunction, Dash, Input, Output, State, ctx, dcc, html
from dash.exceptions import PreventUpdate

from cislink.components.library import Library
from cislink.components.page import Page, Section, Stack
from cislink.components.view import View
from cislink.components.widgets import top_bar
from cislink.components.widgets.card import Empty, card, empty, framed
from cislink.components.widgets.controls import go
from cislink.components.widgets.terms import attributes, explained
from cislink.core.errors import InputError
from cislink.core.memoize import remembered


def _slot(part: Section | Stack) -> html.Div:
    if isinstance(part, Stack):
        return html.Div([_slot(section) for section in part.sections], className=f"stack width-{part.width}")
    waiting = framed(part.title, [html.Div(className="waiting")])
    body = html.Div(waiting, id={"section": part.name}, className="section")
    return html.Div(
        [dcc.Store(id={"query": part.name, "section": part.name}), body],
        id=part.name,
        className=f"slot width-{part.width}",
    )


def _frame(page: Page) -> list[Any]:
    heading = html.Div([html.H1(page.label), html.P(explained(page.question))], className="heading")
    return [heading, html.Div([_slot(part) for part in page.parts], className="sections")]


def layout(pages: Sequence[Page]) -> html.Div:
    """The frames of all pages go to the browser at once, so changing page waits only for its data."""
    site = {
        "frames": {page.path: _frame(page) for page in pages},
        "titles": {page.path: page.label for page in pages},
        "uses": {section.name: section.uses for page in pages for section in page.sections},
        "lost": [html.Div([html.H1("No such page"), go("Go to the overview", "/?")], className="heading")],
    }
    links = [
        go([html.Img(src=f"/assets/icon-{page.label.lower()}.svg", alt=""), page.label], f"{page.path}?")
        for page in pages
    ]
    brand = go([html.Img(src="/assets/icon-cislink.svg", alt=""), "cislink"], "/?", "brand")
    bar = [html.Div(id="study"), top_bar.search_box(), html.Div(id="pickers")]
    stores = [
        dcc.Store(id="site", data=site),
        *(dcc.Store(id=name) for name in ("address", "path", "bar-query", "picker-query")),
    ]
    return html.Div(
        [
            html.A("Skip to the page", href="#page", className="skip"),
            html.Aside([brand, html.Nav(links, **attributes(aria_label="Pages"))]),
            html.Div([html.Div(bar, className="bar"), html.Div(id="thresholds")], className="top"),
            html.Main(id="page", tabIndex=-1),
            *stores,
        ],
        className="shell",
    )


def _draw(view: View, section: Section, query: str) -> Any:
    try:
        content = section.draw(view)
    except (Empty, InputError) as reason:
        return framed(section.title, [empty(str(reason))])
    return None if content is None else card(content, section.name, section.title, view, query)


_draw_remembered = remembered(200)(_draw)


def draw(section: Section, library: Library, query: str) -> Any:
    try:
        view = View.of(library, query)
    except InputError:
        if not section.any_study:
            return None  # the top bar says it, once
        view = View(library, library.get(None), tuple(sorted(parse_qsl(query.lstrip("?")))))
    if section.live:
        return _draw(view, section, query)
    return _draw_remembered(view, section, query)


def connect(app: Dash, library: Library, sections: dict[str, Section]) -> None:
    def in_browser(name: str, *wiring: Any) -> None:
        app.clientside_callback(ClientsideFunction("cislink", name), *wiring)

    every_query = {"query": ALL, "section": ALL}
    in_browser("start", Output("address", "data"), Input("site", "data"))
    in_browser(
        "route",
        Output("path", "data"),
        Output("bar-query", "data"),
        Output("picker-query", "data"),
        Input("address", "data"),
        State("path", "data"),
        State("bar-query", "data"),
        State("picker-query", "data"),
    )
    in_browser("frame", Output("page", "children"), Input("path", "data"), State("site", "data"))
    in_browser(
        "queries",
        Output(every_query, "data"),
        Input("address", "data"),
        State(every_query, "data"),
        State("site", "data"),
    )
    in_browser(
        "clicked",
        Input({"chart": ALL}, "clickData"),
        Input({"network": ALL}, "tapNodeData"),
        Input({"network": ALL}, "tapEdgeData"),
    )
    in_browser("moved", Input({"chart": ALL}, "relayoutData"))

    @app.callback(Output({"section": MATCH}, "children"), Input({"query": ALL, "section": MATCH}, "data"))
    def draw_section(queries: list[str | None]) -> Any:
        name = ctx.outputs_list["id"]["section"]
        if not queries or queries[0] is None or name not in sections:
            raise PreventUpdate
        return draw(sections[name], library, queries[0])

    # Apart from the sliders, so that moving one does not close a list that has just been opened.
    @app.callback(Output("study", "children"), Output("pickers", "children"), Input("picker-query", "data"))
    def draw_pickers(query: str | None) -> list[Any]:
        if query is None:
            raise PreventUpdate
        study = top_bar.study_picker(library, dict(parse_qsl(query)).get("study", ""))
        try:
            return [study, top_bar.pickers(View.of(library, query))]
        except InputError:
            return [study, None]

    @app.callback(Output("thresholds", "children"), Input("bar-query", "data"))
    def draw_thresholds(query: str | None) -> Any:
        if query is None:
            raise PreventUpdate
        try:
            return top_bar.thresholds(View.of(library, query))
        except InputError as fault:
            return html.Span(str(fault), role="alert")
