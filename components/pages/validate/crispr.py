"""The methods against CRISPR perturbations."""

from typing import Any

import numpy as np
import pandas as pd

from cislink.components.figures import validation
from cislink.components.figures.theme import Chart
from cislink.components.page import Section
from cislink.components.pages.validate.state import Cutoffs, cutoffs_of, left_out, looks_of
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, Empty
from cislink.components.widgets.controls import note, picker, switch, tiles, toolbar
from cislink.components.widgets.table import Field, Grid
from cislink.core import numbers
from cislink.core.analysis.evidence.crispr_benchmark import CrisprBenchmark
from cislink.core.analysis.evidence.tested_pairs import BASELINE
from cislink.core.errors import listed
from cislink.core.memoize import remembered
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

_FEW_REGULATED = 30


@remembered(1)
def _benchmark(study: Study) -> CrisprBenchmark | None:
    pairs = study.table("evidence.benchmark")
    return CrisprBenchmark(study, pairs) if pairs is not None and pairs["regulated"].any() else None


@remembered(64)
def _called(tested: CrisprBenchmark, method: str, cutoffs: Cutoffs) -> np.ndarray:
    return tested.called(method, dict(cutoffs))


_verified_by_rank = remembered(1)(CrisprBenchmark.verified_by_rank)


def _judged(view: View) -> CrisprBenchmark | None:
    """None where only distance could be drawn, which the headline explains."""
    tested = _benchmark(view.study)
    return tested if tested and tested.methods else None


def _remarks(tested: CrisprBenchmark, result: MethodResult) -> str:
    remarks = [left_out(tested.study, "CRISPR")]
    if result.on_panel and tested.sample not in result.samples:
        remarks.append(
            f"The panel has no sample {tested.sample or 'named by the file'}, so the static network is judged."
        )
    if tested.labels.sum() < _FEW_REGULATED:
        remarks.append(f"With only {tested.labels.sum()} regulated pairs, methods can hardly be told apart.")
    if tested.study.simulated:
        remarks.append(
            "These simulated experiments follow the planted links, which favours the panel methods. They do not rank "
            "real ones."
        )
    if result.method.benchmark_note:
        remarks.append(f"{result.title}: {result.method.benchmark_note}")
    return " ".join(filter(None, remarks))


def headline(view: View) -> list[Any] | None:
    study, result, tested = view.study, view.result, _benchmark(view.study)
    if study.table("evidence.benchmark") is None:
        return None
    if tested is None:
        raise Empty(f"No regulated CRISPR pair lies on this study's genes and chromosomes. {left_out(study, 'CRISPR')}")
    if result.name not in tested.methods:
        raise Empty(
            f"The CRISPR pairs are of {tested.sample or 'no named cell type'}, and {result.title} scored "
            f"{listed(result.samples, 3)}. If the two are one cell type, give them one name and run the study again."
        )
    calls = tested.at_threshold(_called(tested, result.name, cutoffs_of(view, result)))
    area = tested.table().set_index("method")["auprc"]
    regulated, where = int(tested.labels.sum()), f" in {tested.sample}" if tested.sample else ""
    figures = tiles(
        (numbers.count(len(tested.labels)), "CRISPR pairs", f"{regulated:,} regulated{where}"),
        (f"{area[result.name]:.3f}", f"AUPRC of {result.title}", f"{area[BASELINE]:.3f} by distance alone"),
        (
            numbers.share(calls["precision"]),
            "Precision at this threshold",
            f"{calls['verified']:,} of {calls['called']:,} tested links hold",
        ),
        (
            numbers.share(calls["recall"]),
            "Recall at this threshold",
            f"{calls['verified']:,} of {regulated:,} are found",
        ),
    )
    remarks = _remarks(tested, result)
    return [figures, note(remarks)] if remarks else [figures]


def curves(view: View) -> Chart | None:
    if (tested := _judged(view)) is None:
        return None
    result, calls = view.result, []
    lines = {name: tested.curve(name, scores) for name, scores in tested.scores.items()}
    reading = f"Guessing gives a precision of {numbers.share(tested.labels.mean())}. A curve stops where its scores do."
    if result.name in tested.methods:
        called, scores = _called(tested, result.name, cutoffs_of(view, result)), tested.scores[result.name]
        calls.append({"method": result.name} | tested.at_threshold(called))
        lines[result.name] = tested.curve_through(result.name, called)
        reading += f" The dot is {result.title} at this threshold."
        if scores[called].min(initial=np.inf) < scores[~called].max(initial=-np.inf):
            reading += " Its curve ranks its links first, since the score alone does not decide them."
    dots = pd.DataFrame(calls, columns=["method", "precision", "recall"])
    return validation.precision_recall(pd.concat(lines.values(), ignore_index=True), dots, looks_of(view), reading)


def areas(view: View) -> Card | None:
    if (tested := _judged(view)) is None:
        return None
    units = {"pair": "Pairs", "gene": "Whole genes"}
    unit = view.choice("resample", units)
    return Card(
        validation.areas(tested.table(unit == "gene"), looks_of(view), tested.area_name),
        above=toolbar(switch("Resample", "resample", units, unit)),
    )


def differences(view: View) -> Card | None:
    if (tested := _judged(view)) is None:
        return None
    looks = looks_of(view)
    choices = {name: looks[name].title for name in (BASELINE, *tested.methods)}
    against = view.choice("reference", choices)
    table = tested.table(view.get("resample") == "gene", against).sort_values("auprc", ascending=False)
    area, signed = "{:.3f}".format, lambda value: f"{value:+.3f}".replace("-", "−")
    fields = [
        Field("method", show=choices.get),
        Field("auprc", "AUPRC", area),
        Field(
            "precision_at_70",
            "Precision at 70% recall",
            numbers.share,
            "Missing where the method scores too few of the regulated pairs.",
        ),
        Field("difference", show=signed, meaning=f"Its AUPRC minus that of {choices[against]}."),
        Field("difference_lower", "95% from", signed),
        Field("difference_upper", "to", signed),
        Field(
            "difference_p",
            "p",
            lambda p: f"≤ {p:g}" if p <= 0.001 else numbers.decimal(p),
            "From 1,000 resamples, which both methods share.",
        ),
    ]
    above, below = int((table["difference_lower"] > 0).sum()), int((table["difference_upper"] < 0).sum())
    reading = (
        f"Against {choices[against]}: {above} better, {below} worse, and {len(table) - 1 - above - below} too close "
        "to tell."
    )
    grid = Grid(
        table,
        fields,
        reading,
        lambda row: "" if row["method"] == BASELINE else target(method=row["method"]),
        lambda row: row["method"] == view.result.name,
        12,
    )
    return Card(grid, above=toolbar(picker("Difference from", "reference", choices, against)))


def verified(view: View) -> Chart | None:
    tested = _judged(view)
    return validation.verified_by_rank(_verified_by_rank(tested), looks_of(view)) if tested else None


def by_expression(view: View) -> Chart | None:
    if (tested := _judged(view)) is None:
        return None
    if (table := tested.by_expression()).empty:
        raise Empty(f"The study has no expression for {tested.sample or 'the perturbed cell type'}. Give its RNA.")
    return validation.by_expression(table, looks_of(view))


SECTIONS = [
    Section("crispr", "", headline),
    Section("crispr-curves", "Precision and recall on CRISPR pairs", curves, (), 7),
    Section("crispr-areas", "Area under the curve", areas, ("resample",), 5),
    Section("crispr-differences", "Paired differences", differences, ("resample", "reference")),
    Section("crispr-top", "Verified links among the top pairs", verified, (), 6),
    Section("crispr-expression", "By expression of the gene", by_expression, (), 6),
]
