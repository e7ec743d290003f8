"""A table of links, as every page shows it."""

from typing import Any

import pandas as pd
from dash import html

from cislink.components.figures.tracks import pair_target
from cislink.components.widgets.controls import badge
from cislink.components.widgets.table import Field, Grid
from cislink.core import numbers
from cislink.core.analysis.links import Links
from cislink.core.io.writers.link_files import element_names


def link_target(link: pd.Series, **more: object) -> str:
    """Opens a link's locus and evidence from another page."""
    return pair_target(link["chrom"], link["start"], link["end"], link["gene"], "/locus", q=link["gene"], **more)


def link_grid(links: Links, pairs: pd.DataFrame, reading: str, narrow: bool = False, **options: Any) -> Grid:
    """`pairs` have their `gene`. The download is the whole link table."""
    result = links.result
    fields = [Field("gene", show=html.I)]
    if not narrow:
        fields.append(Field("element_name", "Element"))
    fields += [Field("effect", show=badge), Field("distance", show=numbers.length), Field("score")]
    if "empirical_fdr" in pairs:
        fields.append(Field("empirical_fdr", "Emp. FDR"))
    if not result.on_panel and len(result.samples) > 1:
        fields.append(Field("sample"))

    def as_link_table(rows: pd.DataFrame) -> pd.DataFrame:
        table = result.link_table(rows, cutoffs=links.cutoffs)
        return table.assign(element_name=element_names(table))

    return Grid(pairs, fields, reading, **{"opens": link_target, "complete": as_link_table, **options})
