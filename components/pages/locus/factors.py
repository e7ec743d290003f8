"""The locus page's evidence on the factors that have a site in the chosen element."""

import numpy as np
import pandas as pd

from cislink.components.page import Section
from cislink.components.pages.locus.state import PAIR_KEYS, chosen_pair, needs_locus
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, Empty
from cislink.components.widgets.factor_fields import LEADS, ranking_fields, site_caution
from cislink.components.widgets.table import Field, Grid
from cislink.core.analysis.factors.sites import has_factors, sites_of
from cislink.core.analysis.factors.targets import factors_in
from cislink.core.errors import listed
from cislink.core.numbers import counted

_BRIEF = ("effect", "expression", "log2_fold", "stands_out")


@needs_locus
def element_factors(view: View) -> Card | None:
    study, chosen = view.study, chosen_pair(view)
    if chosen is None or not has_factors(study):
        return None
    table = factors_in(study, view.links, np.array([chosen.element]), view.sample)
    if table.empty:
        raise Empty(f"No site of the study's {counted(len(sites_of(study).factors), 'factor')} is known here.")
    reading = f"This element holds sites of {counted(len(table), 'factor')}."
    if "rank" in table:
        fields = [field for field in ranking_fields(study, table) if field.name in _BRIEF]
        reading += f" Standing out in {view.sample}: {listed(table['factor'][table['stands_out']])}."
    else:
        fields = [LEADS]
        reading += " Choose a sample to see the evidence there."

    def its_targets(row: pd.Series) -> str:
        return target("/network", q=None, factor=row["factor"])

    opens = its_targets if "rank" in table else None
    return Card(Grid(table, [Field("factor"), *fields], reading, opens, page_size=6), below=site_caution(study))


ELEMENT_FACTORS = Section("element-factors", "Factors at this element", element_factors, PAIR_KEYS, 5)
