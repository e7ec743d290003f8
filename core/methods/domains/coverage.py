"""How much the domains cover, and how far their sources agree (the CAPP paper's figure 1)."""

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.inputs.contact_map import bin_label
from cislink.core.methods.domains.merging import merge_domains
from cislink.core.methods.domains.study_domains import Domains

MERGED = "merged"
ALL_FILES = "all files"


def _sources(domains: Domains) -> dict[str, list[int]]:
    """Each source's resolutions; a file has none."""
    called = domains.calls[["source", "resolution"]].drop_duplicates().itertuples(index=False)
    sources: dict[str, set[int]] = {}
    for source, resolution in [*domains.sources, *called]:
        sizes = sources.setdefault(source, set())
        if resolution is not None and pd.notna(resolution):
            sizes.add(int(resolution))
    return {source: sorted(sizes) for source, sizes in sources.items()}


def _on(table: pd.DataFrame, lengths: dict[str, int]) -> pd.DataFrame:
    return table[table["chrom"].isin(list(lengths))]


def _union(calls: pd.DataFrame, lengths: dict[str, int]) -> pd.DataFrame:
    """Cut at the chromosomes' ends, which a last bin can pass."""
    merged = intervals.merge(_on(calls, lengths))
    ends = merged["chrom"].astype("str").map(lengths).to_numpy(np.int64)
    return merged.assign(start=np.minimum(merged["start"], ends), end=np.minimum(merged["end"], ends))


def domain_coverage(
    domains: Domains, genes: pd.DataFrame, elements: pd.DataFrame | None, lengths: dict[str, int]
) -> pd.DataFrame:
    """Shares of the genome, of TSSs and of elements in domains, on the chromosomes of `lengths`.

    A map has a row a resolution and one merged. Files have a row each, and are merged as one source.
    """
    calls, sets = domains.calls, []
    for source, resolutions in _sources(domains).items():
        of_source = calls[calls["source"] == source]
        sets += [(source, bin_label(size), of_source[of_source["resolution"] == size]) for size in resolutions]
        sets.append((source, MERGED if resolutions else source, of_source))
    if files := [source for source, resolutions in _sources(domains).items() if not resolutions]:
        sets.append((files[0] if len(files) == 1 else ALL_FILES, MERGED, domains.merged))
    targets = (
        intervals.around(_on(genes, lengths), "tss", 0, 1),
        None if elements is None else _on(elements, lengths),
    )
    rows = []
    for source, label, members in sets:
        union = _union(members, lengths)
        genome = (union["end"] - union["start"]).sum() / (sum(lengths.values()) or np.nan)
        shares = [
            np.nan if table is None or table.empty else intervals.overlaps_any(table, union).mean() for table in targets
        ]
        count = len(merge_domains(_on(members, lengths)) if label == MERGED else _on(members, lengths))
        rows.append((source, label, count, genome, *shares))
    return pd.DataFrame(rows, columns=["source", "label", "domains", "genome", "genes", "elements"])


def domain_agreement(domains: Domains, lengths: dict[str, int]) -> pd.DataFrame:
    """The share of the genome that lies in the domains of exactly 0, 1, 2... sources."""
    calls = domains.calls
    unions = [_union(calls[calls["source"] == source], lengths) for source in _sources(domains)]
    every = pd.concat(unions or [domains.merged])
    # Along the genome, each start adds a source and each end takes one away.
    edges = np.concatenate([intervals.on_one_axis(every, side, list(lengths)) for side in ("start", "end")])
    order = np.argsort(edges, kind="stable")
    depths = np.cumsum(np.repeat([1, -1], len(every))[order])[:-1]
    spans = np.diff(edges[order])
    inside = (depths > 0) & (spans > 0)
    bases = np.bincount(depths[inside], spans[inside], len(unions) + 1).astype(np.float64)
    bases[0] = sum(lengths.values()) - bases.sum()
    return pd.DataFrame({"sources": np.arange(len(bases)), "genome": bases / (bases.sum() or np.nan)})
