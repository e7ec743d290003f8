"""What changes between two conditions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from dash import html

from cislink.components.figures import contrast as figures
from cislink.components.figures.theme import Chart
from cislink.components.page import Page, Section, require_links
from cislink.components.pages.contrast.form import form
from cislink.components.pages.contrast.state import KEYS, chosen_contrast, fitted_contrast
from cislink.components.stack_key import names_text
from cislink.components.view import View, target
from cislink.components.widgets.card import Card
from cislink.components.widgets.changed_links import FOLD, Loci, changed_links, signed
from cislink.components.widgets.controls import note, switch, tiles, toolbar
from cislink.components.widgets.table import Field, Grid
from cislink.core.analysis.contrast import description
from cislink.core.analysis.contrast.contrast import WORDS, Contrast
from cislink.core.analysis.factors.ranking import MOST_Q
from cislink.core.analysis.factors.sites import CAUTION, has_factors
from cislink.core.errors import listed
from cislink.core.io.writers.link_files import element_names
from cislink.core.methods.prose import series

_PLOTS = {"volcano": "Volcano", "ma": "MA"}


def _folds(contrast: Contrast, what: str = "") -> dict:
    return figures.fold_axis(what, contrast.design.test_label, contrast.design.control_label)


def summary(view: View) -> list[Any]:
    contrast, boxes = chosen_contrast(view), []
    for changes in contrast.assays:
        directions, words = changes.directions(contrast.fdr), WORDS[changes.assay]
        detail = f"{description.criterion(contrast, changes)}; {description.compared(changes)}"
        value = f"{(directions > 0).sum():,} ↑ {(directions < 0).sum():,} ↓"
        boxes.append((value, f"{words.row.capitalize()}s that {words.up} or {words.down}", detail))
    if contrast.elements is not None:
        counts = contrast.link_counts
        rate = f"FDR {contrast.fdr:g}" if contrast.is_tested else "untested"
        detail = f"of {counts.sum():,}; {counts['opposite']:,} opposite; {rate}"
        boxes.append((f"{counts['gained']:,} ↑ {counts['lost']:,} ↓", "Links gained or lost", detail))
    return [tiles(*boxes), *map(note, description.cautions(contrast))]


def unit_map(assay: str, view: View, contrast: Contrast) -> Chart | None:
    changes, design = contrast.changes[assay], contrast.design
    if changes is None or not changes.is_tested or not len(changes.variable_logs):
        return None
    places, shares = changes.components
    units = changes.units.table.join(changes.depths).assign(pc1=places[:, 0], pc2=places[:, 1])
    targets = [target(without=names_text([*design.without, unit])) for unit in units["unit"]]
    sides = design.test_label, design.control_label
    drawn = figures.unit_map(units.assign(target=targets), shares, sides, next(iter(design.covariates), None))
    test, control = (places[units["is_test"] == side] for side in (True, False))
    apart = np.flatnonzero((test.min(axis=0) > control.max(axis=0)) | (test.max(axis=0) < control.min(axis=0)))
    verdict = f"PC{apart[0] + 1} separates the two sides" if len(apart) else "Neither component separates the sides"
    reading = (
        f"{verdict}, on the {len(changes.variable_logs):,} {WORDS[assay].row}s that vary most. "
        f"Click a {changes.units.kind} to leave it out."
    )
    return Chart(drawn, reading, units)


def change_plot(assay: str, view: View, contrast: Contrast) -> Card | None:
    changes = contrast.changes[assay]
    if changes is None or changes.table.empty:
        return None
    table, words, loci = contrast.assay_table(assay), WORDS[assay], Loci(contrast)

    def describe(rows: pd.DataFrame) -> tuple[list[str], list[str]]:
        if assay == "expression":
            folds = rows["log2_fold"]
            return list(rows["gene"]), list(map(loci.of_gene, rows.index, rows["gene"], folds))
        names = list(element_names(rows))
        return names, list(map(loci.of_element, names, rows["log2_fold"]))

    has_p = table["p_value"].notna().any()
    plot = view.choice("plot", _PLOTS) if has_p else "ma"
    labels = {"up": words.up.capitalize(), "down": words.down.capitalize()}
    drawn = figures.change_plot(table, plot == "volcano", _folds(contrast), labels, describe)
    chart = Chart(drawn, description.finding(contrast, changes), table)
    return Card(chart, below=toolbar(switch("Plot", "plot", _PLOTS, plot)) if has_p else None)


def element_against_gene(view: View, contrast: Contrast) -> Card | None:
    if len(contrast.assays) < 2:
        return None
    measured = contrast.link_changes[contrast.link_changes["change"] != "not measured"]
    if measured.empty:
        return None
    table = measured.assign(gene=view.result.genes["gene"].array.take(measured["gene_row"].to_numpy()))
    loci = Loci(contrast)

    def describe(changes: pd.DataFrame) -> tuple[list[str], list[str]]:
        rows = contrast.link_table(changes)
        return list(rows["gene"] + ", " + element_names(rows)), list(map(loci.of_link, rows.to_dict("records")))

    drawn = figures.element_against_gene(table, _folds(contrast, "Element, "), _folds(contrast, "Gene, "), describe)
    thinned = note("Points that would hide each other are drawn once, here and above. The key has the counts.")
    chart = Chart(drawn, description.link_finding(contrast), pd.DataFrame())
    return Card(chart, below=thinned, files={"tsv": lambda: contrast.link_table(measured)})


def targets(view: View, contrast: Contrast) -> Card | None:
    if len(contrast.assays) < 2 or contrast.target_shifts.empty:
        return None
    shifts = contrast.target_shifts
    beyond = (shifts["mean_log2_fold"] - shifts["matched_log2_fold"]) * np.where(shifts["expected_to"] == "rise", 1, -1)
    clauses = [
        f"{signed(np.average(beyond[rows.index], weights=rows['genes']))} for {rule.lower()}"
        for rule, rows in shifts.groupby("rule", sort=False)
    ]
    reading = f"Changed distal elements' genes move beyond matched ones by a log₂ fold of {series(clauses)}."
    drawn = figures.target_bars(shifts, _folds(contrast, "Genes' mean "))
    caution = note("A method that read these samples' expression has a head start on the nearest gene.")
    return Card(Chart(drawn, reading, shifts), below=caution)


def links(view: View, contrast: Contrast) -> Card | None:
    if contrast.elements is None:
        return None
    require_links(view)
    return changed_links(view, contrast)


def genes(view: View, contrast: Contrast) -> Grid | None:
    if contrast.genes is None:
        return None
    table = contrast.gene_table()
    table = table[table["change"] != "unchanged"]
    if table.empty:
        return None
    fields = [Field("gene", show=html.I), Field("log2_fold", "log₂ fold", signed, FOLD)]
    if contrast.genes.is_tested:
        fields.append(Field("q_value", meaning="p after Benjamini-Hochberg correction over all genes."))
    reading = description.finding(contrast, contrast.genes)
    if contrast.elements is not None:
        fields += [Field("changed_links"), Field("best_element", meaning="Its highest ranked gained or lost link.")]
        explained = (table["changed_links"] > 0).sum()
        reading = f"{explained:,} of the {len(table):,} changed genes have a gained or lost link that would explain it."
    loci = Loci(contrast)

    def opens(row: pd.Series) -> str:
        element = row.get("best_element")
        return loci.of_gene(row.name, row["gene"], row["log2_fold"], None if pd.isna(element) else element)

    return Grid(table, fields, reading, opens)


def factors(view: View, contrast: Contrast) -> Card | None:
    if contrast.elements is None or not has_factors(view.study) or (table := contrast.factor_table()).empty:
        return None
    changed = table[table["q_value"] <= MOST_Q]
    opening, closing = (listed(changed["factor"][sign * changed["effect"] > 0].head(3)) for sign in (1, -1))
    fields = [
        Field("factor", show=html.I),
        Field("sites", meaning="Elements with one of its sites."),
        Field(
            "effect",
            "Sites, log₂",
            signed,
            "What a site adds to an element's log₂ fold change, beside all other factors.",
        ),
        Field("z", "z", meaning="That effect over its standard error."),
    ]
    if contrast.genes is not None:
        fields.append(Field("gene_log2_fold", "Gene, log₂", signed, "The factor's own expression. Empty if too low."))
    reading = f"Sites open most clearly for {opening}, and close for {closing}."
    return Card(Grid(table, fields, reading), below=note(CAUTION))


def methods(view: View, contrast: Contrast) -> html.P:
    return note(description.methods_paragraph(contrast))


def _section(name: str, title: str, draw: Callable[[View, Contrast], Any], width: int, *uses: str) -> Section:
    def drawn(view: View) -> Any:
        contrast = fitted_contrast(view)
        return None if contrast is None else draw(view, contrast)

    return Section(f"contrast-{name}", title, drawn, (*KEYS, *uses), width)


PAGE = Page(
    "/contrast",
    "Contrast",
    "Which elements, genes and links change between two conditions?",
    [
        Section("contrast-design", "", form, KEYS),
        Section("contrast-summary", "", summary, KEYS),
        _section("accessibility-pca", "Samples by accessibility", partial(unit_map, "accessibility"), 6),
        _section("expression-pca", "Samples by expression", partial(unit_map, "expression"), 6),
        _section("element-plot", "Elements", partial(change_plot, "accessibility"), 6, "plot"),
        _section("gene-plot", "Genes", partial(change_plot, "expression"), 6, "plot"),
        _section("together", "Element change against gene change", element_against_gene, 6),
        _section("targets", "Do the targets of changed elements move?", targets, 6),
        _section("links", "Changed links", links, 12, "change"),
        _section("genes", "Changed genes, and what would explain them", genes, 7),
        _section("factors", "Factors whose sites open or close", factors, 5),
        _section("methods", "How this was computed", methods, 12),
    ],
)
