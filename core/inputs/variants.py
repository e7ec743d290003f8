"""Variants on the study's genome, each with its locus and its weight there."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.chromosomes import Chromosomes, alias_key
from cislink.core.errors import InputError
from cislink.core.inputs.placing import UNLIFTED, gene_rows_named, placed
from cislink.core.io.readers.variants import read_variants
from cislink.core.ledger import Ledger
from cislink.core.settings import Source

Resolver = Callable[[pd.Series], pd.DataFrame]  # from names to the chrom, start and end of those that it knows
COLUMNS = ["variant", *intervals.COORDINATES, "trait", "locus", "weight"]
_PLINK_NUMBERS = {"23": "X", "24": "Y", "25": "X", "xy": "X", "26": "MT"}  # 25 and XY: X's pseudo-autosomal regions


def _with_plink_names(variants: pd.DataFrame, covered: Chromosomes) -> pd.DataFrame:
    """Human association files number X as 23. Other species have a chromosome 23 of their own."""
    theirs = {name: alias_key(name) for name in variants["chrom"].dropna().unique()}
    own = [key for key in map(alias_key, covered.names) if key in _PLINK_NUMBERS]
    if own or any(key.isdecimal() and int(key) > 26 for key in theirs.values()):
        return variants
    names = {name: _PLINK_NUMBERS[key] for name, key in theirs.items() if key in _PLINK_NUMBERS}
    return variants.assign(chrom=variants["chrom"].replace(names))


def _weighted(variants: pd.DataFrame) -> pd.DataFrame:
    """A variant's weight is its posterior probability; or else its share of its locus, by r² if that is given."""
    blank = pd.Series("", variants.index, "str")
    trait, locus = variants.get("trait", blank), variants.get("locus", blank)
    if "r2" in variants and "locus" not in variants and variants["chrom"][variants["start"].notna()].nunique() > 1:
        variants = variants.drop(columns="r2")  # not linkage, but the fit of an association or an imputation
    elif "r2" in variants and "locus" not in variants:  # the proxies of one lead variant
        locus = blank + variants["variant"].iloc[variants["r2"].fillna(0).argmax()]
    alone = locus.isin(["", "-1", "NA", "."])
    # Fine-mapping programs number the credible sets anew in each region.
    within = (
        variants["region"] + " " if "region" in variants else ("chr" + variants["chrom"].str.removeprefix("chr")) + " "
    )
    locus = locus.mask(locus.str.fullmatch(r"L?\d+") | ("region" in variants), within + locus)
    variants = variants.assign(trait=trait, locus=locus.mask(alone, variants["variant"]))
    keys = ["variant", "chrom", "start", "trait", "locus"]
    if measures := list(variants.filter(["probability", "r2"])):  # of repeats, the highest counts, in any order
        variants = variants.sort_values(measures, ascending=False)
    if "probability" in variants:  # each allele of a site has its own
        distinct = variants.drop_duplicates([*keys, *variants.filter(["allele"])]).sort_index()
        return distinct.assign(weight=distinct["probability"])
    distinct = variants.drop_duplicates(keys).sort_index()
    share = distinct.get("r2", pd.Series(1.0, distinct.index))
    return distinct.assign(weight=share / share.groupby([distinct["trait"], distinct["locus"]]).transform("sum"))


def _place(
    given: pd.DataFrame,
    source: Source,
    genome: str,
    covered: Chromosomes,
    implied: str | None,
    resolve: Resolver | None,
) -> tuple[pd.DataFrame, pd.Series]:
    """The variants that have a place in the study, and for the rest (by index) why they have none."""
    known = given["start"].notna()
    lifted = placed(given[known].astype({"start": np.int64, "end": np.int64}), source, genome, covered, implied)
    reasons = pd.Series(UNLIFTED, given.index).where(known, "has no position")
    if resolve and not known.all():
        is_rsid = given["variant"].str.fullmatch(r"rs\d+", case=False)
        reasons[~known & is_rsid] = "its rsID is in none of the study's variant files"
        found = resolve(given["variant"][~known])
        lifted = covered.respell(pd.concat([lifted, given.loc[found.index].assign(**found)]))
    reasons[lifted.index] = "on a chromosome that the study does not cover"
    inside = lifted[lifted["chrom"].isin(covered.names)].astype({"start": np.int64, "end": np.int64})
    return inside, reasons.drop(inside.index)


def load_variants(
    source: Source,
    genome: str,
    covered: Chromosomes,
    ledger: Ledger,
    what: str = "Variants",
    content: bytes | None = None,
    resolve: Resolver | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The placed variants (COLUMNS, sorted), and the unplaced (variant, trait, reason)."""
    rows, implied = read_variants(source.file, content)
    given = _weighted(_with_plink_names(rows, covered))
    inside, reasons = _place(given, source, genome, covered, implied, resolve)
    unplaced = given.loc[reasons.index, ["variant", "trait"]].assign(reason=reasons).reset_index(drop=True)
    dropped = {str(reason): names for reason, names in unplaced.groupby("reason")["variant"]}
    ledger.count(what, len(rows), {"repeats another row": len(rows) - len(given), **dropped})
    return intervals.sort(inside[COLUMNS].sort_values(["variant", "trait", "locus"])), unplaced


def load_eqtls(source: Source, genome: str, genes: pd.DataFrame, covered: Chromosomes, ledger: Ledger) -> pd.DataFrame:
    """variant, chrom, start, end and gene_row (-1 outside the annotation), sorted."""
    rows, implied = read_variants(source.file)
    if "gene" not in rows and "gene_id" not in rows:
        raise InputError(f"{source.file}: needs a column 'gene_id' or 'gene', as in GTEx's variant-gene pairs.")
    named = _with_plink_names(rows, covered).reindex(
        columns=["variant", *intervals.COORDINATES, "gene", "gene_id"], fill_value=""
    )
    inside, reasons = _place(named, source, genome, covered, implied, None)
    pairs = inside[["variant", *intervals.COORDINATES]].assign(gene_row=gene_rows_named(inside, genes).astype(np.int32))
    ledger.count("eQTL pairs", len(rows), reasons.value_counts().to_dict())
    if outside := int((pairs["gene_row"] < 0).sum()):
        ledger.notice(f"{source.file.name}: {outside:,} of {len(pairs):,} eQTLs are of genes outside the annotation.")
    return intervals.sort(pairs)
