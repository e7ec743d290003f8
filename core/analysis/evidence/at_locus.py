"""A study's CRISPR pairs and variants at a locus, and its variants by name."""

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.memoize import remembered
from cislink.core.study.search import Region
from cislink.core.study.study import Study

_VARIANT_TABLES = {"GWAS": "evidence.gwas", "eQTL": "evidence.eqtl"}
_CRISPR_COLUMNS = [*intervals.COORDINATES, "gene", "gene_row", "tss", "regulated", "effect_size", "cell_type"]
_VARIANT_COLUMNS = ["source", "variant", *intervals.COORDINATES, "trait", "weight", "gene"]


def _inside(table: pd.DataFrame, region: Region) -> np.ndarray:
    return intervals.in_region(table, region.chrom, region.start, region.end)


def crispr_in(study: Study, region: Region) -> pd.DataFrame:
    """The tested pairs whose element or TSS is in the region."""
    pairs = study.table("evidence.crispr")
    if pairs is None:
        return pd.DataFrame(columns=_CRISPR_COLUMNS)
    pairs = pairs.join(study.genes[["gene", "tss"]], on="gene_row")
    return pairs.loc[_inside(pairs, region) | _inside(intervals.around(pairs, "tss", 0, 1), region), _CRISPR_COLUMNS]


def variants_in(study: Study, region: Region) -> pd.DataFrame:
    """`source` is GWAS (with `trait` and `weight`) or eQTL (with `gene`, missing outside the annotation)."""
    parts = []
    for source, name in _VARIANT_TABLES.items():
        if (table := study.table(name)) is not None:
            rows = table[_inside(table, region)].assign(source=source)
            parts.append(rows.join(study.genes["gene"], on="gene_row") if "gene_row" in rows else rows)
    return (pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()).reindex(columns=_VARIANT_COLUMNS)


@remembered(4)
def _by_name(study: Study) -> pd.DataFrame:
    tables = [table for name in _VARIANT_TABLES.values() if (table := study.table(name)) is not None]
    # A name that only spells a position needs no table.
    named = [table[~table["variant"].str.contains(r"^[\w.]+[:_]\d+(?:[:_]|$)")] for table in tables]
    known = pd.concat(named or [pd.DataFrame({"variant": pd.Series(dtype="str")})]).reindex(
        columns=["variant", *intervals.COORDINATES]
    )
    known = known.set_index(known["variant"].str.lower())[intervals.COORDINATES]
    return known[~known.index.duplicated()]


def resolve_variants(study: Study, names: pd.Series) -> pd.DataFrame:
    """chrom, start and end of the names (rsIDs, mostly) that the study's own variant files place, by their index."""
    known = _by_name(study)
    rows = known.index.get_indexer(names.str.strip().str.lower())
    return known.take(rows[rows >= 0]).set_axis(names.index[rows >= 0])


def variant_region(study: Study, name: str) -> Region | None:
    places = resolve_variants(study, pd.Series([name], dtype="str"))
    return Region(str(places["chrom"][0]), int(places["start"][0]), int(places["end"][0])) if len(places) else None
