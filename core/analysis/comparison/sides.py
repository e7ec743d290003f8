"""Two or three methods side by side, cut to equal numbers of top links, with the CAPP paper's categories."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.comparison import overlap
from cislink.core.analysis.comparison.ranking import elements_in, located, ranked, rivals
from cislink.core.errors import InputError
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


def _pools(
    study: Study, results: list[MethodResult], sample: str | None, effect: str, cutoffs: Mapping[str, float] | None
) -> list[Side]:
    shared = set.intersection(*(set(intervals.chromosomes_of(result.elements)) for result in results))
    annotated = len(study.genes)
    outside = pd.Index(pd.concat([result.genes["gene"][annotated:] for result in results]).unique())
    sides = []
    for result in results:
        pool = ranked(result, sample, effect, cutoffs if result is results[0] else None)
        keys = np.r_[np.arange(annotated), annotated + outside.get_indexer(result.genes["gene"][annotated:])]
        inside = pool["chrom"].isin(shared)
        links = pool.assign(gene=keys[pool["gene_row"]])[inside]
        sides.append(Side(result.name, result.title, result, links, int(pool["called"][~inside].sum())))
    return sides


def _nearest(study: Study, first: Side) -> Side:
    """As in the paper, the genes nearest to the first method's linked elements."""
    elements = first.links.drop_duplicates(intervals.COORDINATES)
    pairs = nearest_genes(elements, study.genes)
    pairs = pairs.assign(element=elements["element"].to_numpy()[pairs["element"]], score=np.nan, called=True)
    return Side(
        NEAREST, "Nearest gene", first.result, located(first.result, pairs).assign(gene=lambda rows: rows["gene_row"])
    )


def telling_rivals(study: Study, ours: MethodResult, effect: str) -> list[str]:
    """One or two methods worth setting against ours: other programs' links first, then the standard, then the rest."""

    def has_links(result: MethodResult) -> bool:
        return bool((result.called(result.pairs) & (result.pairs["effect"] == effect)).any())

    others = sorted(
        (result for result in rivals(study) if result is not ours),
        key=lambda result: (not result.imported, not result.method.is_standard),
    )
    chosen = list(itertools.islice(filter(has_links, others), 2))
    return [name for name in study.methods if study.method(name) in chosen] or [NEAREST]


class Comparison:
    """The first method is "ours". `top` is the number of links a side; "called" takes each method's own links.

    By default it is the fewest that another method calls. Gene's own promoters are left out. The name "nearest"
    stands for the genes nearest to our elements, and `cutoffs` are the first method's.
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
        pools = _pools(study, [study.method(name) for name in methods if name != NEAREST], sample, effect, cutoffs)
        self.called = {side.name: int(side.links["called"].sum()) for side in pools}
        self.most = min((len(side.links) for side in pools if len(side.links)), default=0)
        first, *others = self.called.values()
        usual = min(filter(None, others), default=first)
        self.top = None if top == "called" else min(top or usual, self.most)
        sides = {}
        for side in pools:
            # A copy, since a view would keep the whole pool in memory.
            links = side.links.iloc[: self.called[side.name] if self.top is None else self.top].copy()
            sides[side.name] = Side(side.name, side.title, side.result, links.reset_index(drop=True), side.elsewhere)
        self.sides = [sides.get(name) or _nearest(study, sides[methods[0]]) for name in methods]

    @cached_property
    def _venns(self) -> dict[str, tuple[list[np.ndarray], np.ndarray]]:
        return {unit: overlap.overlap_of([side.links for side in self.sides], unit) for unit in overlap.UNITS}

    @property
    def masks(self) -> dict[str, list[np.ndarray]]:
        """By unit and side, each link's region of the Venn."""
        return {unit: regions for unit, (regions, _) in self._venns.items()}

    def counts(self, unit: str) -> np.ndarray:
        """Sides by regions of the Venn, for "elements", "genes" or "links". Bit i of a region is side i."""
        return self._venns[unit][1]

    def categories(self, other: int) -> tuple[np.ndarray, np.ndarray]:
        """For each of our links, and each of another side's, its place in CATEGORIES."""

        def shared(side: int, bit: int) -> list[np.ndarray]:
            return [self.masks[unit][side] >> bit & 1 == 1 for unit in ("links", "elements")]

        result = self.sides[0].result
        candidates = result.elements if result.on_panel else result.elements[elements_in(result, self.sample)]
        theirs = self.sides[other]
        on_ours = (result.on_panel and theirs.result.on_panel) or intervals.overlaps_any(theirs.links, candidates)
        return (
            np.select(shared(0, other), [SAME_GENE, OTHER_GENE], OURS_ALONE),
            np.select([*shared(other, 0), on_ours], [SAME_GENE, OTHER_GENE, UNLINKED], NO_ELEMENT),
        )

    def category_table(self, other: int) -> pd.DataFrame:
        """Links and distinct elements of each side in each category. An element may have links in two."""
        rows, codes = [], category_codes(self.effect)
        own = [SAME_GENE, OTHER_GENE, OURS_ALONE], [SAME_GENE, OTHER_GENE, UNLINKED, NO_ELEMENT]
        for side, found, places in zip((self.sides[0], self.sides[other]), self.categories(other), own, strict=True):
            for place in places:
                links = side.links[found == place]
                elements = int((~links.duplicated(intervals.COORDINATES)).sum())
                rows.append((side.name, CATEGORIES[place], codes[place], len(links), elements))
        return pd.DataFrame(rows, columns=["method", "category", "code", "links", "elements"])

    def links_in(self, unit: str, region: int) -> pd.DataFrame:
        """Each side's links whose element, gene or link lies in a region of the Venn, strongest first."""
        parts = []
        for side, mask in zip(self.sides, self.masks[unit], strict=True):
            links = side.links[mask == region]
            named = links.assign(
                method=side.name, rank=links.index + 1, gene=side.result.genes["gene"].array[links["gene_row"]]
            )
            parts.append(named[["method", "rank", *intervals.COORDINATES, "gene", "score", "distance", "called"]])
        return pd.concat(parts).sort_values("rank", kind="stable", ignore_index=True)
