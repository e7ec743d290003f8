"""Arrowhead over a map's chromosomes and resolutions, for a study and for `cislink domains`."""

import functools
from pathlib import Path

import pandas as pd

from cislink.core.chromosomes import Chromosomes, in_natural_order
from cislink.core.errors import InputError, listed
from cislink.core.inputs.contacts import ContactMap, matrix_map
from cislink.core.io.contacts.formats import format_of, open_matrix
from cislink.core.ledger import Ledger
from cislink.core.methods.domains.arrowhead import REACH, arrowhead
from cislink.core.settings import ContactSettings, DomainSettings
from cislink.core.workers import Workers


def domains_of(contact_map: ContactMap, resolutions: list[int], workers: Workers) -> pd.DataFrame:
    """`chrom`, `start`, `end`, Arrowhead's five statistics and `resolution`."""
    tasks = [(chrom, resolution) for chrom in contact_map.lengths for resolution in resolutions]
    calls = workers.map(f"Domains of {contact_map.name}", functools.partial(_call, contact_map), tasks)
    return pd.concat(calls, ignore_index=True)


def _call(contact_map: ContactMap, task: tuple[str, int]) -> pd.DataFrame:
    chrom, resolution = task
    calls = arrowhead(contact_map.band(chrom, REACH * resolution, resolution).matrix, resolution)
    calls.insert(0, "chrom", pd.Series(chrom, calls.index, dtype="str"))
    return calls.assign(resolution=resolution)


def usable_resolutions(contact_map: ContactMap, asked: list[int] | None, ledger: Ledger) -> list[int]:
    """Those asked for, all checked; or, with None, those of the paper's that the map can give."""
    wanted = sorted(set(asked or DomainSettings().resolutions))
    offered = [size for size in wanted if contact_map.offers(size)]
    usable = offered if offered and not asked else wanted
    for resolution in usable:
        contact_map.require(resolution)
    if skipped := [size for size in wanted if size not in usable]:
        ledger.notice(
            f"The map {contact_map.name} cannot give bins of {listed(skipped)} bp, "
            f"so its domains are called at {listed(usable)} bp only."
        )
    return usable


def call_domains(
    map: str | Path,
    resolutions: list[int],
    normalization: str | None,
    chrom: str | None,
    workers: Workers,
    ledger: Ledger | None = None,
) -> pd.DataFrame:
    """A map's domains, as `domains_of` gives them. `chrom` picks one chromosome, or names a text dump's."""
    ledger = ledger or Ledger()
    if any(size <= 0 for size in resolutions):
        raise InputError("A resolution is a positive number of base pairs, such as 10000.")
    if (form := format_of(map)) == "loops":
        raise InputError(f"{map}: is a list of loops or domains. Give a .hic, .cool or .mcool file, or a dump.")
    file = open_matrix(map, form, chrom, normalization)
    names = in_natural_order(file.lengths)
    chosen = [Chromosomes(names).match(chrom)] if chrom else names
    if not any(chosen):
        raise InputError(f"{file.label}: has no contacts on {chrom or 'any chromosome'}. It holds {listed(names, 30)}.")
    settings = ContactSettings.model_construct(
        name=Path(file.label).name, resolution=min(resolutions, default=None), normalization=normalization
    )
    contact_map = matrix_map(settings, file, {name: name for name in chosen if name}, {}, ledger)
    if unweighted := [name for name in chosen if name and not contact_map.covers(name)]:
        ledger.notice(f"Left out, since they have no {contact_map.normalization} weights: {listed(unweighted)}.")
    return domains_of(contact_map, usable_resolutions(contact_map, resolutions, ledger), workers)
