"""Whether to believe a method: CRISPR, eQTLs, trait variants and, for a simulation, the planted truth."""

from typing import Any

import pandas as pd

from cislink.components.figures import numbers, validation
from cislink.components.figures.theme import Chart
from cislink.components.figures.validation import Look, method_looks
from cislink.components.pages.page import Page, Section, require_links
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, Empty
from cislink.components.widgets.controls import note, picker, switch, tiles, toolbar
from cislink.components.widgets.table import Field, Grid
from cislink.components.widgets.wanted import wanted_evidence
from cislink.core.analysis.evidence import support
from cislink.core.analysis.evidence.benchmark import BASELINE, Benchmark, benchmark
from cislink.core.memo import remembered
from cislink.core.schema import EFFECTS, ELEMENT_TYPES
from cislink.core.study.run import Run
from cislink.core.study.study import Study

_FEW_REGULATED = 30
Cutoffs = tuple[tuple[str, float], ...]


@remembered(4)
def _benchmark(study: Study) -> Benchmark | None:
    pairs = study.table("evidence.benchmark")
    return benchmark(study) if pairs is not None and pairs["regulated"].any() else None


def _looks(view: View) -> dict[str, Look]:
    return method_looks(view.study, view.run.name)


def _cutoffs(view: View, run: Run) -> Cutoffs:
    return tuple(view.links.cutoffs.items()) if run is view.run else ()


@remembered(64)
def _called(tested: Benchmark, method: str, cutoffs: Cutoffs) -> dict[str, Any]:
    return {"method": method} | tested.at_threshold(method, dict(cutoffs))


_areas = remembered(16)(Benchmark.table)
_verified = remembered(4)(Benchmark.verified_by_rank)


def _left_out(study: Study) -> str:
    accounts = [account for account in study.manifest["accounts"] if account["what"].startswith("CRISPR")]
    parts = [f"{count:,} ({why})" for account in accounts for why, count in account["dropped"].items()]
    return f"CRISPR pairs left out: {'; '.join(parts)}." if parts else ""


def _share(value: float) -> str:
    return numbers.MISSING if pd.isna(value) else numbers.share(value)


def headline(view: View) -> list[Any] | None:
    study, run, tested = view.study, view.run, _benchmark(view.study)
    if tested is None:
        if study.table("evidence.benchmark") is not None:
            raise Empty(f"No regulated CRISPR pair lies on this study's genes and chromosomes. {_left_out(study)}")
        return None
    if run.name not in tested.methods:
        raise Empty(
            f"The CRISPR pairs are of {tested.sample or 'no named cell type'}, which {run.title} did not score."
        )
    called, row = _called(tested, run.name, _cutoffs(view, run)), _areas(tested).set_index("method").loc[run.name]
    regulated, where = int(row["regulated"]), f" in {tested.sample}" if tested.sample else ""
    figures = tiles(
        (numbers.count(row["pairs"]), "CRISPR pairs", f"{regulated:,} regulated{where}"),
        (f"{row['auprc']:.3f}", f"AUPRC of {run.title}", f"{row['auprc'] - row['difference']:.3f} by distance alone"),
        (
            _share(called["precision"]),
            "Precision at this threshold",
            f"{called['verified']:,} of {called['called']:,} tested links hold",
        ),
        (_share(called["recall"]), "Recall at this threshold", f"{called['verified']:,} of {regulated:,} are found"),
    )
    remarks = [_left_out(study)]
    if run.on_panel and tested.sample not in run.samples:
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
    if run.kind == "learned":
        remarks.append(f"{run.title} is judged by models that never saw the pair's chromosome.")
    return [figures, note(text)] if (text := " ".join(remarks).strip()) else [figures]


def curves(view: View) -> Chart | None:
    if (tested := _benchmark(view.study)) is None:
        return None
    run = view.run
    calls = [_called(tested, run.name, _cutoffs(view, run))] if run.name in tested.methods else []
    reading = (
        f"Guessing gives a precision of {numbers.share(tested.labels.mean())}. A curve runs past the method's "
        f"threshold, and stops where its scores do. The dot is {run.title} as called."
    )
    return validation.precision_recall(
        tested.curves(), pd.DataFrame(calls, columns=["method", "precision", "recall"]), _looks(view), reading
    )


def areas(view: View) -> Card | None:
    if (tested := _benchmark(view.study)) is None:
        return None
    units = {"pair": "Pairs", "gene": "Whole genes"}
    unit = view.choice("resample", units)
    return Card(
        validation.areas(_areas(tested, unit == "gene"), _looks(view)),
        above=toolbar(switch("Resample", "resample", units, unit)),
    )


def differences(view: View) -> Card | None:
    if (tested := _benchmark(view.study)) is None:
        return None
    looks = _looks(view)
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
        lambda row: row["method"] == view.run.name,
        12,
    )
    return Card(grid, above=toolbar(picker("Difference from", "reference", choices, against)))


def verified(view: View) -> Chart | None:
    tested = _benchmark(view.study)
    return validation.verified_by_rank(_verified(tested), _looks(view)) if tested and tested.methods else None


def by_expression(view: View) -> Chart | None:
    if (tested := _benchmark(view.study)) is None:
        return None
    if (table := tested.by_expression()).empty:
        raise Empty(
            f"The study has no expression for {tested.sample or 'the perturbed cell type'}. Give it under [[cells]]."
        )
    return validation.by_expression(table, _looks(view))


def eqtl_support(view: View) -> Card | None:
    if (table := view.study.table("evidence.eqtl_support")) is None:
        return None
    tops = {str(top): f"Top {top}" for top in (support.TOP_PAIRS, 3, 1)}
    top = int(view.choice("best", tops))
    has_sample = (table["sample"] == view.sample).groupby(table["method"]).transform("any")
    rows = table[(table["rank"] <= top) & (~has_sample | (table["sample"] == view.sample))]
    if rows.empty:
        raise Empty("No method scores a gene of the eQTL file. Check that both name genes alike.")
    sums = rows.groupby("method", sort=False)[["pairs", "supported"]].sum().reset_index()
    rule = note("Genes with an eQTL, and elements 1 kb to 1 Mb away. An import lists fewer pairs, and only its best.")
    return Card(
        validation.eqtl_bars(sums, _looks(view), top),
        above=toolbar(switch("Pairs of each gene", "best", tops, str(top))),
        below=rule,
    )


def variant_densities(view: View) -> Chart | None:
    sources = {"GWAS": view.study.table("evidence.gwas"), "eQTL": view.study.table("evidence.eqtl")}
    given = {source: rows for source, rows in sources.items() if rows is not None}
    if not given:
        return None
    links = require_links(view)
    if not (links.element_types == ELEMENT_TYPES.index("dual")).any():
        if not view.run.on_panel and not links.silences.any():
            return None  # no threshold would give such a method a silencer
        raise Empty(
            f"{view.run.title} has no dual element here: none both enhances one gene and silences another. Try a "
            "looser threshold or another method."
        )
    tables = [support.variants_by_element_type(links, rows).assign(source=source) for source, rows in given.items()]
    return validation.variant_densities(pd.concat(tables))


@remembered(64)
def _truth_of(study: Study, run: Run, effect: str, cutoffs: Cutoffs) -> tuple[dict[str, float], pd.DataFrame]:
    return support.against_truth(study, run, effect, dict(cutoffs))


def _truths(view: View) -> tuple[str, pd.DataFrame, pd.DataFrame]:
    effect, calls, curves = view.choice("effect", EFFECTS), [], []
    for run in map(view.study.method, view.study.methods):
        call, curve = _truth_of(view.study, run, effect, _cutoffs(view, run))
        calls.append({"method": run.name} | call)
        curves.append(curve.assign(method=run.name))
    return effect, pd.DataFrame(calls), pd.concat(curves, ignore_index=True)


def truth_curves(view: View) -> Card | None:
    if view.study.table("evidence.truth") is None:
        return None
    effect, calls, curves = _truths(view)
    own = calls.set_index("method").loc[view.run.name]
    found = (
        f"is right in {_share(own['precision'])} of its {effect} links, and finds {_share(own['recall'])} of those "
        "planted"
    )
    reading = (
        f"{view.run.title} {found if own['links'] else f'calls no {effect} link'}. Dots are the methods as called."
    )
    chooser = switch("", "effect", {each: f"{each.capitalize()}s" for each in EFFECTS}, effect)
    return Card(validation.precision_recall(curves, calls, _looks(view), reading), above=toolbar(chooser))


def truth_table(view: View) -> Card | None:
    if view.study.table("evidence.truth") is None:
        return None
    (effect, calls, _), looks = _truths(view), _looks(view)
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
        lambda row: row["method"] == view.run.name,
        12,
    )
    caveat = (
        "The simulation plants links as the panel methods expect them, so it favours those. A method of single cell "
        "types is asked only for the links active in them."
    )
    return Card(grid, below=note(caveat) if view.study.simulated else None)


_OFFERS = {
    "crispr": (
        "tested pairs, as in the ENCODE benchmark",
        "Precision and recall against perturbations, beside distance alone",
    ),
    "eqtl": ("variant-gene pairs, as GTEx gives them", "How often each gene's top elements hold one of its eQTLs"),
    "gwas": (
        "a GWAS Catalog download, or credible sets",
        "Whether dual elements hold more trait variants than exclusive ones",
    ),
}
PAGE = Page(
    "/validate",
    "Validate",
    "Does evidence from outside the model bear the links out, and does any method beat distance alone?",
    [
        Section("crispr", "", headline),
        Section("crispr-curves", "Precision and recall on CRISPR pairs", curves, (), 7),
        Section("crispr-areas", "Area under the curve", areas, ("resample",), 5),
        Section("crispr-differences", "Paired differences", differences, ("resample", "reference")),
        Section("crispr-top", "Verified links among the top pairs", verified, (), 6),
        Section("crispr-expression", "By expression of the gene", by_expression, (), 6),
        Section("eqtl-support", "eQTL support", eqtl_support, ("sample", "best"), 6),
        Section("variant-density", "Variants in dual and exclusive elements", variant_densities, (), 6),
        Section("truth-curves", "Against the planted truth", truth_curves, ("effect",), 7),
        Section("truth", "Planted links, as called", truth_table, ("effect",), 5),
        Section("validate-more", "More evidence would add", lambda view: wanted_evidence(view.study, _OFFERS)),
    ],
)
