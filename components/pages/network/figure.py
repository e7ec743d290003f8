"""The network page's main figure, for use outside the dashboard."""

from cislink.components.figures.theme import Figure
from cislink.components.library import Library
from cislink.components.pages.network.factors import circuit_card
from cislink.components.pages.network.graph import graph_card
from cislink.components.view import CUTOFF_PREFIX, View, target
from cislink.components.widgets.card import Empty
from cislink.core.analysis.links import Links
from cislink.core.analysis.locus import NotFound
from cislink.core.errors import InputError
from cislink.core.study.study import Study


def page_figure(study: Study, links: Links, sample: str | None, query: str) -> Figure:
    """A page passes over a name that the study lacks, but this refuses it."""
    if sample is not None:
        links.result.members(sample)
    cutoffs = {CUTOFF_PREFIX + key: value for key, value in links.cutoffs.items()}
    view = View.of(Library([study]), target(method=links.result.name, sample=sample, q=query, **cutoffs))
    try:
        if circuit := circuit_card(view):
            return circuit.content.figure
        graph = graph_card(view)
    except (Empty, NotFound) as reason:
        raise InputError(str(reason)) from reason
    if graph.picture is None:
        raise InputError(f"{links.result.title} has no link at {query}.")
    return graph.picture()
