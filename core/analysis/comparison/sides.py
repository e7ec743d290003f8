"""Two or three methods side by side, cut to equal numbers of top links, with the CAPP paper's categories."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.comparison import overlap
from cislink.core.analysis.comparison.ranking import contenders, elements_in, located, rivals, strongest
from cislink.core.errors import InputError
from cislink.core.memoize import remembered
from cislink.core.methods.panel.nearest import nearest_genes
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

NEAREST = "nearest"
SAME_GENE, OTHER_GENE, UNLINKED, NO_ELEMENT, OURS_ALONE = range(5)
CATEGORIES = ["same gene", "other gene", "on an unlinked element", "on no element", "ours alone"]


def category_codes(effect: str) -> list[str]:
    """The paper's names for CATEGORIES."""
    letter = effect[0].upper()
    return [f"{letter}Ro-Gm", f"{letter}Ro-Gnm", f"{letter}Rno-Co", "CRno", f"{letter}Rno"]


@dataclass(frozen=True)
class Side:
    name: str
    title: str
    result: MethodResult  # whose elements and genes the links refer to
    links: pd.DataFrame  # chrom, start, end, element, gene_row, gene (a key shared by all sides), score, called
    elsewhere: int = 0  # its links on chromosomes that another side does not cover


@remembered(1)
def _chromosomes(result: MethodResult) -> set[str]:
    return set(intervals.chromosomes_of(result.elements))


def _on_chromosomes(result: MethodResult, pairs: pd.DataFrame, chromosomes: set[str]) -> tuple[pd.DataFrame, int]:
    """The pairs that lie on them, and how many links do not."""
    if _chromosomes(result) <= chromosomes:
        return pairs, 0
    is_covered = result.elements["chrom"].isin(chromosomes).to_numpy()[pairs["element"]]
    return pairs[is_covered], int(pairs["called"][~is_covered].sum())


def _gene_keys(study: Study, results: list[MethodResult]) -> list[np.ndarray]:
    """For each method, a key for each of its genes. Those outside the annotation are matched by name."""
    annotated = len(study.genes)
    names = [result.genes["gene"][annotated:] for result in results]
    unannotated = pd.Index(pd.concat(names).unique())
    return [np.r_[np.arange(annotated), annotated + unannotated.get_indexer(extra)] for extra in names]


def _nearest(study: Study, first: Side) -> Side:
    """As in the paper, the genes nearest to the first method's linked elements."""
    identity = ["element"] if first.result.shares_all_elements else intervals.COORDINATES
    elements = first.links[[*intervals.COORDINATES, "element"]].drop_duplicates(identity)
    along_genome = np.argsort(elements["element"].to_numpy())  # in which order the search is several times faster
    pairs = nearest_genes(elements.take(along_genome), study.genes)
    rank = along_genome[pairs["element"]]
    pairs = pairs.assign(element=elements["element"].to_numpy()[rank], score=np.nan, called=True)
    links = located(first.result, pairs.take(np.argsort(rank * len(study.genes) + pairs["gene_row"].to_numpy())))
    return Side(NEAREST, "Nearest gene", first.result, links.assign(gene=links["gene_row"]))


@remembered(16)
def usual_rivals(study: Study, ours: MethodResult, effect: str, sample: str | None = None) -> list[str]:
    """One or two methods worth setting against ours: other programs' links first, then the standard, then the rest."""

    def is_comparable(result: MethodResult) -> bool:
        if sample is not None and result.samples and not result.knows(sample):
            return False
        return bool((result.called(result.pairs) & (result.pairs["effect"] == effect)).any())

    others = sorted(
        (result for result in rivals(study) if result is not ours),
        key=lambda result: (not result.imported, not result.method.is_standard),
    )
    chosen = list(itertools.islice(filter(is_comparable, others), 2))
    return [result.name for result in study.results if result in chosen] or [NEAREST]


class Comparison:
    """The first method is "ours", and `cutoffs` are its own. Genes' own promoters are left out.

    By default each side is cut to the fewest links that any of them calls. `top` asks for another number, which may
    reach into a method's uncalled pairs, or with "called" for all of each method's links. The name "nearest" stands
    for the genes nearest to our elements.
    """

    def __init__(
        self,
        study: Study,
        methods: Sequence[str],
        sample: str | None = None,
        effect: str = "enhancer",
        top: int | Literal["called"] | None = None,
        cutoffs: Mapping[str, float] | None = None,
    ) -> None:
        if not 2 <= len(set(methods)) == len(methods) <= 3 or methods[0] == NEAREST:
            raise InputError("Compare two or three different methods. The nearest gene cannot be the first.")
        self.study, self.sample, self.effect = study, sample, effect
        self.top_asked = top if isinstance(top, int) else None
        results = [study.method(name) for name in methods if name != NEAREST]
        covered = set.intersection(*map(_chromosomes, results))
        pools, elsewhere = {}, {}
        for result in results:
            limits = cutoffs if result is results[0] else None
            pool = contenders(result, sample, effect, limits, called_only=self.top_asked is None)
            pools[result], elsewhere[result] = _on_chromosomes(result, pool, covered)
        self.called = {result.name: int(pool["called"].sum()) for result, pool in pools.items()}
        sizes = {result: len(pool) for result, pool in pools.items()}
        shortest = min(filter(sizes.get, results), key=sizes.__getitem__, default=results[0])
        self.shortest_title = shortest.title
        self.top = None if top == "called" else min(self.top_asked or sizes[shortest], sizes[shortest])
        cut = {}
        for result, gene_keys in zip(results, _gene_keys(study, results), strict=True):
            links = strongest(result, pools[result], self.top)
            links["gene"] = gene_keys[links["gene_row"]]
            cut[result.name] = Side(result.name, result.title, result, links, elsewhere[result])
        self.sides = [cut.get(name) or _nearest(study, cut[methods[0]]) for name in methods]

    @property
    def titles(self) -> list[str]:
        return [side.title for side in self.sides]

    @remembered(len(overlap.UNITS))
    def _venn(self, unit: str) -> tuple[list[np.ndarray], np.ndarray]:
        return overlap.overlap_of([side.links for side in self.sides], unit)

    def regions(self, unit: str) -> list[np.ndarray]:
        """For each side, each link's region of the Venn of "elements", "genes" or "links". Bit i stands for side i."""
        return self._venn(unit)[0]

    def counts(self, unit: str) -> np.ndarray:
        """Sides by regions of that Venn."""
        return self._venn(unit)[1]

    def _shared(self, side: int, other: int) -> list[np.ndarray]:
        """For each link of a side, whether the other has the link, and whether it links the element at all."""
        return [(self.regions(unit)[side] & (1 << other)) > 0 for unit in ("links", "elements")]

    def _on_our_element(self, theirs: Side) -> np.ndarray:
        """For each of their links, whether we have an element there, linked or not."""
        ours = self.sides[0].result
        if ours.on_panel and theirs.result.on_panel:
            return np.ones(len(theirs.links), bool)
        candidates = ours.elements[intervals.COORDINATES]
        if not ours.on_panel:
            candidates = candidates[elements_in(ours, self.sample)]
        linked, of_link = np.unique(theirs.links["element"].to_numpy(), return_inverse=True)
        return intervals.overlaps_any(theirs.result.elements[intervals.COORDINATES].take(linked), candidates)[of_link]

    @remembered(2)
    def categories(self, other: int) -> tuple[np.ndarray, np.ndarray]:
        """For each of our links, and each of another side's, its place in CATEGORIES."""
        on_our_element = self._on_our_element(self.sides[other])
        return (
            np.select(self._shared(0, other), [SAME_GENE, OTHER_GENE], OURS_ALONE),
            np.select([*self._shared(other, 0), on_our_element], [SAME_GENE, OTHER_GENE, UNLINKED], NO_ELEMENT),
        )

    def category_table(self, other: int) -> pd.DataFrame:
        """Links and distinct elements of each side in each category. An element may have links in two."""
        rows, codes = [], category_codes(self.effect)
        possible = [SAME_GENE, OTHER_GENE, OURS_ALONE], [SAME_GENE, OTHER_GENE, UNLINKED, NO_ELEMENT]
        sides = self.sides[0], self.sides[other]
        for side, of_links, categories in zip(sides, self.categories(other), possible, strict=True):
            for category in categories:
                links = side.links.loc[of_links == category, intervals.COORDINATES]
                elements = len(links.drop_duplicates())
                rows.append((side.name, CATEGORIES[category], codes[category], len(links), elements))
        return pd.DataFrame(rows, columns=["method", "category", "code", "links", "elements"])

    def members_of(self, unit: str, region: int) -> pd.DataFrame:
        """What a region of a Venn counts, strongest first: each element, gene or link by its best link.

        `links` is how many it has. A gene stands once, and an element or link once for each method, in its own bounds.
        """
        parts = []
        for side, regions in zip(self.sides, self.regions(unit), strict=True):
            links = side.links[regions == region]
            names = side.result.genes["gene"].array[links["gene_row"]]
            parts.append(links.assign(method=side.name, rank=links.index + 1, gene_key=links["gene"], gene=names))
        links = pd.concat(parts).sort_values("rank", kind="stable", ignore_index=True)
        columns = ["method", "rank", *intervals.COORDINATES, "gene", "score", "distance", "called"]
        if unit == "links":
            return links[columns]
        keys = ["gene_key"] if unit == "genes" else ["method", *intervals.COORDINATES]
        links["links"] = links.groupby(keys, observed=True)["rank"].transform("size")
        return links.drop_duplicates(keys, ignore_index=True)[[*columns, "links"]]
