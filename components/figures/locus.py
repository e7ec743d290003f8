"""The locus figure: tracks stacked on one genomic axis that pans and zooms."""

import math
import re

from cislink.components.figures import theme
from cislink.components.figures.theme import Figure, Trace, plain
from cislink.components.figures.tracks import UNIT, Track
from cislink.core import limits
from cislink.core.analysis.locus import NARROWEST, WIDEST
from cislink.core.study.search import Region

_MARGIN = {"l": 108, "r": 8, "b": 44}
_WIDEST_LEFT_MARGIN = 132
_TRACKS_END, _BESIDE_START = 0.865, 0.885  # of the width, where there is a column beside the tracks
_TICKS = 8
_KEY_LINE, _KEY_PIXELS = 19, 690  # a line's height and length


def _colour_bar(scale: dict, low: float, high: float, height: int) -> dict:
    length = min((high - low) * height, 100)
    return {
        "title": {"text": f"{scale['title']}<br>\u00a0", "font": {"size": 10, "color": theme.MUTED}},
        "tickvals": list(scale["ticks"]),
        "ticktext": list(scale["ticks"].values()),
        "tickfont": {"size": 10, "color": theme.MUTED},
        **{"x": _BESIDE_START, "xpad": 0, "y": high, "yanchor": "top", "ypad": 2, "len": length, "lenmode": "pixels"},
        **{"thickness": 7, "outlinewidth": 0.5, "outlinecolor": theme.RULE},
    }


def _left_margin(tracks: list[Track]) -> int:
    """Wider where a sample's name needs it."""
    labels = [line for track in tracks for text in track.ticks.values() for line in text.split("<br>")]
    letters = max((len(re.sub("<.*?>", "", label)) for label in labels), default=0)
    return min(max(_MARGIN["l"], 12 * letters - 60), _WIDEST_LEFT_MARGIN)


def _key_height(keys: list[Trace]) -> int:
    """Room for the legend at the narrowest. On several lines, plotly makes all entries as wide as the widest."""
    widths = [45 + 5.2 * len(key["name"]) for key in keys]
    lines = 1 if sum(widths) <= _KEY_PIXELS else math.ceil(len(keys) / (_KEY_PIXELS // max(widths)))
    return 10 + _KEY_LINE * lines


def _y_axis(track: Track, low: float, high: float) -> dict:
    ticks = track.ticks or {sum(track.span) / 2: track.label}
    return {
        **{"domain": [max(low, 0), high], "range": track.span, "anchor": "x", "automargin": False},
        **{"tickvals": list(ticks), "ticktext": list(ticks.values()), "ticks": "", "ticklabelstandoff": 8},
        **{"showgrid": False, "showline": False, "tickfont": {"size": 10 if len(ticks) > 6 else 11}},
    }


def _stripe(element: Region, region: Region, top: float) -> dict:
    pad = (region.end - region.start) / 400
    sides = {"x0": (element.start - pad) / UNIT, "x1": (element.end + pad) / UNIT, "y0": 0, "y1": top, "yref": "paper"}
    return {"type": "rect", "fillcolor": theme.ACCENT, "opacity": 0.11, "line": {"width": 0}, **sides}


def _ground(low: float, high: float) -> dict:
    sides = {"x0": 0, "x1": 1, "xref": "x domain", "y0": low, "y1": high, "yref": "paper", "layer": "below"}
    return {"type": "rect", "fillcolor": "#F5F7F9", "opacity": 1, "line": {"width": 0}, **sides}


def locus_figure(
    tracks: list[Track], region: Region, genome: str, chosen: Region | None, length: int = limits.POSITION
) -> Figure:
    """A pale stripe follows the `chosen` element through the tracks. One cannot move past the chromosome's `length`."""
    keys = list({key["name"]: key for track in tracks for key in track.keys}.values())
    keys.sort(key=lambda key: ("line" in key, "opacity" in key))  # marks, then arcs, then faint arcs
    height = sum(track.height + track.gap for track in tracks) - tracks[0].gap
    traces, axes, top = list(keys), dict[str, dict](), height + tracks[0].gap
    panels: dict[str, tuple[float, float]] = {}
    for number, track in enumerate(tracks, 2):
        top -= track.gap
        low, high = (top - track.height) / height, top / height
        axes[f"yaxis{number}"] = _y_axis(track, low, high)
        if track.panel:
            panels[track.panel] = low, panels.get(track.panel, (low, high))[1]
        placed = {"yaxis": f"y{number}", "showlegend": False}
        drawn = [trace | placed for trace in track.traces]
        if track.scale:
            drawn[0] |= {"showscale": True, "colorbar": _colour_bar(track.scale, low, high, height)}
        traces += drawn + [trace | placed | {"xaxis": "x2"} for trace in track.beside]
        top -= track.height
    stripe_top = axes["yaxis2"]["domain"][0] if tracks[0].scale else 1  # it would tint a contact map
    shapes = [_ground(*sides) for sides in panels.values()]
    if chosen:
        shapes.append(_stripe(chosen, region, stripe_top))
    has_column = any(track.scale or track.beside for track in tracks)
    chrom = plain(region.chrom if len(region.chrom) > 2 else f"Chromosome {region.chrom}")
    decimals = -math.floor(math.log10((region.end - region.start) / _TICKS / UNIT))
    x = theme.axis(
        f"{chrom} (Mb, {plain(genome, 20)})" if genome else f"{chrom} (Mb)",
        **{"range": [region.start / UNIT, region.end / UNIT], "domain": [0, _TRACKS_END if has_column else 1]},
        **{"anchor": f"y{len(tracks) + 1}", "tickformat": f".{max(decimals, 0)}f", "nticks": _TICKS},
        **{"fixedrange": False, "automargin": False},
    )
    if any(track.beside for track in tracks):
        axes["xaxis2"] = {"domain": [_BESIDE_START, 1], "range": [0, 1], "visible": False}
    margin = _MARGIN | {"l": _left_margin(tracks), "t": _key_height(keys)}
    return theme.figure(
        traces,
        x,
        {"visible": False, "domain": [0, 0.001]},
        height + margin["t"] + margin["b"],
        **axes,
        margin=margin,
        shapes=shapes,
        dragmode="pan",
        hoverdistance=14,
        showlegend=True,
        legend={"y": 1 + 4 / height, "itemclick": False, "itemdoubleclick": False, "font": {"size": 10.5}},
        meta={"chrom": region.chrom, "unit": UNIT, "spans": [NARROWEST, WIDEST], "length": length},
    )
