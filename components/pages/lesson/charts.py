"""Each step's two charts, and the controls that change them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from dash import html

from cislink.components.figures import evidence, lesson, overview, theme, tracks
from cislink.components.figures.arc_track import THE_GENE, arc_track, as_arcs, as_marks
from cislink.components.figures.gene_track import gene_track, place_genes
from cislink.components.figures.locus import locus_figure
from cislink.components.figures.still import still
from cislink.components.figures.theme import Chart
from cislink.components.pages.lesson.state import by_step, ticked, toggle
from cislink.components.view import View, target
from cislink.components.widgets.card import Card
from cislink.components.widgets.controls import go, note, slider, switch, tiles, toolbar
from cislink.components.widgets.terms import attributes
from cislink.core import numbers
from cislink.core.analysis import competition, thresholds, window
from cislink.core.analysis.lesson.examples import Examples
from cislink.core.analysis.lesson.power import DEFAULTS, NOISES, SAMPLE_COUNTS, power_curve, rank_test, wins_by_chance
from cislink.core.analysis.links import Links
from cislink.core.analysis.locus import Locus, locus_links, widened
from cislink.core.analysis.selection import element_region
from cislink.core.analysis.trust import trust_of
from cislink.core.numbers import counted
from cislink.core.simulate.recipe import preset
from cislink.core.study.search import Region
from cislink.core.study.study import Study

CHOICES = ("kind", "flip", "labels", "whose", "contact", "by", "element", "samples", "noise")
_KINDS = {"switching": "Our element", "always": "A second", "lineage": "A third"}
_CONTACTS = [0, 5, 10, 20, 30, 50, 100, 200]
Cards = tuple[Card, Card | None]


def _still(chart: Chart) -> Chart:
    return replace(chart, figure=still(chart.figure))


def _roomy(chart: Chart) -> Chart:
    """For a chart of several panels, which on a phone keeps its width and scrolls."""
    layout = chart.figure["layout"]
    return replace(chart, figure=chart.figure | {"layout": layout | {"meta": layout.get("meta", {}) | {"roomy": True}}})


def _step_of(view: View, key: str, steps: Sequence[float], default: float) -> float:
    return min(steps, key=lambda step: abs(step - view.number(key, default)))


def neighbourhood(study: Study, links: Links, shown: Sequence[pd.Series], layers: Collection[str]) -> Chart:
    """The locus of one element's links, with only the tracks that the class has met: contact, links, accessibility."""
    element = element_region(links.result, shown[0]["element"])
    ends = [element.start, *(int(link["tss"]) for link in shown)]
    region = widened(Region(element.chrom, min(ends), max(ends)), (2.6 if "contact" in layers else 1.7) * np.ptp(ends))
    arcs = locus_links(links, Locus(region, None), None)
    arcs = arcs[arcs["element"] == shown[0]["element"]]
    elements, linked = window.elements_in(links.result, region), "links" in layers
    genes = window.within(study.genes, region).assign(linked=lambda genes: genes.index.isin(arcs["gene_row"]) & linked)
    stack = []
    if "contact" in layers and (contacts := window.contact_window(study, region)):
        stack.append(tracks.contact_track(contacts, region, None))
        stack[0].traces.append(lesson.meeting_point(min(ends), max(ends)))
    if linked:
        stack.append(arc_track(as_arcs(arcs, THE_GENE), as_marks(elements), region))
    stack.append(gene_track(place_genes(genes.sort_values("linked", ascending=False), region), region, None))
    if "accessibility" in layers and (accessibility := window.accessibility_in(study, region)):
        stack.append(tracks.accessibility_track(accessibility, region, None))
    drawn = locus_figure(stack, region, study.genome, element)
    held = f"{counted(len(genes), 'gene')} and {counted(len(elements), 'element')}"
    key = "Only the marked element's links are drawn." if linked else "Each row is a sample; dark marks are open DNA."
    reading = f"These {numbers.length(region.end - region.start)} hold {held}. {key}"
    return _roomy(
        Chart(still(drawn), reading, links.result.link_table(arcs) if linked else elements.drop(columns="active"))
    )


def expression_by_state(study: Study, pair: pd.Series) -> Chart:
    samples = window.pair_samples(study, pair["element"], pair["gene_row"])
    colour = theme.TYPE_COLOURS.get(pair.get("effect"), theme.INK)
    return _still(evidence.by_state(samples, pair["gene"], study.measurements.expression_unit, colour, ()))


def _elements(examples: Examples, view: View) -> Cards:
    kinds = {kind: _KINDS[kind] for kind in examples.kinds_of_element}
    kind = view.choice("kind", kinds)
    states = lesson.element_states(window.pair_samples(examples.study, examples.kinds_of_element[kind], 0))
    around = neighbourhood(examples.study, examples.links, [examples.skipping], ["accessibility"])
    return (
        Card(states, "One element in every sample", toolbar(switch("", "kind", kinds, kind))),
        Card(around, "Our element (the pale stripe) among its neighbours"),
    )


def _ranks(examples: Examples, view: View) -> Cards:
    samples = examples.few_samples
    chosen = ticked(view, "flip", len(samples))
    flips, flipped = [toggle("flip", row + 1) for row in samples.index], (samples.index + 1).isin(chosen)
    samples = samples.assign(active=samples["active"] ^ flipped, flipped=flipped)
    active = int(samples["active"].sum())
    comparisons, chance = active * (len(samples) - active), None
    if comparisons:
        wins, p = rank_test(samples["active"].to_numpy(), samples["expression"].to_numpy())
        reading = f"The active samples win {wins:g} of {comparisons} comparisons, so p = {numbers.decimal(p)}."
        chance = Card(lesson.chance_wins(wins_by_chance(active, len(samples)), wins), "What luck would give")
    else:
        reading = "All samples are now in one state, so there is nothing to compare. Flip one back."
    buttons = [
        go(str(row + 1), flips[row], "chosen" if flipped[row] else "", **attributes(aria_label=f"Flip {name}"))
        for row, name in samples["sample"].items()
    ]
    flipper = html.Div([html.Span("Flip, from the left"), html.Div(buttons, className="switch")], className="control")
    controls = toolbar(flipper, go("Undo all", target(flip=None)) if chosen else None)
    chart = lesson.ranked_samples(samples, examples.skipping["gene"], flips, reading)
    return Card(chart, "The samples in order", controls), chance


def _fdr(examples: Examples, view: View) -> Cards:
    labels = {"measured": "As measured", "shuffled": "Shuffled"}
    chosen = view.choice("labels", labels)
    tests = examples.enhancer_tests(shuffled=chosen == "shuffled")
    return (
        Card(lesson.p_values(tests), "Every pair's p-value", toolbar(switch("Samples", "labels", labels, chosen))),
        Card(lesson.calls_by_rule(tests, DEFAULTS.fdr), "Two rules for calling an enhancer"),
    )


def _two_genes(examples: Examples, view: View, pairs: dict[str, pd.Series]) -> Card:
    chosen = view.choice("whose", pairs)
    names = {role: f"{pair['gene']} ({role})" for role, pair in pairs.items()}
    chart = expression_by_state(examples.study, pairs[chosen])
    return Card(chart, "Does the gene follow the element?", toolbar(switch("Gene", "whose", names, chosen)))


def _nearest(examples: Examples, view: View) -> Cards:
    return (
        Card(
            neighbourhood(examples.study, examples.links, [examples.skipping], ["links"]),
            "An enhancer that skips genes",
        ),
        _two_genes(examples, view, {"nearest": examples.nearest, "target": examples.skipping}),
    )


def _contact(examples: Examples, view: View) -> Cards:
    threshold = _step_of(view, "contact", _CONTACTS, 0)
    control = toolbar(slider("Contact at least", "contact", _CONTACTS, threshold))
    return (
        Card(
            neighbourhood(examples.study, examples.links, [examples.skipping], ["contact", "links"]),
            "The fold behind our link",
        ),
        Card(
            lesson.contact_by_distance(examples.significant, threshold), "All pairs that passed the rank test", control
        ),
    )


def _silencers(examples: Examples, view: View) -> Cards:
    return (
        Card(neighbourhood(examples.study, examples.links, list(examples.dual.values()), ["links"]), "A dual element"),
        _two_genes(examples, view, {"silenced": examples.dual["silencer"], "enhanced": examples.dual["enhancer"]}),
    )


def _lineage(examples: Examples, view: View) -> Cards:
    link, ways = examples.lineage_artefact, {"state": "The element's state", "lineage": "Lineage"}
    by = view.choice("by", ways)
    samples = examples.samples_of(link)
    chart = expression_by_state(examples.study, link) if by == "state" else lesson.by_lineage(samples, link["gene"])
    nulls = thresholds.passing_by_p(examples.result, "enhancer").assign(far=np.nan)
    decoys = overview.real_against_null(nulls, "enhancer", replace(trust_of(examples.links)[0], far=np.nan))
    return (
        Card(chart, f"The evidence for {link['gene']}", toolbar(switch("Group by", "by", ways, by))),
        Card(decoys, "How many decoys pass?"),
    )


def _abc(examples: Examples, view: View) -> Cards:
    link, rivals = examples.outranking, examples.competitors
    asked = examples.study.search.region(view.get("element")) if view.get("element") else None
    clicked = rivals["element"][(rivals["start"] == asked.start) & (rivals["end"] == asked.end)] if asked else []
    element = next(iter(clicked), link["element"])
    effects = competition.removal_effects(examples.study.method("abc"), element, link["sample"])
    removal = evidence.removal(effects, link["gene_row"])
    return (
        Card(
            _roomy(evidence.score_parts(rivals, element, examples.study.genes.iloc[link["gene_row"]])),
            f"The elements of {link['gene']}",
        ),
        Card(_still(removal), "If the green element were deleted", below=note(competition.ARITHMETIC_NOTE)),
    )


def _power(examples: Examples, view: View) -> Cards:
    recipe = preset("demo")
    samples = int(_step_of(view, "samples", SAMPLE_COUNTS, SAMPLE_COUNTS[2]))
    noise = _step_of(view, "noise", NOISES, recipe.noise)
    curve = power_curve(noise)
    row = curve.set_index("samples").loc[samples]
    fdr = numbers.share(row["false_share"]) if row["called"] else numbers.MISSING
    controls = toolbar(
        slider("Samples", "samples", SAMPLE_COUNTS, samples),
        slider("Noise", "noise", NOISES, noise, "The standard deviation of the natural log of expression."),
    )
    score = tiles(
        (numbers.share(row["recall"]), "Recall", f"{row['true']:,.0f} of {row['planted']:,.0f} planted links"),
        (numbers.count(row["false"]), "False links", "called, but never planted"),
        (fdr, "FDR", f"of {counted(row['called'], 'call')}"),
    )
    chart = lesson.power(curve, samples, [target(samples=size) for size in SAMPLE_COUNTS])
    gap = note(f"The FDR is drawn only where there are at least {lesson.FEWEST_CALLS} calls.")
    return Card(chart, "Your study against the truth", html.Div([controls, score]), gap), None


CHARTS = by_step(_elements, _ranks, _fdr, _nearest, _contact, _silencers, _lineage, _abc, _power)
