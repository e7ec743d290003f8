"""Support from outside the model: eQTLs on each gene's top pairs, variants by element type, and planted truth."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.comparison import overlap
from cislink.core.analysis.comparison.ranking import located, ranked, rivals
from cislink.core.analysis.comparison.retest import panel_element_of
from cislink.core.analysis.evidence.tested_pairs import BASELINE
from cislink.core.analysis.evidence.variant_enrichment import variants_and_bases
from cislink.core.analysis.links import Links
from cislink.core.methods.pairs import strongest_first
from cislink.core.schema import ELEMENT_TYPES
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

TOP_PAIRS = 10
EQTL_RANGE = (1_000, 1_000_000)
_CURVE_POINTS = 300


def _is_among(pairs: pd.DataFrame, others: pd.DataFrame) -> list[np.ndarray]:
    """For each row of either table, whether the other has its gene on an overlapping interval."""
    tables = [table.assign(gene=table["gene_row"]) for table in (pairs, others)]
    return [mask == 0b11 for mask in overlap.overlap_of(tables, "links")[0]]


def _top_of_each_gene(pairs: pd.DataFrame, method: str) -> pd.DataFrame:
    rank = pairs.groupby(["gene_row", "sample"], observed=True).cumcount() + 1
    return pairs[["element", "gene_row", "sample"]].assign(method=method, rank=rank)[rank <= TOP_PAIRS]


def eqtl_support(study: Study, eqtls: pd.DataFrame) -> pd.DataFrame:
    """For each method, sample and rank within a gene: the pairs, and those whose element holds an eQTL of the gene.

    Only genes with an eQTL count. The baseline ranks the first method's pairs by distance alone.
    """
    eqtls, tops = eqtls[eqtls["gene_row"] >= 0], []
    for number, result in enumerate(rivals(study)):
        for batch in result.pair_batches(eqtls["gene_row"].to_numpy()):
            near = batch[batch["distance"].between(*EQTL_RANGE)].filter(
                ["element", "gene_row", "sample", "effect", "score", "effect_size", "distance"]
            )
            near = near if "sample" in near else near.assign(sample="")
            tops.append(located(result, _top_of_each_gene(strongest_first(near), result.name)))
            if number == 0:
                tops.append(located(result, _top_of_each_gene(near.sort_values("distance", kind="stable"), BASELINE)))
    if not tops:
        return pd.DataFrame({"method": [], "sample": [], "rank": [], "pairs": [], "supported": []})
    top = pd.concat(tops, ignore_index=True).astype({"sample": "str"})
    groups = top.assign(supported=_is_among(top, eqtls)[0]).groupby(["method", "sample", "rank"], sort=False)
    return groups["supported"].agg(pairs="size", supported="sum").reset_index()


def variants_by_element_type(links: Links, variants: pd.DataFrame) -> pd.DataFrame:
    """Distinct variants per Gb in each type of element. `p_value` is Fisher's, for dual against that type."""
    from scipy.stats import fisher_exact

    sites, rows = variants.drop_duplicates(["chrom", "start"]), []
    for code, name in enumerate(ELEMENT_TYPES):
        elements = links.result.elements[links.element_types == code]
        inside, bases = map(int, variants_and_bases(sites, elements))
        rows.append((name, len(elements), bases, inside))
    table = pd.DataFrame(rows, columns=["element_type", "elements", "bases", "variants"])
    cells = np.c_[table["variants"], (table["bases"] - table["variants"]).clip(lower=0)]
    p = [fisher_exact([cells[-1], row]).pvalue if row.any() and cells[-1].any() else np.nan for row in cells[:-1]]
    return table.assign(per_gb=1e9 * table["variants"] / table["bases"].replace(0, np.nan), p_value=[*p, np.nan])


def against_truth(
    study: Study, result: MethodResult, effect: str, cutoffs: Mapping[str, float] | None = None
) -> tuple[dict[str, float], pd.DataFrame]:
    """Precision and recall of a method's links, and their curve down its ranking.

    A method of single cell types is asked only for the planted links that are active in one of them.
    """
    truth = study.table("evidence.truth")
    assert truth is not None, "the study has a truth"
    truth = truth[truth["silences"] == (effect == "silencer")]
    if not result.on_panel and study.has_panel and (own := study.panel.samples["sample"].isin(result.samples)).any():
        element = panel_element_of(study, truth)
        truth = truth[study.panel.states(element)[:, own].any(axis=1) & (element >= 0)]
    pool = ranked(result, None, effect, cutoffs)
    is_true, called = _is_among(pool, truth)[0], int(pool["called"].sum())
    hits = pool[is_true]
    hit, planted = intervals.overlaps(hits, truth)
    same = hits["gene_row"].to_numpy()[hit] == truth["gene_row"].to_numpy()[planted]
    first_ranks = np.sort(pd.Series(hits.index[hit[same]]).groupby(planted[same]).min().to_numpy(np.int64))
    tops = np.unique(np.geomspace(min(10, len(pool)), len(pool), _CURVE_POINTS).round() if len(pool) else [])
    tops = np.r_[called, np.union1d(tops, [called] if called else [])].astype(np.int64)
    correct, found = np.r_[0, np.cumsum(is_true)][tops], np.searchsorted(first_ranks, tops)
    precision, recall = correct / np.where(tops > 0, tops, np.nan), found / (len(truth) or np.nan)
    at_call = {
        "links": called,
        "true": correct[0],
        "planted": len(truth),
        "precision": precision[0],
        "recall": recall[0],
    }
    return at_call, pd.DataFrame({"top": tops, "precision": precision, "recall": recall}).iloc[1:]
