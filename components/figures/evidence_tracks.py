"""Outside evidence as tracks of the locus figure: CRISPR results and variants."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cislink.components.figures import theme
from cislink.components.figures.theme import Trace, plain
from cislink.components.figures.tracks import Track, hotspots, pair_targets

_MOST_MARKS = 600
_CRISPR_KEYS = [theme.key("CRISPR effect", theme.ENHANCER, "circle"), theme.key("No effect", "#8A96A6", "circle-open")]


def _track(label: str, rows: pd.DataFrame, texts: list[str], targets: list[str], **marker: object) -> Track:
    middles = ((rows["start"] + rows["end"]) / 2).to_numpy(float)
    points = hotspots(middles, np.zeros(len(rows)), texts, targets) | {"marker": {"size": 8, **marker}}
    return Track(label, 12, (-1, 1), [points])


def _targets(rows: pd.DataFrame, genes: pd.Series | None) -> list[str]:
    return pair_targets(str(rows["chrom"].iloc[0]), rows["start"].to_numpy(), rows["end"].to_numpy(), genes)


def _left_out_key(label: str, shown: int, total: int, symbol: str) -> list[Trace]:
    return [theme.key(f"{label}: {shown:,} of {total:,} shown", theme.INK, symbol)] if shown < total else []


def crispr_track(pairs: pd.DataFrame, gene_row: int | None) -> Track:
    """The tests of the gene in question if it has any, else all. A filled mark had an effect."""
    of_gene = pairs[pairs["gene_row"] == gene_row]
    tested = of_gene if len(of_gene) else pairs
    rows = tested.sort_values("regulated")[-_MOST_MARKS:]
    hit = rows["regulated"].to_numpy(bool)
    results = np.where(hit, "lowered", "did not lower")
    places = [
        f" in {plain(cell_type)}" if cell_type else "" for cell_type in rows["cell_type"].astype("str").fillna("")
    ]
    texts = [
        f"Blocking this {result} <i>{plain(gene)}</i>{place}"
        for result, gene, place in zip(results, rows["gene"], places, strict=True)
    ]
    targets = _targets(rows, rows["gene"])
    colours = np.where(hit, theme.ENHANCER, "#8A96A6").tolist()
    symbols = np.where(hit, "circle", "circle-open").tolist()
    keys = [*_CRISPR_KEYS, *_left_out_key("CRISPR", len(rows), len(tested), "circle")]
    return replace(_track("CRISPR", rows, texts, targets, color=colours, symbol=symbols), keys=keys)


def variant_track(source: str, variants: pd.DataFrame) -> Track:
    """Each variant once, with its traits or genes in its tooltip."""
    rows = variants.assign(about=variants["trait" if source == "GWAS" else "gene"].fillna(""))
    rows = rows.drop_duplicates(["variant", "about"])[:_MOST_MARKS]
    about: dict[str, list[str]] = {}
    for variant, subject in zip(rows["variant"], rows["about"], strict=True):
        about.setdefault(variant, []).append(subject)
    rows = rows.drop_duplicates("variant").astype({"start": int, "end": int})
    texts = [f"{plain(variant)}<br>{plain(', '.join(subjects))}" for variant, subjects in about.items()]
    track = _track(source, rows, texts, _targets(rows, None), color=theme.INK, symbol="diamond-tall", size=7)
    return replace(track, keys=_left_out_key(source, len(rows), variants["variant"].nunique(), "diamond-tall"))
