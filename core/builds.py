"""The builds of the human and mouse genomes: their names, their chromosomes, and how positions show them."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from cislink.core import intervals
from cislink.core.chromosomes import alias_key

SPECIES = {"hg19": "human", "hg38": "human", "mm10": "mouse", "mm39": "mouse"}
RARE = 1e-6  # a chance small enough to stop a study on
# Far enough to leave a promoter, near enough to stay in its kind of region, and in step with no grid.
_SHIFTS = (-23_300, -17_700, -11_900, -7_300, 7_300, 11_900, 17_700, 23_300)
_PROMOTER_REACH = 250

_ALIASES = {
    "hg19": ("hg19", "grch37", "b37", "hs37", "hs37d5", "human_g1k_v37", "homo_sapiens_assembly19"),
    "hg38": ("hg38", "grch38", "b38", "hs38", "hs38d1", "hs38dh", "homo_sapiens_assembly38"),
    "mm10": ("mm10", "grcm38"),
    "mm39": ("mm39", "grcm39"),
}


def _by_chromosome(lengths: str) -> dict[str, int]:
    """From the lengths of the autosomes in order, and then of X and Y."""
    numbers = [int(length) for length in lengths.split()]
    names = [*(str(number) for number in range(1, len(numbers) - 1)), "x", "y"]
    return dict(zip(names, numbers, strict=True))


# By `alias_key`. The mitochondrion is left out, since hg19 and GRCh37 differ in it alone.
LENGTHS = {
    "hg19": _by_chromosome(
        """249250621 243199373 198022430 191154276 180915260 171115067 159138663 146364022 141213431 135534747
        135006516 133851895 115169878 107349540 102531392 90354753 81195210 78077248 59128983 63025520 48129895
        51304566 155270560 59373566"""
    ),
    "hg38": _by_chromosome(
        """248956422 242193529 198295559 190214555 181538259 170805979 159345973 145138636 138394717 133797422
        135086622 133275309 114364328 107043718 101991189 90338345 83257441 80373285 58617616 64444167 46709983
        50818468 156040895 57227415"""
    ),
    "mm10": _by_chromosome(
        """195471971 182113224 160039680 156508116 151834684 149736546 145441459 129401213 124595110 130694993
        122082543 120129022 120421639 124902244 104043685 98207768 94987271 90702639 61431566 171031299 91744698"""
    ),
    "mm39": _by_chromosome(
        """195154279 181755017 159745316 156860686 151758149 149588044 144995196 130127694 124359700 130530862
        121973369 120092757 120883175 125139656 104073951 98008968 95294699 90720763 61420004 169476592 91455967"""
    ),
}


def build_named_in(text: str) -> str | None:
    """The one build that a header line or a path names, as a word of its own: a checksum may hold `b37`."""
    named = [
        build
        for build, aliases in _ALIASES.items()
        if re.search(rf"(?<![a-z0-9])(?:{'|'.join(aliases)})(?![a-z0-9])", text.lower())
    ]
    return named[0] if len(named) == 1 else None


def build_of(label: str) -> str:
    """What the names of one build share: `GRCh38.p14` and `hg38` both give `hg38`. Any other label is its own."""
    return build_named_in(label) or label.strip().lower()


def other_build(build: str) -> str:
    """The other build of the same species."""
    return next(other for other, species in SPECIES.items() if species == SPECIES[build] and other != build)


def length_of(build: str, chrom: str) -> int | None:
    """None for a scaffold, the mitochondrion, or a build that is not known here."""
    return LENGTHS.get(build, {}).get(alias_key(chrom))


def build_with_lengths(lengths: Mapping[str, int]) -> str | None:
    """The build that a header's chromosome lengths show. No two builds share a length."""
    for build in LENGTHS:
        if any(length_of(build, chrom) == length for chrom, length in lengths.items()):
            return build
    return None


def past_end(rows: pd.DataFrame, build: str) -> np.ndarray:
    """Which rows start past their chromosome's end in that build. Ends do not count, since a last bin juts out."""
    chrom = pd.Categorical(rows["chrom"])
    ends = np.array([length_of(build, name) or np.inf for name in chrom.categories] + [np.inf])
    return rows["start"].to_numpy() >= ends[chrom.codes]


@cache
def landmarks(build: str) -> pd.DataFrame:
    """`gene`, `chrom` (as `alias_key`) and the TSS in both builds of the species, sorted.

    These are 20 widely expressed genes a chromosome, each over 5 kb from its place in the other build.
    The positions are RefSeq's for human, and GENCODE's for mouse.
    """
    with (files("cislink.data") / f"landmarks_{SPECIES[build]}.tsv").open("rb") as stream:
        table = pd.read_csv(stream, sep="\t")
    return table.assign(chrom=table["chrom"].map(alias_key))


def with_shifted_copies(sites: pd.DataFrame) -> pd.DataFrame:
    """The sites, and then all of them again at each of some shifts: what the copies meet, they meet by chance."""
    shifts = np.repeat([0, *_SHIFTS], len(sites))
    copies = sites.iloc[np.tile(np.arange(len(sites)), 1 + len(_SHIFTS))]
    starts = np.maximum(copies["start"].to_numpy() + shifts, 0)
    return copies.assign(start=starts, end=starts + (copies["end"] - copies["start"])).reset_index(drop=True)


def by_shift(values: np.ndarray) -> np.ndarray:
    """Values for the rows of `with_shifted_copies`, as shifts by sites. The first row is the sites' own."""
    return values.reshape(1 + len(_SHIFTS), len(values) // (1 + len(_SHIFTS)))


def hits_and_chance(met: np.ndarray) -> tuple[int, int, float]:
    """From a truth for each row of `with_shifted_copies`: the sites that are met, all sites, and a copy's chance."""
    sites, copies = by_shift(met)[0], by_shift(met)[1:]
    return int(sites.sum()), len(sites), (int(copies.sum()) + 1) / (copies.size + 2)  # Laplace's rule: never 0 or 1


def promoters_at(genes: pd.DataFrame, column: str = "tss") -> pd.DataFrame:
    return intervals.around(genes, column, _PROMOTER_REACH, _PROMOTER_REACH)


@cache
def _landmark_probes() -> pd.DataFrame:
    """The landmarks' promoters in every `build`, with their shifted copies."""
    promoters = [promoters_at(landmarks(build), build).assign(build=build) for build in SPECIES]
    return with_shifted_copies(pd.concat(promoters).astype({"chrom": "category", "build": "category"}))


def build_of_promoters(regions: pd.DataFrame) -> str | None:
    """The build whose landmarks lie in these peaks or promoters far more often than by chance, if one's do."""
    spelling = {alias_key(name): name for name in intervals.chromosomes_of(regions)}
    probes = _landmark_probes()
    probes = probes[probes["chrom"].isin(list(spelling))]
    met = intervals.overlaps_any(probes.assign(chrom=probes["chrom"].cat.rename_categories(spelling)), regions)
    shown = []
    for build in SPECIES:
        hits, sites, chance = hits_and_chance(met[(probes["build"] == build).to_numpy()])
        if hits and bdtrc(hits - 1, sites, chance) < RARE:  # the binomial chance of as many hits or more
            shown.append(build)
    return shown[0] if len(shown) == 1 else None


def as_if_lifted(rows: pd.DataFrame, column: str, source: str) -> np.ndarray:
    """Roughly where positions of `source` lie in the other build: each moves as the landmark before it does."""
    known = landmarks(source)
    moved = rows[column].to_numpy(float, copy=True)
    for chrom, places in rows.groupby("chrom", observed=True).indices.items():
        marks = known[known["chrom"] == alias_key(str(chrom))]
        if len(marks):
            before = np.maximum(np.searchsorted(marks[source], moved[places]) - 1, 0)
            moved[places] += (marks[other_build(source)] - marks[source]).to_numpy()[before]
    return moved
