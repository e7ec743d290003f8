"""The Run page's controls. They change the draft, where other pages' controls change the address."""

from collections.abc import Iterable, Mapping
from typing import Any

from dash import dcc, html

from cislink.components.new_study_routes import LONGEST_TEXT
from cislink.components.widgets.terms import attributes, explained


def does(action: str, name: str = "", value: str | None = None, draft: str | None = None) -> dict[str, Any]:
    """Marks a control for assets/run.js, which sends the action to components/new_study_routes.py."""
    return attributes(data_action=action, data_name=name, data_value=value, data_draft=draft)


def button(
    text: str, action: str, name: str = "", value: str = "", kind: str = "", draft: str | None = None, **more: Any
) -> html.Button:
    return html.Button(text, className=f"button {kind}", **does(action, name, value, draft), **more)


def buttons(*parts: Any) -> html.Div:
    return html.Div([part for part in parts if part is not None], className="run-buttons")


def remover(action: str, name: str) -> html.Button:
    label = f"Remove {name}"
    return html.Button(
        "×", className="run-remove", title=label, **does(action, name, ""), **attributes(aria_label=label)
    )


def menu(label: str, action: str, name: str, options: Mapping[Any, str], chosen: str) -> html.Select:
    items = [html.Option(text, value=str(value), selected=value == chosen) for value, text in options.items()]
    return html.Select(items, key=f"{name}={chosen}", **does(action, name), **attributes(aria_label=label))


def labelled_menu(label: str, action: str, name: str, options: Mapping[Any, str], chosen: str) -> html.Div:
    return html.Div([html.Span(label), menu(label, action, name, options, chosen)], className="run-field")


def text_box(label: str, action: str, name: str, value: str, hint: str = "") -> html.Label:
    box = dcc.Input(
        value=value, placeholder=hint, type="text", autoComplete="off", spellCheck=False, maxLength=LONGEST_TEXT
    )
    return html.Label([html.Span(label), box], className="run-field", **does(action, name))


def tick(title: str, about: str, action: str, name: str, ticked: bool, enabled: bool = True) -> html.Button:
    words = html.Span([html.Strong(title), html.Span(explained(about), className="run-small")])
    state = attributes(role="checkbox", aria_checked=str(ticked).lower(), disabled=not enabled)
    marks = does(action, name, str(not ticked).lower())
    return html.Button([html.Span(className="run-tick"), words], className="run-choice", **marks, **state)


def pairs(rows: Iterable[tuple[str, object]]) -> html.Dl:
    return html.Dl([html.Div([html.Dt(label), html.Dd(str(text))]) for label, text in rows], className="run-pairs")


def warning(*parts: Any, **more: Any) -> html.P:
    return html.P(list(parts), className="run-warning", **more)


def fault(*parts: Any) -> html.P:
    return html.P(list(parts), className="run-fault", role="alert")
