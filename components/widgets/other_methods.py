"""A way on from a gene that the chosen method does not link."""

from dash import html

from cislink.components.view import View, target
from cislink.components.widgets.controls import go, toolbar
from cislink.core.analysis.explain_sentences import links_elsewhere


def linked_elsewhere(view: View, gene_row: int | None) -> html.Div | None:
    if gene_row is None or view.links.gene_degrees[gene_row]:
        return None
    offers = [
        go(f"{result.title} ({count:,})", target(method=result.name))
        for result, count in links_elsewhere(view.study, view.result, gene_row).items()
    ]
    return toolbar(html.Span(f"{view.result.genes['gene'][gene_row]} has links by"), *offers) if offers else None
