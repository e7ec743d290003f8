"""Signal as tracks of the locus figure: coverage and bars, a user's intervals and loops, and a gene's expression."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cislink.components.figures import theme
from cislink.components.figures.theme import Trace, packed, plain, strokes
from cislink.components.figures.tracks import PLOT_PIXELS, UNIT, Track, bars, lines, message, small, texts
from cislink.core import numbers
from cislink.core.analysis.profiles import Profile
from cislink.core.inputs.tracks import ACCESSIBILITY, H3K27AC
from cislink.core.study.search import Region

Scales = dict[tuple[str, str], tuple[float, float]]  # by name and unit: the lowest and highest value

_OTHER_SIGNALS = ["#1F5FA8", "#8C7A5B", "#CC79A7", "#0B7285", "#56B4E9"]
_ACCESSIBILITY_COLOUR = "#39465A"
_PALE_BAR = "#F0ECF6"
_HEIGHT = 62
_MOST_FEATURES = 3_000
_MOST_NAMES = 30
_MOST_LOOPS = 300
_HALF_TURN = np.linspace(0, np.pi, 25)


def signal_colours(names: Iterable[str]) -> dict[str, str]:
    others = [name for name in dict.fromkeys([H3K27AC, *names]) if name != ACCESSIBILITY]
    colours = {name: _OTHER_SIGNALS[place % len(_OTHER_SIGNALS)] for place, name in enumerate(others)}
    return colours | {ACCESSIBILITY: _ACCESSIBILITY_COLOUR}


def _rounded_up(value: float) -> float:
    """To two significant digits."""
    if value <= 0:
        return 0
    step = 10 ** (np.floor(np.log10(value)) - 1)
    return float(np.ceil(value / step - 1e-6) * step)


def shared_scales(profiles: Iterable[Profile]) -> Scales:
    scales: Scales = {}
    for profile in profiles:
        low, high = scales.get((profile.name, profile.unit), (0, 0))
        low = min(low, -_rounded_up(-profile.heights.min(initial=0)))
        scales[profile.name, profile.unit] = low, max(high, _rounded_up(profile.heights.max(initial=0)))
    return scales


def _area(profile: Profile, colour: str) -> Trace:
    is_step = np.r_[True, profile.heights[1:] != profile.heights[:-1]]
    x, y = np.append(profile.edges[:-1][is_step], profile.edges[-1]), np.append(profile.heights[is_step], 0)
    return lines(x, y, colour, 0, shape="hv") | {"fill": "tozeroy", "fillcolor": colour}


def signal_track(profile: Profile, scales: Scales, colour: str, region: Region, heading: str = "") -> Track:
    """`heading` names the sample, where no track above does."""
    low, high = scales[profile.name, profile.unit]
    traces = [lines(np.array([region.start, region.end]), np.zeros(2), theme.RULE, 0.7)]
    top = high if high > low else 1
    label = [heading] if heading else []
    label.append(plain(profile.name, 18))
    if len(profile.heights):
        traces.append(_area(profile, colour))
        extent = f"{numbers.decimal(low)} to " if low else "0–"
        label.append(small(f"{extent}{numbers.decimal(high)} {profile.unit}".strip()))
    else:
        traces.append(message(f"Not measured on {plain(region.chrom)}", (low + top) / 2, region))
    return Track("<br>".join(label), _HEIGHT, (low - (top - low) / _HEIGHT, top), traces, gap=3)


def _feature_names(features: pd.DataFrame, region: Region) -> Trace | None:
    """The features' names, if there is room for them all."""
    named = features[features["name"] != ""]
    if not 0 < len(named) <= _MOST_NAMES:
        return None
    names = [plain(name, 20) for name in named["name"]]
    half = named["name"].str.len().clip(upper=20).to_numpy() * 3.3 * (region.end - region.start) / PLOT_PIXELS
    middles = ((named["start"] + named["end"]).to_numpy() / 2).clip(region.start + half, region.end - half)
    if (np.diff(middles) < half[1:] + half[:-1]).any():
        return None
    return texts(middles / UNIT, np.full(len(names), -13), names, theme.MUTED)


def interval_track(label: str, features: pd.DataFrame, colour: str, region: Region) -> Track:
    start, end = features["start"].to_numpy(), features["end"].to_numpy()
    if len(features) > _MOST_FEATURES:  # those in one sliver of the window would be drawn as one anyway
        slivers = np.column_stack([start, end]) * _MOST_FEATURES // (region.end - region.start)
        distinct = np.unique(slivers, axis=0, return_index=True)[1]
        start, end = start[distinct], end[distinct]
    marks = bars(start, end, 0, colour, 8, region)
    if (names := _feature_names(features, region)) is None:
        return Track(label, 12, (-6, 6), [marks])
    return Track(label, 26, (-20, 6), [marks, names], {0: label})


def loop_track(label: str, loops: pd.DataFrame, colour: str, region: Region) -> Track:
    """The loops with an anchor in view. Of too many, an even sample is drawn, and the label says so."""
    loops = loops[(loops["start"] >= region.start) | (loops["end"] <= region.end)]
    if len(loops) > _MOST_LOOPS:
        label += "<br>" + small(f"{_MOST_LOOPS} of {len(loops):,}")
        loops = loops.iloc[np.linspace(0, len(loops) - 1, _MOST_LOOPS).astype(int)]
    start, reach = loops["start"].to_numpy()[:, None], (loops["end"] - loops["start"]).to_numpy()[:, None]
    x = start + reach * (1 - np.cos(_HALF_TURN)) / 2
    y = np.sqrt(np.minimum(reach / (region.end - region.start), 1)) * np.sin(_HALF_TURN)
    return Track(label, 40, (0, 1.05 * y.max(initial=0.01)), [lines(strokes(*x.T), strokes(*y.T), colour, 1)])


def _level_bars(shares: np.ndarray, y: np.ndarray, thickness: float) -> list[Trace]:
    """Each on a pale bar of full length, which a sample without a measurement lacks."""
    traces = []
    for lengths, colour in (np.ones(len(y)), _PALE_BAR), (shares, theme.GENE):
        bar = lines(np.empty(0), strokes(y, y), colour, thickness)
        traces.append(bar | {"x": packed(strokes(np.zeros(len(y)), lengths))})
    return traces


def expression_beside(track: Track, level: float, highest: float, unit: str, heading: str) -> list[Trace]:
    """A bar on the track's floor, with the level above it, and above that any heading."""
    low, high = track.span
    pixel = (high - low) / track.height
    if np.isnan(level):
        traces = [texts([0], [low + 8 * pixel], ["not measured"], theme.MUTED, "middle right")]
    else:
        traces = _level_bars(np.array([level / (highest or 1)]), np.array([low + 6 * pixel]), 10)
        traces.append(
            texts([0], [low + 20 * pixel], [f"{numbers.decimal(level)} {small(unit)}"], theme.INK, "middle right")
        )
    if heading:
        traces.append(texts([0], [low + 37 * pixel], [heading], theme.INK, "middle right"))
    return traces


def expression_by_row(track: Track, levels: np.ndarray, highest: float, heading: str) -> list[Trace]:
    """A bar for each row of the heat map."""
    bottom, top = track.span
    measured = np.flatnonzero(~np.isnan(levels))
    thickness = max(0.75 * track.height / (bottom - top), 0.5)
    return [
        *_level_bars(levels[measured] / highest, measured, thickness),
        texts([0], [0.55 * top - 0.25], [heading], theme.INK, "middle right"),
    ]
