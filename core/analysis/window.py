"""What a window of the genome holds, track by track."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.links import Links
from cislink.core.memoize import remembered
from cislink.core.study.groups import in_display_order
from cislink.core.study.landscape import read_band
from cislink.core.study.result import MethodResult
from cislink.core.study.search import Region
from cislink.core.study.study import Study

_DEEPEST_CONTACT = 2_000_000
_FEWEST_BINS = 4


@dataclass(frozen=True)
class ContactWindow:
    name: str
    resolution: int
    first_bin: int
    depth: int  # the longest distance shown
    values: np.ndarray  # bins from `first_bin`, by offset from the diagonal; NaN where there is no record


@dataclass(frozen=True)
class Accessibility:
    elements: pd.DataFrame
    samples: pd.DataFrame  # sample and group, in the order of the rows
    fold: np.ndarray  # samples by elements: the score over the sample's threshold for being active


def within(table: pd.DataFrame, region: Region) -> pd.DataFrame:
    return table[intervals.in_region(table, region.chrom, region.start, region.end)]


def exons_of(study: Study, gene_rows: np.ndarray) -> pd.DataFrame | None:
    """None where the annotation had no exons."""
    if "exons" not in study.tables or not len(gene_rows):
        return None
    return study.tables.read("exons", ("gene_row", gene_rows.min(), gene_rows.max()))


@remembered(1)
def score_breaks(links: Links) -> list[float]:
    """Round scores that part the links into about thirds. They are the study's, so the key holds as one pans."""
    scores = links.column("score")[~links.self_promoter]
    scores = scores[np.isfinite(scores)]
    if not len(scores):
        return []
    thirds = {float(f"{score:.2g}") for score in np.quantile(scores, [1 / 3, 2 / 3])}
    return sorted(score for score in thirds if scores.min() < score <= scores.max())


@remembered(4)
def rows_in(result: MethodResult, region: Region) -> np.ndarray:
    """The method's elements that overlap the region."""
    return np.flatnonzero(intervals.in_region(result.elements, region.chrom, region.start, region.end))


@remembered(2)
def _window_states(result: MethodResult, region: Region) -> np.ndarray:
    return result.states(rows_in(result, region))


def open_rows(result: MethodResult, region: Region, samples: Sequence[str]) -> np.ndarray:
    """The window's elements that are active in any of the samples."""
    wanted = set(samples)
    columns = [sample in wanted for sample in result.samples]
    return rows_in(result, region)[_window_states(result, region)[:, columns].any(axis=1)]


def elements_in(result: MethodResult, region: Region, samples: Sequence[str] | None = None) -> pd.DataFrame:
    """The window's elements, indexed by row. Only a panel method keeps those that are not `active` in the samples."""
    elements = result.elements[[*intervals.COORDINATES, "element_class"]].take(rows_in(result, region))
    if not (samples or result.on_panel):
        return elements.assign(active=True)
    elements["active"] = elements.index.isin(open_rows(result, region, samples or result.samples))
    return elements if result.on_panel else elements[elements["active"]]


def contact_window(study: Study, region: Region, preferred: str | None = None) -> ContactWindow | None:
    """From the first map that covers the chromosome, or the one of the preferred name. Too close up, there is none."""
    maps = [entry for entry in study.record.maps if entry.band and region.chrom in entry.chromosomes]
    if not maps:
        return None
    entry = min(maps, key=lambda entry: entry.name != preferred)
    step = entry.band_resolution
    if step is None or region.end - region.start < _FEWEST_BINS * step:
        return None
    depth = int(min(0.75 * (region.end - region.start), _DEEPEST_CONTACT))
    first_bin, offsets = max(region.start - depth // 2, 0) // step, depth // step + 2
    cells = read_band(study, entry, Region(region.chrom, first_bin * step, region.end))
    row = cells["start1"].to_numpy() // step - first_bin
    offset = (cells["start2"] - cells["start1"]).to_numpy() // step
    is_shown = offset < offsets
    values = np.full((region.end // step - first_bin + 1, offsets), np.nan, np.float32)
    values[row[is_shown], offset[is_shown]] = cells["value"].to_numpy()[is_shown]
    return ContactWindow(entry.name, step, first_bin, depth, values) if (values > 0).any() else None


@remembered(4)
def sample_order(study: Study) -> pd.DataFrame:
    """The panel's samples by group, and by name with numbers in order. The index is the sample's column."""
    return in_display_order(study.panel.samples)


def _over_threshold(study: Study, scores: np.ndarray) -> np.ndarray:
    """Above 1 is active, whatever the sample's depth."""
    return scores / np.maximum(study.panel.measures["threshold"].to_numpy(), 1e-12)


def accessibility_in(study: Study, region: Region) -> Accessibility | None:
    """None on a chromosome that the panel lacks, which would otherwise read as closed."""
    if not study.has_panel:
        return None
    elements, samples = within(study.panel.elements, region), sample_order(study)
    if elements.empty and not (study.panel.elements["chrom"] == region.chrom).any():
        return None
    fold = _over_threshold(study, study.panel.accessibility(elements.index.to_numpy()))
    return Accessibility(elements, samples, fold.T[samples.index])


def panel_element_at(study: Study, place: Region) -> int | None:
    """The panel's element that overlaps most of the place."""
    if not study.has_panel or (there := within(study.panel.elements, place)).empty:
        return None
    asked = pd.DataFrame([(place.chrom, place.start, place.end)], columns=intervals.COORDINATES)
    return int(there.index[intervals.most_overlapped(asked, there)[0]])


def pair_samples(study: Study, element: int, gene_row: int) -> pd.DataFrame:
    """A panel element and a gene in every sample. `expression` is log2(level + 1), and missing where untested."""
    panel, rows = study.panel, np.array([element])
    expression, scores = np.full(len(panel.samples), np.nan), panel.accessibility(rows)[0]
    expression[panel.samples["tested"]] = panel.expression_of(np.array([gene_row]))[0] / np.log(2)
    return panel.samples[["sample", "group"]].assign(
        active=panel.states(rows)[0],
        accessibility=scores,
        fold_over_threshold=_over_threshold(study, scores),
        expression=expression,
    )
