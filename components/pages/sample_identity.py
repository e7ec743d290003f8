"""What makes each cell type, for the samples page: its specific genes, and its factors beside the others'."""

from dash import html

from cislink.components.figures.factor_dots import factor_dots
from cislink.components.figures.theme import Chart
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, Empty
from cislink.components.widgets.controls import go, toolbar
from cislink.components.widgets.factor_fields import site_caution
from cislink.components.widgets.table import Field, Grid
from cislink.core.analysis.factors.ranking import factors_across, is_ranked
from cislink.core.analysis.factors.sites import has_factors
from cislink.core.analysis.specific import specific_genes
from cislink.core.errors import listed

_MOST_FACTORS = 30


def specific_genes_card(view: View, sample: str) -> Card:
    table = specific_genes(view.links, view.study, sample)
    if table.empty:
        raise Empty(f"No gene is more strongly linked and more highly expressed in {sample} than in the other samples.")
    fields = [
        Field("gene", show=html.I),
        Field("links", meaning="The gene's enhancer links that are active here."),
        Field("link_score", "Link score", meaning="The sum of their scores here."),
        Field("link_score_elsewhere", "Elsewhere", meaning="The mean of that sum in the other samples."),
        Field("expression", view.study.measurements.expression_unit, meaning="The gene's expression here."),
        Field("log2_fold", "Log₂ fold", meaning="Its expression here, against the other samples' upper quartile."),
        Field("score", "Score", meaning="The root of the gain in link score, times log₂ expression and log₂ fold."),
    ]
    if table["expression"].notna().any():
        reading = (
            f"First among the genes that are both more linked and more expressed here: {listed(table['gene'][:3])}."
        )
    else:
        reading = f"{sample} has no expression, so links alone rank its genes, and some may not be expressed."
    fields = [field for field in fields if table[field.name].notna().any()]
    grid = Grid(table, fields, reading, lambda row: target("/locus", q=row["gene"], sample=sample))
    onward = toolbar(go(f"See the network of {sample}", target("/network", sample=sample, q=None)))
    return Card(grid, f"Most specific genes of {sample}", below=onward)


def factor_dots_card(view: View) -> Card | None:
    study = view.study
    if not has_factors(study) or len(study.samples) < 2:
        return None
    chosen = view.sample if is_ranked(study, view.sample) else None
    table = factors_across(study, chosen, _MOST_FACTORS)
    if table.empty:
        raise Empty("No factor stands out in any sample: none has sites that are more open where it is more expressed.")
    best = table.loc[table["score"].where(table["stands_out"]).idxmax()]
    reading = f"The clearest is {best['factor']} in {best['sample']}. Click a dot for that network and factor."
    chart = Chart(factor_dots(table, study.measurements.expression_unit), reading, table)
    return Card(chart, below=site_caution(study))
