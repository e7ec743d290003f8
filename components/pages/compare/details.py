"""The compare page's closer looks at two methods."""

import pandas as pd
from dash import html

from cislink.components.figures import comparison as figures
from cislink.components.figures import theme
from cislink.components.figures.categories import category_diagram
from cislink.components.figures.theme import Chart
from cislink.components.figures.venn import SIDE_COLOURS
from cislink.components.pages.compare.state import NO_THIRD, compared, has_links, our_result, venn_chart
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, Empty
from cislink.components.widgets.controls import note, switch, toolbar
from cislink.core import numbers
from cislink.core.analysis.comparison import retest
from cislink.core.analysis.comparison.ranking import rivals
from cislink.core.analysis.comparison.sides import NEAREST, Comparison
from cislink.core.analysis.evidence import motifs, signals


def _focus(view: View, comparison: Comparison) -> int:
    """The side that the detailed panels set against ours: by default an import, whose elements differ most."""
    others = sorted(comparison.sides[1:], key=lambda side: not side.result.imported)
    return [side.name for side in comparison.sides].index(view.choice("focus", [side.name for side in others]))


def _colours(other: int) -> list[str]:
    return [SIDE_COLOURS[0], SIDE_COLOURS[other]]


def categories(view: View, comparison: Comparison) -> Card:
    ours, other = comparison.sides[0], _focus(view, comparison)
    chart = category_diagram(
        comparison.category_table(other), ours.title, comparison.sides[other].title, _colours(other)
    )
    choices = {side.name: side.title for side in comparison.sides[1:]}
    chooser = switch(f"From here down, {ours.title} against", "focus", choices, comparison.sides[other].name)
    return Card(chart, above=toolbar(chooser) if len(choices) > 1 else None)


def _has_expression(view: View) -> bool:
    return view.study.has_panel and bool(view.study.panel.samples["tested"].any())


def under_test(view: View, comparison: Comparison) -> Card | None:
    if not _has_expression(view):
        return None
    other = _focus(view, comparison)
    table, title = retest.retest_table(comparison, other, by_category=True), comparison.sides[other].title
    significant, tested = table.loc[0, ["significant", "tested"]]
    reading = f"{significant:,} of the {tested:,} testable links of {title} pass at q ≤ {retest.FDR}."
    way = "higher" if comparison.effect == "enhancer" else "lower"
    rule = (
        f"The gene must be {way} where the element is active. Each state needs {retest.least_samples(view.study)} "
        "samples."
    )
    if comparison.sides[other].result.on_panel and comparison.sides[other].name != NEAREST:
        rule += f" {title} chose its links on these same samples, so passing shows little."
    return Card(figures.retest_bars(table, reading, _colours(other)), below=note(rule))


def _with_nearest(view: View) -> Comparison | None:
    if not rivals(view.study):
        return None
    comparison = compared(view.only("sample", "effect"), (NEAREST,), "called")
    return comparison if has_links(comparison) else None


def against_nearest(view: View) -> Chart | None:
    if (comparison := _with_nearest(view)) is None:
        return None
    chart = venn_chart(
        comparison,
        "links",
        lambda region: target(against=NEAREST, also=NO_THIRD, top="called", region=f"links-{region}"),
    )
    ours = comparison.counts("links")[0]
    reading = (
        f"{numbers.share(ours[1] / ours.sum())} of the links of {comparison.sides[0].title} skip the nearest gene."
    )
    return Chart(chart.figure, reading, chart.data)


def nearest_under_test(view: View) -> Card | None:
    """The CAPP paper's figure 4A."""
    if not _has_expression(view) or (comparison := _with_nearest(view)) is None:
        return None
    ours, table = comparison.sides[0], retest.retest_table(comparison, 1, by_category=False)
    nearest = table.iloc[0]
    if not nearest["tested"]:
        return None
    rule = f"The nearest gene is taken for each linked element of {ours.title}."
    if ours.result.method.least_samples_a_state:
        links = view.links_of(ours.result)
        is_compared = (links.silences == (comparison.effect == "silencer")) & ~links.self_promoter
        q = links.column("q_value")[is_compared & links.active_in(comparison.sample)]
        row = (ours.title, True, len(q), len(q), (q <= retest.FDR).sum())
        table = pd.concat([table, pd.DataFrame([row], columns=table.columns)], ignore_index=True)
        rule += f" {ours.title} chose its links by this test, so their passing shows nothing."
    reading = (
        f"{numbers.share(nearest['significant'] / nearest['tested'])} of the testable links to the nearest gene "
        f"pass at q ≤ {retest.FDR}."
    )
    chart = figures.retest_bars(table.assign(group=table["group"].str.removesuffix(": all")), reading, _colours(1))
    chart.figure["layout"]["bargap"] = 0.6
    return Card(chart, below=note(rule))


def conservation_by_category(view: View, comparison: Comparison) -> Chart | None:
    other = _focus(view, comparison)
    if not comparison.sides[other].result.has_table("conservation"):
        return None
    colours = [*_colours(other), theme.INK]
    subject = f"the elements of {comparison.sides[other].title}, by what {comparison.sides[0].title} has there"
    return figures.conservation_curves(signals.conservation_by_category(comparison, other), colours, subject)


def conservation_by_type(view: View) -> Chart | None:
    if not rivals(view.study) or not (ours := our_result(view)).has_table("conservation"):
        return None
    colours = [*theme.TYPE_COLOURS.values(), theme.INACTIVE]
    return figures.conservation_curves(
        signals.conservation_by_type(view.links_of(ours)), colours, f"the elements of {ours.title}"
    )


def signal(view: View, comparison: Comparison) -> Card | None:
    side = comparison.sides[other := _focus(view, comparison)]
    if not side.result.has_table("signal"):
        return None
    profiles, ours = signals.signal_by_state(comparison, other), comparison.sides[0].title
    kinds = {"all": "All", "shared": f"On a linked element of {ours}", "rest": "The rest"}
    kind = view.choice("around", kinds)
    profiles = profiles if kind == "all" else profiles[profiles["shared"] == (kind == "shared")]
    chooser = toolbar(switch("Elements", "around", kinds, kind))
    if profiles.empty:
        return Card(
            html.P(f"None of the sampled elements of {side.title} is of this kind.", className="empty"), above=chooser
        )
    names = [signal.name for signal in view.study.settings.evidence.signals]
    rule = (
        "The state is that of the panel's element at the same place, in the track's sample. Rows are sorted by signal."
    )
    return Card(figures.signal_maps(profiles, names, f"the elements of {side.title}"), above=chooser, below=note(rule))


def motif_differences(view: View, comparison: Comparison) -> Card | None:
    ours, theirs = comparison.sides[0], comparison.sides[other := _focus(view, comparison)]
    if view.study.table("evidence.motifs") is None or theirs.name == NEAREST:
        return None
    table = motifs.motif_enrichment(view.study, ours.name, theirs.name, comparison.effect)
    if table.empty:
        raise Empty("No motif's factor is an expressed gene of the study. Motifs must be named by gene symbol.")
    if not table["our_elements"].any() or not table["their_elements"].any():
        raise Empty(
            f"One of the two methods has no {comparison.effect} that the other lacks, so there is nothing to set apart."
        )
    rule = (
        f"The middle {motifs.WIDTH} bp of each method's best {motifs.ELEMENTS:,} called elements, without those that "
        "both have."
    )
    return Card(figures.motif_dots(table, ours.title, theirs.title, _colours(other)), below=note(rule))
