"""A way on from a gene that the chosen method does not link."""

from dash import html

from cislink.components.view import View, target
from cislink.components.widgets.controls import go, toolbar
from cislink.core.analysis.explain_sentences import links_elsewhere


def linked_elsewhere(view: View, gene_row: int | None) -> html.Div | None:
    if gene_row is None or view.links.gene_degrees[gene_row]:
        return None
    offers = [
        go(f"{run.title} ({count:,})", target(method=run.name))
        for run, count in links_elsewhere(view.study, view.run, gene_row).items()
    ]
    return toolbar(html.Span(f"{view.run.genes['gene'][gene_row]} has links by"), *offers) if offers else None
