"""The top bar's contents: study, search, sample, method, and the chosen method's sliders."""

from typing import Any

from dash import dcc, html

from cislink.components.library import Library
from cislink.components.view import CUTOFF_PREFIX, View, target
from cislink.components.widgets.controls import go, picker, slider
from cislink.components.widgets.terms import attributes
from cislink.core.commands.summary import counted
from cislink.core.schema import LINK_COLUMNS


def search_box() -> html.Form:
    """assets/search.js fills the list of suggestions."""
    box = dcc.Input(
        id="search", type="search", placeholder="Gene, region or rsID", autoComplete="off", spellCheck=False
    )
    label = html.Label("Search", htmlFor="search")
    return html.Form([label, box, html.Ul(id="suggestions", role="listbox")], className="search", role="search")


def study_picker(library: Library, key: str) -> html.Label:
    names = library.names
    labels = {own: name if list(names.values()).count(name) == 1 else f"{name} ({own})" for own, name in names.items()}
    return picker("Study", "study", labels if key in names or not key else {key: "Choose a study"} | labels, key)


def pickers(view: View) -> list[Any]:
    samples = {"": "All samples"} | {name: name for name in view.result.samples}
    methods = {name: view.study.method(name).title for name in view.study.methods}
    return [picker("Sample", "sample", samples, view.sample), picker("Method", "method", methods, view.result.name)]


def thresholds(view: View) -> list[Any]:
    links, parts = view.links, list[Any]()
    for cutoff in view.result.rule:
        own = (
            cutoff.value.get(view.sample or "", max(cutoff.value.values(), default=0))
            if isinstance(cutoff.value, dict)
            else cutoff.value
        )
        meaning = LINK_COLUMNS[cutoff.column].meaning if cutoff.column in LINK_COLUMNS else None
        label = f"{cutoff.label} {cutoff.sign}"
        parts.append(
            slider(label, CUTOFF_PREFIX + cutoff.key, cutoff.steps, links.cutoffs.get(cutoff.key, own), meaning)
        )
    if links.cutoffs:
        parts.append(go("Reset", target(**{CUTOFF_PREFIX + key: None for key in links.cutoffs})))
    tally = counted(len(links), "link")
    if view.sample:
        tally += f", {links.active_in(view.sample).sum():,} active"
    parts.append(html.Span(tally, className="tally", role="status"))
    if view.study.simulated:
        tip = attributes(data_tip="These genes, elements and samples are invented, and the true links are known.")
        parts.append(html.Span("Simulated data", className="simulated", tabIndex=0, **tip))
    return parts
