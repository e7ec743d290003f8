"""The arcs of one locus: the chosen method's, a second method's, and each stacked sample's."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from cislink.components.figures.arc_track import (
    CHOSEN,
    OTHER_GENE,
    THE_GENE,
    ArcStyle,
    arc_track,
    as_arcs,
    as_marks,
    reach_in_view,
)
from cislink.components.figures.theme import plain
from cislink.components.figures.tracks import Track, message, sample_heading, small
from cislink.core.analysis import stack, window
from cislink.core.analysis.links import Links
from cislink.core.analysis.locus import locus_links
from cislink.core.analysis.open_locus import OpenLocus
from cislink.core.analysis.selection import Selection
from cislink.core.analysis.stack import StackRow
from cislink.core.numbers import counted

_ROW_GAP = 10


def _method_label(links: Links, sample: str | None) -> str:
    """The method, and whose links these are: two methods seldom have the same samples."""
    samples = [sample] if sample else links.result.samples
    whose = ", ".join(samples) if 0 < len(samples) < 3 else "all samples"
    return f"{plain(links.result.title, 15)}<br>{small(plain(whose, 18))}"


class LinkTracks:
    """The `marked` pair is drawn darkest. `remarks` gathers what the tracks leave out."""

    def __init__(self, opened: OpenLocus, marked: Selection | None, other_genes: bool, remarks: list[str]) -> None:
        self._opened, self._marked, self._other_genes, self._remarks = opened, marked, other_genes, remarks
        self._links, self._region = opened.links, opened.locus.region
        self._style = ArcStyle(window.score_breaks(opened.links), opened.links.result.score_label)

    def _emphasised(self, links: pd.DataFrame) -> np.ndarray:
        if (gene_row := self._opened.gene_row) is None:
            return as_arcs(links, THE_GENE)
        arcs = as_arcs(links, np.where(links["gene_row"] == gene_row, THE_GENE, OTHER_GENE))
        return arcs if self._other_genes else arcs[arcs["emphasis"] == THE_GENE]

    @cached_property
    def arcs(self) -> np.ndarray:
        """The chosen method's."""
        arcs, pair = self._emphasised(self._opened.shown), self._marked
        if pair:
            arcs["emphasis"][(arcs["element"] == pair.element) & (arcs["gene_row"] == pair.gene_row)] = CHOSEN
        return arcs

    @cached_property
    def _all_marks(self) -> np.ndarray:
        return as_marks(window.elements_in(self._links.result, self._region))

    def _track(self, arcs: np.ndarray, marks: np.ndarray, label: str, style: ArcStyle) -> Track:
        if len(arcs) > style.most_arcs:
            self._remarks.append(f"A track draws its {style.most_arcs} strongest.")
        return arc_track(arcs, marks, self._region, label, style)

    def of_method(self, height: int, is_labelled: bool) -> Track:
        sample, result = self._opened.sample, self._links.result
        marks = as_marks(window.elements_in(result, self._region, result.members(sample) if sample else None))
        label = _method_label(self._links, sample) if is_labelled else ""
        return self._track(self.arcs, marks, label, replace(self._style, height=height, sample=sample))

    def of_other_method(self, other: Links) -> Track:
        sample = self._opened.sample if other.result.knows(self._opened.sample) else None
        samples = other.result.members(sample) if sample else None
        arcs = self._emphasised(locus_links(other, self._opened.locus, samples))
        marks = as_marks(window.elements_in(other.result, self._region, samples))
        return self._track(
            arcs, marks, _method_label(other, sample), ArcStyle(height=76, sample=sample, clickable=False)
        )

    def of_row(self, row: StackRow, height: int, rows: int) -> Track:
        """One of so many `rows`, which share the arcs that a figure can bear."""
        result, label = self._links.result, sample_heading(row.label)
        if len(row.samples) > 1:
            label += "<br>" + small(counted(len(row.samples), "sample"))
        if not (samples := stack.scored_samples(result, row.samples)):
            note = message(f"Not scored by {plain(result.title, 30)}", 0, self._region)
            return Track(label, 28, (-1, 1), [note], gap=_ROW_GAP)
        is_link, scores = stack.scores_among(self._links, samples, self.arcs["stored_row"])
        arcs = self.arcs[is_link]
        arcs["score"], arcs["active"] = scores[is_link], True
        arcs = arcs[np.argsort(-arcs["score"], kind="stable")]
        marks = self._all_marks[np.isin(self._all_marks["element"], window.open_rows(result, self._region, samples))]
        style = replace(
            self._style,
            height=height,
            share=min(1.5 / rows, 1),
            longest=reach_in_view(self.arcs, self._region).max(initial=0),
            sample=row.label if row == stack.stackable(self._opened.study).get(row.label) else None,
        )
        return replace(self._track(arcs, marks, label, style), gap=_ROW_GAP)
