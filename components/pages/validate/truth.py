"""The methods against a simulation's planted links."""

import pandas as pd

from cislink.components.figures import validation
from cislink.components.page import Section
from cislink.components.pages.validate.state import Cutoffs, cutoffs_of, looks_of
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, Empty
from cislink.components.widgets.controls import note, switch, toolbar
from cislink.components.widgets.table import Field, Grid
from cislink.core import numbers
from cislink.core.analysis.evidence import support
from cislink.core.memoize import remembered
from cislink.core.schema import EFFECTS
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study


@remembered(64)
def _truth_of(
    study: Study, result: MethodResult, effect: str, cutoffs: Cutoffs
) -> tuple[dict[str, float], pd.DataFrame]:
    return support.against_truth(study, result, effect, dict(cutoffs))


def _truths(view: View) -> tuple[str, pd.DataFrame, pd.DataFrame]:
    effect, calls, curves = view.choice("effect", EFFECTS), [], []
    for result in view.study.results:
        call, curve = _truth_of(view.study, result, effect, cutoffs_of(view, result))
        calls.append({"method": result.name} | call)
        curves.append(curve.assign(method=result.name))
    return effect, pd.DataFrame(calls), pd.concat(curves, ignore_index=True)


def truth_curves(view: View) -> Card | None:
    if view.study.table("evidence.truth") is None:
        return None
    effect, calls, curves = _truths(view)
    chosen = calls.set_index("method").loc[view.result.name]
    outcome = f"calls no {effect} link"
    if chosen["links"]:
        outcome = (
            f"is right in {numbers.share(chosen['precision'])} of its {effect} links, and finds "
            f"{numbers.share(chosen['recall'])} of those planted"
        )
    reading = f"{view.result.title} {outcome}. Dots are the methods at their thresholds."
    chooser = switch("", "effect", {name: f"{name.capitalize()}s" for name in EFFECTS}, effect)
    return Card(validation.precision_recall(curves, calls, looks_of(view), reading), above=toolbar(chooser))


def truth_table(view: View) -> Card | None:
    if view.study.table("evidence.truth") is None:
        return None
    (effect, calls, _), looks = _truths(view), looks_of(view)
    fields = [
        Field("method", show=lambda name: looks[name].title),
        Field("links", meaning="Without genes' own promoters."),
        Field("true", meaning="Links on a planted element, to its gene, with its effect."),
        Field("planted"),
        Field("precision", show=numbers.share),
        Field("recall", show=numbers.share),
    ]
    called = calls[calls["links"] > 0]
    if called.empty:
        raise Empty(f"No method calls any {effect} link.")
    reading = f"{looks[called['method'][called['precision'].idxmax()]].title} is the most precise on {effect}s."
    grid = Grid(
        called,
        fields,
        reading,
        lambda row: target(method=row["method"]),
        lambda row: row["method"] == view.result.name,
        12,
    )
    caveat = (
        "The simulation plants links as the panel methods expect them, so it favours those. A method of single cell "
        "types is asked only for the links active in them."
    )
    return Card(grid, below=note(caveat) if view.study.simulated else None)


SECTIONS = [
    Section("truth-curves", "Against the planted truth", truth_curves, ("effect",), 7),
    Section("truth", "Planted links, as called", truth_table, ("effect",), 5),
]
