"""Each sample's active network, and how alike samples' networks are."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.links import Links
from cislink.core.memoize import remembered

# Each sample's links take some milliseconds to read. Beyond this many samples, only those in view are read.
MOST_AT_ONCE = 128
_SPREAD_SAMPLES = 44


def spread_samples(names: Sequence[str]) -> tuple[str, ...]:
    """All the samples or, where they are too many to read at once, an even spread of them."""
    if len(names) <= MOST_AT_ONCE:
        return tuple(names)
    return tuple(names[place] for place in np.linspace(0, len(names) - 1, _SPREAD_SAMPLES).astype(int))


class SampleNetworks:
    def __init__(self, links: Links) -> None:
        self.links = links

    @cached_property
    def _identities(self) -> np.ndarray:
        """A number for each link. Where samples have elements of their own, overlapping ones share it."""
        links, elements = self.links, self.links.result.elements
        if links.result.shares_all_elements or "sample" not in elements:
            return np.arange(len(links))
        linked = elements.take(links.element)
        link, run = intervals.overlaps(linked, intervals.merge(linked))
        run_of_link = np.empty(len(links), np.int64)
        run_of_link[link] = run
        keys = 2 * (run_of_link * len(links.result.genes) + links.gene_row) + links.silences
        return np.unique(keys, return_inverse=True)[1]

    @remembered(2 * MOST_AT_ONCE)
    def _network_of(self, sample: str) -> tuple[tuple[int, int, int], np.ndarray]:
        """Its counts of links, silencer links and genes; and its links as a set of bits."""
        places, _ = self.links.in_sample(sample)
        genes = int(np.count_nonzero(np.bincount(self.links.gene_row[places])))
        is_active = np.zeros(-(-len(self.links) // 64) * 64, bool)
        is_active[self._identities[places]] = True
        return (len(places), int(self.links.silences[places].sum()), genes), np.packbits(is_active).view(np.uint64)

    def counts(self, samples: Sequence[str]) -> pd.DataFrame:
        """A row a sample, in their order."""
        rows = [self._network_of(sample)[0] for sample in samples]
        return pd.DataFrame(rows, columns=["links", "silencer_links", "genes"])

    @remembered(2)
    def similarity(self, samples: tuple[str, ...]) -> pd.DataFrame:
        """The Jaccard index of every two samples' active links, with alike samples next to each other."""
        from scipy.cluster import hierarchy

        bits = [self._network_of(sample)[1] for sample in samples]
        shared = np.zeros((len(samples), len(samples)))
        for one, other in zip(*np.triu_indices(len(samples)), strict=True):
            shared[one, other] = shared[other, one] = np.bitwise_count(bits[one] & bits[other]).sum(dtype=np.uint32)
        either = np.diag(shared)[:, None] + np.diag(shared) - shared
        index = np.divide(shared, either, out=np.full_like(shared, np.nan), where=either > 0)
        apart = 1 - np.nan_to_num(index)[np.triu_indices(len(index), 1)]
        order = hierarchy.leaves_list(hierarchy.linkage(apart, "average")) if len(apart) else [0]
        return pd.DataFrame(index, samples, samples).iloc[order, order]


@remembered(1)
def sample_networks(links: Links) -> SampleNetworks:
    return SampleNetworks(links)
