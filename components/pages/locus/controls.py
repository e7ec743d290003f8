"""The locus page's controls: where to look, which samples to stack, and which tracks to show."""

import re
from collections.abc import Iterable
from typing import Any

from dash import html

from cislink.components.figures.locus_plot import hidden_tracks, offered_tracks, shows_other_genes
from cislink.components.pages.locus.state import chosen_locus, needs_locus, stacked_rows, track_choice
from cislink.components.stack_key import names_text, stack_in, stack_text
from cislink.components.view import View, target
from cislink.components.widgets.controls import go, note, picker, switch, toolbar
from cislink.components.widgets.other_methods import linked_elsewhere
from cislink.components.widgets.terms import attributes
from cislink.core.analysis import stack
from cislink.core.analysis.locus import on_chromosome, widened
from cislink.core.analysis.open_locus import OpenLocus
from cislink.core.errors import listed
from cislink.core.study.study import Study

_MOVES = {  # name, the window's new width, and its shift, both in widths
    "←": ("Move left", 1, -0.4),
    "→": ("Move right", 1, 0.4),
    "+": ("Zoom in", 0.5, 0),
    "−": ("Zoom out", 2, 0),
}


def _button(sign: str, name: str, to: str) -> html.A:
    return go(sign, to, title=name, **attributes(aria_label=name))


def window_controls(view: View, opened: OpenLocus) -> html.Div:
    region, gene_row = opened.locus.region, opened.locus.gene_row
    span, centre = region.end - region.start, (region.start + region.end) / 2
    moves = []
    for sign, (name, zoom, shift) in _MOVES.items():
        moved = on_chromosome(view.study, view.result, widened(region, span * zoom, centre + span * shift))
        moves.append(_button(sign, name, target(at=f"{moved.chrom}:{moved.start}-{moved.end}")))
    controls: list[Any] = [html.Div(moves, className="switch")]
    if opened.gene_row is not None:
        shown = "all" if shows_other_genes(opened, track_choice(view)) else "gene"
        controls.append(switch("Links of", "arcs", {"gene": "This gene", "all": "All genes"}, shown))
    if others := {name: view.study.method(name).title for name in view.study.methods if name != view.result.name}:
        controls.append(picker("Compare with", "versus", {"": "No other method"} | others, view.get("versus")))
    asked = str(region) if gene_row is None else view.result.genes["gene"][gene_row]
    controls.append(go("See in the network", target("/network", q=asked)))
    return html.Div([toolbar(*controls), linked_elsewhere(view, gene_row)])


def _put_before(names: Iterable[str], name: str, other: str) -> list[str]:
    rest = [kept for kept in names if kept != name]
    rest.insert(rest.index(other), name)
    return rest


def _stack_pills(view: View, rows: dict[str, list[str]]) -> list[html.Span]:
    pills = []
    for place, label in enumerate(rows):
        rest = stack_text({other: members for other, members in rows.items() if other != label})
        removal = target(stack=rest, sample=None) if label == view.sample else target(stack=rest)
        parts = [html.Span(label), _button("×", f"Remove {label}", removal)]
        if place:
            raised = stack_text({other: rows[other] for other in _put_before(rows, label, list(rows)[place - 1])})
            parts.insert(0, _button("‹", f"Move {label} up", target(stack=raised)))
        pills.append(html.Span(parts, className="pill"))
    return pills


def _adder(view: View, rows: dict[str, list[str]]) -> html.Label:
    headed: dict[str, dict[str, str]] = {}
    for label, row in stack.stackable(view.study).items():
        if label not in rows:
            heading = "Samples" if row.samples == (label,) else "Groups"
            headed.setdefault(heading, {})[stack_text(rows | {label: []})] = label
    return picker("", "stack", {stack_text(rows): "Add a sample or group"}, stack_text(rows), headed=headed)


def _stack_controls(view: View) -> html.Div | None:
    asked = stack_in(view.get("stack"))
    if len(stack.stackable(view.study)) < 2 and not asked:
        return None
    shown = stacked_rows(view) or stack.default_stack(view.study, view.sample)
    rows = {row.label: asked.get(row.label, []) for row in shown}
    controls: list[Any] = [html.Span("Stack"), *_stack_pills(view, rows)]
    if len(rows) < stack.MOST_ROWS:
        controls.append(_adder(view, rows))
    if not asked and (telling := stack.telling_samples(view.study, chosen_locus(view).gene_row)):
        suggested = target(stack=stack_text(dict.fromkeys(telling, ())))
        controls.append(go(f"By expression: {', '.join(telling)}", suggested, title="Highest, middle and lowest"))
    if unknown := stack.stack_rows(view.study, asked)[1]:
        controls.append(html.Span(f"This study has no {listed(unknown)}.", role="alert"))
    if len(asked) > stack.MOST_ROWS:
        controls.append(html.Span(f"Only the first {stack.MOST_ROWS} are stacked.", role="alert"))
    return html.Div(controls, className="toolbar pills")


def _track_controls(view: View) -> html.Div:
    choice, rows = track_choice(view), stacked_rows(view)
    offered = offered_tracks(view.study, choice.order)
    hidden = hidden_tracks(view.study, rows, view.sample, choice)
    has_samples = rows or stack.default_stack(view.study, view.sample)
    pills, above = [], None
    for key, label in offered.items():
        if key == "samples" and not has_samples:
            continue
        toggle = target(hide=names_text(sorted(hidden ^ {key})) or "none")
        parts = [go(label, toggle, role="switch", **attributes(aria_checked=str(key not in hidden).lower()))]
        if key not in hidden and key != "highlight":
            if above:
                raised = names_text(_put_before(offered, key, above))
                parts.insert(0, _button("‹", f"Move {label} up", target(order=raised)))
            above = key
        pills.append(html.Span(parts, className="pill off" if key in hidden else "pill"))
    return html.Div([html.Span("Tracks"), *pills], className="toolbar pills")


def _what_older_results_lack(study: Study) -> html.P | None:
    settings = study.settings
    has_signal_files = settings.evidence.signals or any(cell.accessibility for cell in settings.cells)
    has_exons = re.search(r"\.(gtf|gff)", str(settings.genes), re.I)
    if study.record.format_version > 1 or not (has_signal_files or has_exons):
        return None
    return note("An earlier cislink made these results, which hold no coverage or exons. Run the study again for them.")


@needs_locus
def layout_controls(view: View) -> list[Any]:
    return [_stack_controls(view), _track_controls(view), _what_older_results_lack(view.study)]
