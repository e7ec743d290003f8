"""A sample's own network as one figure, for use outside the dashboard."""

from cislink.components.figures.circuit import circuit_figure
from cislink.components.figures.network import Drawing, network_figure
from cislink.components.figures.network_layout import spring_layout
from cislink.components.figures.theme import Figure
from cislink.core.analysis import network
from cislink.core.analysis.factors.circuit import circuit_of
from cislink.core.analysis.links import Links
from cislink.core.errors import InputError
from cislink.core.study.study import Study

_HEIGHT = 620


def sample_network_figure(study: Study, links: Links, sample: str) -> Figure:
    """Its leading factors, their enhancers and its specific genes; without factors, those genes' neighbourhoods."""
    scope = network.sample_scope(study, links, sample)
    if scope is None:
        raise InputError(f"'{links.result.name}' has no enhancer link that is particular to {sample}.")
    if circuit := circuit_of(links, study, sample):
        return circuit_figure(circuit)
    drawn = network.strongest(links, scope.chosen, network.MOST_DRAWN, scope.asked)
    placed = spring_layout(links.element[drawn], links.gene_row[drawn], 2)
    return network_figure(Drawing(links, drawn, placed, sample, scope.asked), _HEIGHT, overview=False)
