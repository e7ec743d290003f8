"""The tracks of the locus figure. Each is drawn alone, in bases, and `locus.py` stacks them on one axis."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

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
_HEADING_PIXELS = 32
_STRONGEST_FOLD = 30
INVISIBLE = "rgba(0,0,0,0)"


@dataclass
class Track:
    label: str
    height: int  # in pixels
    span: tuple[float, float]  # of its own y axis
    traces: list[Trace]
    ticks: dict[float, str] = field(default_factory=dict)  # in place of the label
    scale: dict[str, Any] | None = None  # the first trace's colour bar
    beside: list[Trace] = field(default_factory=list)  # in the column to the right, which runs from 0 to 1
    keys: list[Trace] = field(default_factory=list)  # its entries in the legend
    panel: str = ""  # neighbours of one panel, such as a sample's tracks, share a pale ground
    gap: int = 8  # pixels above it


def styled(text: str, size: float, colour: str) -> str:
    return f'<span style="font-size:{size}px;color:{colour}">{text}</span>'


def small(text: str) -> str:
    """A label's lesser line."""
    return styled(text, 9.5, theme.MUTED)


def sample_heading(name: str) -> str:
    return styled(f"<b>{plain(name, 16)}</b>", 13 if len(name) <= 12 else 10.5, theme.INK)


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


def texts(x: Any, y: Any, labels: Sequence[str], colour: str, position: str = "middle center") -> Trace:
    """Labels at places on the track's own axes."""
    places = {"x": packed(x, "f8"), "y": packed(y), "text": list(labels), "textposition": position}
    look = {"textfont": {"size": 10.5, "color": colour}, "cliponaxis": False}
    return {"type": "scatter", "mode": "text", "hoverinfo": "skip", **places, **look}


def message(text: str, y: float, region: Region) -> Trace:
    """In the middle of a track that has nothing to draw."""
    return texts([(region.start + region.end) / 2 / UNIT], [y], [text], theme.MUTED)


def hotspots(x: np.ndarray, y: np.ndarray, tooltips: list[str], targets: list[str] | None = None) -> Trace:
    """Invisible points that give a track's shapes their tooltips and clicks."""
    points: Trace = {"x": packed(np.asarray(x, float) / UNIT, "f8"), "y": packed(y), "hovertext": tooltips}
    if targets is not None:
        points["customdata"] = targets
    marker = {"size": 2, "color": INVISIBLE}  # within its radius, plotly does not tell a nearer point from a farther
    return {"type": "scatter", "mode": "markers", "marker": marker, "hoverinfo": "text", **points}


def bars(
    start: np.ndarray, end: np.ndarray, y: Any, colour: str, thickness: float, region: Region, least: float = 1.5
) -> Trace:
    """Intervals, each at least `least` pixels wide."""
    short = np.maximum(least * (region.end - region.start) / PLOT_PIXELS - (end - start), 0) / 2
    level = np.broadcast_to(y, len(start))
    return lines(strokes(start - short, end + short), strokes(level, level), colour, thickness)


def _heat(values: np.ndarray, region: Region, colours: list, y0: float, dy: float) -> Trace:
    """`values` run from 0 to 1, in columns that tile the region."""
    dx = (region.end - region.start) / values.shape[1] / UNIT
    grid = {"x0": region.start / UNIT + dx / 2, "dx": dx, "y0": y0, "dy": dy, "zmin": 0, "zmax": 255}
    z = packed(np.rint(255 * np.nan_to_num(values).clip(0, 1)), "u1")
    return {"type": "heatmap", "z": z, "colorscale": colours, "showscale": False, "hoverinfo": "skip", **grid}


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
    tooltips = [
        f"Domain {Region(region.chrom, *ends)}<br>{numbers.length(ends[1] - ends[0])}"
        for ends in zip(start, end, strict=True)
    ]
    middles = (np.maximum(start, region.start) + np.minimum(end, region.end)) / 2
    traces = [bars(start, end, 0, theme.INACTIVE, 4, region), hotspots(middles, np.zeros(len(start)), tooltips)]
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


def accessibility_track(panel: Accessibility, region: Region, chosen: str | None) -> Track:
    count, span = len(panel.samples), region.end - region.start
    first, last = (
        ((panel.elements[side].to_numpy() - shift - region.start) * _HEAT_COLUMNS // span).clip(0, _HEAT_COLUMNS - 1)
        for side, shift in (("start", 0), ("end", 1))
    )
    fold = np.zeros((_HEAT_COLUMNS, count))
    for step in range(int((last - first).max(initial=0)) + 1):
        np.maximum.at(fold, np.minimum(first + step, last), panel.fold.T)
    # The scale jumps at the threshold, so that active and inactive read apart.
    shade = np.where(fold > 1, 0.27 + 0.73 * np.log(np.maximum(fold, 1)) / np.log(_STRONGEST_FOLD), 0.24 * fold).T
    traces = [_heat(shade, region, theme.GREYS, 0, 1)]
    groups, names = panel.samples["group"].to_numpy(), list(panel.samples["sample"])
    edges = np.r_[0, np.flatnonzero(groups[1:] != groups[:-1]) + 1] - 0.5
    marks = [(edges, theme.RULE, 0.6)]
    if chosen in names:
        marks.append((names.index(chosen) + np.array([-0.5, 0.5]), theme.ACCENT, 1))
    for levels, colour, width in marks:
        across = strokes(np.full(len(levels), region.start), np.full(len(levels), region.end))
        traces.append(lines(across, strokes(levels, levels), colour, width))
    shades = {" active ": theme.GREYS[-2][1], f" {_STRONGEST_FOLD}×": theme.GREYS[-1][1]}
    key = "".join(styled("■", 10, str(colour)) + small(name) for name, colour in shades.items())
    height = max(13 * count, 66) if count <= _NAMED_ROWS else 170
    headroom = _HEADING_PIXELS * count / height  # in rows
    ticks = {-0.5 - 0.55 * headroom: f"Accessibility<br>{key}"} | _row_names(panel.samples, chosen)
    return Track("", height + _HEADING_PIXELS, (count - 0.5, -0.5 - headroom), traces, ticks)


def pair_target(chrom: str, start: int, end: int, gene: str | None, path: str = "", **more: object) -> str:
    """The address that opens an element's evidence, with this gene or with its strongest."""
    return target(path, **more, element=f"{chrom}:{start}-{end}", gene=gene)


def pair_targets(
    chrom: str, starts: np.ndarray, ends: np.ndarray, genes: Iterable[str] | None, sample: str | None = None
) -> list[str]:
    """`pair_target` for many elements at once. With `sample`, a click chooses that too."""
    opening = f"{target(sample=sample)}&" if sample else "?"
    opening += f"element={quote(chrom)}"
    names = [""] * len(starts) if genes is None else map(quote, genes)
    places = zip(starts.tolist(), ends.tolist(), names, strict=True)
    return [f"{opening}:{start}-{end}&gene={name}" for start, end, name in places]


def gene_target(gene: str) -> str:
    """The address that opens the evidence of a gene's strongest link."""
    return f"?element=&gene={quote(gene)}"
