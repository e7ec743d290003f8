"""One module a page. The side bar lists them in this order."""

from cislink.components.pages import overview, properties, samples
from cislink.components.pages.compare import page as compare
from cislink.components.pages.contrast import page as contrast
from cislink.components.pages.lesson import page as lesson
from cislink.components.pages.locus import page as locus
from cislink.components.pages.network import page as network
from cislink.components.pages.new_study import page as new_study
from cislink.components.pages.validate import page as validate
from cislink.components.pages.variants import page as variants

PAGES = [
    overview.PAGE,
    locus.PAGE,
    network.PAGE,
    samples.PAGE,
    contrast.PAGE,
    properties.PAGE,
    compare.PAGE,
    validate.PAGE,
    variants.PAGE,
    lesson.PAGE,
    new_study.PAGE,
]
