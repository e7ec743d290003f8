"""The study's Hi-C and domains as a results folder keeps them: enough to draw and to judge coverage."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.inputs.contacts import ContactMap
from cislink.core.methods.contact import coarse_band, display_resolution
from cislink.core.methods.context import Context
from cislink.core.methods.domains.coverage import domain_agreement, domain_coverage
from cislink.core.study.manifest import MapEntry
from cislink.core.study.search import Region
from cislink.core.study.study import Study
from cislink.core.study.tables import write_table

_CHROMOSOME_SHIFT = 40


def chromosome_lengths(context: Context, elements: pd.DataFrame) -> dict[str, int]:
    """The chromosomes that have elements, each with its length by a map's header or else by its last feature."""
    domains = [context.domains.merged] if context.domains else []
    ends = pd.concat(
        table.groupby("chrom", observed=True)["end"].max().rename(index=str)
        for table in (elements, context.genes.table, *domains)
    )
    lengths = ends.groupby(level=0).max().to_dict()
    for contact_map in context.maps:
        lengths |= {name: max(length, lengths.get(name, 0)) for name, length in contact_map.lengths.items()}
    return {name: int(lengths[name]) for name in intervals.chromosomes_of(elements)}


def write_domains(folder: Path, context: Context, elements: pd.DataFrame, lengths: dict[str, int]) -> None:
    if domains := context.domains:
        genes = context.genes.table
        annotated = {name: lengths[name] for name in context.genes.chromosomes.names if name in lengths}
        write_table(folder, "domains", domains.merged)
        write_table(folder, "domain_calls", domains.calls)
        write_table(folder, "domain_coverage", domain_coverage(domains, genes, elements, annotated))
        write_table(folder, "domain_agreement", domain_agreement(domains, annotated))


def _band_rows(contact_map: ContactMap, numbered: tuple[int, str]) -> pd.DataFrame:
    band = coarse_band(contact_map, numbered[1])
    start = band["start1"].to_numpy(np.int64)
    position = (numbered[0] << _CHROMOSOME_SHIFT) + start
    # Three significant digits are all that a colour shows, and they pack to a fraction of the size.
    value = (band["value"].to_numpy(np.float32).view(np.uint32) & 0xFFFFC000).view(np.float32)
    return pd.DataFrame({"position": position, "offset": (band["start2"] - start).astype(np.int32), "value": value})


def write_maps(folder: Path, context: Context, chromosomes: list[str]) -> list[MapEntry]:
    """Writes each map's coarse band, and returns the maps' entries in the manifest."""
    entries = []
    for number, contact_map in enumerate(context.maps, 1):
        covered = [name for name in chromosomes if contact_map.covers(name)]
        entry = MapEntry(
            name=contact_map.name,
            format=contact_map.format,
            resolution=contact_map.resolution,
            normalization=contact_map.normalization,
            chromosomes=covered,
        )
        if covered and contact_map.resolution:
            parts = context.workers.map("Saving Hi-C", partial(_band_rows, contact_map), list(enumerate(covered)))
            write_table(folder, f"band-{number}", parts)
            entry.band, entry.band_resolution = f"band-{number}", display_resolution(contact_map)
        entries.append(entry)
    return entries


def read_band(study: Study, entry: MapEntry, region: Region) -> pd.DataFrame:
    """`start1`, `start2` and `value` of a map's cells whose first bin starts in the region."""
    base = entry.chromosomes.index(region.chrom) << _CHROMOSOME_SHIFT
    rows = study.tables.read(str(entry.band), ("position", base + max(region.start, 0), base + region.end))
    start = rows["position"] - base
    return pd.DataFrame({"start1": start, "start2": start + rows["offset"], "value": rows["value"]})
