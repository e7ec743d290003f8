"""The locus page's evidence for the chosen element and gene."""

from typing import Any

import numpy as np
import pandas as pd
from dash import html

from cislink.components.figures import evidence, theme
from cislink.components.figures.theme import Chart
from cislink.components.page import Section
from cislink.components.pages.locus.state import PAIR_KEYS, chosen_locus, chosen_pair, needs_locus
from cislink.components.view import View
from cislink.components.widgets.card import Card, Empty
from cislink.components.widgets.controls import badge, facts, note
from cislink.components.widgets.terms import sentence_list, term
from cislink.core import numbers
from cislink.core.analysis import competition
from cislink.core.analysis.explain import explain_pair
from cislink.core.analysis.locus import Selection, element_region, nearest_to
from cislink.core.analysis.window import expression_unit, pair_samples, within
from cislink.core.memoize import remembered
from cislink.core.schema import LINK_COLUMNS
from cislink.core.study.result import MethodResult

_MEASURES = ["score", "p_value", "q_value", "empirical_fdr", "effect_size", "activity", "contact"]


def _measures(view: View, pair: pd.Series) -> list[tuple[Any, str]]:
    rule = {cutoff.column: cutoff for cutoff in view.result.rule}
    rows = []
    for name in _MEASURES:
        value, column = pair.get(name, np.nan), LINK_COLUMNS[name]
        needed = view.links.cutoffs.get(rule[name].key, rule[name].value) if name in rule else np.nan
        text = numbers.beside(value, needed[pair["sample"]] if isinstance(needed, dict) else needed)
        if name == "contact" and name in rule:
            text = (
                "not measured" if np.isnan(value) else f"{'in a loop' if np.isinf(value) else text} (needs {needed:g})"
            )
        elif np.isnan(value) or (name == "score" and "p_value" in pair):
            continue
        rows.append((term(column.label, column.meaning), text))
    return rows


def _context(view: View, chosen: Selection) -> list[tuple[Any, Any]]:
    """The element in the chosen sample, and what the study's outside evidence says of it."""
    study, result, place = view.study, view.result, element_region(view.result, chosen.element)
    rows: list[tuple[Any, Any]] = []
    if not result.on_panel and len(result.samples) > 1:
        rows.append(("Sample", result.elements["sample"].iloc[chosen.element]))
    elif result.on_panel and view.sample:
        rows.append((f"In {view.sample}", "active" if result.active_in(view.sample)[chosen.element] else "inactive"))
    if (pairs := study.table("evidence.crispr")) is not None:
        tested = within(pairs[pairs["gene_row"] == chosen.gene_row], place)
        outcome = "not tested" if tested.empty else "lowered it" if tested["regulated"].any() else "did not lower it"
        rows.append(
            (term("CRISPR", "What blocking the element did to this gene, in the study's CRISPR file."), outcome)
        )
    return rows


@needs_locus
def verdict(view: View) -> Card:
    chosen, result = chosen_pair(view), view.result
    if chosen is None:
        asked = view.study.search.region(view.get("element")) or chosen_locus(view).spot
        missed = f"{result.title} has no element at {asked}. " * bool(asked)
        raise Empty(f"{missed}Click any element to see why it is, or is not, linked.")
    gene, pair = result.genes["gene"][chosen.gene_row], chosen.pair
    told = explain_pair(view.study, result, chosen.element, chosen.gene_row, view.links.cutoffs)
    is_link = told.verdict == "link" and pair is not None
    state = (
        badge(f"{pair['effect'].capitalize()} link", pair["effect"])
        if is_link and pair is not None
        else badge(told.verdict.capitalize(), "inactive")
    )
    nearest = nearest_to(view.study, result, chosen.element)
    is_nearest = chosen.gene_row in set(nearest["gene_row"])
    closer = (
        "this gene" if is_nearest else [html.I(nearest["gene"][0]), " instead"] if len(nearest) else numbers.MISSING
    )
    rows = [*([] if pair is None else _measures(view, pair)), ("Nearest gene", closer), *_context(view, chosen)]
    unasked = not (is_link or view.get("element") or chosen_locus(view).spot or pair is None)
    body = [
        html.P([html.Strong(state), f" · {element_region(result, chosen.element)}"], className="reading"),
        note(f"Of the elements in view, this one came closest to a link with {gene}.") if unasked else None,
        facts(*rows),
        sentence_list(told.sentences),
    ]
    return Card(body, f"Evidence for {gene}")


def _colour(view: View, chosen: Selection) -> str:
    """Green and vermilion are for links alone."""
    links = view.links
    own = np.flatnonzero((links.element == chosen.element) & (links.gene_row == chosen.gene_row))
    return theme.INK if not len(own) else theme.SILENCER if links.silences[own[0]] else theme.ENHANCER


def _panel_samples(view: View) -> tuple[Selection, pd.DataFrame, str] | None:
    chosen = chosen_pair(view)
    if chosen is None or not view.result.on_panel:
        return None
    samples = pair_samples(view.study, chosen.element, chosen.gene_row)
    return (
        (chosen, samples, view.result.genes["gene"][chosen.gene_row]) if samples["expression"].notna().any() else None
    )


@needs_locus
def expression_by_state(view: View) -> Chart | None:
    if (found := _panel_samples(view)) is None:
        return None
    chosen, samples, gene = found
    return evidence.by_state(samples, gene, expression_unit(view.study), _colour(view, chosen), view.sample)


@needs_locus
def expression_by_accessibility(view: View) -> Chart | None:
    found = _panel_samples(view)
    return found and evidence.by_accessibility(found[1], found[2], expression_unit(view.study), view.sample)


@remembered(8)
def _shared_out(view: View) -> tuple[Selection, MethodResult, int, pd.DataFrame] | None:
    """The chosen pair, the method that shares its gene out, that method's element there, and the gene's elements."""
    chosen, own = chosen_pair(view), view.result
    candidates = competition.competition_for(view.study, own)
    if chosen is None or chosen.pair is None or not candidates:
        return None
    sample, place = own.elements["sample"].iloc[chosen.element], element_region(own, chosen.element)
    for result in (candidate for candidate in candidates if sample in candidate.samples):
        table = competition.competitors(result, chosen.gene_row, sample)
        there = [chosen.element] if result is own else list(within(table, place)["element"])
        if there:
            return chosen, result, there[0], table
    return None


@needs_locus
def score_parts(view: View) -> Card | None:
    if (found := _shared_out(view.only(*PAIR_KEYS))) is None:
        return None
    chosen, result, element, table = found
    chart = evidence.score_parts(table, element, result.genes.iloc[chosen.gene_row], _colour(view, chosen))
    title = "" if result is view.result else f"Activity × contact, by {result.title}"
    return Card(chart, title, below=note(competition.INTERVAL_NOTE) if table["share_low"].notna().any() else None)


@needs_locus
def removal(view: View) -> Card | None:
    if (found := _shared_out(view.only(*PAIR_KEYS))) is None:
        return None
    chosen, result, element, _ = found
    chart = evidence.removal(competition.removal_effects(result, element), chosen.gene_row)
    title = "" if result is view.result else f"Remove this element, by {result.title}"
    return Card(chart, title, below=note(competition.ARITHMETIC_NOTE))


VERDICT = Section("evidence", "Evidence", verdict, PAIR_KEYS)
CHARTS = [
    Section(
        "expression-by-state",
        "Expression by the element's state",
        expression_by_state,
        PAIR_KEYS,
        6,
    ),
    Section(
        "expression-by-accessibility", "Expression against accessibility", expression_by_accessibility, PAIR_KEYS, 6
    ),
    Section("score-parts", "The score taken apart", score_parts, PAIR_KEYS, 7),
    Section("removal", "Remove this element", removal, PAIR_KEYS, 5),
]
