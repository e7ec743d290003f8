"""The files that the locus draws as tracks, and their coverage made small enough to travel with the results."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.chromosomes import Chromosomes
from cislink.core.errors import InputError, suggestion
from cislink.core.inputs.cell_signals import holds_coverage
from cislink.core.inputs.genes import Genes
from cislink.core.inputs.regions import on_study_genome, require_shared_chromosome
from cislink.core.inputs.same_build import require_same_lengths
from cislink.core.io.contacts.loops import read_loops
from cislink.core.io.readers import bigwig
from cislink.core.io.readers.coverage import BIN, read_coverage, read_named_regions, track_format
from cislink.core.io.readers.reads import is_in_library
from cislink.core.ledger import Ledger
from cislink.core.settings import CellSettings, StudySettings

ACCESSIBILITY, H3K27AC = "Accessibility", "H3K27ac"
CHROMOSOME_SHIFT = 32  # a step's position is its chromosome's number, shifted by this, plus its first bin
BINS_A_TILE = 65_536  # each tile begins with a step, so that it can be read alone
_KINDS = {"bed": "intervals", "bedpe": "loops"}
_THREE_DIGITS = 0xFFFF8000  # of a float32: all that a track shows, and it packs to half the size


@dataclass(frozen=True)
class TrackFile:
    name: str  # files of one name are drawn on one scale
    sample: str | None
    path: Path
    kind: str  # coverage, intervals or loops
    normalize: bool = False


@dataclass(frozen=True)
class Coverage:
    """A step function: each `value` holds from its `position` to the next."""

    steps: pd.DataFrame
    chromosomes: list[str]  # those with signal, by their numbers in `position`
    rpkm_factor: float  # turns values into RPKM; missing for a signal that can be negative
    floor: float  # signal up to this height is averaged over `floor_bases`; 0 where every bin is kept
    floor_bases: int


def track_files(settings: StudySettings, cells: list[CellSettings]) -> list[TrackFile]:
    """Every sample's reads and bigWigs, then the signals among the evidence, then [[tracks]]."""
    files = [
        TrackFile(assay, cell.name, path, "coverage", normalize=True)
        for cell in cells
        for assay, paths in ((ACCESSIBILITY, cell.accessibility), (H3K27AC, cell.h3k27ac))
        for path in paths
        if holds_coverage(path)
    ]
    files += [TrackFile(signal.name, signal.sample, signal.file, "coverage") for signal in settings.evidence.signals]
    known = [*(cell.name for cell in cells), *(entry.sample for entry in settings.imports if entry.sample)]
    files_named = Counter([*(file.name for file in files), *(track.name for track in settings.tracks)])
    for track in settings.tracks:
        if track.sample is not None and track.sample not in known:
            raise InputError(
                f"The track '{track.name}' is of the sample '{track.sample}', which the study does not have. "
                f"{suggestion(track.sample, known)}"
            )
        file_format = track_format(track.file)
        normalize = track.normalize
        if normalize is None:
            normalize = file_format == "reads" or (track.sample is not None and files_named[track.name] > 1)
        files.append(TrackFile(track.name, track.sample, track.file, _KINDS.get(file_format, "coverage"), normalize))
    for file in files:
        if any(other.name == file.name and other.kind != file.kind for other in files):
            raise InputError(f"Tracks named '{file.name}' hold different kinds of data. Give {file.path} another name.")
    return list(dict.fromkeys(files))


def load_features(file: TrackFile, genes: Genes, ledger: Ledger) -> pd.DataFrame:
    """A BED file's intervals; or a BEDPE file's loops, each from the middle of one anchor to that of the other."""
    if file.kind == "intervals":
        return on_study_genome(file.path, read_named_regions(file.path), genes, ledger)
    given = read_loops(file.path)
    first, second = given.first, given.second
    middles = np.sort([(anchors["start"] + anchors["end"]) // 2 for anchors in (first, second)], axis=0)
    is_cis = (first["chrom"].astype("str") == second["chrom"].astype("str")).to_numpy()
    spans = first.assign(start=middles[0], end=middles[1])[is_cis & given.significant]
    loops = on_study_genome(file.path, spans, genes, ledger)
    dropped = {"joins two chromosomes": (~is_cis).sum(), "not significant": (is_cis & ~given.significant).sum()}
    ledger.count(f"Loops of the track {file.name}", len(first), dropped, kept=len(loops))
    return loops


def _rpkm_factor(bins: dict[str, np.ndarray]) -> float:
    """RPKM = coverage × 10⁹ ÷ the bases of all reads, which needs no read length."""
    counted = [values for chrom, values in bins.items() if is_in_library(chrom)] or list(bins.values())
    total = BIN * sum(values.sum(dtype=np.float64) for values in counted)
    if total <= 0 or any((values < 0).any() for values in counted):
        return np.nan
    return 1e9 / total


def _step_starts(values: np.ndarray) -> np.ndarray:
    is_start = np.r_[True, values[1:] != values[:-1]]
    is_start[::BINS_A_TILE] = True
    return np.flatnonzero(is_start)


def _floor(bins: Iterable[np.ndarray], bins_above: int) -> float:
    """The height that about this many bins exceed, judged from every seventh."""
    heights = np.abs(np.concatenate([values[::7] for values in bins]))
    place = max(len(heights) - 1 - bins_above // 7, 0)
    return float(np.partition(heights, place)[place])


def _flattened(values: np.ndarray, floor: float, block: int) -> np.ndarray:
    """Bins above the floor stay as they are. The others take their mean within a block of bins."""
    is_low, firsts = np.abs(values) <= floor, np.arange(0, len(values), block)
    sums = np.add.reduceat(np.where(is_low, values, 0), firsts)
    counts = np.add.reduceat(is_low, firsts, dtype=np.float32)
    return np.where(is_low, np.repeat(sums / np.maximum(counts, 1), block)[: len(values)], values)


def load_coverage(path: Path, chromosomes: Chromosomes, genome: str, most_steps: int) -> Coverage:
    """Every bin where that takes at most `most_steps`. Otherwise the peaks are kept, and the background is averaged."""
    if bigwig.is_bigwig(path):
        require_same_lengths(path, bigwig.chromosome_lengths(path), genome)
    given = read_coverage(path)
    if not any(values.any() for values in given.values()):
        raise InputError(f"{path}: holds no reads or signal.")
    require_shared_chromosome(path, list(given), chromosomes)
    bins = {chrom: values for name, values in given.items() if (chrom := chromosomes.match(name)) and values.any()}
    floor, block = 0.0, 1
    if sum(np.count_nonzero(values[1:] != values[:-1]) for values in bins.values()) > most_steps:
        # A third of the steps for the blocks. A bin that is kept can cost two: up, and down again.
        floor = _floor(bins.values(), most_steps // 3)
        block = -(-sum(map(len, bins.values())) // (most_steps // 3))
    positions, heights = [np.empty(0, np.int64)], [np.empty(0, np.float32)]
    for number, values in enumerate(bins.values()):
        kept = np.append(_flattened(values, floor, block) if floor else values, np.float32(0))
        kept = (kept.view(np.uint32) & _THREE_DIGITS).view(np.float32)
        starts = _step_starts(kept)
        positions.append((number << CHROMOSOME_SHIFT) + starts)
        heights.append(kept[starts])
    steps = pd.DataFrame({"position": np.concatenate(positions), "value": np.concatenate(heights)})
    return Coverage(steps, list(bins), _rpkm_factor(given), floor, block * BIN)
