"""The dashboard's components as plain HTML, for a page with no server behind it."""

import re
from html import escape
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from cislink.components.figures.still import still
from cislink.components.figures.theme import Figure

_ATTRIBUTES = {"className": "class", "id": "id", "colSpan": "colspan", "scope": "scope", "data-tip": "title"}
_KEPT_AS_NAMED = ("role", "aria-label", "data-save", "data-name")
_INVITATION = re.compile(r"(?:^|(?<=[.?] ))(?:Click|Drag|Scroll|Zoom|Choose|Each opens) .*?(?:\.(?: |$)|$)")


def without_invitations(text: str) -> str:
    """The text less its sentences about clicking."""
    return _INVITATION.sub("", text).strip()


def _classes(node: Any) -> list[str]:
    return (getattr(node, "className", None) or "").split()


def _children(node: Any) -> list[Any]:
    children = getattr(node, "children", None)
    if isinstance(children, list | tuple):
        return list(children)
    return [] if children is None else [children]


def _text(node: Any) -> str:
    return "".join(map(_text, _children(node))) if isinstance(node, Component) else str(node or "")


def _chosen(node: Any) -> str:
    """What a control is set to."""
    is_picked = isinstance(node, html.Option) and getattr(node, "selected", False) and getattr(node, "value", "")
    if is_picked or "chosen" in _classes(node) or isinstance(node, html.Output):
        return _text(node)
    return "".join(map(_chosen, _children(node)))


def _settings(toolbar: Component) -> html.P | None:
    """Controls cannot work here, so they say how they were set."""
    controls = [control for control in _children(toolbar) if "control" in _classes(control) and _chosen(control)]
    settings = [html.Span([f"{_text(_children(control)[0])} ", html.B(_chosen(control))]) for control in controls]
    return html.P(settings, className="settings") if settings else None


class Markup:
    """Writes components with all their text escaped, and collects their figures."""

    def __init__(self) -> None:
        self.figures: list[Figure] = []

    def of(self, node: Any) -> str:
        if isinstance(node, list | tuple):
            return "".join(map(self.of, node))
        if not isinstance(node, Component):
            return "" if node is None else escape(str(node))
        if isinstance(node, dcc.Graph):
            self.figures.append(still(vars(node)["figure"]))
            return f'<div class="figure" style="height:{float(self.figures[-1]["layout"]["height"])}px"></div>'
        classes = _classes(node)
        if "toolbar" in classes:
            return self.of(_settings(node))
        if "pager" in classes:
            return f'<p class="note">Rows {self.of(_children(node)[0])}.</p>'
        if "reading" in classes and (text := without_invitations(_text(node))) != _text(node):
            return f'<p class="reading">{escape(text)}</p>'
        if isinstance(node, html.A) and (address := getattr(node, "href", "")).startswith("#"):
            return f'<a href="{escape(address)}">{self.of(_children(node))}</a>'
        if isinstance(node, html.A):
            return "" if hasattr(node, "download") else self._element("span", node)
        return self._element(type(node).__name__.lower(), node) if node._namespace == "dash_html_components" else ""

    def _element(self, tag: str, node: Component) -> str:
        names = _ATTRIBUTES | {name: name for name in _KEPT_AS_NAMED}
        given = {name: getattr(node, key, None) for key, name in names.items()}
        marks = "".join(f' {name}="{escape(str(value))}"' for name, value in given.items() if value)
        return f"<{tag}{marks}>" + ("" if tag in ("br", "hr") else f"{self.of(_children(node))}</{tag}>")
