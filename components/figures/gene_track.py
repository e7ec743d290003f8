"""Genes in rows, with labels that never collide."""

from bisect import bisect

import numpy as np
import pandas as pd

from cislink.components.figures import theme
from cislink.components.figures.theme import Trace, plain, strokes
from cislink.components.figures.tracks import PLOT_PIXELS, UNIT, Track, bars, gene_target, hotspots, lines, texts
from cislink.core.study.search import Region

_MOST_ROWS = 5
_LETTER_PIXELS = 7.4
_LONGEST_NAME = 18
_PALE_GENE = "#A996CD"
_ROW_PIXELS = 30
_ARROW_PIXELS = 5


def place_genes(genes: pd.DataFrame, region: Region) -> pd.DataFrame:
    """Adds `row`, `label_at` and `labelled`. Genes come in order of importance: the last lose their labels first."""
    pixel = (region.end - region.start) / PLOT_PIXELS
    start, end, tss = (genes[column].to_numpy(float) for column in ("start", "end", "tss"))
    start, end = start.clip(min=region.start), end.clip(max=region.end)
    letters = np.minimum(genes["gene"].str.len().to_numpy(), _LONGEST_NAME)
    letters = np.where((tss < region.start) | (tss > region.end), letters + 2, letters)  # for an arrow
    half = letters * _LETTER_PIXELS * pixel / 2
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
    rows = [claim(low, high) for low, high in zip(lows.tolist(), highs.tolist(), strict=True)]
    labelled = [row is not None for row in rows]
    return genes.assign(row=[_MOST_ROWS if row is None else row for row in rows], label_at=label_at, labelled=labelled)


def _bodies(genes: pd.DataFrame, exons: pd.DataFrame | None, colour: str, region: Region) -> list[Trace]:
    """A thin line with thick exons, thickest where they code. A gene without exons is a plain bar."""
    start, end, row = (genes[column].to_numpy() for column in ("start", "end", "row"))
    if exons is None:
        return [bars(start, end, row, colour, 5, region)]
    of_gene = genes.index.get_indexer(exons["gene_row"])
    exon_start, exon_end, coding = (exons[column].to_numpy() for column in ("start", "end", "coding"))
    spliced = np.isin(np.arange(len(genes)), of_gene)
    traces = [
        bars(start[rows], end[rows], row[rows], colour, width, region) for rows, width in ((spliced, 1), (~spliced, 5))
    ]
    for rows, width in ((of_gene >= 0) & ~coding, 5), ((of_gene >= 0) & coding, 9):
        traces.append(bars(exon_start[rows], exon_end[rows], row[of_gene[rows]], colour, width, region, least=0.8))
    return traces


def _tss_arrows(genes: pd.DataFrame, colour: str, region: Region) -> list[Trace]:
    """A bent arrow that rises from the TSS and points along the gene."""
    tss, row, forward = genes["tss"].to_numpy(float), genes["row"].to_numpy(float), genes["strand"].to_numpy() == "+"
    tip = tss + np.where(forward, 1, -1) * _ARROW_PIXELS * (region.end - region.start) / PLOT_PIXELS
    height = row - 8 / _ROW_PIXELS
    names = genes["gene"].tolist()
    described = zip(names, genes["strand"].tolist(), genes["tss"].tolist(), strict=True)
    tooltips = [f"<i>{plain(name)}</i> ({strand} strand)<br>TSS {site:,}" for name, strand, site in described]
    heads = {"size": 6, "color": colour, "symbol": np.where(forward, "triangle-right", "triangle-left").tolist()}
    return [
        lines(strokes(tss, tss, tip), strokes(row, height, height), colour, 1),
        hotspots(tip, height, tooltips, [gene_target(name) for name in names]) | {"marker": heads},
    ]


def _names(genes: pd.DataFrame, chosen: int | None, colour: str, region: Region) -> Trace:
    """A name carries the strand where the TSS, and so its arrow, is out of view."""
    labels, columns = [], (genes[column].tolist() for column in ("gene", "strand", "tss"))
    for gene_row, name, strand, tss in zip(genes.index, *columns, strict=True):
        label = f"<i>{plain(name, _LONGEST_NAME)}</i>"
        if gene_row == chosen:
            label = f"<b>{label}</b>"
        if not region.start <= tss <= region.end:
            label = f"{label} →" if strand == "+" else f"← {label}"
        labels.append(label)
    names = texts(genes["label_at"].to_numpy() / UNIT, genes["row"].to_numpy() + 12 / _ROW_PIXELS, labels, colour)
    return names | {"hoverinfo": "none", "customdata": [gene_target(name) for name in genes["gene"].tolist()]}


def gene_track(placed: pd.DataFrame, region: Region, chosen: int | None, exons: pd.DataFrame | None = None) -> Track:
    """`placed` is indexed by gene row, and says which genes are `linked`."""
    traces = []
    for linked, genes in placed.groupby("linked"):
        colour, named = theme.GENE if linked else _PALE_GENE, genes[genes["labelled"]]
        traces += [*_bodies(genes, exons, colour, region), *_tss_arrows(named, colour, region)]
        traces.append(_names(named, chosen, theme.INK if linked else theme.MUTED, region))
    top = -12 / _ROW_PIXELS
    bottom = np.max(placed["row"].to_numpy(), initial=0) + (21 if placed["labelled"].all() else 6) / _ROW_PIXELS
    return Track("Genes", round(_ROW_PIXELS * (bottom - top)), (bottom, top), traces)
