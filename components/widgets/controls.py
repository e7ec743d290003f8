"""Controls. Each only changes the address (assets/address.js); the sections that use its key then redraw."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from dash import dcc, html

from cislink.components.view import target
from cislink.components.widgets.terms import attributes, explained, term


def go(children: Any, to: str, className: str = "", **more: Any) -> html.A:
    """A link to a `target`."""
    return html.A(children, href=to, className=className, **attributes(data_go=to), **more)


def action(label: str, to: str) -> html.Button:
    """A button that leads to a `target`. Unlike a link, it leaves no trace in a report."""
    return html.Button(label, className="button", **attributes(data_go=to))


def picker(
    label: str,
    key: str,
    options: Mapping[str, str],
    chosen: str | None,
    clears: Sequence[str] = (),
    headed: Mapping[str, Mapping[str, str]] | None = None,
) -> html.Label:
    """A drop-down list. `options` maps values to labels, and `clears` names keys that a change removes.

    `headed` has more options, under headings.
    """

    def entries(labels: Mapping[str, str]) -> list[Any]:
        return [html.Option(text, value=value, selected=value == (chosen or "")) for value, text in labels.items()]

    items = entries(options)
    items += [html.Optgroup(entries(labels), label=heading) for heading, labels in (headed or {}).items()]
    marks = attributes(data_key=key, data_clears=" ".join(clears), aria_label=label)
    return html.Label([html.Span(label), html.Select(items, key=f"{key}={chosen}", **marks)], className="control")


def switch(label: str, key: str, options: Mapping[str, str], chosen: str) -> html.Div:
    """A row of buttons, for a few short options."""
    buttons = []
    for value, text in options.items():
        is_chosen = value == chosen
        current = attributes(aria_current="true" if is_chosen else "false")
        buttons.append(go(text, target(**{key: value}), "chosen" if is_chosen else "", **current))
    return html.Div([html.Span(label), html.Div(buttons, className="switch")], className="control", role="group")


def slider(label: str, key: str, steps: Sequence[float], value: float, meaning: str | None = None) -> html.Label:
    """A slider over the steps. `value` is put among them if it is not one."""
    stops = sorted({*steps, value})
    track = dcc.Input(type="range", min=0, max=len(stops) - 1, step=1, value=stops.index(value))
    marks = attributes(data_key=key, data_steps=json.dumps([f"{stop:g}" for stop in stops]))
    return html.Label(
        [html.Span(term(label, meaning)), track, html.Output(f"{value:g}")], className="control slider", **marks
    )


def toolbar(*controls: Any) -> html.Div:
    return html.Div([control for control in controls if control is not None], className="toolbar")


def tiles(*figures: tuple[str, str, str]) -> html.Div:
    """Headline numbers, each as (value, label, detail)."""
    boxes = [
        html.Div([html.Div(explained(label), className="label"), html.Strong(value), html.Div(explained(detail))])
        for value, label, detail in figures
    ]
    return html.Div(boxes, className="tiles")


def facts(*rows: tuple[Any, Any]) -> html.Dl:
    """Labelled values."""
    return html.Dl([html.Div([html.Dt(label), html.Dd(value)]) for label, value in rows], className="facts")


def badge(text: str, kind: str = "") -> html.Span:
    """`kind` picks the colour and mark: enhancer, silencer, dual, inactive or gene."""
    return html.Span(text, className=f"badge {kind or text}")


def note(text: str) -> html.P:
    return html.P(explained(text), className="note")
