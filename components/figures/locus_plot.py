"""From a study to its locus figure: which tracks there are, and what each is drawn from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from cislink.components.figures import signal_track as signals
from cislink.components.figures import theme, tracks
from cislink.components.figures.arc_track import CHOSEN, ArcStyle, arc_keys, arc_track, reach_of
from cislink.components.figures.evidence_tracks import crispr_track, variant_track
from cislink.components.figures.gene_track import gene_track, place_genes
from cislink.components.figures.locus import locus_figure
from cislink.components.figures.theme import Figure, plain
from cislink.components.figures.tracks import Track, sample_heading, small
from cislink.core import numbers
from cislink.core.analysis import stack, window
from cislink.core.analysis.evidence.at_locus import crispr_in, variants_in
from cislink.core.analysis.links import Links
from cislink.core.analysis.locus import OpenLocus, chromosome_length, locus_links, open_locus
from cislink.core.analysis.profiles import Profile, coverage_profile, row_profiles
from cislink.core.analysis.selection import element_region
from cislink.core.analysis.stack import StackRow, require_rows
from cislink.core.errors import InputError, suggestion
from cislink.core.numbers import counted
from cislink.core.study.study import Study
from cislink.core.study.tracks import saved_tracks

_ARC_HEIGHTS = [260, 170, 110]  # by how many of the other tall tracks there are
_FEW_ROWS = 4  # more are drawn lower, so that the figure fits a page
_MOST_TRACKS_UNSTACKED = 8  # of the samples' own, while no sample is stacked


@dataclass(frozen=True)
class TrackChoice:
    """Tracks go by their keys in `offered_tracks`."""

    hidden: frozenset[str] | None = None  # by default, the tracks of all samples give way to a stack
    order: tuple[str, ...] = ()
    versus: Links | None = None  # a second method's links
    other_genes: bool | None = None  # whether their links are drawn too; by default not in a stack


def offered_tracks(study: Study, order: Sequence[str] = ()) -> dict[str, str]:
    """The keys and labels of the study's tracks, from the top. Those in `order` come first."""
    names = saved_tracks(study)["name"]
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
    return frozenset({"links", "heatmap"} if len(stack.default_stack(study, sample)) > 1 else ())


class LocusPlot:
    """`figure`, and in `remarks` what it leaves out."""

    def __init__(self, study: Study, opened: OpenLocus, choice: TrackChoice) -> None:
        self._study, self._opened, self._choice = study, opened, choice
        self._region, self._sample, self._links = opened.locus.region, opened.sample, opened.links
        self._hidden = hidden_tracks(study, opened.rows, opened.sample, choice)
        self._rows = list(opened.rows) or stack.default_stack(study, opened.sample)
        self._rows_have_arcs = bool(opened.rows) or len(self._rows) > 1
        self._colours = signals.signal_colours(saved_tracks(study)["name"])
        # A stack is a figure of all the gene's links, so it singles out only a pair that was asked for.
        is_marked = "highlight" not in self._hidden and (opened.pair_was_asked or not opened.rows)
        self._marked = opened.pair if is_marked else None
        self._spot = opened.locus.spot if is_marked else None
        self._arc_style = ArcStyle(window.score_breaks(self._links), self._links.result.score_label)
        self.remarks: list[str] = []
        self.figure = self._draw()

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
            if key == "links":
                stacked += self._versus_track()
        chosen = element_region(self._links.result, self._marked.element) if self._marked else self._spot
        return locus_figure(
            stacked or self._gene_track(),
            self._region,
            study.genome,
            chosen,
            chromosome_length(study, self._links.result, self._region.chrom),
        )

    def _remark(self, text: str) -> None:
        if text and text not in self.remarks:
            self.remarks.append(text)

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

    def _emphasised(self, links: pd.DataFrame) -> pd.DataFrame:
        """The links to draw, with `emphasis`."""
        gene_row, other_genes = self._opened.gene_row, self._choice.other_genes
        if gene_row is None:
            return links.assign(emphasis=1)
        of_gene = links["gene_row"].to_numpy() == gene_row
        if other_genes or (other_genes is None and not self._opened.rows):
            return links.assign(emphasis=of_gene.astype(int))
        return links[of_gene].assign(emphasis=1)

    @cached_property
    def _drawn_links(self) -> pd.DataFrame:
        links, pair = self._emphasised(self._opened.shown), self._marked
        if pair:
            links.loc[(links["element"] == pair.element) & (links["gene_row"] == pair.gene_row), "emphasis"] = CHOSEN
        return links

    def _arcs(self, links: pd.DataFrame, elements: pd.DataFrame, label: str, style: ArcStyle) -> Track:
        if len(links) > style.most_arcs:
            self._remark(f"The {style.most_arcs} strongest are drawn.")
        track = arc_track(links, elements, self._region, label, style)
        return replace(track, keys=arc_keys(links, elements, self._sample, style))

    def _link_track(self) -> list[Track]:
        is_compared = self._choice.versus is not None
        tall = [self._contacts is not None, is_compared, "heatmap" not in self._hidden or bool(self._rows)]
        style = replace(self._arc_style, height=_ARC_HEIGHTS[min(sum(tall), 2)])
        label = _method_label(self._links, self._sample) if is_compared or self._rows_have_arcs else ""
        samples = self._links.result.members(self._sample) if self._sample else None
        elements = window.elements_in(self._links, self._region, samples, self._drawn_links)
        return [self._arcs(self._drawn_links, elements, label, style)]

    def _versus_track(self) -> list[Track]:
        if (other := self._choice.versus) is None:
            return []
        sample = self._sample if other.result.knows(self._sample) else None
        samples = other.result.members(sample) if sample else None
        links = self._emphasised(locus_links(other, self._opened.locus, samples))
        elements = window.elements_in(other, self._region, samples, links)
        return [self._arcs(links, elements, _method_label(other, sample), ArcStyle(height=76, clickable=False))]

    def _row_arcs(self, row: StackRow) -> Track:
        result, label = self._links.result, sample_heading(row.label)
        if len(row.samples) > 1:
            label += "<br>" + small(counted(len(row.samples), "sample"))
        links = stack.row_links(self._links, self._drawn_links, row)
        if links is None:
            middle = np.array([(self._region.start + self._region.end) / 2 / tracks.UNIT])
            note = tracks.texts(middle, [0], [f"Not scored by {plain(result.title, 30)}"], theme.MUTED)
            return Track(label, 28, (-1, 1), [note], gap=14)
        style = replace(
            self._arc_style,
            height=104 if len(self._rows) <= _FEW_ROWS else 60,
            share=min(2 / len(self._rows), 1),
            longest=np.nanmax(reach_of(self._drawn_links), initial=0),
            sample=row.label if row == stack.stackable(self._study).get(row.label) else None,
        )
        elements = window.elements_in(self._links, self._region, stack.scored_samples(result, row.samples), links)
        elements = elements[elements["state"] != "inactive"]
        return replace(self._arcs(links, elements, label, style), gap=14)

    def _signals(self, profiles: Iterable[Profile], scales: signals.Scales, heading: str = "") -> list[Track]:
        drawn = []
        for profile in profiles:
            track = signals.signal_track(profile, scales, self._colours[profile.name], self._region, heading)
            drawn.append(track if len(self._rows) <= _FEW_ROWS else replace(track, height=42))
            self._remark(profile.remark)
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
            if self._rows_have_arcs:
                stacked.append(self._row_arcs(row))
            drawn = self._signals(of_row, scales, "" if self._rows_have_arcs else sample_heading(row.label))
            if drawn and is_measured:
                drawn[0].beside = signals.expression_beside(drawn[0], level, np.nanmax(levels), unit, heading)
                heading = ""
            stacked += drawn
        return stacked

    def _file_tracks(self, name: str) -> list[Track]:
        """The files of this name, except coverage that a stacked sample already shows."""
        files = saved_tracks(self._study)
        files = files[files["name"].to_numpy() == name]
        if files.empty:
            return []
        kind, colour = files["kind"].iloc[0], self._colours[name]
        by_sample = {str(sample): of_sample for sample, of_sample in files.groupby("sample", sort=False)}
        stacked = {sample for row in self._rows for sample in row.samples}
        if stacked:
            shown = [sample for sample in by_sample if not sample or (sample in stacked and kind != "coverage")]
        else:
            shown = list(by_sample)[:_MOST_TRACKS_UNSTACKED]
            if len(by_sample) > len(shown):
                self._remark(f"Stack samples to see {name} in the other {len(by_sample) - len(shown):,}.")
        headings = [sample_heading(sample) if sample else "" for sample in shown]
        if kind == "coverage":
            profiles = [coverage_profile(self._study, by_sample[sample], self._region) for sample in shown]
            scales = signals.shared_scales(profiles)
            drawn = [
                self._signals([profile], scales, head)[0] for profile, head in zip(profiles, headings, strict=True)
            ]
            return [replace(track, gap=8) for track in drawn]
        draw = signals.interval_track if kind == "intervals" else signals.loop_track
        drawn = []
        for sample in shown:
            tables = (window.within(self._study.table(table), self._region) for table in by_sample[sample]["table"])
            drawn.append(draw(plain(f"{sample} {name}".strip(), 18), pd.concat(tables), colour, self._region))
        return drawn

    def _gene_track(self) -> list[Track]:
        genes, chosen = window.within(self._study.genes, self._region), self._opened.gene_row
        genes = genes.assign(linked=genes.index.isin(self._drawn_links["gene_row"]) | (genes.index == chosen))
        genes = place_genes(genes.take(np.lexsort((~genes["linked"], genes.index != chosen))), self._region)
        if unnamed := int((~genes["labelled"]).sum()):
            self._remark(f"Zoom in to name {counted(unnamed, 'more gene')}.")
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


def _method_label(links: Links, sample: str | None) -> str:
    """The method, and whose links these are: two methods seldom have the same samples."""
    samples = [sample] if sample else links.result.samples
    whose = ", ".join(samples) if 0 < len(samples) < 3 else "all samples"
    return f"{plain(links.result.title, 15)}<br>{small(plain(whose, 18))}"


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
    if sample is not None:
        links.result.members(sample)  # refuses an unknown name
    for place in region, element:
        if place is not None:
            study.search.require_region(place)
    offered = offered_tracks(study)
    for key in [*(hide or ()), *order]:
        if key not in offered:
            raise InputError(f"This study has no track '{key}'. {suggestion(key, offered)}")
    opened = open_locus(study, links, query, region or "", sample, element or "", rows=require_rows(study, stack))
    other = None if versus is None else Links(study.method(versus))
    choice = TrackChoice(None if hide is None else frozenset(hide), tuple(order), other)
    return LocusPlot(study, opened, choice).figure
