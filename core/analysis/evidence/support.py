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
_MOST_SAMPLES_RESCORED = 4


def _is_among(pairs: pd.DataFrame, others: pd.DataFrame) -> list[np.ndarray]:
    """For each row of either table, whether the other has its gene on an overlapping interval."""
    tables = [table.assign(gene=table["gene_row"]) for table in (pairs, others)]
    return [mask == 0b11 for mask in overlap.overlap_of(tables, "links")[0]]


def _top_of_each_gene(pairs: pd.DataFrame, method: str) -> pd.DataFrame:
    rank = pairs.groupby(["gene_row", "sample"], observed=True).cumcount() + 1
    return pairs[["element", "gene_row", "sample"]].assign(method=method, rank=rank)[rank <= TOP_PAIRS]


def _samples_to_score(result: MethodResult, named: list[str]) -> list[str] | None:
    """The eQTLs' own samples; or else a few of the method's, since each must be scored again. None for a static one."""
    if result.on_panel or not result.samples:
        return None
    spread = result.samples[:: -(-len(result.samples) // _MOST_SAMPLES_RESCORED)]
    return [name for name in named if name in result.samples] or spread


def eqtl_support(study: Study, eqtls: pd.DataFrame, samples: list[str]) -> pd.DataFrame:
    """For each method, sample and rank within a gene: the pairs, and those whose element holds an eQTL of the gene.

    Only genes with an eQTL count. The baseline ranks the first method's pairs by distance alone.
    """
    eqtls, tops = eqtls[eqtls["gene_row"] >= 0], []
    for number, result in enumerate(rivals(study)):
        for batch in result.pair_batches(eqtls["gene_row"].to_numpy(), _samples_to_score(result, samples)):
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
    if not result.on_panel and study.has_panel:
        is_scored = study.panel.samples["sample"].isin(result.samples).to_numpy()
        if is_scored.any():
            element = panel_element_of(study, truth)
            truth = truth[study.panel.states(element)[:, is_scored].any(axis=1) & (element >= 0)]
    ranking = ranked(result, None, effect, cutoffs)
    is_true, called = _is_among(ranking, truth)[0], int(ranking["called"].sum())
    hits = ranking[is_true]
    hit, planted = intervals.overlaps(hits, truth)
    same_gene = hits["gene_row"].to_numpy()[hit] == truth["gene_row"].to_numpy()[planted]
    # Several elements may meet one planted link, which is then recalled by the first.
    first_ranks = np.sort(pd.Series(hits.index[hit[same_gene]]).groupby(planted[same_gene]).min().to_numpy(np.int64))
    longest = max(len(ranking), 1)
    spaced = np.geomspace(min(10, longest), longest, _CURVE_POINTS).round().clip(max=len(ranking))
    tops = np.union1d(spaced, [called]).astype(np.int64)
    correct, recalled = np.r_[0, np.cumsum(is_true)][tops], np.searchsorted(first_ranks, tops)
    curve = pd.DataFrame(
        {
            "top": tops,
            "precision": correct / np.where(tops > 0, tops, np.nan),
            "recall": recalled / (len(truth) or np.nan),
        }
    )
    place = int(np.searchsorted(tops, called))
    counts = {"links": called, "true": correct[place], "planted": len(truth)}
    return counts | curve.loc[place, ["precision", "recall"]].to_dict(), curve[tops > 0]
