"""What a variant list is enriched in: cell types, and gene sets."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cislink.components.figures import basic, theme
from cislink.components.figures.comparison import paired_dots
from cislink.components.figures.theme import Chart, plain
from cislink.components.view import target
from cislink.core import numbers
from cislink.core.analysis.evidence.cell_types import ENRICHED_Q, enriched_samples

_SHOWN = 12


def cell_type_bars(table: pd.DataFrame, selectable: list[str]) -> Chart:
    """`table` is `cell_type_enrichment`."""
    enriched = enriched_samples(table)
    shown = table.head(_SHOWN).sort_values(["fold", "sample"], ascending=[False, True])
    drawn = basic.row_bars(
        shown["sample"].tolist(),
        shown["fold"].fillna(0).tolist(),
        "Observed over expected",
        [theme.ACCENT if name in enriched else theme.PALE_ACCENT for name in shown["sample"]],
        [target(sample=name) if name in selectable else "" for name in shown["sample"]],
        [numbers.decimal(row.fold) + (" *" if row.sample in enriched else "") for row in shown.itertuples()],
        min(110 + 28 * len(shown), 370),
    )
    if enriched:
        reading = (
            f"{len(enriched)} of {len(table):,} enriched at q ≤ {ENRICHED_Q} (*); the strongest evidence is for "
            f"{enriched[0]}."
        )
    else:
        reading = f"{shown['sample'].iloc[0]} leads, but no sample is enriched at q ≤ {ENRICHED_Q}."
    return Chart(drawn, reading, table)


def gene_set_dots(tables: Mapping[str, pd.DataFrame]) -> Chart:
    """Each method's `enriched_sets`, under its title."""
    every_set = pd.concat(tables.values(), ignore_index=True)
    names = every_set.sort_values(["q_value", "p_value"])["gene_set"].drop_duplicates().head(10)
    sides = []
    for title, table in tables.items():
        rows = table.set_index("gene_set").reindex(names)
        hovers = [
            f"{plain(row.Index, 120)}<br>{row.targets:.0f} of its {row.genes:.0f} genes, "
            f"{numbers.decimal(row.fold)}-fold, q = {numbers.decimal(row.q_value)}"
            for row in rows.itertuples()
        ]
        target_genes = table["all_targets"].max() if len(table) else 0
        sides.append((f"{title} ({target_genes:,} genes)", -np.log10(rows["q_value"]), hovers))
    longest = -np.log10(min(every_set["q_value"].min(), ENRICHED_Q))
    drawn = paired_dots(
        names.str.replace(r" \(GO:\d+\)$", "", regex=True).tolist(),
        sides,
        theme.axis("−log₁₀ q", range=[-0.03 * longest, 1.08 * longest], showgrid=True),
    )
    drawn["layout"]["shapes"] = [theme.rule_at(-np.log10(ENRICHED_Q))]
    counts = [f"{(table['q_value'] <= ENRICHED_Q).sum():,} with {title}" for title, table in tables.items()]
    return Chart(drawn, f"Sets enriched among the target genes at q ≤ {ENRICHED_Q}: {' and '.join(counts)}.", every_set)
