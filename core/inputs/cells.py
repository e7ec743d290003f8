"""One cell type's files as elements with their signal, and genes with their expression."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core import builds, intervals
from cislink.core.chromosomes import alias_key
from cislink.core.errors import InputError, listed
from cislink.core.inputs import replicates, same_build
from cislink.core.inputs.cell_elements import Summits, centred, unblocked
from cislink.core.inputs.cell_signals import (
    CountTable,
    PeakSignal,
    Signal,
    holds_coverage,
    load_columns,
    load_signal,
    peak_signal,
)
from cislink.core.inputs.genes import PROMOTER_REACH, Genes
from cislink.core.inputs.regions import load_regions, note_stand_ins, note_unmatched, on_scale, require_open_chromatin
from cislink.core.inputs.replicates import Replicate
from cislink.core.inputs.samples import pair_names
from cislink.core.io.readers.matrices import column_names
from cislink.core.io.readers.peaks import read_peak_file
from cislink.core.ledger import Ledger
from cislink.core.settings import CellSettings
from cislink.core.workers import Workers

RECIPE_KEYS = {"top_peaks", "element_width", "include"}


@dataclass(frozen=True)
class Assay:
    """The replicates of one assay: files, or columns of a matrix."""

    signals: Sequence[Signal]
    replicates: Sequence[Replicate]

    @property
    def is_coverage(self) -> bool:
        return not isinstance(self.signals[0], PeakSignal)

    def counts(self, regions: pd.DataFrame, are_elements: bool = True) -> np.ndarray:
        """Files by regions. A table gives an element its own row, and any other region those it overlaps."""
        return np.stack(
            [
                signal.of_elements(regions)
                if are_elements and isinstance(signal, CountTable)
                else signal.count(regions)
                for signal in self.signals
            ]
        )

    def level(self, regions: pd.DataFrame, are_elements: bool = True) -> np.ndarray:
        """The mean over files at equal depth: per million for reads and tracks, else in the tables' units."""
        totals = np.array([[signal.total] for signal in self.signals])
        depth = 1e6 if self.is_coverage else totals.mean()
        return (self.counts(regions, are_elements) * (depth / totals)).mean(axis=0)


@dataclass(frozen=True)
class Cell:
    settings: CellSettings
    accessibility: Assay
    h3k27ac: Assay | None
    expression: pd.DataFrame | None  # a row for each gene of the study; missing where unmatched
    candidates: pd.DataFrame | Summits  # the elements, or what each method builds its own from

    @property
    def name(self) -> str:
        return self.settings.name

    def elements(self, user: str, ledger: Ledger, include_tss: bool, double_xy: bool) -> pd.DataFrame:
        """Sorted. `user` names the method in the ledger."""
        if isinstance(self.candidates, Summits):
            elements = self.candidates.elements(f"{self.name} for {user}", ledger, include_tss, double_xy)
        else:
            elements = self.candidates
        if elements.empty:
            raise InputError(f"Cell {self.name}: no element is left. Check its peaks and the block list.")
        return elements


def promoter_windows(genes: pd.DataFrame) -> pd.DataFrame:
    return centred(genes, "tss", 2 * PROMOTER_REACH)


def load_cell(
    settings: CellSettings,
    genes: Genes,
    given: pd.DataFrame | None,
    blocklist: pd.DataFrame | None,
    workers: Workers,
    ledger: Ledger,
    expression: pd.DataFrame | None = None,
    in_panel: CountTable | None = None,
) -> Cell:
    """`given` is the study's own list of elements, if it has one.

    `in_panel` has the panel's elements that are open in this sample. It stands in for the files that the cell lacks.
    """
    name = settings.name
    from_reads, _ = _is_coverage(settings.accessibility), _is_coverage(settings.h3k27ac)
    peaks, stand_in = _load_peaks(settings.peaks, genes, ledger) if settings.peaks else (None, None)
    if in_panel and peaks is None and (from_reads or not settings.accessibility):
        given = in_panel.rows[intervals.COORDINATES]
    load = partial(_load_assay, settings, genes, workers, ledger)

    candidates: pd.DataFrame | Summits
    if from_reads and given is None:
        if peaks is None:
            raise InputError(f"{settings.accessibility[0]}: holds reads or a track, so {name} needs 'peaks' too.")
        included = [load_regions(settings.include, genes, ledger)] if settings.include else []
        covered = genes.table[genes.table["chrom"].isin(intervals.chromosomes_of(peaks))]
        summits = centred(peaks, "summit", settings.element_width)
        starts = centred(covered, "tss", settings.element_width)
        regions = [peaks, summits, starts, *included]
        accessibility = load(settings.accessibility, regions)
        counted = peaks.assign(count=accessibility.counts(peaks).mean(axis=0))
        lengths = accessibility.signals[0].lengths
        candidates = Summits(counted, summits, starts, included, blocklist, lengths, settings.top_peaks)
    else:
        if unread := sorted(RECIPE_KEYS & settings.model_fields_set):
            raise InputError(
                f"Cell {name}: nothing reads {listed(unread)}, since its elements are not built "
                "from peaks and reads. Remove it."
            )
        if settings.accessibility:
            accessibility = load(settings.accessibility, [] if given is None else [given])
        elif settings.peaks and peaks is not None:
            accessibility = Assay(
                [peak_signal(settings.peaks, peaks)], [Replicate(name, name, "peaks", settings.peaks)]
            )
            note_stand_ins({settings.peaks: stand_in}, ledger)
            peaks = None if given is None else peaks  # they need not be checked against themselves
        else:
            assert in_panel, "a cell without files of its own is one of the panel's samples"
            accessibility = Assay([in_panel], [Replicate(name, name, in_panel.scale)])
        listed_elements = _listed_elements(name, accessibility, given, peaks, ledger)
        candidates = unblocked(listed_elements, blocklist, f"Elements of {name}", ledger)
        regions = [candidates]
    h3k27ac = load(settings.h3k27ac, regions) if settings.h3k27ac else None
    _require_same_lengths([*accessibility.signals, *(h3k27ac.signals if h3k27ac else [])], genes)
    return Cell(settings, accessibility, h3k27ac, expression, candidates)


def _matrix_columns(cell: CellSettings, path: Path) -> list[str]:
    """The cell's columns in the file. There are none where it is one replicate's file, and no matrix."""
    if holds_coverage(path):
        return []
    columns = column_names(path)
    if len(columns) == 1:
        return columns if cell.accessibility_scale or pair_names(cell.replicates, columns) else []
    labels = replicates.columns_of(cell, columns)
    if not labels and cell.accessibility_scale == "log2":
        raise InputError(
            f"{path}: has no column named '{cell.name}', which a table of logs needs. Head its column so, "
            "or name the cell's columns as its 'replicates'."
        )
    return labels


def _load_assay(
    cell: CellSettings, genes: Genes, workers: Workers, ledger: Ledger, paths: list[Path], regions: list[pd.DataFrame]
) -> Assay:
    """`regions` are all that the assay may later be counted in. The first are the peaks or the elements."""
    labels = {path: _matrix_columns(cell, path) for path in paths}
    files = [path for path in paths if not labels[path]]
    promoters = promoter_windows(genes.table), same_build.promoter_probes(genes.table)
    edges = pd.concat([table[intervals.COORDINATES] for table in (*regions, *promoters)])
    task = partial(load_signal, sample=cell.name, chromosomes=genes.chromosomes, edges=edges)
    signals = workers.map(f"Counting in {cell.name}", task, files)
    names = [replicate.name for replicate in replicates.in_files({cell.name: files}, "linear", None)]
    measured = [Replicate(name, cell.name, file.scale, file.path) for name, file in zip(names, signals, strict=True)]
    for path in (path for path in paths if labels[path]):
        columns = load_columns(path, labels[path], cell.accessibility_scale or "counts", genes.chromosomes)
        signals += columns.values()
        measured += [Replicate(label, cell.name, table.scale) for label, table in columns.items()]
    assay = Assay([_checked(signal, genes, ledger) for signal in signals], measured)
    if regions:
        _require_fit(assay, regions[0])
    return assay


def _checked(signal: Signal, genes: Genes, ledger: Ledger) -> Signal:
    """The signal, once it is seen to be of the study's build. A table loses the rows that may set no scale."""
    note_unmatched(signal.path.name, signal.chromosomes, genes.chromosomes, ledger)
    if isinstance(signal, PeakSignal):
        require_open_chromatin(signal.path, signal.rows, genes)
        note_stand_ins({signal.path: signal.stand_in}, ledger)
        return signal.only(on_scale(signal.path, signal.rows, genes, ledger))
    same_build.require_same_lengths(signal.path, signal.lengths, genes.genome)
    if builds.build_with_lengths(signal.lengths) != builds.build_of(genes.genome):
        same_build.require_signal_at_promoters(signal.path, signal.count, genes.table)
    return signal


def _is_coverage(paths: list[Path]) -> bool:
    kinds = {holds_coverage(path) for path in paths}
    if len(kinds) > 1:
        raise InputError(f"{listed(paths)}: replicates must be all reads and tracks, or all tables.")
    return kinds == {True}


def _load_peaks(path: Path, genes: Genes, ledger: Ledger) -> tuple[pd.DataFrame, str | None]:
    """The peaks, and what serves as their signal if they have none."""
    given = read_peak_file(path)
    peaks = intervals.sort(genes.chromosomes.respell(given.rows))
    require_open_chromatin(path, peaks, genes)
    note_unmatched(path.name, intervals.chromosomes_of(peaks), genes.chromosomes, ledger)
    return on_scale(path, peaks, genes, ledger), given.stand_in


def _require_fit(assay: Assay, regions: pd.DataFrame) -> None:
    last_starts = regions.groupby("chrom", observed=True)["start"].max()
    for signal in assay.signals:
        if len(last_starts) and not last_starts.index.isin(signal.chromosomes).any():
            raise InputError(
                f"{signal.path}: has signal on {listed(signal.chromosomes, 4)}, but none on the chromosomes of the "
                f"peaks or elements ({listed(last_starts.index, 4)}). Check that the files belong together."
            )
        if past := [chrom for chrom, start in last_starts.items() if start >= signal.lengths.get(chrom, np.inf)]:
            raise InputError(
                f"{signal.path}: peaks or elements lie past the end of its {listed(past)}. "
                "The files are probably of different genome builds."
            )


def _require_same_lengths(signals: list[Signal], genes: Genes) -> None:
    """Headers show two builds. The mitochondrion is spared, since hg19 and GRCh37 differ in it alone."""
    for one, other in combinations(signals, 2):
        shared = [chrom for chrom in genes.chromosomes.names if chrom in one.lengths and chrom in other.lengths]
        differing = [name for name in shared if one.lengths[name] != other.lengths[name] and alias_key(name) != "m"]
        if differing:
            raise InputError(
                f"{other.path}: its header and that of {one.path.name} give different lengths for "
                f"{listed(differing)}. Use files of one genome build."
            )


def _listed_elements(
    name: str,
    accessibility: Assay,
    given: pd.DataFrame | None,
    peaks: pd.DataFrame | None,
    ledger: Ledger,
) -> pd.DataFrame:
    """Elements that are taken as they are: the study's own, the tables' rows, or all replicates' merged peaks."""
    tables = [signal for signal in accessibility.signals if isinstance(signal, CountTable)]
    if given is not None:
        elements = given[intervals.COORDINATES].drop_duplicates()
    elif tables:
        for table in tables:
            if (table.rows["start"] == table.rows["end"].shift()).mean() > 0.5:
                raise InputError(
                    f"{table.path}: its rows touch, as those of a coverage track do. Convert it to bigWig and "
                    "give 'peaks'; or, if the rows are meant as elements, name the file as 'elements' too."
                )
        elements = intervals.sort(pd.concat(table.rows[intervals.COORDINATES] for table in tables).drop_duplicates())
    else:
        elements = intervals.merge(*(signal.rows for signal in accessibility.signals if isinstance(signal, PeakSignal)))
    if peaks is None:
        return elements
    in_peak = intervals.overlaps_any(elements, peaks)
    kept = elements[in_peak]
    ledger.count(f"Listed elements of {name}", len(elements), {"overlaps no peak": (~in_peak).sum()}, kept=len(kept))
    return kept
