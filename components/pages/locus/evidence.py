"""The locus page's evidence for the chosen element and gene."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from dash import html

from cislink.components.figures import evidence, theme
from cislink.components.figures.theme import Chart
from cislink.components.page import Section
from cislink.components.pages.locus.state import PAIR_KEYS, chosen_pair, needs_locus, opened_locus
from cislink.components.view import View
from cislink.components.widgets.card import Card, Empty
from cislink.components.widgets.controls import badge, facts, note
from cislink.components.widgets.terms import sentence_list, term
from cislink.core import numbers
from cislink.core.analysis import competition
from cislink.core.analysis.explain import Explanation, explain_pair
from cislink.core.analysis.links import Links
from cislink.core.analysis.scored_pair import scored_rows
from cislink.core.analysis.selection import Selection, nearest_to
from cislink.core.analysis.window import pair_samples, panel_element_at, within
from cislink.core.memoize import remembered
from cislink.core.schema import LINK_COLUMNS
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

_MEASURES = ["score", "p_value", "q_value", "empirical_fdr", "effect_size", "activity", "contact"]


@dataclass(frozen=True)
class _Shares:
    """A gene shared out among its elements."""

    result: MethodResult  # the chosen method, or the one that lends it shares
    element: int  # that method's, at the chosen element
    competitors: pd.DataFrame


@remembered(8)
def _explained(links: Links, study: Study, chosen: Selection) -> Explanation:
    return explain_pair(study, links.result, chosen.element, chosen.gene_row, links.cutoffs, chosen.samples)


def _of_pair(draw: Callable[[View, Selection, Explanation], Any]) -> Callable[[View], Any]:
    """A section that is hidden while no pair is chosen."""

    @needs_locus
    def section(view: View) -> Any:
        chosen = chosen_pair(view)
        return None if chosen is None else draw(view, chosen, _explained(view.links, view.study, chosen))

    return section


def _threshold(view: View, column: str, sample: str) -> float | None:
    cutoff = next((cutoff for cutoff in view.result.rule if cutoff.column == column), None)
    if cutoff is None:
        return None
    value = view.links.cutoffs.get(cutoff.key, cutoff.value)
    return value.get(sample) if isinstance(value, dict) else value


def _measures(view: View, pair: pd.Series, sample: str) -> list[tuple[Any, str]]:
    rows = []
    for name in _MEASURES:
        value, needed = pair.get(name, np.nan), _threshold(view, name, sample)
        text = numbers.beside(value, np.nan if needed is None else needed)
        if name == "contact" and needed is not None:
            measured = "in a loop" if np.isinf(value) else text
            text = "not measured" if np.isnan(value) else f"{measured} (needs {needed:g})"
        elif np.isnan(value) or (name == "score" and "p_value" in pair):
            continue
        rows.append((term(LINK_COLUMNS[name].label, LINK_COLUMNS[name].meaning), text))
    return rows


def _crispr_outcome(tested: pd.DataFrame) -> str:
    """By cell type, since the one that was perturbed need not be the one in view."""
    outcomes = []
    for cell_type, regulated in tested.groupby("cell_type", observed=True)["regulated"].any().items():
        outcome = "lowered it" if regulated else "did not lower it"
        outcomes.append(f"{outcome} in {cell_type}" if cell_type else outcome)
    return "; ".join(outcomes) or "not tested"


def _context(view: View, chosen: Selection, explained: Explanation) -> list[tuple[Any, Any]]:
    """The nearest gene, the element in the chosen sample, and what the study's outside evidence says of it."""
    nearest = nearest_to(view.study, view.result, chosen.element)
    rows: list[tuple[Any, Any]] = []
    if chosen.gene_row in set(nearest["gene_row"]):
        rows.append(("Nearest gene", "this gene"))
    elif len(nearest):
        rows.append(("Nearest gene", [html.I(nearest["gene"][0]), " instead"]))
    if view.result.on_panel and view.sample:
        is_active = view.result.active_in(view.sample)[chosen.element]
        rows.append((f"In {view.sample}", "active" if is_active else "inactive"))
    if (pairs := view.study.table("evidence.crispr")) is not None:
        tested = within(pairs[pairs["gene_row"] == chosen.gene_row], explained.region)
        meaning = "What blocking the element did to this gene, in the study's CRISPR file."
        rows.append((term("CRISPR", meaning), _crispr_outcome(tested)))
    return rows


def _why_this_pair(view: View, chosen: Selection, explained: Explanation) -> html.P | None:
    if explained.pair is None:
        return None
    reasons = []
    if explained.verdict != "link" and not opened_locus(view).pair_was_asked:
        reasons.append(f"Of the elements nearby, this one came closest to a link with {explained.gene}.")
    if chosen.by_expression:
        reasons.append(f"Shown in {explained.sample}, which expresses {explained.gene} most.")
    elif view.result.is_shared(explained.sample) and len(chosen.samples or view.result.samples) > 1:
        reasons.append(f"Shown in {explained.sample}, where it scores highest.")
    return note(" ".join(reasons)) if reasons else None


@needs_locus
def verdict(view: View) -> Card:
    opened = opened_locus(view)
    if (chosen := opened.pair) is None:
        asked = view.study.search.region(view.get("element")) or opened.locus.spot
        missed = f"{view.result.title} has no element at {asked}. " if asked else ""
        raise Empty(f"{missed}Click any element to see why it is, or is not, linked.")
    explained = _explained(view.links, view.study, chosen)
    pair = explained.pair
    if pair is not None and explained.verdict == "link":
        state = badge(f"{pair['effect'].capitalize()} link", pair["effect"])
    else:
        state = badge(explained.verdict.capitalize(), "inactive")
    measures = [] if pair is None else _measures(view, pair, explained.sample)
    body = [
        html.P([html.Strong(state), f" · {explained.region}"], className="reading"),
        _why_this_pair(view, chosen, explained),
        facts(*measures, *_context(view, chosen, explained)),
        sentence_list(explained.sentences),
    ]
    return Card(body, f"Evidence for {explained.gene}{_in_sample(view, explained)}")


def _in_sample(view: View, explained: Explanation) -> str:
    """For a title, where the method has several samples."""
    return f" in {explained.sample}" if explained.sample and len(view.result.samples) > 1 else ""


def _colour(explained: Explanation) -> str:
    """Green and vermilion are for links alone."""
    if explained.pair is None or explained.verdict != "link":
        return theme.INK
    return theme.TYPE_COLOURS[explained.pair["effect"]]


@_of_pair
def score_by_sample(view: View, chosen: Selection, explained: Explanation) -> Chart | None:
    result = view.result
    if len(result.shared_samples) < 2 or (explained.sample and not result.is_shared(explained.sample)):
        return None
    scored = scored_rows(result, chosen.element, chosen.gene_row)
    ruled_out = scored["sample"][~scored["eligible"]] if "eligible" in scored else []
    if len(ruled_out) == len(scored):
        return None
    is_open = pd.Series(result.states(np.array([chosen.element]))[0], result.samples)[result.shared_samples]
    scores = scored.set_index(scored["sample"].astype("str"))["score"].reindex(is_open.index)
    called = is_open.index.isin(scored["sample"][result.called(scored, view.links.cutoffs)])
    is_ruled_out = is_open.index.isin(ruled_out)
    columns = {"score": scores.mask(is_ruled_out), "called": called, "open": is_open, "ruled_out": is_ruled_out}
    table = pd.DataFrame(columns).reset_index(names="sample")
    thresholds = {_threshold(view, "score", sample) for sample in result.shared_samples}
    threshold = thresholds.pop() if len(thresholds) == 1 else None
    return evidence.score_by_sample(table, result.score_label, threshold, chosen.samples or ())


def _panel_samples(view: View, chosen: Selection, explained: Explanation) -> pd.DataFrame | None:
    element = chosen.element if view.result.on_panel else panel_element_at(view.study, explained.region)
    if element is None or chosen.gene_row >= len(view.study.genes):
        return None
    samples = pair_samples(view.study, element, chosen.gene_row)
    return samples if samples["expression"].notna().any() else None


@_of_pair
def expression_by_state(view: View, chosen: Selection, explained: Explanation) -> Chart | None:
    if not view.result.on_panel or (samples := _panel_samples(view, chosen, explained)) is None:
        return None
    unit = view.study.measurements.expression_unit
    return evidence.by_state(samples, explained.gene, unit, _colour(explained), chosen.samples or ())


@_of_pair
def expression_by_accessibility(view: View, chosen: Selection, explained: Explanation) -> Chart | None:
    if (samples := _panel_samples(view, chosen, explained)) is None:
        return None
    unit = view.study.measurements.expression_unit
    return evidence.by_accessibility(samples, explained.gene, unit, chosen.samples or ())


def _shares(view: View, chosen: Selection, explained: Explanation) -> _Shares | None:
    if explained.pair is None:
        return None
    for result in competition.competition_for(view.study, view.result):
        if explained.sample in result.samples:
            table = competition.competitors(result, chosen.gene_row, explained.sample)
            there = [chosen.element] if result is view.result else list(within(table, explained.region)["element"])
            if there:
                return _Shares(result, there[0], table)
    return None


def _title(view: View, subject: str, shares: _Shares, explained: Explanation) -> str:
    lender = "" if shares.result is view.result else f", by {shares.result.title}"
    return f"{subject}{_in_sample(view, explained)}{lender}"


@_of_pair
def score_parts(view: View, chosen: Selection, explained: Explanation) -> Card | None:
    if (shares := _shares(view, chosen, explained)) is None:
        return None
    gene = shares.result.genes.iloc[chosen.gene_row]
    chart = evidence.score_parts(shares.competitors, shares.element, gene, _colour(explained))
    caveat = note(competition.INTERVAL_NOTE) if shares.competitors["share_low"].notna().any() else None
    return Card(chart, _title(view, "Activity × contact", shares, explained), below=caveat)


@_of_pair
def removal(view: View, chosen: Selection, explained: Explanation) -> Card | None:
    if (shares := _shares(view, chosen, explained)) is None:
        return None
    effects = competition.removal_effects(shares.result, shares.element, explained.sample)
    if not effects["expressed"].any():
        raise Empty(f"No gene in this element's reach is expressed in {explained.sample}, so none can fall.")
    caveat = competition.ARITHMETIC_NOTE
    if not effects["expressed"][effects["gene_row"] == chosen.gene_row].all():
        caveat = f"{explained.gene} is not expressed in {explained.sample}. {caveat}"
    title = _title(view, "Remove this element", shares, explained)
    return Card(evidence.removal(effects, chosen.gene_row), title, below=note(caveat))


VERDICT = Section("evidence", "Evidence", verdict, PAIR_KEYS)
CHARTS = [
    Section("score-by-sample", "The pair's score in each sample", score_by_sample, PAIR_KEYS, 6),
    Section("expression-by-state", "Expression by the element's state", expression_by_state, PAIR_KEYS, 6),
    Section(
        "expression-by-accessibility", "Expression against accessibility", expression_by_accessibility, PAIR_KEYS, 6
    ),
    Section("score-parts", "Activity × contact", score_parts, PAIR_KEYS, 7),
    Section("removal", "Remove this element", removal, PAIR_KEYS, 5),
]
