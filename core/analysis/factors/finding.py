"""Finding the factors' sites in a study's elements while it runs: from measured sites, or from motifs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.factors.matching import regions_with_matches
from cislink.core.analysis.factors.sites import Sites
from cislink.core.errors import listed
from cislink.core.inputs.factors import NamedMotif
from cislink.core.ledger import Ledger
from cislink.core.study.study import Study
from cislink.core.workers import Workers

LEAST_EXPRESSION = 1  # per million
_LEAST_SHARE_IN_ELEMENTS = 0.2


def _highest_expression(study: Study) -> np.ndarray:
    """Each gene's level in the sample where it is highest; missing if it is measured in none."""
    return np.fmax.reduce(study.measurements.expression, axis=1, initial=np.nan)


def expressed_motifs(study: Study, motifs: list[NamedMotif], ledger: Ledger) -> list[NamedMotif]:
    """Those whose factors (both, of a dimer) are expressed in some sample, or were not measured."""
    highest = pd.Series(_highest_expression(study)).groupby(study.genes["gene"]).max()
    if highest.isna().all():
        ledger.notice("The study has no expression, so the motifs of all factors are scanned.")
    silent = set(highest.index[highest < LEAST_EXPRESSION])
    kept = [named for named in motifs if silent.isdisjoint(named.genes)]
    dropped = [named.motif.factor for named in motifs if not silent.isdisjoint(named.genes)]
    ledger.count("Motifs to scan for", len(motifs), {"its factor is expressed in no sample": dropped}, kept=len(kept))
    return kept


def _factor_table(study: Study, names: list[str], motifs: list[str]) -> pd.DataFrame:
    """Of several genes with a factor's symbol, the most expressed stands for it."""
    by_level = study.genes["gene"].take(np.argsort(-_highest_expression(study), kind="stable")).drop_duplicates()
    gene_rows = pd.Series(by_level.index, by_level.to_numpy()).reindex(names, fill_value=-1)
    table = pd.DataFrame({"factor": names, "motifs": motifs}, dtype="str")
    return table.assign(gene_row=gene_rows.to_numpy())


def _with_gc(elements: pd.DataFrame, sequences: Sequence[bytes]) -> pd.DataFrame:
    strong = np.array([len(bases) - len(bases.translate(None, b"GC")) for bases in sequences], np.float32)
    read = np.array([len(bases) - bases.count(b"N") for bases in sequences], np.float32)
    return elements.assign(known=read > 0, gc=strong / np.where(read > 0, read, np.float32("nan")))


def measured_sites(study: Study, given: pd.DataFrame, sequences: Sequence[bytes] | None, ledger: Ledger) -> Sites:
    """An element holds each site that it overlaps."""
    elements = study.measurements.elements
    factor_of_site, names = pd.factorize(given["factor"].astype("str"), sort=True)
    site, element = intervals.overlaps(given, elements)
    inside = len(np.unique(site))
    outside = {"lies in no element": int((~intervals.overlaps_any(given, elements)).sum())}
    ledger.count("Binding sites in the study's genome", len(given), outside, kept=inside)
    on_covered = given["chrom"].isin(intervals.chromosomes_of(elements)).sum()
    if inside < _LEAST_SHARE_IN_ELEMENTS * on_covered:
        ledger.notice(
            f"Only {inside / on_covered:.0%} of the factors' binding sites lie in an element. "
            "Check that they are of the study's genome build."
        )
    byte, bit = np.divmod(factor_of_site[site], 8)
    packed = np.zeros((len(elements), -(-len(names) // 8)), np.uint8)
    np.bitwise_or.at(packed, (element, byte), (128 >> bit).astype(np.uint8))
    factors = _factor_table(study, list(names), [""] * len(names))
    if len(geneless := factors["factor"][factors["gene_row"] < 0]):
        ledger.notice(f"These factors are no genes of the annotation, so they have no expression: {listed(geneless)}.")
    if sequences is not None:
        elements = _with_gc(elements, sequences)
    return Sites(factors, elements.assign(known=True), packed)


def motif_sites(
    study: Study,
    motifs: list[NamedMotif],
    sequences: Sequence[bytes],
    footprints: pd.DataFrame | None,
    workers: Workers,
) -> Sites:
    """A factor's sites are the matches of any of its motifs. A dimer's count for both partners."""
    elements = study.measurements.elements
    names = sorted({gene for named in motifs for gene in named.genes})
    of_factor = np.array([[name in named.genes for name in names] for named in motifs])
    identifiers = np.array([named.motif.identifier for named in motifs])
    factors = _factor_table(study, names, [", ".join(identifiers[column]) for column in of_factor.T])
    matrices = [named.motif for named in motifs]
    packed = regions_with_matches(elements, sequences, matrices, of_factor, footprints, workers)
    return Sites(factors, _with_gc(elements, sequences), packed)
