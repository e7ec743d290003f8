"""A study's domains: read from its files or called from its maps, and merged."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cislink.core import intervals
from cislink.core.chromosomes import alias_key
from cislink.core.errors import InputError, listed
from cislink.core.inputs.contacts import ContactMap
from cislink.core.inputs.genes import Genes
from cislink.core.inputs.regions import on_study_genome
from cislink.core.io.readers.domains import read_domains
from cislink.core.ledger import Ledger
from cislink.core.methods.domains.calling import domains_of, usable_resolutions
from cislink.core.methods.domains.merging import merge_domains
from cislink.core.settings import DomainSettings
from cislink.core.workers import Workers

_OFFER = "To pair by distance instead, put window = 500_000 alone under [domains]."
_FEW_GENES_SHARE = 0.25


@dataclass(frozen=True)
class Domains:
    merged: pd.DataFrame  # chrom, start, end: the used calls, with no overlaps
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
        matrices = [contact_map for contact_map in maps if contact_map.format != "loops"]
        used = next((contact_map for contact_map in maps if contact_map.name == settings.use), (matrices or maps)[0])
        calls, sources = _from_maps(settings, used, matrices, workers, ledger)
        searched = list(used.lengths)
    else:
        return None
    columns = [*intervals.COORDINATES, "source", "resolution", "used"]
    calls = intervals.sort(calls[columns].astype({"source": "str", "resolution": "Int64", "used": bool}))
    merged = merge_domains(calls[calls["used"]])
    if pairing:
        _note_gaps(merged, genes, searched, ledger)
    else:
        ledger.notice("The domains are only shown: they limit the pairs of a panel, and this study has none.")
    return Domains(merged, calls, tuple(sources))


def _load_domains(path: Path, genes: Genes, ledger: Ledger) -> pd.DataFrame:
    rows = read_domains(path)
    domains = rows[rows["is_domain"]]
    if domains.empty:
        raise InputError(f"{path}: lists only gaps and boundaries, and no domain. {_OFFER}")
    if len(domains) < len(rows):
        dropped = {"a gap or a boundary": (~rows["is_domain"]).sum()}
        ledger.count(f"Rows of {path.name}", len(rows), dropped, kept=len(domains))
    return on_study_genome(path, domains[intervals.COORDINATES], genes, ledger)


def _from_files(
    settings: DomainSettings, genes: Genes, ledger: Ledger
) -> tuple[pd.DataFrame, list[tuple[str, int | None]]]:
    paths = list(dict.fromkeys(settings.files))
    names = [path.name for path in paths]
    if len(set(names)) < len(names):  # Juicer gives every cell type's files the same names
        names = [f"{path.parent.name}/{path.name}" for path in paths]
    calls = pd.concat(
        _load_domains(path, genes, ledger).assign(source=name, resolution=None, used=True)
        for path, name in zip(paths, names, strict=True)
    )
    return calls, [(name, None) for name in names]


def _from_maps(
    settings: DomainSettings, used: ContactMap, matrices: list[ContactMap], workers: Workers, ledger: Ledger
) -> tuple[pd.DataFrame, list[tuple[str, int | None]]]:
    asked = settings.resolutions if "resolutions" in settings.model_fields_set else None
    plan = {used: usable_resolutions(used, asked, ledger)}
    for other in (contact_map for contact_map in matrices if contact_map is not used):
        # These are called only to be compared, so one that is too coarse does not stop the run.
        if offered := [size for size in settings.resolutions if other.offers(size)]:
            plan[other] = usable_resolutions(other, offered if asked else None, ledger)
        else:
            ledger.notice(f"The map {other.name} has none of the resolutions at which domains are called.")
    calls = pd.concat(
        domains_of(contact_map, sizes, workers).assign(source=contact_map.name, used=contact_map is used)
        for contact_map, sizes in plan.items()
    )
    return calls, [(contact_map.name, size) for contact_map, sizes in plan.items() for size in sizes]


def _note_gaps(merged: pd.DataFrame, genes: Genes, searched: list[str], ledger: Ledger) -> None:
    if merged.empty:
        ledger.notice(f"No domain was found, so no element is paired: the map may be too sparse. {_OFFER}")
        return
    covered = intervals.chromosomes_of(merged)
    mappable = [chrom for chrom in genes.chromosomes.names if alias_key(chrom) not in ("y", "m")]
    if bare := [chrom for chrom in mappable if chrom not in covered]:
        ledger.notice(f"There is no domain on {listed(bare)}, so nothing is paired there. {_OFFER}")
    within = genes.table[genes.table["chrom"].isin(searched)]
    share = intervals.overlaps_any(intervals.around(within, "tss", 0, 1), merged).mean()
    if share < _FEW_GENES_SHARE:
        ledger.notice(f"Only {share:.0%} of the genes have their TSS in a domain. {_OFFER}")
