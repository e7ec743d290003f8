"""Writing the stand-ins that fill every page of the demo, and their part of its study file."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.io.writers.plain import write_tsv
from cislink.core.io.writers.track_files import write_bigwig, write_fasta
from cislink.core.simulate import tracks
from cislink.core.simulate.experiments import Experiments
from cislink.core.simulate.factors import plant_factors
from cislink.core.simulate.world import World

_TRANSCRIPT_LENGTH = 2_000
_EVIDENCE = """\
crispr = "simulated_crispr.tsv"
gwas = "simulated_gwas.tsv"
eqtl = "simulated_eqtl.tsv"
gene_sets = "simulated_sets.gmt"
conservation = "simulated_conservation.bw"
sequence = "simulated_genome.fa.gz"
motifs = "simulated_motifs.jaspar"
signals = [
    {{ name = "Simulated ATAC", file = "simulated_atac.bw", sample = "{sample}" }},
    {{ name = "Simulated H3K27me3", file = "simulated_h3k27me3.bw", sample = "{sample}" }},
]

[[imports]]
name = "simulated-peca"
file = "simulated_peca.tsv"
"""
_CELL = """
[[cells]]
name = "{sample}"
assay = "atac"
peaks = "atac/{sample}.narrowPeak.gz"
expression = "rna/{sample}.genes.results"
"""


def _write_cell(name: str, counts: pd.Series, folder: Path) -> str:
    measures = {
        "effective_length": _TRANSCRIPT_LENGTH,
        "expected_count": counts,
        "TPM": (1e6 * counts / counts.sum()).round(2),
    }
    write_tsv(folder / "rna" / f"{name}.genes.results", pd.DataFrame(measures).reset_index())
    return _CELL.format(sample=name)


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def _write_sequence(lab: Experiments, counts: pd.DataFrame, folder: Path) -> None:
    """The genome, the motifs that are planted in it, and the truth about each lineage's factors."""
    factors, site_chances = plant_factors(lab.world, counts)
    markers = counts.drop(factors["factor"]).mean(axis=1).nlargest(tracks.MARKER_MOTIFS).index
    write_tsv(folder / "truth_factors.tsv", factors)
    _write_lines(folder / "simulated_motifs.jaspar", tracks.motif_lines(lab, [*markers, *factors["factor"]]))
    write_fasta(folder / "simulated_genome.fa.gz", tracks.sequences(lab, site_chances))


def write_stand_ins(world: World, counts: pd.DataFrame, folder: Path) -> str:
    """Returns the rest of the study file's [evidence], and the tables that follow it."""
    lab, lengths = Experiments(world, 0), world.genome.lengths
    tables = {
        "peca": lab.peca_table(),
        "crispr": lab.crispr_table(),
        "gwas": lab.gwas_table(),
        "eqtl": lab.eqtl_table(),
    }
    for name, table in tables.items():
        write_tsv(folder / f"simulated_{name}.tsv", table)
    _write_lines(folder / "simulated_sets.gmt", lab.gene_set_lines())
    _write_sequence(lab, counts, folder)
    silencing = np.isin(lab.elements.index, lab.planted["element"][lab.planted["effect"] == "silencer"])
    write_bigwig(folder / "simulated_conservation.bw", lengths, tracks.conservation(lab))
    write_bigwig(folder / "simulated_atac.bw", lengths, tracks.signal(lab, lab.signal, 300))
    repression = np.where(silencing, np.where(lab.active, 6.0, 1.0), 0)
    write_bigwig(folder / "simulated_h3k27me3.bw", lengths, tracks.signal(lab, repression, 900))
    cells = world.samples.drop_duplicates("group")["sample"][:2]
    return _EVIDENCE.format(sample=lab.name) + "".join(_write_cell(name, counts[name], folder) for name in cells)
