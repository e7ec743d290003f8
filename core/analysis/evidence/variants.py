"""A list of variants against the links: which genes they may act on, and in which cell types."""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal, get_args

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.comparison.ranking import elements_in, if_known, rivals
from cislink.core.analysis.enrichment import enriched_sets
from cislink.core.analysis.evidence.cell_types import cell_type_enrichment, enriched_samples
from cislink.core.analysis.links import Links
from cislink.core.errors import InputError, suggestion
from cislink.core.inputs.variant_loci import ONE_SIGNAL
from cislink.core.inputs.variants import VariantList
from cislink.core.memoize import remembered
from cislink.core.methods.panel.nearest import nearest_genes
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

VariantTable = Literal["variants", "genes", "cell-types", "gene-sets"]
VARIANT_COLUMNS = [
    *("rank", "variant", "gene", "sample", "method", "effect", "score", "weight", "locus_score", "nearest_gene"),
    *("is_nearest", "distance", "chrom", "position", "element_start", "element_end", "trait", "locus", "status"),
]
GENE_COLUMNS = [
    *("gene", "locus", "locus_rank", "locus_score", "variant", "variants", "nearest_gene", "is_nearest", "samples"),
    *("method", "effect", "score", "called", "trait", "chrom", "position", "element_start", "element_end"),
]
_LOCUS = ["trait", "locus"]
_LIKELY_VARIANT = 0.1  # of the highest weight at its locus
_MOST_POOLED_SAMPLES = 5


@remembered(1)
def _with_near_misses(result: MethodResult) -> Links | None:
    """Every stored pair of a method whose score is a probability, and whose rule asks for nothing else."""
    if not result.method.score_is_probability or any(cutoff.column != "score" for cutoff in result.rule):
        return None
    return Links(result, {cutoff.key: cutoff.loosest for cutoff in result.rule})


@remembered(2)
def _scores_in_all_samples(links: Links, places: tuple[int, ...]) -> np.ndarray:
    """It reads every sample's scores, and the near misses are the same at every threshold."""
    return links.scores_by_sample(np.array(places, int))


class VariantTargets:
    """One method's links on a list's variants. With a sample or group, only its active links count.

    Where the score is a probability, pairs under the threshold count by theirs too, and are not `called`.
    """

    def __init__(self, study: Study, variants: VariantList, links: Links, sample: str | None = None) -> None:
        self.study, self.variants, self.links, self.result = study, variants, links, links.result
        self.sample = if_known(self.result, sample)
        near_misses = _with_near_misses(self.result)
        self._counted = links if near_misses is None else near_misses
        row, element = intervals.overlaps(variants.placed, self.result.elements)
        is_active = elements_in(self.result, self.sample)[element]
        self._row, self._element = row[is_active], element[is_active]

    @property
    def rows_in_elements(self) -> np.ndarray:
        """The placed rows that lie in one of the method's elements, linked or not."""
        return np.unique(self._row)

    @cached_property
    def _nearest(self) -> pd.DataFrame:
        return nearest_genes(self.variants.placed, self.study.genes).rename(columns={"element": "row"})

    @cached_property
    def _described(self) -> pd.DataFrame:
        """The placed rows, with what the tables say of each."""
        placed, nearest = self.variants.placed, self._nearest.drop_duplicates("row")
        by_locus = placed.groupby(_LOCUS)["weight"]
        return placed.drop(columns=["start", "end"]).assign(
            position=placed["start"] + 1,
            nearest_gene=self.study.genes["gene"].take(nearest["gene_row"]).set_axis(nearest["row"]),
            locus_number=by_locus.ngroup(),
            several_signals=by_locus.transform("sum") > ONE_SIGNAL,
            is_likely=~(placed["weight"] < _LIKELY_VARIANT * by_locus.transform("max")),
        )

    def _called(self, rows: pd.DataFrame) -> np.ndarray | bool:
        return self._counted is self.links or self.result.called(rows[["score"]], self.links.cutoffs)

    @cached_property
    def hits(self) -> pd.DataFrame:
        """A row for each variant and pair on it. `row` is the placed variant's, and `link` the pair's place."""
        counted = self._counted
        first, stop = (np.searchsorted(counted.element, self._element, side) for side in ("left", "right"))
        overlap, link = intervals.expand_ranges(first, stop)
        pairs = self.result.pairs[["element", "gene_row", "effect", "score", "distance"]].take(counted.rows[link])
        hits = pairs.assign(row=self._row[overlap], link=link).reset_index(drop=True)
        if self.sample is not None:
            hits = hits.assign(score=counted.scores_in(self.sample)[link])
            hits = hits[counted.active_in(self.sample)[link]].reset_index(drop=True)
        hits["called"] = self._called(hits)
        hits = hits.join(self.result.elements[["start", "end"]].add_prefix("element_"), on="element")
        keys, nearest = (
            pd.MultiIndex.from_frame(rows[["row", "gene_row"]].astype(int)) for rows in (hits, self._nearest)
        )
        named = hits.assign(gene=self.result.genes["gene"].array[hits["gene_row"]], is_nearest=keys.isin(nearest))
        return named.join(self._described, on="row")

    @cached_property
    def _by_sample(self) -> pd.DataFrame:
        """Each variant, gene and sample with a link, by falling score there. `sample` is empty if none has the link."""
        if self.sample is None:
            samples, scores = self.result.samples, _scores_in_all_samples(self._counted, tuple(self.hits["link"]))
        else:
            samples = self.result.members(self.sample)
            scores = self._counted.scores_by_sample(self.hits["link"].to_numpy(), samples)
        in_no_sample = np.isnan(scores).all(axis=1)
        scores = np.c_[scores, np.where(in_no_sample, self.hits["score"], np.nan)]
        hit, column = np.nonzero(np.c_[~np.isnan(scores[:, :-1]), in_no_sample])
        linked = self.hits.take(hit).assign(sample=pd.array([*samples, ""], "str")[column], score=scores[hit, column])
        linked = linked.sort_values("score", ascending=False, kind="stable", ignore_index=True)
        return linked.assign(called=self._called(linked)).drop_duplicates(["row", "gene_row", "sample"])

    def _locus_scores(self, hits: pd.DataFrame, keys: list[str]) -> pd.Series:
        """For each hit, the chance that a causal variant of its locus acts on the gene, over the hits with its keys.

        A variant's own chance p is its weight, times the link's score if that is a probability. The variants of one
        signal exclude each other, so their chances add. Where a locus has several signals and does not tell them
        apart, they count as independent: 1 - Π(1 - p).
        """
        chance = hits["weight"] * hits["score"] if self.result.method.score_is_probability else hits["weight"]
        group = hits.groupby(keys, observed=True).ngroup()
        of_one_signal = chance.groupby(group).transform("sum", min_count=1).clip(upper=1)
        of_several = 1 - (1 - chance).groupby(group).transform("prod", min_count=1)
        return of_one_signal.mask(hits["several_signals"], of_several).round(12)

    def table(self) -> pd.DataFrame:
        """Variant × gene × sample in VARIANT_COLUMNS, ranked; then the placed variants without a link."""
        linked = self._by_sample
        linked = linked.assign(locus_score=self._locus_scores(linked, ["locus_number", "gene_row", "sample"]))
        falling, rising = ["locus_score", "weight", "score"], ["row", "gene_row", "sample"]
        linked = linked.sort_values(falling + rising, ascending=[False, False, False, True, True, True])
        unlinked = self._described.drop(linked["row"].unique())
        status = np.where(unlinked.index.isin(self._row), "in an element without a link", "in no element")
        linked["status"] = np.where(linked["called"], "linked", "under the threshold")
        parts = [linked.assign(rank=np.arange(1, len(linked) + 1)), unlinked.assign(status=status)]
        return _in_variant_columns(pd.concat(parts, ignore_index=True).assign(method=self.result.name))

    @cached_property
    def genes(self) -> pd.DataFrame:
        """A row for each locus and gene, with its likeliest variant: GENE_COLUMNS but for `samples`, and more."""
        keys = ["locus_number", "gene_row"]
        hits = self.hits.sort_values(["weight", "score"], ascending=False).drop_duplicates(["row", "gene_row"])
        hits = hits.assign(
            locus_score=self._locus_scores(hits, keys),
            variants=hits.groupby(keys)["row"].transform("size"),
            called=hits.groupby(keys)["called"].transform("any"),
            method=self.result.name,
        )
        genes = hits.drop_duplicates(keys).sort_values(["locus_score", "score"], ascending=False, ignore_index=True)
        ranks = genes.groupby("locus_number")["locus_score"].rank(method="min", ascending=False)
        return genes.assign(locus_rank=ranks.astype("Int64"))

    def with_samples(self, genes: pd.DataFrame) -> pd.DataFrame:
        """Rows of `genes` in GENE_COLUMNS. `samples` are those where the variant's pair with the gene counts."""
        keys = ["row", "gene_row"]
        linked = self._by_sample[[*keys, "sample"]].merge(genes[keys].assign(place=np.arange(len(genes))))
        samples: list[list[str]] = [[] for _ in range(len(genes))]
        for place, sample in zip(linked["place"].tolist(), linked["sample"].tolist(), strict=True):
            samples[place].append(sample)
        return genes.assign(samples=pd.array([", ".join(names) for names in samples], "str"))[GENE_COLUMNS]

    @cached_property
    def cell_types(self) -> pd.DataFrame:
        return cell_type_enrichment(self.study, self.variants.placed, self.result)

    @cached_property
    def gene_set_samples(self) -> list[str]:
        """Whose links give the gene sets: the chosen sample's, or the enriched cell types'. With none, all count."""
        if self.sample is not None:
            return [self.sample]
        enriched = [sample for sample in enriched_samples(self.cell_types) if sample in self.result.samples]
        return enriched[:_MOST_POOLED_SAMPLES]

    def gene_sets(self) -> pd.DataFrame:
        """Enrichment of the likely variants' target genes, against all that the method links in the same samples."""
        sets = self.study.table("evidence.gene_sets")
        if sets is None:
            raise InputError(f"{self.study.folder}: has no gene sets. Give `gene_sets` under [evidence].")
        is_active = self.links.active_in(self.gene_set_samples or None)
        linked_pairs, linked_genes = self.links.rows[is_active], self.links.gene_row[is_active]
        is_target = np.isin(self._counted.rows[self.hits["link"]], linked_pairs) & self.hits["is_likely"]
        table = enriched_sets(sets, self.hits["gene_row"][is_target].unique(), np.unique(linked_genes))
        return table.assign(method=self.result.name, samples=", ".join(self.gene_set_samples))


def _in_variant_columns(rows: pd.DataFrame) -> pd.DataFrame:
    whole = dict.fromkeys(["rank", "distance", "position", "element_start", "element_end"], "Int64")
    texts = dict.fromkeys(["gene", "sample", "effect", "nearest_gene", "chrom", "locus"], "str")
    return rows.reindex(columns=VARIANT_COLUMNS).astype(whole | texts | {"is_nearest": "boolean"})


def with_unplaced(tables: list[pd.DataFrame], variants: VariantList) -> pd.DataFrame:
    """Methods' `VariantTargets.table` as one: the linked rows, the unlinked, and the unplaced variants once."""
    unplaced = variants.unplaced.assign(method="", status="unplaced: " + variants.unplaced["reason"])
    table = pd.concat([*tables, _in_variant_columns(unplaced)], ignore_index=True)
    return table.sort_values("rank", key=pd.Series.isna, kind="stable", ignore_index=True)


def variant_table(
    study: Study,
    variants: VariantList,
    table: str = "variants",
    method: str | None = None,
    sample: str | None = None,
    cutoffs: Mapping[str, float] | None = None,
) -> pd.DataFrame:
    """One of the tables of `cislink variants`: for one method, or for each that has the sample in turn."""
    if table not in get_args(VariantTable):
        raise InputError(f"There is no table '{table}' of variants. {suggestion(table, get_args(VariantTable))}")
    if table == "cell-types":
        return cell_type_enrichment(study, variants.placed, study.method(method))
    results = [study.method(method)] if method else rivals(study) or [study.method()]
    if sample is not None:
        results = [result for result in results if result.knows(sample)] or results[:1]
        results[0].members(sample)  # refuses an unknown one
    targets = [VariantTargets(study, variants, Links(result, cutoffs), sample) for result in results]
    if table == "genes":
        return pd.concat([one.with_samples(one.genes) for one in targets], ignore_index=True)
    if table == "gene-sets":
        return pd.concat([one.gene_sets() for one in targets], ignore_index=True)
    return with_unplaced([one.table() for one in targets], variants)
