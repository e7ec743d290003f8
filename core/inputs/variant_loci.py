"""Which variants of a list belong to one locus, and each one's weight there."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.errors import listed
from cislink.core.io.readers.variant_tables import EQUAL_WEIGHTS, WeightColumn
from cislink.core.io.text.layout import MISSING

ONE_SIGNAL = 1.05  # the most that the probabilities of one causal variant sum to, after rounding
_NEXT_LOCUS, _WIDEST_GAP = 1_000_000, 5_000_000
_SET_NUMBER = r"(?i)(?:L|CS|set)?_?\d+(?:\.0)?"  # programs number the sets anew in each region
_NO_SET = [*MISSING, "-1", "-1.0"]
_ANALYSIS = ["sample", "study", "program"]
_GROUPING = ["trait", "phenotype", *_ANALYSIS, "region", "credible_set"]


@dataclass(frozen=True)
class Weighted:
    variants: pd.DataFrame  # the rows without repeats, with `trait`, `locus` and `weight`
    column: str  # that gave the weights, or EQUAL_WEIGHTS
    statement: str


def _cleaned(rows: pd.DataFrame) -> pd.DataFrame:
    """With every column that can group them, empty where it says nothing."""
    blank = pd.Series("", rows.index, "str")
    texts = {name: rows.get(name, blank).fillna("") for name in (*_GROUPING, "gene", "gene_id", "allele", "identifier")}
    for column in "region", "credible_set":
        texts[column] = texts[column].mask(texts[column].isin(_NO_SET), "")
    # Hail calls a variant's own position its locus.
    regions = texts["region"].head(100)
    if "credible_set" in rows and regions.is_unique and regions.str.fullmatch(r"[\w.]+:\d+").all():
        texts["region"] = blank
    # One variant may have several rsIDs, and one position several alleles.
    texts["identifier"] = texts["identifier"].mask(texts["identifier"].isin(MISSING), rows["variant"])
    return rows.assign(**texts)


def _numbered(rows: pd.DataFrame, columns: list[str]) -> pd.Series:
    return rows.groupby(columns, dropna=False, sort=False, observed=True).ngroup()


def _overfull(rows: pd.DataFrame, group: pd.Series) -> pd.Series:
    """For each row, whether its group has more probability than one signal has. Without any, it may."""
    if "probability" not in rows:
        return pd.Series(True, rows.index)
    is_repeat = pd.concat([group, rows["site"]], axis=1).duplicated()
    return rows["probability"].mask(is_repeat).groupby(group).transform("sum") > ONE_SIGNAL


def _split_at_gaps(rows: pd.DataFrame, group: pd.Series, widest_gap: pd.Series) -> pd.Series:
    """New group numbers. A row without a position stays with the last part of its group."""
    located = rows["start"].notna()
    axis = intervals.on_one_axis(rows.fillna({"start": 0}), "start", intervals.chromosomes_of(rows))
    order = np.lexsort((axis, ~located, group))
    is_far = (np.diff(axis[order], prepend=0) > widest_gap.to_numpy()[order]) & located.to_numpy()[order]
    starts_locus = is_far | (np.diff(group.to_numpy()[order], prepend=-1) != 0)
    return pd.Series(np.cumsum(starts_locus), rows.index[order]).reindex(rows.index)


def _with_loci(rows: pd.DataFrame, has_sets: bool) -> pd.DataFrame:
    """The rows without repeats, with a `locus_number`. They come strongest first, so the strongest repeat stays."""
    in_set, in_region = rows["credible_set"] != "", rows["region"] != ""
    is_grouped = in_set if has_sets else in_region
    alone = ~is_grouped & ("probability" not in rows)  # probabilities are always of some locus
    rows = rows.assign(alone=alone, lone_site=rows["site"].where(alone, -1))
    rows.loc[alone, ["phenotype", *_ANALYSIS, "region"]] = ""
    group = _numbered(rows, [*_GROUPING, "lone_site"])
    if "probability" in rows:
        # A column of genes may only annotate the variants. It names the eQTLs' genes if the sums demand it.
        gene = rows["gene"].mask(rows["gene"] == "", rows["gene_id"]).where(in_set | (rows["gene_id"] != ""), "")
        rows["phenotype"] = rows["phenotype"].mask((rows["phenotype"] == "") & _overfull(rows, group), gene)
        group = _numbered(rows, _GROUPING)
    has_own_name = in_region | (in_set & ~rows["credible_set"].str.fullmatch(_SET_NUMBER))
    may_be_several = ~has_own_name & _overfull(rows, group)
    widest_gap = may_be_several.map({True: _NEXT_LOCUS, False: _WIDEST_GAP})
    return rows.assign(locus_number=_split_at_gaps(rows, group, widest_gap)).drop_duplicates(["locus_number", "site"])


def _locus_names(rows: pd.DataFrame, has_sets: bool) -> pd.Series:
    """The file's own name for each row's locus. The strongest variant stands in for a region that it does not name."""
    loci = rows.drop_duplicates("locus_number").set_index("locus_number")
    sets, regions = loci["credible_set"], loci["region"]
    is_number = sets.str.fullmatch(r"\d+(?:\.0)?")
    sets = sets.mask(is_number, "set " + sets.str.removesuffix(".0"))
    if has_sets:
        sets = sets.mask((sets == "") & ~loci["alone"], "outside sets")
    needs_place = (regions == "") & (loci["phenotype"] == "") & (is_number | (loci["credible_set"] == ""))
    regions = regions.mask(needs_place, loci["variant"])
    regions = regions.mask(regions.str.fullmatch(r"\d+"), "locus " + regions)
    analyses = [loci[column] for column in _ANALYSIS if loci[column].nunique() > 1]
    names = loci["phenotype"].str.cat([regions, sets, *analyses], sep=" ").str.replace(" +", " ", regex=True)
    names = names.str.strip().str.replace(r"^(\S+) (\1.+)", r"\2", regex=True)  # a set named after its region
    shared = pd.concat([loci["trait"], names], axis=1).duplicated(keep=False)
    names = names.mask(shared, names + " near " + loci["variant"])
    rank = names.groupby([loci["trait"], names]).cumcount()
    names = names.mask(rank > 0, names + " (" + (rank + 1).astype("str") + ")")
    return rows["locus_number"].map(names)


def _grouped(rows: pd.DataFrame, column: WeightColumn | None, has_sets: bool) -> pd.DataFrame:
    if column is None:
        return _with_loci(rows.sort_values(["start", "variant"]), has_sets)
    measure = "r2" if column.kind == "r2" else "probability"
    rows = rows.assign(**{measure: column.values}).sort_values([measure, "start"], ascending=[False, True])
    if measure == "r2" and not has_sets and (rows["region"] == "").all():  # the proxies of one lead variant
        rows["region"] = rows["variant"].iloc[0]
    return _with_loci(rows, has_sets)


def _behave_as_probabilities(loci: pd.DataFrame) -> bool:
    """Those of a credible set sum to about 1. Those of a region sum to its few signals, and most are small."""
    values = loci["probability"]
    sums = values.groupby(loci["locus_number"]).sum()
    fills_sets = len(loci) >= 2 * len(sums) and sums.between(0.85, ONE_SIGNAL).mean() > 0.75
    fills_regions = 0.5 <= sums.median() <= 10 and values.median() < 0.1 and values.max() > 0.9
    return bool(fills_sets or fills_regions)


def _is_linkage(rows: pd.DataFrame) -> bool:
    """Over several chromosomes and with no lead named, an r² is the fit of an association or an imputation."""
    is_grouped = (rows["region"] != "").any() or (rows["credible_set"] != "").any()
    return bool(is_grouped or rows["chrom"][rows["start"].notna()].nunique() <= 1)


def _likeliest(rows: pd.DataFrame, columns: list[WeightColumn], has_sets: bool) -> WeightColumn | None:
    for kind in "probability", "unknown", "r2":
        for column in (column for column in columns if column.kind == kind and not np.isnan(column.values).all()):
            if kind == "unknown" and not _behave_as_probabilities(_grouped(rows, column, has_sets)):
                continue
            if kind != "r2" or _is_linkage(rows):
                return column
    return None


def _column_words(column: WeightColumn) -> str:
    return f"column {column.name}" if column.name.isdecimal() else f"column '{column.name}'"


def _statement(column: WeightColumn | None, columns: list[WeightColumn]) -> str:
    if column is None:
        statement = "The variants of a locus have equal weights"
    elif column.kind == "r2":
        statement = f"The weights are each variant's share of its locus's r², from {_column_words(column)}"
    else:
        statement = f"The weights are the probabilities in {_column_words(column)}"
    if column is not None and column.kind == "unknown":
        statement += ", to judge by their sums at each locus"
    if others := [_column_words(other) for other in columns if other is not column]:
        statement += f". Also between 0 and 1, and not used: {listed(others)}"
    return f"{statement}."


def weighted(rows: pd.DataFrame, columns: list[WeightColumn], weights: str | None = None) -> Weighted:
    """A variant's weight is its posterior probability; or else its share of its locus, by r² if that is given.

    `weights` is the user's choice, whose column the reader has put first.
    """
    has_sets = "credible_set" in rows
    rows = _cleaned(rows)
    rows["site"] = _numbered(rows, ["identifier", "chrom", "start", "end", "allele"])
    if weights is None:
        column = _likeliest(rows, columns, has_sets)
    else:
        column = None if weights == EQUAL_WEIGHTS else columns[0]
    loci = _grouped(rows, column, has_sets)
    if "probability" in loci:
        weight = loci["probability"].clip(upper=1)
    else:
        share = loci.get("r2", pd.Series(1.0, loci.index))
        weight = share / share.groupby(loci["locus_number"]).transform("sum")
    variants = loci.assign(locus=_locus_names(loci, has_sets), weight=weight).sort_index()
    return Weighted(variants, column.name if column else EQUAL_WEIGHTS, _statement(column, columns))
