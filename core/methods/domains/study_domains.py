"""A study's domains: read from its files or called from its maps, and merged."""

from dataclasses import dataclass

import pandas as pd

from cislink.core import intervals
from cislink.core.errors import listed
from cislink.core.inputs.contacts import ContactMap
from cislink.core.inputs.genes import Genes
from cislink.core.inputs.regions import load_regions
from cislink.core.ledger import Ledger
from cislink.core.methods.domains.calling import domains_of, usable_resolutions
from cislink.core.settings import DomainSettings
from cislink.core.workers import Workers

_OFFER = "To pair by distance instead, put window = 500_000 alone under [domains]."
_FEW_GENES_SHARE = 0.25


@dataclass(frozen=True)
class Domains:
    merged: pd.DataFrame  # chrom, start, end: the union of the used calls
    calls: pd.DataFrame  # chrom, start, end, source, resolution, used
    sources: tuple[tuple[str, int | None], ...] = ()  # each source and resolution, even if it gave no call


def study_domains(
    settings: DomainSettings,
    maps: list[ContactMap],
    genes: Genes,
    workers: Workers,
    ledger: Ledger,
    pairing: bool = True,
) -> Domains | None:
    """None where the study gives no files and calls none. Without `pairing` they are only shown."""
    if settings.files:
        calls, sources = _from_files(settings, genes, ledger)
        searched = genes.chromosomes.names
    elif settings.call:
        matrices = [found for found in maps if found.format != "loops"]
        used = next((found for found in maps if found.name == settings.use), (matrices or maps)[0])
        calls, sources = _from_maps(settings, used, matrices, workers, ledger)
        searched = list(used.lengths)
    else:
        return None
    columns = [*intervals.COORDINATES, "source", "resolution", "used"]
    calls = intervals.sort(calls[columns].astype({"source": "str", "resolution": "Int64", "used": bool}))
    merged = intervals.merge(calls[calls["used"]])
    if pairing:
        _note_gaps(merged, genes, searched, ledger)
    else:
        ledger.notice("The domains are only shown: they limit the pairs of a panel, and this study has none.")
    return Domains(merged, calls, tuple(sources))


def _from_files(
    settings: DomainSettings, genes: Genes, ledger: Ledger
) -> tuple[pd.DataFrame, list[tuple[str, int | None]]]:
    paths = list(dict.fromkeys(settings.files))
    names = [path.name for path in paths]
    if len(set(names)) < len(names):  # Juicer gives every cell type's files the same names
        names = [f"{path.parent.name}/{path.name}" for path in paths]
    calls = pd.concat(
        load_regions(path, genes.chromosomes, ledger).assign(source=name, resolution=None, used=True)
        for path, name in zip(paths, names, strict=True)
    )
    return calls, [(name, None) for name in names]


def _from_maps(
    settings: DomainSettings, used: ContactMap, matrices: list[ContactMap], workers: Workers, ledger: Ledger
) -> tuple[pd.DataFrame, list[tuple[str, int | None]]]:
    asked = settings.resolutions if "resolutions" in settings.model_fields_set else None
    plan = {used: usable_resolutions(used, asked, ledger)}
    for other in (found for found in matrices if found is not used):
        # These are called only to be compared, so one that is too coarse does not stop the run.
        if offered := [size for size in settings.resolutions if other.offers(size)]:
            plan[other] = usable_resolutions(other, offered if asked else None, ledger)
        else:
            ledger.notice(f"The map {other.name} has none of the resolutions at which domains are called.")
    calls = pd.concat(
        domains_of(found, sizes, workers).assign(source=found.name, used=found is used) for found, sizes in plan.items()
    )
    return calls, [(found.name, size) for found, sizes in plan.items() for size in sizes]


def _note_gaps(merged: pd.DataFrame, genes: Genes, searched: list[str], ledger: Ledger) -> None:
    if merged.empty:
        ledger.notice(f"No domain was found, so no element is paired: the map may be too sparse. {_OFFER}")
        return
    covered = intervals.chromosomes_of(merged)
    if bare := [chrom for chrom in genes.chromosomes.names if chrom not in covered]:
        ledger.notice(f"There is no domain on {listed(bare)}, so nothing is paired there. {_OFFER}")
    within = genes.table[genes.table["chrom"].isin(searched)]
    share = intervals.overlaps_any(intervals.around(within, "tss", 0, 1), merged).mean()
    if share < _FEW_GENES_SHARE:
        ledger.notice(f"Only {share:.0%} of the genes have their TSS in a domain. {_OFFER}")
