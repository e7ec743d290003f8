"""What a gene's page should add to the chosen method's links: why there are none, and what other methods have."""

from typing import Any

from dash import html

from cislink.components.view import View, target
from cislink.components.widgets.controls import go, note, toolbar
from cislink.components.widgets.link_grid import link_target
from cislink.core.analysis.explain_sentences import links_elsewhere
from cislink.core.analysis.no_links import why_gene_has_none
from cislink.core.analysis.silencers import SILENCER_FDR, silencers_of
from cislink.core.numbers import counted


def _other_links(view: View, gene_row: int) -> html.Div | None:
    if view.links.gene_degrees[gene_row]:
        return None
    offers = [
        go(f"{result.title} ({count:,})", target(method=result.name))
        for result, count in links_elsewhere(view.study, view.result, gene_row).items()
    ]
    return toolbar(html.Span(f"{view.result.genes['gene'][gene_row]} has links by"), *offers) if offers else None


def _silencers(view: View, gene_row: int) -> html.P | None:
    """For a method that finds enhancers alone. Each offer opens the strongest silencer under its own method."""
    if view.links.silences.any():
        return None
    offers: list[Any] = []
    for result, links in silencers_of(view.study, gene_row).items():
        if offers:
            offers.append(" and ")
        opens = link_target(links.iloc[0], method=result.name)
        offers.append(go(f"{counted(len(links), 'silencer')} by {result.title}", opens))
    if not offers:
        return None
    gene = html.I(view.result.genes["gene"][gene_row])
    return html.P([gene, " also has ", *offers, f", at an empirical FDR of {SILENCER_FDR:g}."], className="note")


def linked_elsewhere(view: View, gene_row: int | None) -> html.Div | None:
    if gene_row is None:
        return None
    reason = why_gene_has_none(view.links, gene_row, view.sample)
    parts = [note(reason) if reason else None, _other_links(view, gene_row), _silencers(view, gene_row)]
    shown = [part for part in parts if part is not None]
    return html.Div(shown) if shown else None
