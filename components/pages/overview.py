"""What went in, what came out, how far to trust it, and where to start."""

from dataclasses import replace

import numpy as np
import pandas as pd
from dash import html

from cislink.components.figures import basic, overview, theme
from cislink.components.figures.samples import active_elements
from cislink.components.figures.theme import Chart
from cislink.components.page import Page, Section
from cislink.components.view import View, target
from cislink.components.widgets.accounts import accounts_grid
from cislink.components.widgets.card import Card, Empty
from cislink.components.widgets.controls import badge, note, switch, tiles, toolbar
from cislink.components.widgets.link_grid import link_target
from cislink.components.widgets.table import Field, Grid
from cislink.components.widgets.terms import explained, sentence_list
from cislink.core import numbers
from cislink.core.analysis import thresholds
from cislink.core.analysis.highlights import highlights
from cislink.core.analysis.locus import with_places
from cislink.core.analysis.trust import links_at_same_error, trust_of
from cislink.core.analysis.window import sample_order
from cislink.core.commands.summary import counted, why_no_links
from cislink.core.errors import listed
from cislink.core.methods.domains.coverage import MERGED
from cislink.core.schema import EFFECTS

_SAME_ERRORS = (0.1, 0.25, 0.5, 0.75)


def headline(view: View) -> list:
    links, result = view.links, view.result
    silencers, own = int(links.silences.sum()), int(links.self_promoter.sum())
    kinds = np.bincount(links.element_types + 1, minlength=4)
    if result.on_panel:
        about_samples = f"{result.panel.samples['tested'].sum():,} with expression"
    else:
        about_samples = listed(result.samples, 3) if result.samples else "the file names none"
    effects = f"{len(links) - silencers:,} enhancer, {silencers:,} silencer" if silencers else "no silencer link"
    figures = [
        (numbers.count(len(links)), "Links", effects if len(links) else "see why below"),
        (
            numbers.count(len(links.linked_elements)),
            "Linked elements",
            f"of {len(result.elements):,}" + f"; {kinds[3]:,} dual" * bool(kinds[3]),
        ),
        (
            numbers.count(int(np.count_nonzero(links.gene_degrees))),
            "Linked genes",
            f"{counted(own, 'link')} from their own promoters" if own else f"of {len(result.genes):,}",
        ),
        (numbers.count(len(result.samples)) if result.samples else numbers.MISSING, "Samples", about_samples),
    ]
    trusts = trust_of(links)
    false = sum(trust.fdr * trust.pairs for trust in trusts) / (sum(trust.pairs for trust in trusts) or np.nan)
    if np.isnan(false) or not len(links):
        figures.append(
            (numbers.MISSING, "Empirical FDR", "not measured for these links" if len(links) else "there is no link")
        )
    else:
        figures.append((f"≈ {numbers.share(false)}", "Empirical FDR", "estimated from decoy genes"))
    reason = [] if len(links) else [html.P(explained(f"There are no links. {why_no_links(links)}"), className="empty")]
    return [tiles(*figures), note(f"{result.title}: {result.about}"), *reason]


def trust(view: View) -> Card | None:
    decoys = view.result.decoy_counts
    if decoys is None or decoys.by_p.empty:
        return None
    effect = view.choice("effect", EFFECTS)
    own = next((each for each in trust_of(view.links) if each.effect == effect), None)
    chart = overview.real_against_null(thresholds.passing_by_p(view.result, effect), effect, own)
    return Card(chart, above=toolbar(switch("", "effect", {name: f"{name.capitalize()}s" for name in EFFECTS}, effect)))


def places_to_start(view: View) -> Grid | None:
    found = highlights(view.links)
    if not found:
        return None
    pairs = with_places(view.result, view.links.pairs(np.array([each.link for each in found])))
    rows = view.result.link_table(pairs, cutoffs=view.links.cutoffs).assign(reason=[each.reason for each in found])
    fields = [
        Field("gene", show=html.I),
        Field("reason", "Why"),
        Field("effect", show=badge),
        Field("distance", show=numbers.length),
    ]
    return Grid(rows, fields, "Each opens its locus, with the evidence for the link.", link_target)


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
    if not view.result.on_panel:
        return None
    samples = sample_order(view.study)[["sample", "group", "tested"]].join(view.study.panel.measures["active_elements"])
    return active_elements(samples, len(view.result.elements), view.sample)


def by_contact(view: View) -> Chart | None:
    found = thresholds.contacts_of_significant(view.links)
    if found is None:
        return None
    if np.isnan(found[0]).all():
        raise Empty("No significant pair has a measured contact. A map that covers their chromosomes would give one.")
    return overview.links_by_contact(*found)


def coverage(view: View) -> Chart | None:
    table = view.study.table("domain_coverage")
    if table is None:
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
    for rate in _SAME_ERRORS:
        yields = links_at_same_error(view.study, rate)
        if len(yields) > 1 and view.result.on_panel and yields["total"].any():
            chart = overview.same_error(yields, rate)
            return replace(
                chart,
                reading=f"None finds a pair at {_SAME_ERRORS[0]:.0%}. " * (rate > _SAME_ERRORS[0]) + chart.reading,
            )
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
        Section("trust", "How many links are real?", trust, ("effect",), 7),
        Section("start", "Highlights", places_to_start, (), 5),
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
