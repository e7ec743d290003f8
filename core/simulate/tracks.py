"""Simulated stand-ins for tracks along the genome: conservation, signal, sequence and motifs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.io.readers.motifs import BASES
from cislink.core.simulate.experiments import Experiments

_BIN = 200
_MOTIFS, _MOTIF_LENGTH = 5, 10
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
    value = (
        cells["height"] * np.exp(-(((start + _BIN / 2 - middle) / spread) ** 2) / 2) * rng.lognormal(0, 0.3, len(cells))
    )
    rows = (
        cells.assign(start=start, value=value).groupby(["chrom", "start"], observed=True)["value"].sum().reset_index()
    )
    rows["end"] = rows["start"] + _BIN
    return rows[(rows["start"] >= 0) & (rows["end"] <= rows["chrom"].map(lab.world.genome.lengths).astype(int))]


def _consensus(lab: Experiments) -> np.ndarray:
    return lab.world.rng("motifs").integers(len(BASES), size=(_MOTIFS, _MOTIF_LENGTH))


def motif_lines(lab: Experiments, factors: list[str]) -> Iterator[str]:
    """In JASPAR's format, each named for a simulated gene."""
    for number, (bases, factor) in enumerate(zip(_consensus(lab), factors, strict=False), 1):
        yield f">SIMMOTIF{number} {factor}"
        yield from (f"{base} [ {' '.join(np.where(bases == code, '37', '1'))} ]" for code, base in enumerate(BASES))


def sequences(lab: Experiments) -> Iterator[tuple[str, bytes]]:
    """Bases in the elements and N between them, which packs small. Two motifs mark enhancers, and one silencers."""
    rng, consensus = lab.world.rng("sequence"), _LETTERS[_consensus(lab)]
    filled = intervals.merge(lab.elements, lab.peer_links)
    chances = np.full((len(lab.elements), _MOTIFS), 0.06)
    for motif, (effect, chance) in enumerate([("enhancer", 0.7), ("enhancer", 0.35), ("silencer", 0.7)]):
        chances[lab.planted["element"][lab.planted["effect"] == effect], motif] = chance
    element, planted = np.nonzero(rng.random(chances.shape) < chances)
    sites = lab.elements.take(element).assign(motif=planted)
    for chrom, length in lab.world.genome.lengths.items():
        bases = np.full(length, ord("N"), np.uint8)
        spans, here = filled[filled["chrom"] == chrom], sites[sites["chrom"] == chrom]
        places = intervals.expand_ranges(spans["start"].to_numpy(), spans["end"].to_numpy().clip(max=length))[1]
        bases[places] = _LETTERS[rng.integers(len(BASES), size=len(places), dtype=np.uint8)]
        first = ((here["start"] + here["end"]) // 2 + 15 * here["motif"] - 35).to_numpy()
        bases[first[:, None] + np.arange(_MOTIF_LENGTH)] = consensus[here["motif"]]
        yield f"{chrom} simulated", bases.tobytes()
