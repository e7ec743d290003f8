"""A study in a few lines of HTML, for a notebook."""

from html import escape

import pandas as pd

from cislink.core.numbers import counted
from cislink.core.study.study import Study


def summary_html(study: Study) -> str:
    sizes = [counted(len(study.genes), "gene")]
    if len(study.samples):
        sizes = [counted(len(study.samples), "sample"), counted(len(study.measurements.elements), "element"), *sizes]
    about = ["Simulated data" if study.simulated else study.genome, *sizes]
    methods = pd.DataFrame(
        [(result.name, result.title, f"{result.entry.links:,}") for result in study.results],
        columns=["Method", "Title", "Links"],
    )
    heading = f"<p><strong>{escape(study.name)}</strong><br>{escape(' · '.join(filter(None, about)))}</p>"
    return f"<div>{heading}{methods.to_html(index=False, border=0)}</div>"
