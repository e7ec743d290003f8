"""One module a page. The side bar lists them in this order."""

from cislink.components.pages import (
    compare,
    lesson,
    locus,
    network,
    overview,
    properties,
    run,
    samples,
    validate,
    variants,
)

PAGES = [
    overview.PAGE,
    locus.PAGE,
    network.PAGE,
    samples.PAGE,
    properties.PAGE,
    compare.PAGE,
    validate.PAGE,
    variants.PAGE,
    lesson.PAGE,
    run.PAGE,
]
