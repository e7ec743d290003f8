"""One module a page. The side bar lists them in this order."""

from cislink.components.pages import locus, network, overview, properties, samples

PAGES = [
    overview.PAGE,
    locus.PAGE,
    network.PAGE,
    samples.PAGE,
    properties.PAGE,
]
