"""A list of variants against the links: which genes they may act on, and in which cell types."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.comparison.ranking import elements_in, rivals
from cislink.core.analysis.enrichment import enriched_sets
from cislink.core.analysis.evidence.at_locus import resolve_variants
from cislink.core.analysis.links import Links
from cislink.core.chromosomes import Chromosomes
from cislink.core.errors import InputError, listed
from cislink.core.inputs.variants import load_variants
from cislink.core.ledger import Ledger
from cislink.core.methods.panel.nearest import nearest_genes
from cislink.core.settings import Source
from cislink.core.study.study import Study

COLUMNS = [
    *("rank", "variant", "gene", "sample", "method", "effect", "score", "weight", "locus_score", "nearest_gene"),
    *("is_nearest", "distance", "chrom", "position", "element_start", "element_end", "trait", "locus", "status"),
]


@dataclass(frozen=True, eq=False)
class VariantList:
    placed: pd.DataFrame  # variant, chrom, start, end, trait, locus, weight
    unplaced: pd.DataFrame  # variant, trait, reason

    @cached_property
    def traits(self) -> pd.Series:
        """The number of placed variants of each trait, largest first."""
        return self.placed["trait"][self.placed["trait"] != ""].value_counts()

    def of_trait(self, trait: str | None) -> "VariantList":
        """The trait of exactly this name, or else all that contain the words, in any letter case."""
        if not trait:
            return self
        names = pd.concat([self.placed["trait"], self.unplaced["trait"]]).drop_duplicates()
        chosen = (
            names[names == trait]
            if (names == trait).any()
            else names[names.str.contains(trait, case=False, regex=False)]
        )
        if chosen.empty:
            raise InputError(f"No trait of the list contains '{trait}'. It has {listed(self.traits.index)}.")
        return VariantList(
            *(each[each["trait"].isin(chosen)].reset_index(drop=True) for each in (self.placed, self.unplaced))
        )


def _covered(study: Study) -> Chromosomes:
    return Chromosomes(study.record.chromosomes)


def read_list(study: Study, source: Source, ledger: Ledger | None = None, content: bytes | None = None) -> VariantList:
    """A file's variants on the study's genome. `content` (UTF-8) stands in for the file's own."""
    resolve = partial(resolve_variants, study)
    return VariantList(
        *load_variants(source, study.genome, _covered(study), ledger or Ledger(), "Variants", content, resolve)
    )


def own_list(study: Study) -> VariantList | None:
    """The study's GWAS variants."""
    variants, unplaced = study.table("evidence.gwas"), study.table("evidence.gwas_unplaced")
    if variants is None or unplaced is None:
        return None
    inside = variants["chrom"].isin(_covered(study).names)
    outside = variants.loc[~inside, ["variant", "trait"]].assign(reason="on a chromosome that the study does not cover")
    return VariantList(variants[inside].reset_index(drop=True), pd.concat([unplaced, outside], ignore_index=True))


def example_positions(study: Study, count: int = 8) -> str:
    """A list to start from: the middles of the elements with the strongest links."""
    result = study.method()
    links = result.pairs[result.called(result.pairs) & ~result.pairs["self_promoter"]].nlargest(20 * count, "score")
    elements = result.elements.take(links["element"].unique()[:count]) if len(links) else result.elements.head(count)
    return "\n".join(f"{each.chrom}:{(each.start + each.end) // 2}" for each in elements.itertuples())


class VariantTargets:
    """One method's links on a list's variants. With a sample, only that sample's active links count."""

    def __init__(self, study: Study, variants: VariantList, links: Links, sample: str | None = None) -> None:
        self.study, self.variants, self.links, self.result, self.sample = study, variants, links, links.result, sample
        self._inside = elements_in(self.result, sample)
        self._variant, self._element = intervals.overlaps(variants.placed, self.result.elements)

    @cached_property
    def in_elements(self) -> np.ndarray:
        """For each placed variant, whether it lies in one of the method's elements, linked or not."""
        return np.bincount(self._variant[self._inside[self._element]], minlength=len(self.variants.placed)) > 0

    @cached_property
    def _nearest(self) -> pd.DataFrame:
        return nearest_genes(self.variants.placed, self.study.genes).rename(columns={"element": "row"})

    def _with_variants(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Rows that name a placed variant by `row`, with its columns and its nearest gene."""
        nearest = self._nearest.drop_duplicates("row").set_index("row")["gene_row"]
        named = self.variants.placed.assign(nearest_gene=self.study.genes["gene"].take(nearest).set_axis(nearest.index))
        return rows.join(named.assign(position=named["start"] + 1).drop(columns=["start", "end"]), on="row")

    @cached_property
    def hits(self) -> pd.DataFrame:
        """A row for each variant and link on it."""
        variant, element = (each[self._inside[self._element]] for each in (self._variant, self._element))
        bounds = (np.searchsorted(self.links.element, element, side) for side in ("left", "right"))
        owner, link = intervals.expand_ranges(*bounds)
        pairs = self.result.pairs[["element", "gene_row", "effect", "score", "distance"]].take(self.links.rows[link])
        places = self.result.elements[["start", "end"]].add_prefix("element_")
        hits = self._with_variants(pairs.assign(row=variant[owner]).join(places, on="element").reset_index(drop=True))
        keys = [pd.MultiIndex.from_frame(each[["row", "gene_row"]].astype(np.int64)) for each in (hits, self._nearest)]
        return hits.assign(gene=self.result.genes["gene"].array[hits["gene_row"]], is_nearest=keys[0].isin(keys[1]))

    @cached_property
    def by_sample(self) -> pd.DataFrame:
        """The hits, once for each sample in which their element is active. `sample` is empty where it is in none."""
        hits, result = self.hits, self.result
        if not result.on_panel:
            return hits.assign(
                sample=result.elements["sample"].astype("str").array[hits["element"]] if result.samples else ""
            )
        if self.sample in result.samples:
            return hits.assign(sample=self.sample)
        states = result.panel.states(hits["element"].to_numpy())
        hit, column = np.nonzero(np.c_[states, ~states.any(axis=1)])
        return hits.take(hit).assign(sample=pd.array([*result.samples, ""], "str")[column]).reset_index(drop=True)

    def table(self) -> pd.DataFrame:
        """Variant × gene × sample in COLUMNS, ranked; then the variants without a link, and the unplaced."""
        rows = self.by_sample.sort_values("score", ascending=False, kind="stable")
        rows = rows.drop_duplicates(["row", "gene_row", "sample"])
        total = rows.groupby(["trait", "locus", "gene_row", "sample"])["weight"].transform("sum", min_count=1)
        rows = rows.assign(locus_score=total.round(12)).sort_values(
            ["locus_score", "weight", "score", "row", "gene_row", "sample"], ascending=[False] * 3 + [True] * 3
        )
        rest = np.setdiff1d(np.arange(len(self.variants.placed)), rows["row"])
        status = np.where(self.in_elements[rest], "in an element without a link", "in no element")
        parts = [
            rows.assign(rank=np.arange(1, len(rows) + 1), status="linked"),
            self._with_variants(pd.DataFrame({"row": rest, "status": status})),
            self.variants.unplaced.assign(status="unplaced: " + self.variants.unplaced["reason"]),
        ]
        whole = dict.fromkeys(["rank", "distance", "position", "element_start", "element_end"], "Int64")
        table = pd.concat(parts, ignore_index=True).assign(method=self.result.name)[COLUMNS]
        return table.astype(whole | {"is_nearest": "boolean", "chrom": "str", "effect": "str"})

    def genes(self) -> pd.DataFrame:
        """A row for each locus and gene: `locus_score` sums the weights of its variants in the gene's elements."""
        keys = ["trait", "locus", "gene_row"]
        best = self.hits.sort_values(["weight", "score"], ascending=False).drop_duplicates(["row", "gene_row"])
        weights = best.groupby(keys)["weight"]
        sums = pd.DataFrame({"locus_score": weights.sum(min_count=1), "variants": weights.size()})
        element = best.drop_duplicates(keys).join(sums, on=keys)
        return element.sort_values(["locus_score", "score"], ascending=False, ignore_index=True)

    def samples_of(self, hits: pd.DataFrame) -> list[list[str]]:
        """For a few hits, the samples in which that variant has a link to that gene."""
        if self.result.on_panel:
            names = np.array(self.result.samples)
            return [names[row].tolist() for row in self.result.panel.states(hits["element"].to_numpy())]
        found = self.by_sample.groupby(["row", "gene_row"])["sample"].unique()
        return [sorted(filter(None, found[key])) for key in zip(hits["row"], hits["gene_row"], strict=True)]

    def gene_sets(self) -> pd.DataFrame:
        """Enrichment of the target genes, against all the genes that the method links."""
        sets = self.study.table("evidence.gene_sets")
        assert sets is not None, "the study has gene sets"
        background = np.unique(self.links.gene_row[self._inside[self.links.element]])
        return enriched_sets(sets, self.hits["gene_row"].unique(), background)


def variant_table(
    study: Study,
    variants: VariantList,
    method: str | None = None,
    sample: str | None = None,
    cutoffs: Mapping[str, float] | None = None,
) -> pd.DataFrame:
    """`VariantTargets.table` of one method, or of each in turn. The unplaced variants stand once, at the end."""
    results = [study.method(method)] if method else rivals(study) or [study.method()]
    results = [result for result in results if sample is None or sample in result.samples] or results[:1]
    if sample is not None:
        results[0].active_in(sample)  # refuses an unknown one
    placed_only = VariantList(variants.placed, variants.unplaced.iloc[:0])
    tables = [
        VariantTargets(
            study, variants if result is results[-1] else placed_only, Links(result, cutoffs), sample
        ).table()
        for result in results
    ]
    table = pd.concat(tables, ignore_index=True)
    table["method"] = table["method"].mask(table["status"].str.startswith("unplaced"), "")
    return table.sort_values("rank", key=pd.Series.isna, kind="stable", ignore_index=True)
