"""The compare page's closer looks at two methods."""

import pandas as pd
from dash import html

from cislink.components.figures import comparison as figures
from cislink.components.figures import theme
from cislink.components.figures.categories import category_diagram
from cislink.components.figures.theme import Chart
from cislink.components.figures.venn import SIDE_COLOURS
from cislink.components.pages.compare.state import NO_THIRD, compared, our_result, venn_chart
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, Empty
from cislink.components.widgets.controls import note, switch, toolbar
from cislink.core import numbers
from cislink.core.analysis.comparison import retest
from cislink.core.analysis.comparison.ranking import elements_in, rivals
from cislink.core.analysis.comparison.sides import NEAREST, Comparison
from cislink.core.analysis.evidence import motifs, signals
from cislink.core.memoize import remembered


def _focus(view: View, found: Comparison) -> int:
    """The side that the detailed panels set against ours: by default an import, whose elements differ most."""
    others = sorted(found.sides[1:], key=lambda side: not side.result.imported)
    return [side.name for side in found.sides].index(view.choice("focus", [side.name for side in others]))


def _colours(other: int) -> list[str]:
    return [SIDE_COLOURS[0], SIDE_COLOURS[other]]


def categories(view: View, found: Comparison) -> Card:
    ours, other = found.sides[0], _focus(view, found)
    chart = category_diagram(found.category_table(other), ours.title, found.sides[other].title, _colours(other))
    choices = {side.name: side.title for side in found.sides[1:]}
    chooser = switch(f"From here down, {ours.title} against", "focus", choices, found.sides[other].name)
    return Card(chart, above=toolbar(chooser) if len(choices) > 1 else None)


@remembered(4)
def _retested(found: Comparison, other: int) -> pd.DataFrame:
    return retest.retest_table(found, other)


def _has_expression(view: View) -> bool:
    return view.study.has_panel and bool(view.study.panel.samples["tested"].any())


def under_test(view: View, found: Comparison) -> Card | None:
    if not _has_expression(view):
        return None
    other = _focus(view, found)
    table, title = _retested(found, other), found.sides[other].title
    every = table.iloc[0]
    reading = f"{every['significant']:,} of the {every['tested']:,} testable links of {title} pass at q ≤ {retest.FDR}."
    way = "higher" if found.effect == "enhancer" else "lower"
    rule = (
        f"The gene must be {way} where the element is active. Each state needs {retest.least_samples(view.study)} "
        "samples."
    )
    if found.sides[other].result.on_panel and found.sides[other].name != NEAREST:
        rule += f" {title} chose its links on these same samples, so passing shows little."
    return Card(figures.retest_bars(table, reading, _colours(other)), below=note(rule))


def _with_nearest(view: View) -> Comparison | None:
    found = compared(view.only("sample", "effect"), (NEAREST,), "called") if rivals(view.study) else None
    return found if found and all(len(side.links) for side in found.sides) else None


def against_nearest(view: View) -> Chart | None:
    if (found := _with_nearest(view)) is None:
        return None
    chart = venn_chart(
        found, "links", lambda region: target(against=NEAREST, also=NO_THIRD, top="called", region=f"links-{region}")
    )
    ours, nearest = found.counts("links")
    reading = f"{numbers.share(ours[1] / ours.sum())} of the links of {found.sides[0].title} skip the nearest gene."
    return Chart(chart.figure, reading, chart.data)


def nearest_under_test(view: View) -> Card | None:
    """The CAPP paper's figure 4A."""
    if not _has_expression(view) or (found := _with_nearest(view)) is None:
        return None
    ours, table = found.sides[0], _retested(found, 1)
    nearest, table = table.iloc[0], table[table["ours"] | (table.index == 0)]
    if not nearest["tested"]:
        return None
    rule = f"The nearest gene is taken for each linked element of {ours.title}."
    if ours.result.method.least_samples_a_state:
        links = view.links_of(ours.result)
        own = (links.silences == (found.effect == "silencer")) & ~links.self_promoter
        q = links.column("q_value")[own & elements_in(ours.result, found.sample)[links.element]]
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


def conservation_by_category(view: View, found: Comparison) -> Chart | None:
    other = _focus(view, found)
    if not found.sides[other].result.has_table("conservation"):
        return None
    colours = [*_colours(other), theme.INK]
    subject = f"the elements of {found.sides[other].title}, by what {found.sides[0].title} has there"
    return figures.conservation_curves(signals.conservation_by_category(found, other), colours, subject)


def conservation_by_type(view: View) -> Chart | None:
    if not rivals(view.study) or not (ours := our_result(view)).has_table("conservation"):
        return None
    colours = [*theme.TYPE_COLOURS.values(), theme.INACTIVE]
    return figures.conservation_curves(
        signals.conservation_by_type(view.links_of(ours)), colours, f"the elements of {ours.title}"
    )


def signal(view: View, found: Comparison) -> Card | None:
    side = found.sides[other := _focus(view, found)]
    if not side.result.has_table("signal"):
        return None
    profiles, ours = signals.signal_by_state(found, other), found.sides[0].title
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


def motif_differences(view: View, found: Comparison) -> Card | None:
    ours, theirs = found.sides[0], found.sides[other := _focus(view, found)]
    if view.study.table("evidence.motifs") is None or theirs.name == NEAREST:
        return None
    table = motifs.motif_enrichment(view.study, ours.name, theirs.name, found.effect)
    if table.empty:
        raise Empty("No motif's factor is an expressed gene of the study. Motifs must be named by gene symbol.")
    if not table["our_elements"].any() or not table["their_elements"].any():
        raise Empty(
            f"One of the two methods has no {found.effect} that the other lacks, so there is nothing to set apart."
        )
    rule = (
        f"The middle {motifs.WIDTH} bp of each method's best {motifs.ELEMENTS:,} called elements, without those that "
        "both have."
    )
    return Card(figures.motif_dots(table, ours.title, theirs.title, _colours(other)), below=note(rule))
