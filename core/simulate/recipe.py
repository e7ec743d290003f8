"""The knobs of a simulation, and the named presets."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files

from cislink.core.errors import InputError, suggestion


@dataclass(frozen=True)
class Recipe:
    name: str
    chromosome_megabases: list[int]
    samples: int
    lineages: int
    genes: int
    elements: int
    domain_length: int  # the median of the outer domains
    resolution: int  # of the contact map
    silent_share: float = 0.3  # elements that are never active
    openness: float = 1  # scales how many peaks a sample has, apart from its programs' and its lineage's
    faint_gene_share: float = 0.15  # genes with so few reads that many samples have none
    programs_per_gene: float = 0.4  # a program is a few elements that switch together, and their target genes
    elements_per_program: float = 2.2  # on average
    effect: float = 1.5  # of a program on a target's natural-log expression
    noise: float = 0.45  # the standard deviation of natural-log expression
    lineage_effect: float = 0.9  # how far a lineage shifts its genes, whatever their elements do
    copy_number_share: float = 0.15  # of the genome, gained in some samples
    copy_number_length: int = 12_000_000  # of one gained block
    stand_ins: bool = False  # also cell types, imports and evidence, which suit a genome of about the demo's size
    responsive_share: float = 0.07  # with stand-ins, the programs that a treatment of half the samples switches


def preset(name: str) -> Recipe:
    presets = tomllib.loads((files("cislink.data") / "presets.toml").read_text(encoding="utf-8"))
    if name not in presets:
        raise InputError(f"There is no preset '{name}'. {suggestion(name, presets)}")
    return Recipe(**presets[name])
