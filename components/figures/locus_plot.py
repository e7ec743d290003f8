"""From a study to its locus figure: which tracks there are, and what each is drawn from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from cislink.components.figures import signal_track as signals
from cislink.components.figures import tracks
from cislink.components.figures.evidence_tracks import crispr_track, variant_track
from cislink.components.figures.gene_track import gene_track, place_genes
from cislink.components.figures.link_tracks import LinkTracks
from cislink.components.figures.locus import locus_figure
from cislink.components.figures.theme import Figure, plain
from cislink.components.figures.tracks import Track, sample_heading, small
from cislink.core import numbers
from cislink.core.analysis import stack, window
from cislink.core.analysis.evidence.at_locus import crispr_in, variants_in
from cislink.core.analysis.links import Links
from cislink.core.analysis.locus import chromosome_length
from cislink.core.analysis.open_locus import LocusQuery, OpenLocus
from cislink.core.analysis.profiles import Profile, coverage_profile, row_profiles
from cislink.core.analysis.selection import element_region
from cislink.core.analysis.stack import StackRow, require_rows
from cislink.core.errors import InputError, suggestion
from cislink.core.numbers import counted
from cislink.core.study.study import Study
from cislink.core.study.tracks import SavedTrack, saved_tracks

_ARC_HEIGHTS = [260, 170, 110]  # by how many of the other tall tracks there are
_FEW_ROWS = 4  # more are drawn lower, so that the figure fits a page
_MOST_TRACKS_UNSTACKED = 8  # of the samples' own, while no sample is stacked


@dataclass(frozen=True)
class TrackChoice:
    """Tracks go by their keys in `offered_tracks`."""

    hidden: frozenset[str] | None = None  # by default, the tracks of all samples give way to a stack
    order: tuple[str, ...] = ()
    versus: Links | None = None  # a second method's links
    other_genes: bool | None = None  # whether their links are drawn too; by default not in a gene's stack


def offered_tracks(study: Study, order: Sequence[str] = ()) -> dict[str, str]:
    """The keys and labels of the study's tracks, from the top. Those in `order` come first."""
    names = [track.name for track in saved_tracks(study)]
    possible = [
        ("hic", "Hi-C", any(entry.band for entry in study.record.maps)),
        ("domains", "Domains", "domains" in study.tables),
        ("links", "Links", True),
        ("samples", "Samples", True),
        *((name, name, True) for name in names),
        ("genes", "Genes", True),
        ("crispr", "CRISPR", "evidence.crispr" in study.tables),
        ("gwas", "GWAS", "evidence.gwas" in study.tables),
        ("eqtl", "eQTL", "evidence.eqtl" in study.tables),
        ("heatmap", "Heat map", study.has_panel),
        ("highlight", "Highlight", True),
    ]
    offered = {key: label for key, label, is_there in possible if is_there}
    return {key: offered[key] for key in order if key in offered} | offered


def hidden_tracks(study: Study, rows: Sequence[StackRow], sample: str | None, choice: TrackChoice) -> frozenset[str]:
    """`rows` are those that were asked for."""
    if choice.hidden is not None:
        return choice.hidden
    if rows:
        return frozenset({"domains", "links", "heatmap"})
    all_are_stacked = 1 < len(stack.default_stack(study, sample)) == len(study.samples)
    return frozenset({"links", "heatmap"} if all_are_stacked else ())


def shows_other_genes(opened: OpenLocus, choice: TrackChoice) -> bool:
    if choice.other_genes is not None:
        return choice.other_genes
    return not opened.rows or opened.locus.gene_row is None


class LocusPlot:
    """`figure`, and in `remarks` what it leaves out."""

    def __init__(self, opened: OpenLocus, choice: TrackChoice) -> None:
        study = opened.study
        self._study, self._opened, self._choice = study, opened, choice
        self._region, self._sample, self._links = opened.locus.region, opened.sample, opened.links
        self._hidden = hidden_tracks(study, opened.rows, opened.sample, choice)
        self._rows = list(opened.rows) or stack.default_stack(study, opened.sample)
        self._rows_have_arcs = bool(opened.rows) or len(self._rows) > 1
        self._colours = signals.signal_colours([track.name for track in saved_tracks(study)])
        # A stack is a figure of all the gene's links, so it singles out only a pair that was asked for.
        is_marked = "highlight" not in self._hidden and (opened.pair_was_asked or not opened.rows)
        self._marked = opened.pair if is_marked else None
        self._spot = opened.locus.spot if is_marked else None
        self._remarks: list[str] = []
        self._arcs = LinkTracks(opened, self._marked, shows_other_genes(opened, choice), self._remarks)
        self.figure = self._draw()
        self.remarks = [remark for remark in dict.fromkeys(self._remarks) if remark]

    def _draw(self) -> Figure:
        study = self._study
        builders: dict[str, Callable[[], list[Track]]] = {
            "hic": self._contact_track,
            "domains": self._domain_track,
            "links": self._link_track,
            "samples": self._sample_tracks,
            "genes": self._gene_track,
            "crispr": self._crispr_track,
            "gwas": partial(self._variant_track, "GWAS"),
            "eqtl": partial(self._variant_track, "eQTL"),
            "heatmap": self._heat_map,
        }
        stacked = []
        for key in offered_tracks(study, self._choice.order):
            if key not in self._hidden:
                stacked += builders.get(key, list)() + self._file_tracks(key)
            if key == "links" and self._choice.versus is not None:
                stacked.append(self._arcs.of_other_method(self._choice.versus))
        chosen = element_region(self._links.result, self._marked.element) if self._marked else self._spot
        return locus_figure(
            stacked or self._gene_track(),
            self._region,
            study.genome,
            chosen,
            chromosome_length(study, self._links.result, self._region.chrom),
        )

    @cached_property
    def _contacts(self) -> window.ContactWindow | None:
        return None if "hic" in self._hidden else window.contact_window(self._study, self._region, self._sample)

    def _contact_track(self) -> list[Track]:
        if self._contacts is None:
            return []
        calls = self._study.table("domain_calls")
        outlined = None if calls is None else window.within(calls[calls["used"]], self._region)
        return [tracks.contact_track(self._contacts, self._region, outlined)]

    def _domain_track(self) -> list[Track]:
        return [tracks.domain_track(window.within(self._study.table("domains"), self._region), self._region)]

    def _link_track(self) -> list[Track]:
        is_compared = self._choice.versus is not None
        tall = [self._contacts is not None, is_compared, self._study.has_panel or self._rows_have_arcs]
        return [self._arcs.of_method(_ARC_HEIGHTS[min(sum(tall), 2)], is_compared or self._rows_have_arcs)]

    def _signals(self, profiles: Iterable[Profile], scales: signals.Scales, heading: str = "") -> list[Track]:
        drawn = []
        for profile in profiles:
            track = signals.signal_track(profile, scales, self._colours[profile.name], self._region, heading)
            drawn.append(track if len(self._rows) <= _FEW_ROWS else replace(track, height=42))
            self._remarks.append(profile.remark)
            heading = ""
        return drawn

    def _expression_heading(self) -> str:
        gene = self._links.result.genes["gene"][self._opened.gene_row]
        return f"<i>{plain(gene, 8)}</i> RNA"

    def _sample_tracks(self) -> list[Track]:
        study, rows = self._study, self._rows
        profiles = [row_profiles(study, row, self._region, self._hidden) for row in rows]
        scales = signals.shared_scales(profile for of_row in profiles for profile in of_row)
        expression = stack.gene_expression(study, self._opened.gene_row)
        levels = np.array([stack.measured_mean(expression[stack.sample_columns(study, row)]) for row in rows])
        unit = study.measurements.expression_unit
        is_measured, stacked = not np.isnan(levels).all(), []
        heading = self._expression_heading() if is_measured else ""
        for row, of_row, level in zip(rows, profiles, levels, strict=True):
            drawn = self._signals(of_row, scales, "" if self._rows_have_arcs else sample_heading(row.label))
            if drawn and is_measured:
                drawn[0].beside = signals.expression_beside(drawn[0], level, np.nanmax(levels), unit, heading)
                heading = ""
            if self._rows_have_arcs:
                arcs = self._arcs.of_row(row, 124 if len(rows) <= _FEW_ROWS else 64, len(rows))
                drawn = [replace(track, panel=row.label) for track in (arcs, *drawn)]
            stacked += drawn
        return stacked

    def _file_tracks(self, name: str) -> list[Track]:
        """The files of this name, except coverage that a stacked sample already shows."""
        stacked = {sample for row in self._rows for sample in row.samples}
        by_sample: dict[str, list[SavedTrack]] = {}
        for file in saved_tracks(self._study):
            belongs = not (file.sample and stacked) or (file.sample in stacked and file.kind != "coverage")
            if file.name == name and belongs:
                by_sample.setdefault(file.sample, []).append(file)
        shown = list(by_sample.values())
        if not stacked and len(shown) > _MOST_TRACKS_UNSTACKED:
            self._remarks.append(f"Stack samples to see {name} in the other {len(shown) - _MOST_TRACKS_UNSTACKED:,}.")
            shown = shown[:_MOST_TRACKS_UNSTACKED]
        if shown and shown[0][0].kind != "coverage":
            return list(map(self._feature_track, shown))
        profiles = [coverage_profile(self._study, files, self._region) for files in shown]
        scales, drawn = signals.shared_scales(profiles), []
        for files, profile in zip(shown, profiles, strict=True):
            heading = sample_heading(files[0].sample) if files[0].sample else ""
            drawn.append(replace(self._signals([profile], scales, heading)[0], gap=8))
        return drawn

    def _feature_track(self, files: list[SavedTrack]) -> Track:
        first = files[0]
        features = pd.concat(window.within(self._study.table(file.table), self._region) for file in files)
        draw = signals.interval_track if first.kind == "intervals" else signals.loop_track
        return draw(
            plain(f"{first.sample} {first.name}".strip(), 18), features, self._colours[first.name], self._region
        )

    def _gene_track(self) -> list[Track]:
        genes, chosen = window.within(self._study.genes, self._region), self._opened.gene_row
        genes = genes.assign(linked=genes.index.isin(self._arcs.arcs["gene_row"]) | (genes.index == chosen))
        genes = place_genes(genes.take(np.lexsort((~genes["linked"], genes.index != chosen))), self._region)
        if unnamed := int((~genes["labelled"]).sum()):
            self._remarks.append(f"Zoom in to name {counted(unnamed, 'more gene')}.")
        return [gene_track(genes, self._region, chosen, window.exons_of(self._study, genes.index.to_numpy()))]

    def _crispr_track(self) -> list[Track]:
        tested = crispr_in(self._study, self._region)
        return [crispr_track(tested, self._opened.gene_row)] if len(tested) else []

    def _variant_track(self, source: str) -> list[Track]:
        variants = variants_in(self._study, self._region)
        variants = variants[variants["source"] == source]
        return [variant_track(source, variants)] if len(variants) else []

    def _heat_map(self) -> list[Track]:
        if (panel := window.accessibility_in(self._study, self._region)) is None:
            return []
        track = tracks.accessibility_track(panel, self._region, self._sample)
        levels = stack.gene_expression(self._study, self._opened.gene_row)[panel.samples.index]
        unit = self._study.measurements.expression_unit
        if highest := np.nanmax(levels, initial=0):
            heading = f"{self._expression_heading()}<br>" + small(f"0–{numbers.decimal(highest)} {unit}")
            track.beside = signals.expression_by_row(track, levels, highest, heading)
        return [track]


def plot_locus(
    study: Study,
    query: str = "",
    *,
    method: str | None = None,
    cutoffs: Mapping[str, float] | None = None,
    sample: str | None = None,
    stack: Sequence[str] | Mapping[str, Sequence[str]] = (),
    region: str | None = None,
    element: str | None = None,
    hide: Sequence[str] | None = None,
    order: Sequence[str] = (),
    versus: str | None = None,
) -> Figure:
    """The figure that the locus page draws. A page passes over a name that the study lacks, but this refuses it."""
    links = Links(study.method(method), cutoffs)
    for place in region, element:
        if place is not None:
            study.search.require_region(place)
    offered = offered_tracks(study)
    for key in [*(hide or ()), *order]:
        if key not in offered:
            raise InputError(f"This study has no track '{key}'. {suggestion(key, offered)}")
    opened = OpenLocus(
        study, links, LocusQuery(query, region or "", sample, tuple(require_rows(study, stack)), element or "")
    )
    other = None if versus is None else Links(study.method(versus))
    choice = TrackChoice(None if hide is None else frozenset(hide), tuple(order), other)
    return LocusPlot(opened, choice).figure
