"""Conservation and signal around each method's elements: measured during a run, and read back by group."""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.comparison.ranking import if_known
from cislink.core.analysis.comparison.retest import panel_element_of
from cislink.core.analysis.comparison.sides import NO_ELEMENT, OTHER_GENE, UNLINKED, Comparison
from cislink.core.analysis.links import Links
from cislink.core.io.readers.profiles import region_means, region_profiles
from cislink.core.schema import ELEMENT_TYPES
from cislink.core.settings import SignalSettings
from cislink.core.study.result import MethodResult

FLANK, BIN = 3_000, 100
STATES = ["active", "inactive", "on no element", "state unknown"]
_PROFILES = 1_000  # for each effect


def conservation_of(results: list[MethodResult], path: Path) -> list[pd.DataFrame]:
    """For each method, the mean `conservation` of each of its elements. Shared elements are read once."""
    every = pd.concat([result.elements[intervals.COORDINATES] for result in results], ignore_index=True)
    place = every.groupby(intervals.COORDINATES, observed=True).ngroup().to_numpy()
    means = region_means(path, every.take(np.unique(place, return_index=True)[1]))[place]
    return [
        pd.DataFrame({"conservation": part})
        for part in np.split(means, np.cumsum([len(result.elements) for result in results])[:-1])
    ]


def signal_profiles(result: MethodResult, signals: list[SignalSettings]) -> pd.DataFrame:
    """`track`, `element` and a column for each bin, around an even sample of a method's linked elements."""
    links, parts = Links(result), []
    for track, signal in enumerate(signals):
        # A panel method's inactive elements are kept, to be set against its active ones.
        usable = ~links.self_promoter & links.active_in(None if result.on_panel else if_known(result, signal.sample))
        linked = [np.unique(links.element[usable & (links.silences == silences)]) for silences in (False, True)]
        chosen = np.union1d(*(rows[:: max(math.ceil(len(rows) / _PROFILES), 1)] for rows in linked))
        elements = result.elements.take(chosen)
        around = intervals.around(
            elements.assign(middle=(elements["start"] + elements["end"]) // 2), "middle", FLANK, FLANK
        )
        profiles = pd.DataFrame(region_profiles(signal.file, around, 2 * FLANK // BIN)).rename(columns=str)
        parts.append(profiles.assign(track=track, element=chosen).dropna())
    return pd.concat(parts, ignore_index=True)


def _grouped(result: MethodResult, elements: np.ndarray, groups: np.ndarray, names: dict[int, str]) -> pd.DataFrame:
    """`group` and `conservation` of the measured elements, each once."""
    elements, first = np.unique(elements, return_index=True)
    labels = pd.Categorical.from_codes(pd.Index(list(names)).get_indexer(groups[first]), list(names.values()))
    return pd.DataFrame(
        {"group": labels, "conservation": result.table("conservation")["conservation"].to_numpy()[elements]}
    ).dropna()


def conservation_by_type(links: Links) -> pd.DataFrame:
    names = dict(enumerate(ELEMENT_TYPES)) | {-1: "no link"}
    return _grouped(links.result, np.arange(len(links.result.elements)), links.element_types, names)


def conservation_by_category(comparison: Comparison, other: int) -> pd.DataFrame:
    """The other side's elements, by what they lie on."""
    side = comparison.sides[other]
    names = {OTHER_GENE: "on a linked element", UNLINKED: "on an unlinked element", NO_ELEMENT: "on no element"}
    groups = np.maximum(comparison.categories(other)[1], OTHER_GENE)
    return _grouped(side.result, side.links["element"].to_numpy(), groups, names)


def signal_by_state(comparison: Comparison, other: int) -> pd.DataFrame:
    """The stored profiles of the other side's elements: `track`, `state`, `shared` and a column for each bin.

    An element's state, in the track's sample, is that of the panel's element under it.
    """
    study, side = comparison.study, comparison.sides[other]
    marked = side.links[intervals.COORDINATES].assign(shared=comparison.categories(other)[1] <= OTHER_GENE)
    profiles = side.result.table("signal")
    places = side.result.elements[intervals.COORDINATES].take(profiles["element"]).reset_index(drop=True)
    profiles = places.join(profiles).merge(marked.drop_duplicates(intervals.COORDINATES))
    state = np.full(len(profiles), STATES.index("state unknown"))
    if study.has_panel:
        element = panel_element_of(study, profiles)
        state[element < 0] = STATES.index("on no element")
        for track, signal in enumerate(study.settings.evidence.signals):
            sample = signal.sample or comparison.sample or ""
            in_sample = study.panel.samples["sample"].isin(study.groups.get(sample, [sample])).to_numpy()
            if in_sample.any():
                rows = (profiles["track"] == track).to_numpy() & (element >= 0)
                is_active = study.panel.states(element[rows])[:, in_sample].any(axis=1)
                state[rows] = np.where(is_active, STATES.index("active"), STATES.index("inactive"))
    return profiles.drop(columns="element").assign(state=pd.Categorical.from_codes(state, STATES))
