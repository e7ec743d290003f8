"""Genes in rows, with labels that never collide."""

from bisect import bisect

import numpy as np
import pandas as pd

from cislink.components.figures import theme
from cislink.components.figures.theme import packed, plain
from cislink.components.figures.tracks import PLOT_PIXELS, UNIT, Track, bars, hotspots
from cislink.components.view import target
from cislink.core.study.search import Region

_MOST_ROWS = 5
_LETTER_PIXELS = 7.6
_LONGEST_NAME = 18
_PALE_GENE = "#B8A7D6"


def place_genes(genes: pd.DataFrame, region: Region) -> pd.DataFrame:
    """Adds `row`, `label_at` and `labelled`. Genes come in order of importance: the last lose their labels first."""
    pixel = (region.end - region.start) / PLOT_PIXELS
    start, end = genes["start"].clip(lower=region.start), genes["end"].clip(upper=region.end)
    half = genes["gene"].str.len().clip(upper=_LONGEST_NAME) * _LETTER_PIXELS * pixel / 2
    label_at = ((start + end) / 2).clip(region.start + half, region.end - half)
    taken: list[list[tuple[float, float]]] = [[] for _ in range(_MOST_ROWS)]

    def claim(low: float, high: float) -> int | None:
        for row, spans in enumerate(taken):
            place = bisect(spans, (low, high))
            if (place == 0 or spans[place - 1][1] <= low) and (place == len(spans) or high <= spans[place][0]):
                spans.insert(place, (low, high))
                return row
        return None

    lows, highs = np.minimum(start, label_at - half) - 4 * pixel, np.maximum(end, label_at + half) + 4 * pixel
    rows = [claim(low, high) for low, high in zip(lows, highs, strict=True)]
    labelled = [row is not None for row in rows]
    return genes.assign(row=[_MOST_ROWS if row is None else row for row in rows], label_at=label_at, labelled=labelled)


def gene_track(placed: pd.DataFrame, region: Region, chosen: int | None) -> Track:
    """`placed` is indexed by gene row, and says which genes are `linked`. The arrow sits at the TSS."""
    traces = []
    for linked, genes in placed.groupby("linked"):
        colour, row = theme.GENE if linked else _PALE_GENE, genes["row"].to_numpy(float)
        arrows = {
            "size": 9,
            "color": colour,
            "symbol": np.where(genes["strand"] == "+", "triangle-right", "triangle-left").tolist(),
        }
        texts = [f"<i>{plain(gene.gene)}</i> ({gene.strand} strand)<br>TSS {gene.tss:,}" for gene in genes.itertuples()]
        targets = [target(gene=name, element=None) for name in genes["gene"]]
        named = genes[genes["labelled"]]
        labels = [
            f"<i>{'<b>' * (at == chosen)}{plain(name, _LONGEST_NAME)}{'</b>' * (at == chosen)}</i>"
            for at, name in named["gene"].items()
        ]
        traces += [
            bars(genes["start"].to_numpy(), genes["end"].to_numpy(), row, colour, 3, region),
            hotspots(genes["tss"].to_numpy(), row, texts, targets) | {"marker": arrows},
            {
                "type": "scatter",
                "mode": "text",
                "x": packed(named["label_at"].to_numpy() / UNIT, "f8"),
                "y": packed(named["row"].to_numpy() + 0.46),
                "text": labels,
                "textfont": {"size": 10.5, "color": theme.INK if linked else theme.MUTED},
                "hoverinfo": "none",
                "customdata": [target(gene=name, element=None) for name in named["gene"]],
            },
        ]
    depth = float(placed["row"].max()) + (0.8 if placed["labelled"].all() else 0.25) if len(placed) else 0.8
    return Track("Genes", round(25 * (depth + 0.25)), (depth, -0.25), traces)
