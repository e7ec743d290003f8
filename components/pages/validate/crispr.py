"""The methods against CRISPR perturbations."""

from typing import Any

import pandas as pd

from cislink.components.figures import validation
from cislink.components.figures.theme import Chart
from cislink.components.page import Section
from cislink.components.pages.validate.state import Cutoffs, cutoffs_of, looks_of
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, Empty
from cislink.components.widgets.controls import note, picker, switch, tiles, toolbar
from cislink.components.widgets.table import Field, Grid
from cislink.core import numbers
from cislink.core.analysis.evidence.benchmark import BASELINE, Benchmark, benchmark
from cislink.core.errors import listed
from cislink.core.memoize import remembered
from cislink.core.study.study import Study

_FEW_REGULATED = 30


@remembered(4)
def _benchmark(study: Study) -> Benchmark | None:
    pairs = study.table("evidence.benchmark")
    return benchmark(study) if pairs is not None and pairs["regulated"].any() else None


@remembered(64)
def _called(tested: Benchmark, method: str, cutoffs: Cutoffs) -> dict[str, Any]:
    return {"method": method} | tested.at_threshold(method, dict(cutoffs))


_areas = remembered(16)(Benchmark.table)
_verified = remembered(4)(Benchmark.verified_by_rank)


def _left_out(study: Study) -> str:
    accounts = [account for account in study.record.accounts if account.what.startswith("CRISPR")]
    parts = [f"{count:,} ({why})" for account in accounts for why, count in account.dropped.items()]
    return f"CRISPR pairs left out: {'; '.join(parts)}." if parts else ""


def _judged(view: View) -> Benchmark | None:
    """None where only distance could be drawn, which the headline explains."""
    tested = _benchmark(view.study)
    return tested if tested and tested.methods else None


def headline(view: View) -> list[Any] | None:
    study, result, tested = view.study, view.result, _benchmark(view.study)
    if tested is None:
        if study.table("evidence.benchmark") is not None:
            raise Empty(f"No regulated CRISPR pair lies on this study's genes and chromosomes. {_left_out(study)}")
        return None
    if result.name not in tested.methods:
        raise Empty(
            f"The CRISPR pairs are of {tested.sample or 'no named cell type'}, and {result.title} scored "
            f"{listed(result.samples, 3)}. If the two are one cell type, give them one name and run the study again."
        )
    called, row = (
        _called(tested, result.name, cutoffs_of(view, result)),
        _areas(tested).set_index("method").loc[result.name],
    )
    regulated, where = int(row["regulated"]), f" in {tested.sample}" if tested.sample else ""
    figures = tiles(
        (numbers.count(row["pairs"]), "CRISPR pairs", f"{regulated:,} regulated{where}"),
        (
            f"{row['auprc']:.3f}",
            f"AUPRC of {result.title}",
            f"{row['auprc'] - row['difference']:.3f} by distance alone",
        ),
        (
            numbers.share(called["precision"]),
            "Precision at this threshold",
            f"{called['verified']:,} of {called['called']:,} tested links hold",
        ),
        (
            numbers.share(called["recall"]),
            "Recall at this threshold",
            f"{called['verified']:,} of {regulated:,} are found",
        ),
    )
    remarks = [_left_out(study)]
    if result.on_panel and tested.sample not in result.samples:
        remarks.append(
            f"The panel has no sample {tested.sample or 'named by the file'}, so the static network is judged."
        )
    if regulated < _FEW_REGULATED:
        remarks.append(f"With only {regulated} regulated pairs, methods can hardly be told apart.")
    if study.simulated:
        remarks.append(
            "These simulated experiments follow the planted links, which favours the panel methods. They do not rank "
            "real ones."
        )
    if result.method.benchmark_note:
        remarks.append(f"{result.title}: {result.method.benchmark_note}")
    return [figures, note(text)] if (text := " ".join(remarks).strip()) else [figures]


def curves(view: View) -> Chart | None:
    if (tested := _judged(view)) is None:
        return None
    result = view.result
    calls = [_called(tested, result.name, cutoffs_of(view, result))] if result.name in tested.methods else []
    reading = (
        f"Guessing gives a precision of {numbers.share(tested.labels.mean())}. A curve runs past the method's "
        f"threshold, and stops where its scores do." + f" The dot is {result.title} as called." * bool(calls)
    )
    return validation.precision_recall(
        tested.curves(), pd.DataFrame(calls, columns=["method", "precision", "recall"]), looks_of(view), reading
    )


def areas(view: View) -> Card | None:
    if (tested := _judged(view)) is None:
        return None
    units = {"pair": "Pairs", "gene": "Whole genes"}
    unit = view.choice("resample", units)
    return Card(
        validation.areas(_areas(tested, unit == "gene"), looks_of(view)),
        above=toolbar(switch("Resample", "resample", units, unit)),
    )


def differences(view: View) -> Card | None:
    if (tested := _judged(view)) is None:
        return None
    looks = looks_of(view)
    choices = {name: looks[name].title for name in (BASELINE, *tested.methods)}
    against = view.choice("reference", choices)
    table = _areas(tested, view.get("resample") == "gene", against).sort_values("auprc", ascending=False)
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
    return validation.verified_by_rank(_verified(tested), looks_of(view)) if tested else None


def by_expression(view: View) -> Chart | None:
    if (tested := _judged(view)) is None:
        return None
    if (table := tested.by_expression()).empty:
        raise Empty(
            f"The study has no expression for {tested.sample or 'the perturbed cell type'}. Give it under [[cells]]."
        )
    return validation.by_expression(table, looks_of(view))


SECTIONS = [
    Section("crispr", "", headline),
    Section("crispr-curves", "Precision and recall on CRISPR pairs", curves, (), 7),
    Section("crispr-areas", "Area under the curve", areas, ("resample",), 5),
    Section("crispr-differences", "Paired differences", differences, ("resample", "reference")),
    Section("crispr-top", "Verified links among the top pairs", verified, (), 6),
    Section("crispr-expression", "By expression of the gene", by_expression, (), 6),
]
