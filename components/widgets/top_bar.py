"""The top bar's contents: study, search, sample, method, and the chosen method's sliders."""

from collections import Counter
from typing import Any

from dash import dcc, html

from cislink.components.library import Library
from cislink.components.view import CUTOFF_PREFIX, View, target
from cislink.components.widgets.controls import go, picker, slider
from cislink.components.widgets.terms import attributes
from cislink.core.methods.base import Cutoff
from cislink.core.numbers import counted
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
    uses = Counter(names.values())
    labels = {study: name if uses[name] == 1 else f"{name} ({study})" for study, name in names.items()}
    if key and key not in names:
        labels = {key: "Choose a study"} | labels
    return picker("Study", "study", labels, key)


def _sample_picker(view: View) -> html.Label:
    samples, every = {name: name for name in view.result.samples}, {"": "All samples"}
    groups = {name: f"{name} ({len(members):,})" for name, members in view.result.groups.items()}
    if not groups:
        return picker("Sample", "sample", every | samples, view.sample)
    return picker("Sample", "sample", every, view.sample, headed={"Groups": groups, "Samples": samples})


def pickers(view: View) -> list[Any]:
    methods = {result.name: result.title for result in view.study.results}
    return [_sample_picker(view), picker("Method", "method", methods, view.result.name)]


def _threshold(view: View, cutoff: Cutoff) -> float:
    """Where the slider stands. Samples may differ in their own thresholds, and then the strictest is shown."""
    if cutoff.key in view.links.cutoffs:
        return view.links.cutoffs[cutoff.key]
    if not isinstance(cutoff.value, dict):
        return cutoff.value
    of_members = [cutoff.value[sample] for sample in view.members if sample in cutoff.value]
    return max(of_members or cutoff.value.values(), default=0)


def _lacking_sample(view: View) -> html.Span | None:
    """The address may keep a sample from another method."""
    if not view.get("sample") or view.sample:
        return None
    samples = view.result.samples
    shown = samples[0] if len(samples) == 1 else "all its samples"
    text = f"{view.result.title} has no {view.get('sample')[:40]}, so this shows {shown}. "
    return html.Span([text, go("OK", target(sample=None))], className="lacking", role="alert")


def thresholds(view: View) -> list[Any]:
    links, parts = view.links, list[Any]()
    for cutoff in view.result.rule:
        meaning = LINK_COLUMNS[cutoff.column].meaning if cutoff.column in LINK_COLUMNS else None
        label = f"{cutoff.label} {cutoff.sign}"
        parts.append(slider(label, CUTOFF_PREFIX + cutoff.key, cutoff.steps, _threshold(view, cutoff), meaning))
    if links.cutoffs:
        parts.append(go("Reset", target(**{CUTOFF_PREFIX + key: None for key in links.cutoffs})))
    parts.append(_lacking_sample(view))
    tally = counted(len(links), "link")
    if view.sample:
        tally += f", {links.active_in(view.sample).sum():,} active"
    parts.append(html.Span(tally, className="tally", role="status"))
    if view.study.simulated:
        tip = attributes(data_tip="These genes, elements and samples are invented, and the true links are known.")
        parts.append(html.Span("Simulated data", className="simulated", tabIndex=0, **tip))
    return parts
