"""The tracks of the locus figure. Each is drawn alone, in bases, and `locus.py` stacks them on one axis."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from cislink.components.figures import theme
from cislink.components.figures.theme import Trace, packed, plain, strokes
from cislink.components.view import target
from cislink.core import numbers
from cislink.core.analysis.window import Accessibility, ContactWindow
from cislink.core.study.search import Region

UNIT = 1e6  # the axis is in Mb
PLOT_PIXELS = 570  # the narrowest that the tracks are drawn, so labels that fit here fit everywhere
_HEAT_COLUMNS = 190
_NAMED_ROWS = 20
_STRONGEST_FOLD = 30


@dataclass
class Track:
    label: str
    height: int  # in pixels
    span: tuple[float, float]  # of its own y axis
    traces: list[Trace]
    ticks: dict[float, str] = field(default_factory=dict)  # in place of the label
    scale: dict[str, Any] | None = None  # the first trace's colour bar


def lines(x: np.ndarray, y: np.ndarray, colour: str, width: float, **line: Any) -> Trace:
    look = {"color": colour, "width": width, "simplify": False, **line}
    return {
        "type": "scatter",
        "mode": "lines",
        "x": packed(x / UNIT, "f8"),
        "y": packed(y),
        "line": look,
        "hoverinfo": "skip",
    }


def hotspots(x: np.ndarray, y: np.ndarray, texts: list[str], targets: list[str] | None = None) -> Trace:
    """Invisible points that give a track's shapes their tooltips and clicks."""
    points = {"x": packed(np.asarray(x, float) / UNIT, "f8"), "y": packed(y), "customdata": targets}
    marker = {"size": 8, "color": "rgba(0,0,0,0)"}
    return {"type": "scatter", "mode": "markers", "marker": marker, "hovertext": texts, "hoverinfo": "text", **points}


def bars(start: np.ndarray, end: np.ndarray, y: Any, colour: str, thickness: float, region: Region) -> Trace:
    """Intervals, each at least a pixel and a half wide."""
    short = np.maximum(1.5 * (region.end - region.start) / PLOT_PIXELS - (end - start), 0) / 2
    level = np.broadcast_to(y, len(start))
    return lines(strokes(start - short, end + short), strokes(level, level), colour, thickness)


def _heat(values: np.ndarray, region: Region, colours: list, y0: float, dy: float) -> Trace:
    """`values` run from 0 to 1, in columns that tile the region."""
    dx = (region.end - region.start) / values.shape[1] / UNIT
    grid = {"x0": region.start / UNIT + dx / 2, "dx": dx, "y0": y0, "dy": dy, "zmin": 0, "zmax": 255}
    z = packed(np.rint(255 * np.nan_to_num(values).clip(0, 1)), "u1")
    return {"type": "heatmap", "z": z, "colorscale": colours, "hoverinfo": "skip", **grid}


def contact_track(window: ContactWindow, region: Region, domains: pd.DataFrame | None) -> Track:
    """The map turned 45 degrees: a cell stands above the middle of its two bins, as high as they are apart."""
    rows, columns = 130, 800
    middle = np.linspace(region.start, region.end, 2 * columns + 1)[1::2]
    apart = np.linspace(0, window.depth, 2 * rows + 1)[1::2, None]
    left, right = (((middle + side * apart / 2) // window.resolution).astype(int) for side in (-1, 1))
    row = left - window.first_bin
    logs = np.log10(np.where(window.values > 0, window.values, np.nan))
    low, high = np.nanpercentile(logs, [5, 96]) if np.isfinite(logs).any() else (0, 1)
    shade = 0.04 + 0.96 * (logs[row.clip(0, len(logs) - 1), right - left] - low) / max(high - low, 1e-9)
    traces = [_heat(np.where(row < 0, np.nan, shade), region, theme.BLUES, apart[0, 0], window.depth / rows)]
    if domains is not None and len(domains):
        start, end = domains["start"].to_numpy(), domains["end"].to_numpy()
        flat = np.zeros(len(start))
        traces.append(lines(strokes(start, (start + end) / 2, end), strokes(flat, end - start, flat), theme.MUTED, 0.6))
    scale = {"title": "Contact", "ticks": {10: numbers.decimal(10**low), 255: numbers.decimal(10**high)}}
    label = f"Hi-C<br>{plain(window.name, 12)}<br>{numbers.length(window.resolution)} bins"
    return Track(label, 128, (0, window.depth), traces, scale=scale)


def domain_track(domains: pd.DataFrame, region: Region) -> Track:
    start, end = domains["start"].to_numpy(), domains["end"].to_numpy()
    texts = [
        f"Domain {Region(region.chrom, *ends)}<br>{numbers.length(ends[1] - ends[0])}"
        for ends in zip(start, end, strict=True)
    ]
    middles = (np.maximum(start, region.start) + np.minimum(end, region.end)) / 2
    traces = [bars(start, end, 0, "#8A96A6", 5, region), hotspots(middles, np.zeros(len(start)), texts)]
    return Track("Domains", 12, (-1, 1), traces)


def _row_names(samples: pd.DataFrame, chosen: str | None) -> dict[float, str]:
    """Every sample's name where they fit; else the groups', with the chosen sample's."""
    names = list(samples["sample"])
    if len(names) <= _NAMED_ROWS:
        return {
            row: f"<b>{plain(name, 16)}</b>" if name == chosen else plain(name, 16) for row, name in enumerate(names)
        }
    places = pd.Series(range(len(names))).groupby(samples["group"].to_numpy()).mean()
    wanted = [(names.index(chosen), f"<b>{plain(chosen, 16)}</b>")] if chosen in names else []
    wanted += [(row, plain(group or f"{len(names)} samples", 15)) for group, row in places.items()]
    ticks: dict[float, str] = {}
    for row, text in wanted:
        if all(abs(row - taken) >= len(names) / 14 for taken in ticks):
            ticks[row] = text
    return ticks


def accessibility_track(found: Accessibility, region: Region, chosen: str | None) -> Track:
    count, span = len(found.samples), region.end - region.start
    first, last = (
        ((found.elements[side].to_numpy() - shift - region.start) * _HEAT_COLUMNS // span).clip(0, _HEAT_COLUMNS - 1)
        for side, shift in (("start", 0), ("end", 1))
    )
    fold = np.zeros((_HEAT_COLUMNS, count))
    for step in range(int((last - first).max(initial=0)) + 1):
        np.maximum.at(fold, np.minimum(first + step, last), found.fold.T)
    # The scale jumps at the threshold, so that active and inactive read apart.
    shade = np.where(fold > 1, 0.27 + 0.73 * np.log(np.maximum(fold, 1)) / np.log(_STRONGEST_FOLD), 0.24 * fold).T
    traces = [_heat(shade, region, theme.GREYS, 0, 1)]
    groups, names = found.samples["group"].to_numpy(), list(found.samples["sample"])
    edges = np.r_[0, np.flatnonzero(groups[1:] != groups[:-1]) + 1] - 0.5
    marks = [(edges, theme.RULE, 0.6)]
    if chosen in names:
        marks.append((names.index(chosen) + np.array([-0.5, 0.5]), theme.ACCENT, 1))
    for levels, colour, width in marks:
        across = strokes(np.full(len(levels), region.start), np.full(len(levels), region.end))
        traces.append(lines(across, strokes(levels, levels), colour, width))
    scale = {"title": "Accessibility", "ticks": {0: "closed", 66: "1× (active)", 255: f"{_STRONGEST_FOLD}×"}}
    height = max(11 * count, 66) if count <= _NAMED_ROWS else 170
    return Track("", height, (count - 0.5, -0.55), traces, _row_names(found.samples, chosen), scale)


def pair_target(chrom: str, start: int, end: int, gene: str | None, path: str = "", **more: object) -> str:
    """The address that opens an element's evidence, with this gene or with its strongest."""
    return target(path, **more, element=f"{chrom}:{start}-{end}", gene=gene)
