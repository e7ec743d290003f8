"""Simulated stand-ins for tracks along the genome: conservation, signal, sequence and motifs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.io.readers.motifs import BASES
from cislink.core.simulate.experiments import Experiments

_BIN = 200
MARKER_MOTIFS = 5  # two mark enhancers, one marks silencers, and two mark nothing
_MARKS = [("enhancer", 0.7), ("enhancer", 0.35), ("silencer", 0.7)]  # and the chance of a site there
_STRAY_CHANCE = 0.06
_MOTIF_LENGTH = 10
_MARKER_OFFSETS = 15 * np.arange(MARKER_MOTIFS) - 35  # from an element's middle
_FACTOR_OFFSETS = np.r_[-95:-40:11, 40:95:11]  # beside the markers, and inside the shortest element
_LETTERS = np.frombuffer(BASES.encode(), np.uint8)


def conservation(lab: Experiments) -> pd.DataFrame:
    """Planted elements are the most conserved, other elements less, and the DNA between them not at all."""
    rng = lab.world.rng("conservation")
    elements = lab.elements.assign(value=rng.normal(np.where(lab.world.programs.of_element >= 0, 0.9, 0.3), 0.4))
    before = elements.groupby("chrom", observed=True)["end"].shift(fill_value=0)
    gaps = elements.assign(start=before, end=elements["start"], value=rng.normal(0, 0.18, len(elements)))
    return intervals.sort(pd.concat([elements, gaps[gaps["start"] < gaps["end"]]]))


def signal(lab: Experiments, heights: np.ndarray, spread: int) -> pd.DataFrame:
    """A bell of this standard deviation on each element that has a height."""
    rng, peaks = lab.world.rng(f"track {spread}"), lab.elements.assign(height=heights)[heights > 0]
    offsets = np.arange(-3 * spread // _BIN, 3 * spread // _BIN + 1)
    cells = peaks.loc[peaks.index.repeat(len(offsets))]
    middle = (cells["start"] + cells["end"]) // 2
    start = (middle // _BIN + np.tile(offsets, len(peaks))) * _BIN
    bell = np.exp(-(((start + _BIN / 2 - middle) / spread) ** 2) / 2)
    cells = cells.assign(start=start, value=cells["height"] * bell * rng.lognormal(0, 0.3, len(cells)))
    rows = cells.groupby(["chrom", "start"], observed=True)["value"].sum().reset_index()
    rows["end"] = rows["start"] + _BIN
    return rows[(rows["start"] >= 0) & (rows["end"] <= rows["chrom"].map(lab.world.genome.lengths).astype(int))]


def _consensus(lab: Experiments, motifs: int) -> np.ndarray:
    return lab.world.rng("motifs").integers(len(BASES), size=(motifs, _MOTIF_LENGTH))


def motif_lines(lab: Experiments, factors: list[str]) -> Iterator[str]:
    """In JASPAR's format, each named for a simulated gene: the markers, and then the lineages' factors."""
    for number, (bases, factor) in enumerate(zip(_consensus(lab, len(factors)), factors, strict=True), 1):
        yield f">SIMMOTIF{number} {factor}"
        for code, base in enumerate(BASES):
            yield f"{base} [ {' '.join(np.where(bases == code, '37', '1'))} ]"


def _sites(lab: Experiments, rng: np.random.Generator, factor_chances: np.ndarray) -> pd.DataFrame:
    """The `motif` and the `start` of each planted site, with its chromosome."""
    marker_chances = np.full((len(lab.elements), MARKER_MOTIFS), _STRAY_CHANCE)
    for marker, (effect, chance) in enumerate(_MARKS):
        marker_chances[lab.planted["element"][lab.planted["effect"] == effect], marker] = chance
    markers = rng.random(marker_chances.shape) < marker_chances
    factors = lab.world.rng("factor sites").random(factor_chances.shape) < factor_chances
    element, motif = np.nonzero(np.hstack([markers, factors]))
    offsets = np.r_[_MARKER_OFFSETS, np.resize(_FACTOR_OFFSETS, factors.shape[1])]
    holders = lab.elements.take(element)
    return holders.assign(motif=motif, start=(holders["start"] + holders["end"]) // 2 + offsets[motif])


def sequences(lab: Experiments, factor_chances: np.ndarray) -> Iterator[tuple[str, bytes]]:
    """Random bases with planted sites in the elements, and N between them, which packs small."""
    rng = lab.world.rng("sequence")
    consensus = _LETTERS[_consensus(lab, MARKER_MOTIFS + factor_chances.shape[1])]
    filled, sites = intervals.merge(lab.elements, lab.peer_links), _sites(lab, rng, factor_chances)
    for chrom, length in lab.world.genome.lengths.items():
        bases = np.full(length, ord("N"), np.uint8)
        spans, here = filled[filled["chrom"] == chrom], sites[sites["chrom"] == chrom]
        places = intervals.expand_ranges(spans["start"].to_numpy(), spans["end"].to_numpy().clip(max=length))[1]
        bases[places] = _LETTERS[rng.integers(len(BASES), size=len(places), dtype=np.uint8)]
        bases[here["start"].to_numpy()[:, None] + np.arange(_MOTIF_LENGTH)] = consensus[here["motif"]]
        yield f"{chrom} simulated", bases.tobytes()
