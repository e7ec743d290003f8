"""What went in, what came out, how far to trust it, and where to start."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from dash import html

from cislink.components.figures import basic, overview, theme
from cislink.components.figures.samples import active_elements
from cislink.components.figures.theme import Chart
from cislink.components.page import Page, Section
from cislink.components.view import View, target
from cislink.components.widgets.accounts import accounts_grid
from cislink.components.widgets.card import Card, Empty, empty
from cislink.components.widgets.controls import badge, go, note, switch, tiles, toolbar
from cislink.components.widgets.link_grid import link_target
from cislink.components.widgets.table import Field, Grid
from cislink.components.widgets.terms import sentence_list
from cislink.core import numbers
from cislink.core.analysis import thresholds
from cislink.core.analysis.highlights import highlights
from cislink.core.analysis.links import Links
from cislink.core.analysis.no_links import why_no_links
from cislink.core.analysis.silencers import SILENCER_FDR, silencer_counts
from cislink.core.analysis.trust import expected_precision, links_at_same_error, trust_of
from cislink.core.errors import listed
from cislink.core.methods.domains.coverage import MERGED
from cislink.core.numbers import counted
from cislink.core.schema import EFFECTS, ELEMENT_TYPES
from cislink.core.study.groups import in_display_order

Tile = tuple[str, str, str]  # value, label and detail
_SAME_ERRORS = (0.1, 0.25, 0.5, 0.75)


def _samples_tile(view: View) -> Tile:
    names, samples = view.result.samples, view.study.samples
    if not names:
        return numbers.MISSING, "Samples", "the file names none"
    if len(names) <= 3:
        return numbers.count(len(names)), "Samples", listed(names)
    with_expression = samples["has_expression"] & samples["sample"].isin(names)
    return numbers.count(len(names)), "Samples", f"{with_expression.sum():,} with expression"


def _error_tile(links: Links) -> Tile:
    if not len(links):
        return numbers.MISSING, "Empirical FDR", "there is no link"
    if not np.isnan(precision := expected_precision(links)):
        return f"≈ {numbers.share(precision)}", "Expected precision", "the mean of the links' own chances"
    trusts = trust_of(links)
    false = sum(trust.fdr * trust.pairs for trust in trusts)
    if not trusts or np.isnan(false):
        return numbers.MISSING, "Empirical FDR", "not measured for these links"
    fdr = false / sum(trust.pairs for trust in trusts)
    return f"≈ {numbers.share(fdr)}", "Empirical FDR", "estimated from decoy genes"


def _link_tiles(links: Links) -> list[Tile]:
    result = links.result
    silencers, promoters = int(links.silences.sum()), int(links.self_promoter.sum())
    if not len(links):
        effects = "see why below"
    elif silencers:
        effects = f"{len(links) - silencers:,} enhancer, {silencers:,} silencer"
    else:
        effects = "enhancers, in any sample" if len(result.samples) > 1 else "all enhancers"
    elements = f"of {len(result.elements):,}"
    if duals := np.count_nonzero(links.element_types == ELEMENT_TYPES.index("dual")):
        elements += f"; {duals:,} dual"
    genes = f"{counted(promoters, 'link')} from their own promoters" if promoters else f"of {len(result.genes):,}"
    return [
        (numbers.count(len(links)), "Links", effects),
        (numbers.count(len(links.linked_elements)), "Linked elements", elements),
        (numbers.count(int(np.count_nonzero(links.gene_degrees))), "Linked genes", genes),
    ]


def headline(view: View) -> list:
    links, result = view.links, view.result
    parts = [
        tiles(*_link_tiles(links), _samples_tile(view), _error_tile(links)),
        note(f"{result.title}: {result.about}"),
    ]
    if not len(links):
        parts.append(empty(f"There are no links. {why_no_links(links)}"))
    return parts


def _against_decoys(view: View) -> Card:
    effect = view.choice("effect", EFFECTS)
    of_effect = next((trust for trust in trust_of(view.links) if trust.effect == effect), None)
    chart = overview.real_against_null(thresholds.passing_by_p(view.result, effect), effect, of_effect)
    return Card(chart, above=toolbar(switch("", "effect", {name: f"{name.capitalize()}s" for name in EFFECTS}, effect)))


def _silencer_pointer(view: View) -> html.P | None:
    """A probability of being an enhancer says nothing of silencers, so this leads to the methods that test for them."""
    offers: list[Any] = []
    for result, count in silencer_counts(view.study).items():
        offers += ["; " if offers else "", go(result.title, target(method=result.name)), f" finds {count or 'none'}"]
    if not offers:
        return None
    lead = f"Silencers come from the methods that test across samples. At an empirical FDR of {SILENCER_FDR:g}, "
    return html.P([lead, *offers, "."], className="note")


def _by_chance(view: View) -> Card | None:
    links, accuracy = view.links, view.result.method.accuracy
    scores = links.scores_in(view.sample)[~links.self_promoter]
    scores = scores[~np.isnan(scores)]
    if not len(scores):
        return None
    sentences = accuracy(view.result) if accuracy else []
    if len(view.members or view.result.samples) > 1:
        sentences.append(f"A link counts at its highest score in {view.sample or 'any sample'}.")
    sentences.append("Genes' own promoters are left out.")
    return Card(overview.chances(scores), below=html.Div([note(" ".join(sentences)), _silencer_pointer(view)]))


def trust(view: View) -> Card | None:
    decoys = view.result.decoy_counts
    if decoys is not None and len(decoys.by_p):
        return _against_decoys(view)
    return _by_chance(view) if view.result.method.score_is_probability else None


def highlight_table(view: View) -> Grid | None:
    links = view.links
    chosen = highlights(links, view.sample)
    if not chosen:
        if not len(links):
            return None
        raise Empty("None: by this method's own measure, no link here is clearly likelier true than false.")
    pairs = pd.concat(
        [links.pairs(np.array([highlight.link]), highlight.sample or view.sample) for highlight in chosen]
    )
    rows = view.result.link_table(pairs, cutoffs=links.cutoffs)
    rows["reason"] = [highlight.reason for highlight in chosen]
    rows["sample"] = [highlight.sample or sample for highlight, sample in zip(chosen, rows["sample"], strict=True)]
    fields = [Field("gene", show=html.I), Field("reason", "Why")]
    if links.silences.any():
        fields.append(Field("effect", show=badge))
    fields.append(Field("distance", show=numbers.length))
    if view.result.method.score_is_probability:
        fields.append(Field("score", "Chance", numbers.share))
    reading = "Each opens its locus, with the evidence for the link."
    return Grid(rows, fields, reading, lambda row: link_target(row, sample=row["sample"] or view.sample))


def funnel(view: View) -> Chart:
    steps = thresholds.funnel(view.links)
    colours = [theme.PALE_ACCENT] * (len(steps) - 1) + [theme.ACCENT]
    counts = list(steps["count"])
    drawn = basic.row_bars(list(steps["step"]), counts, "", colours, height=overview.HEIGHT)
    # Counts span orders of magnitude, and a bar of 0 still needs its label.
    drawn["data"][0]["x"] = np.log10(np.maximum(counts, 1)).tolist()
    powers = list(range(0, len(str(max(counts))) + 1, 2))
    ticks = {"tickvals": powers, "ticktext": [f"{10 ** (power % 3)}{' kMGT'[power // 3]}".strip() for power in powers]}
    drawn["layout"]["xaxis"] = theme.axis(
        "Count (log scale)", range=[0, 1.35 * np.log10(max(*counts, 10))], showgrid=True, **ticks
    )
    return Chart(drawn, f"{counts[0]:,} {steps['step'][0].lower()} lead to {counted(counts[-1], 'link')}.", steps)


def per_sample(view: View) -> Chart | None:
    result = view.result
    if len(result.samples) < 2 or result.imported:
        return None
    samples = view.study.samples.rename(columns={"has_expression": "tested"})[["sample", "group", "tested"]]
    samples = in_display_order(samples[samples["sample"].isin(result.samples)].fillna({"group": ""}))
    samples["active_elements"] = samples["sample"].map(result.active_counts())
    shares_elements = result.on_panel or result.shared_samples == result.samples
    return active_elements(samples, len(result.elements) if shares_elements else None, view.sample)


def by_contact(view: View) -> Chart | None:
    significant = thresholds.contacts_of_significant(view.links)
    if significant is None:
        return None
    contact, silences, threshold = significant
    if np.isnan(contact).all():
        raise Empty("No significant pair has a measured contact. A map that covers their chromosomes would give one.")
    return overview.links_by_contact(contact, silences, threshold)


def coverage(view: View) -> Chart | None:
    table = view.study.table("domain_coverage")
    if table is None or (view.study.has_panel and not view.result.on_panel):  # they limit only the panel's tests
        return None
    merged = table[table["label"] == MERGED]
    used = merged[merged["source"] == view.study.settings.domains.use]
    row = (used if len(used) else merged).astype(object).iloc[0]
    return overview.domain_coverage(merged if len(table) == 2 else table, row)


def agreement(view: View) -> Chart | None:
    table = view.study.table("domain_agreement")
    return overview.domain_agreement(table) if table is not None and len(table) > 2 else None


def same_error(view: View) -> Chart | None:
    """At the lowest of the rates at which any method finds a pair."""
    if view.result.method.decoy_counts is None:
        return None
    for rate in _SAME_ERRORS:
        yields = links_at_same_error(view.study, rate)
        if len(yields) > 1 and yields["total"].any():
            chart = overview.same_error(yields, rate)
            if rate == _SAME_ERRORS[0]:
                return chart
            return replace(chart, reading=f"None finds a pair at {_SAME_ERRORS[0]:.0%}. {chart.reading}")
    return None


def state_model(view: View) -> Chart | None:
    model = view.study.record.state_model
    return overview.state_model_curves(model) if model and model.folds else None


def convergence(view: View) -> Chart | None:
    if view.result.method.convergence is None:
        return None
    trace = view.result.method.convergence(view.result)
    return overview.convergence(trace) if len(trace) else None


def methods(view: View) -> Grid | None:
    entries = view.study.record.methods
    if len(entries) < 2:
        return None
    rows = pd.DataFrame(map(dict, entries))[["name", "title", "about", "links"]]
    rows.loc[rows["name"] == view.result.name, "links"] = len(view.links)
    fields = [Field("title", "Method"), Field("about", "What it does"), Field("links")]
    return Grid(
        rows, fields, "", lambda row: target(method=row["name"]), lambda row: row["name"] == view.result.name, 20
    )


def inputs(view: View) -> Card:
    manifest = view.study.record
    return Card(
        accounts_grid(manifest.accounts, "Everything given is either kept, or counted here with its reason."),
        below=sentence_list([f"The TSS is {manifest.tss_rule}.", *manifest.notices]),
    )


PAGE = Page(
    "/",
    "Overview",
    "What went in, what came out, how far to trust it, and where to start.",
    [
        Section("headline", "", headline),
        Section("trust", "How many links are real?", trust, ("effect", "sample"), 7),
        Section("start", "Highlights", highlight_table, ("sample",), 5),
        Section("funnel", "From elements to links", funnel, (), 5),
        Section("active-elements", "Active elements per sample", per_sample, ("sample",), 7),
        Section("convergence", "Convergence", convergence, (), 4),
        Section("coverage", "Domain coverage", coverage, (), 4),
        Section("agreement", "Agreement between sets of domains", agreement, (), 4),
        Section("by-contact", "Links against the contact threshold", by_contact, (), 4),
        Section("same-error", "Methods at the same error rate", same_error, (), 4),
        Section("state-model", "The state model", state_model, (), 4),
        Section("methods", "Methods in this study", methods),
        Section("inputs", "Inputs kept and dropped", inputs),
    ],
)
