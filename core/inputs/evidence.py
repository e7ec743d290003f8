"""The files under [evidence], read and matched to the study."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.chromosomes import Chromosomes
from cislink.core.errors import InputError
from cislink.core.inputs.crispr import load_crispr
from cislink.core.inputs.eqtls import load_eqtls
from cislink.core.inputs.factors import NamedMotif, load_binding_sites, load_motifs
from cislink.core.inputs.genes import Genes, match_genes
from cislink.core.inputs.links import load_links
from cislink.core.inputs.placing import UNLIFTED, chain_for, placed, with_chain
from cislink.core.inputs.regions import require_shared_chromosome
from cislink.core.inputs.same_build import require_same_lengths, require_within_chromosomes
from cislink.core.inputs.variants import Destination, load_variants
from cislink.core.io.readers import bigwig
from cislink.core.io.readers.gene_sets import read_gene_sets
from cislink.core.io.readers.link_tables import read_links
from cislink.core.io.readers.regions import read_bed
from cislink.core.io.readers.sequence import stated_lengths
from cislink.core.io.text.table import OnlyHeader
from cislink.core.ledger import Ledger
from cislink.core.settings import Source, StudySettings, VariantSource


@dataclass(frozen=True)
class Evidence:
    tables: dict[str, pd.DataFrame]  # crispr, those of the GWAS, eqtl, truth and gene_sets, as far as given
    motifs: list[NamedMotif]
    footprints: pd.DataFrame | None
    binding_sites: pd.DataFrame | None


def _gene_sets(path: Path, genes: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    given = read_gene_sets(path)
    codes, names = pd.factorize(given["gene"])
    name_of_gene = match_genes(genes, pd.Series(names))
    known = pd.DataFrame({"name": name_of_gene, "gene_row": np.arange(len(genes), dtype=np.int32)})
    members = pd.DataFrame({"gene_set": given["gene_set"], "name": codes}).merge(known)
    if members.empty:
        raise InputError(f"{path}: none of its genes is in the annotation. Use gene sets of the same species.")
    unknown = names[~np.isin(np.arange(len(names)), name_of_gene)]
    ledger.count(
        "Genes of the gene sets", len(names), {"not in the annotation": unknown}, kept=members["name"].nunique()
    )
    return members[["gene_set", "gene_row"]].drop_duplicates().astype({"gene_set": "category"})


def _gwas(source: VariantSource, study: Destination, ledger: Ledger) -> dict[str, pd.DataFrame]:
    variants = load_variants(source, study, ledger, "GWAS variants")
    if variants.weight_choices:
        ledger.notice(f"{source.file.name}: {variants.weight_statement}")
    statements = {"build_statement": [variants.build_statement], "weight_statement": [variants.weight_statement]}
    return {"gwas": variants.placed, "gwas_unplaced": variants.unplaced, "gwas_statements": pd.DataFrame(statements)}


def _truth(source: Source, genome: str, genes: Genes, ledger: Ledger) -> pd.DataFrame:
    file = read_links(source.file)
    links, _, dropped = load_links(file.rows, file, source, genome, genes)
    known = links[links["gene_row"] < len(genes.table)]
    dropped["its gene is not in the annotation"] = links["row"].nunique() - known["row"].nunique()
    ledger.count("True links", len(file.rows), dropped, kept=known["row"].nunique())
    return intervals.sort(known[[*intervals.COORDINATES, "gene_row"]].assign(silences=known.get("silences", False)))


def _footprints(source: Source, genome: str, chromosomes: Chromosomes, ledger: Ledger) -> pd.DataFrame:
    given = read_bed(source.file)
    footprints = placed(given, source, genome, chromosomes)
    require_shared_chromosome(source.file, intervals.chromosomes_of(footprints), chromosomes)
    require_within_chromosomes(source.file, footprints, genome)
    ledger.count("Footprints", len(given), {UNLIFTED: len(given) - len(footprints)}, kept=len(footprints))
    return footprints


def _require_track(path: Path, genes: Genes) -> None:
    lengths = bigwig.chromosome_lengths(path)
    require_shared_chromosome(path, list(lengths), genes.chromosomes)
    require_same_lengths(path, lengths, genes.genome)
    last = genes.table.groupby("chrom", observed=True)["tss"].max()
    for name, length in lengths.items():
        if (chrom := genes.chromosomes.match(name)) and chrom in last and last[chrom] > length:
            raise InputError(f"{path}: its {name} ends before the annotation's last gene. Use one genome build.")


def _require_sequence(path: Path, genes: Genes) -> None:
    if lengths := stated_lengths(path):
        require_shared_chromosome(path, list(lengths), genes.chromosomes)
        require_same_lengths(path, lengths, genes.genome)


def load_evidence(settings: StudySettings, genes: Genes, ledger: Ledger) -> Evidence:
    """Everything on the annotation's chromosomes. The large tracks are only checked."""
    given, genome, chromosomes = settings.evidence, genes.genome, genes.chromosomes
    destination = Destination(genome, chromosomes, settings.fetch)
    liftable = partial(with_chain, genome=genome, may_fetch=settings.fetch)
    tables, footprints = {}, None
    if given.crispr:
        tables["crispr"] = load_crispr(liftable(given.crispr), genome, genes.table, chromosomes.names, ledger)
    if given.gwas:
        tables |= _gwas(given.gwas, destination, ledger)
    if given.eqtl:
        tables["eqtl"] = load_eqtls(given.eqtl, destination, genes.table, ledger)
    if given.truth:
        try:
            tables["truth"] = _truth(liftable(given.truth), genome, genes, ledger)
        except OnlyHeader:  # a simulation with nothing planted
            ledger.notice(f"{given.truth.file.name} lists no true link, so by it every link that is called is false.")
    if given.gene_sets:
        tables["gene_sets"] = _gene_sets(given.gene_sets.file, genes.table, ledger)
    if given.footprints:
        footprints = _footprints(liftable(given.footprints), genome, chromosomes, ledger)
    for source in filter(None, (given.conservation, given.sequence)):
        chain_for(source, genome)
    for track in filter(None, (given.conservation, *given.signals)):
        _require_track(track.file, genes)
    motifs = []
    if given.sequence:
        _require_sequence(given.sequence.file, genes)
        motifs = load_motifs(given.motifs.file if given.motifs else None, genes, ledger)
    binding_sites = load_binding_sites(liftable(given.factors), genome, genes, ledger) if given.factors else None
    return Evidence(tables, motifs, footprints, binding_sites)
