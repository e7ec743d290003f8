"""Outside evidence as tracks of the locus figure: CRISPR results and variants."""

import numpy as np
import pandas as pd

from cislink.components.figures import theme
from cislink.components.figures.theme import plain
from cislink.components.figures.tracks import Track, hotspots, pair_target

_MOST_MARKS = 600
CRISPR_KEYS = [theme.key("CRISPR effect", theme.ENHANCER, "circle"), theme.key("No effect", "#8A96A6", "circle-open")]


def _track(label: str, rows: pd.DataFrame, texts: list[str], targets: list[str], **marker: object) -> Track:
    middles = ((rows["start"] + rows["end"]) / 2).to_numpy(float)
    points = hotspots(middles, np.zeros(len(rows)), texts, targets) | {"marker": {"size": 8, **marker}}
    return Track(label, 12, (-1, 1), [points])


def crispr_track(pairs: pd.DataFrame, gene_row: int | None) -> Track:
    """The tests of the gene in question if it has any, else all. A filled mark had an effect."""
    own = pairs[pairs["gene_row"] == gene_row]
    rows = (own if len(own) else pairs).sort_values("regulated")[-_MOST_MARKS:]
    hit = rows["regulated"].to_numpy(bool)
    results = np.where(hit, "lowered", "did not lower")
    texts = [f"Blocking this {result} <i>{plain(gene)}</i>" for result, gene in zip(results, rows["gene"], strict=True)]
    targets = [pair_target(row.chrom, row.start, row.end, row.gene) for row in rows.itertuples()]
    colours = np.where(hit, theme.ENHANCER, "#8A96A6").tolist()
    return _track("CRISPR", rows, texts, targets, color=colours, symbol=np.where(hit, "circle", "circle-open").tolist())


def variant_tracks(variants: pd.DataFrame) -> list[Track]:
    found = []
    for source, rows in variants.groupby("source"):
        rows = rows.assign(about=rows["trait" if source == "GWAS" else "gene"].fillna(""))
        rows = rows.drop_duplicates(["variant", "about"])[:_MOST_MARKS]
        about = rows.groupby("variant")["about"].agg(", ".join)
        rows = rows.drop_duplicates("variant")
        texts = [f"{plain(name)}<br>{plain(about[name])}" for name in rows["variant"]]
        targets = [pair_target(row.chrom, int(row.start), int(row.end), None) for row in rows.itertuples()]
        found.append(_track(str(source), rows, texts, targets, color=theme.INK, symbol="diamond-tall", size=7))
    return found
