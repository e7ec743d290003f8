"""What a variant list is enriched in: cell types, and gene sets."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cislink.components.figures import basic, theme
from cislink.components.figures.comparison import paired_dots
from cislink.components.figures.theme import Chart, plain
from cislink.components.view import target
from cislink.core import numbers

_SHOWN = 12
_Q = 0.05


def cell_type_bars(table: pd.DataFrame, selectable: list[str]) -> Chart:
    """`table` is `cell_type_enrichment`."""
    top = table.sort_values(["fold", "sample"], ascending=[False, True]).head(_SHOWN)
    passes = top["q_value"] <= _Q
    drawn = basic.row_bars(
        top["sample"].tolist(),
        top["fold"].fillna(0).tolist(),
        "Observed over expected",
        [theme.ACCENT if each else theme.PALE_ACCENT for each in passes],
        [target(sample=name) if name in selectable else "" for name in top["sample"]],
        [f"{numbers.decimal(fold)}{' *' * each}" for fold, each in zip(top["fold"], passes, strict=True)],
        min(110 + 28 * len(top), 330),
    )
    best, enriched = table.iloc[0], int((table["q_value"] <= _Q).sum())
    reading = (
        f"{enriched} of {len(table):,} enriched at q ≤ {_Q} (*); the strongest evidence is for {best['sample']}."
        if enriched
        else f"{top['sample'].iloc[0]} leads, but no sample is enriched at q ≤ {_Q}."
    )
    return Chart(drawn, reading, table)


def gene_set_dots(tables: Mapping[str, pd.DataFrame]) -> Chart:
    """Each method's `enriched_sets`, under its title."""
    every = pd.concat([table.assign(method=title) for title, table in tables.items()], ignore_index=True)
    names = every.sort_values(["q_value", "p_value"])["gene_set"].drop_duplicates().head(10)
    sides = []
    for title, table in tables.items():
        rows = table.set_index("gene_set").reindex(names)
        hovers = [
            f"{plain(row.Index, 120)}<br>{row.targets:.0f} of its {row.genes:.0f} genes, "
            f"{numbers.decimal(row.fold)}-fold, q = {numbers.decimal(row.q_value)}"
            for row in rows.itertuples()
        ]
        sides.append(
            (f"{title} ({table['all_targets'].max() if len(table) else 0:,} genes)", -np.log10(rows["q_value"]), hovers)
        )
    most = max(-np.log10(every["q_value"].min()), -np.log10(_Q))
    drawn = paired_dots(
        names.str.replace(r" \(GO:\d+\)$", "", regex=True).tolist(),
        sides,
        theme.axis("−log₁₀ q", range=[-0.03 * most, 1.08 * most], showgrid=True),
    )
    drawn["layout"]["shapes"] = [theme.rule_at(-np.log10(_Q))]
    counts = " and ".join(f"{(table['q_value'] <= _Q).sum():,} with {title}" for title, table in tables.items())
    return Chart(drawn, f"Sets enriched among the target genes at q ≤ {_Q}: {counts}.", every)
