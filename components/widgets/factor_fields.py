"""What every page shows of factors: the evidence for their rank, and the caution about sites."""

import pandas as pd
from dash import html

from cislink.components.widgets.controls import note
from cislink.components.widgets.table import Field
from cislink.core.analysis.factors.sites import CAUTION, sites_of
from cislink.core.study.study import Study

LEADS = Field("leads", "Stands out in", meaning="The samples or groups in which the factor scores highest.")
_OPENING = "The log₂ accessibility that a site adds to an element here, against the element's mean in all samples."
_LINKING = "How much a site adds to an open element's chance of having a link."


def site_caution(study: Study) -> html.P:
    return note(f"Sites come from {sites_of(study).source}. {CAUTION}")


def _verdict(stands_out: bool) -> html.B | str:
    return html.B("yes") if stands_out else "no"


def ranking_fields(study: Study, table: pd.DataFrame) -> list[Field]:
    """Columns that the sample has no values for are left out."""
    fields = [
        Field("effect", "Site effect", meaning=_OPENING if len(study.samples) > 1 else _LINKING),
        Field("z", "z", meaning="The site effect over its standard error."),
        Field("expression", study.measurements.expression_unit, meaning="The expression of the factor's own gene."),
        Field("log2_fold", "Log₂ fold", meaning="The factor's expression here, against its mean in all samples."),
        Field("score", "Score", meaning="The site effect, times how highly the factor is expressed here."),
        Field("stands_out", "Stands out", _verdict, "Both the site effect and the expression are beyond doubt."),
    ]
    return [field for field in fields if table[field.name].notna().any()]
