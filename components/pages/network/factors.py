"""The factors behind a network: a sample's own circuit, its ranking, a factor's targets and a gene's factors."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from dash import html

from cislink.components.figures.circuit import circuit_figure
from cislink.components.figures.theme import Chart
from cislink.components.figures.tracks import pair_target
from cislink.components.pages.network.state import is_search, scope_if_any
from cislink.components.pages.sample_identity import factor_dots_card
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, Empty
from cislink.components.widgets.factor_fields import LEADS, ranking_fields, site_caution
from cislink.components.widgets.table import Field, Grid
from cislink.core.analysis.factors.circuit import ELEMENTS_A_GENE, circuit_of
from cislink.core.analysis.factors.ranking import is_ranked, ranked_factors
from cislink.core.analysis.factors.sites import has_factors, sites_of
from cislink.core.analysis.factors.targets import bound_links, factors_in, path_table, target_genes, target_table
from cislink.core.analysis.locus import element_region
from cislink.core.analysis.specific import gene_kind
from cislink.core.commands.export import labelled
from cislink.core.errors import listed
from cislink.core.io.writers.factor_graph import factor_graph_tables
from cislink.core.io.writers.graphml import graphml_bytes
from cislink.core.numbers import counted


def _path_files(view: View, table: Callable[[], pd.DataFrame]) -> dict[str, Callable[[], pd.DataFrame | bytes]]:
    return {"tsv": table, "graphml": lambda: graphml_bytes(*factor_graph_tables(labelled(table(), view.study)))}


def _ranked_sample(view: View) -> str | None:
    """The sample whose own factors the page opens on, if it does."""
    sample = view.result.samples[0] if len(view.result.samples) == 1 else view.sample
    return sample if not is_search(view) and is_ranked(view.study, sample) else None


def circuit_card(view: View) -> Card | None:
    sample = _ranked_sample(view)
    circuit = circuit_of(view.links, view.study, sample) if sample else None
    if circuit is None:
        return None
    genes = counted(len(circuit.gene_rows), f"most {gene_kind(view.links, circuit.sample)} gene")
    reading = (
        f"Leading here: {listed(circuit.factor_names)}. Drawn are the {genes} "
        f"whose enhancers hold their sites, each with up to {ELEMENTS_A_GENE} of the strongest. "
        "Click a factor for its targets, or an enhancer for its evidence."
    )
    chart = Chart(circuit_figure(circuit), reading, pd.DataFrame())
    return Card(chart, f"What makes {sample}", below=site_caution(view.study), files=_path_files(view, circuit.table))


def ways_in(view: View) -> Card | None:
    """With nothing chosen, the factors of all samples show where to start."""
    return None if view.sample or is_search(view) else factor_dots_card(view)


def _chosen_factor(view: View, sample: str) -> str:
    return view.choice("factor", ranked_factors(view.study, sample)["factor"].tolist())


def ranking_card(view: View) -> Card | None:
    if (sample := _ranked_sample(view)) is None:
        return None
    table, chosen = ranked_factors(view.study, sample), _chosen_factor(view, sample)
    standing = table["stands_out"].sum()
    reading = f"{standing or 'None'} of {counted(len(table), 'factor')} {'stands' if standing < 2 else 'stand'} out."
    if table["expression"].isna().all():
        reading += f" {sample} has no expression, so the sites alone decide, and a family's members look alike."
    grid = Grid(
        table,
        [Field("factor"), *ranking_fields(view.study, table)],
        reading,
        opens=lambda row: target(factor=row["factor"]),
        is_chosen=lambda row: row["factor"] == chosen,
    )
    return Card(grid, f"Factors of {sample}")


def targets_card(view: View) -> Card | None:
    if (sample := _ranked_sample(view)) is None or not len(view.links):
        return None
    study, links, factor = view.study, view.links, _chosen_factor(view, sample)
    table = target_genes(study, links, sample, sites_of(study).row_of(factor))
    if table.empty:
        raise Empty(f"No element with a site of {factor} has an active link in {sample}. Choose another factor.")

    def strongest_link(row: pd.Series) -> str:
        place = element_region(links.result, row["element"])
        return pair_target(place.chrom, place.start, place.end, row["gene"], "/locus", q=row["gene"])

    kind = gene_kind(links, sample)
    fields = [
        Field("gene", show=html.I),
        Field("specific_rank", "Rank", meaning=f"Its rank among the sample's most {kind} genes."),
        Field("elements", meaning="Its linked elements that hold the factor's site, apart from its own promoter."),
        Field("link_score", "Link score", meaning="The sum of those links' scores in this sample."),
    ]
    reading = f"{counted(len(table), 'gene')} with an active link from its sites, the most {kind} first."
    files = _path_files(view, lambda: target_table(study, links, sample, factor))
    return Card(Grid(table, fields, reading, strongest_link), f"Possible targets of {factor}", files=files)


def gene_factors_card(view: View) -> Card | None:
    scope = scope_if_any(view) if is_search(view) and has_factors(view.study) else None
    if scope is None or len(scope.asked) != 1:
        return None
    study, links, sample = view.study, view.links, view.sample
    chosen = np.flatnonzero(links.active_in(sample) & (links.gene_row == scope.asked[0]))
    table = factors_in(study, links, links.element[chosen], sample)
    if table.empty:
        return None
    gene = links.result.genes["gene"].iloc[scope.asked[0]]
    fields = [Field("factor"), Field("elements", meaning="The gene's linked elements that hold the factor's site.")]
    reading = f"Its {counted(len(chosen), 'linked element')}: sites of {counted(len(table), 'factor')}"
    if "rank" in table:
        fields += ranking_fields(study, table)
        reading += f", in the order in which they lead {sample}. Click one for its other targets."
    else:
        fields.append(LEADS)
        reading += ". Choose a sample to see which of them are at work there."

    def paths() -> pd.DataFrame:
        return path_table(study, links, sample, *bound_links(study, links, chosen, table.index.to_numpy()))

    def its_targets(row: pd.Series) -> str:
        return target(q=None, component=None, factor=row["factor"])

    grid = Grid(table, fields, reading, its_targets if "rank" in table else None)
    return Card(grid, f"Possible factors of {gene}", below=site_caution(study), files=_path_files(view, paths))
