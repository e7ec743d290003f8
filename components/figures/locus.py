"""The locus figure: tracks stacked on one genomic axis that pans and zooms."""

import re

import pandas as pd

from cislink.components.figures import theme
from cislink.components.figures.arc_track import POOR_FDR, STATE_COLOURS
from cislink.components.figures.theme import Figure, Trace, key, plain
from cislink.components.figures.tracks import UNIT, Track
from cislink.core.analysis.locus import NARROWEST, WIDEST
from cislink.core.study.search import Region

_GAP = 8
_MARGIN = {"l": 104, "r": 80, "t": 30, "b": 44}


def legend(links: pd.DataFrame, elements: pd.DataFrame, sample: str | None) -> list[Trace]:
    """Only what the figure has."""
    idle = f"Inactive in {plain(sample, 16)}" if sample else "Never active"
    names = {
        "enhancer": "Enhancer",
        "silencer": "Silencer",
        "dual": "Dual",
        "no link": "Active, no link",
        "inactive": idle,
    }
    entries = [
        key(name, STATE_COLOURS[state], "square") for state, name in names.items() if (elements["state"] == state).any()
    ]
    if len(links):
        entries.append(key("Linked TSS", theme.GENE, "square"))
    if "empirical_fdr" in links and (links["empirical_fdr"] > POOR_FDR).any():
        entries.append(key(f"Empirical FDR > {POOR_FDR}", theme.MUTED, dash="4px,3px"))
    return entries


def _colour_bar(scale: dict, low: float, high: float, height: int) -> dict:
    length = min((high - low) * height, 100)
    return {
        "title": {"text": f"{scale['title']}<br>\u00a0", "font": {"size": 10, "color": theme.MUTED}},
        "tickvals": list(scale["ticks"]),
        "ticktext": list(scale["ticks"].values()),
        "tickfont": {"size": 10, "color": theme.MUTED},
        **{"x": 1, "xpad": 10, "y": high, "yanchor": "top", "ypad": 2, "len": length, "lenmode": "pixels"},
        **{"thickness": 7, "outlinewidth": 0.5, "outlinecolor": theme.RULE},
    }


def _left_margin(tracks: list[Track]) -> int:
    """Wider where a sample's name needs it."""
    letters = [len(re.sub("<.*?>", "", text)) for track in tracks for text in track.ticks.values()]
    return min(max(_MARGIN["l"], 12 * max(letters, default=0) - 60), 132)


def locus_figure(tracks: list[Track], region: Region, genome: str, keys: list[Trace], chosen: Region | None) -> Figure:
    """`chosen` is the element whose evidence is open; a pale stripe follows it through the tracks."""
    height = sum(track.height for track in tracks) + _GAP * (len(tracks) - 1)
    traces, axes, top = list(keys), dict[str, dict](), height
    for number, track in enumerate(tracks, 2):
        low, high = (top - track.height) / height, top / height
        ticks = track.ticks or {sum(track.span) / 2: track.label}
        axes[f"yaxis{number}"] = {
            **{"domain": [max(low, 0), high], "range": track.span, "anchor": "x", "automargin": False},
            **{"tickvals": list(ticks), "ticktext": list(ticks.values()), "ticks": "", "ticklabelstandoff": 8},
            **{"showgrid": False, "showline": False, "tickfont": {"size": 10 if len(ticks) > 6 else 11}},
        }
        own = [trace | {"yaxis": f"y{number}", "showlegend": False} for trace in track.traces]
        if track.scale:
            own[0]["colorbar"] = _colour_bar(track.scale, low, high, height)
        traces += own
        top -= track.height + _GAP
    stripes = []
    if chosen:
        pad = (region.end - region.start) / 300
        sides = {"x0": (chosen.start - pad) / UNIT, "x1": (chosen.end + pad) / UNIT, "y0": 0, "yref": "paper"}
        reach = axes["yaxis2"]["domain"][0] if tracks[0].scale else 1
        stripes.append(
            {"type": "rect", "y1": reach, "fillcolor": theme.ACCENT, "opacity": 0.12, "line": {"width": 0}, **sides}
        )
    x = theme.axis(
        f"{plain(region.chrom)} (Mb{', ' + plain(genome, 20) if genome else ''})",
        **{"range": [region.start / UNIT, region.end / UNIT], "fixedrange": False, "automargin": False},
        **{"anchor": f"y{len(tracks) + 1}", "tickformat": ".6~f", "nticks": 8},
    )
    return theme.figure(
        traces,
        x,
        {"visible": False, "domain": [0, 0.001]},
        height + _MARGIN["t"] + _MARGIN["b"],
        **axes,
        margin=_MARGIN | {"l": _left_margin(tracks)},
        shapes=stripes,
        dragmode="pan",
        hoverdistance=14,
        showlegend=True,
        legend={"y": 1 + 6 / height, "itemclick": False, "itemdoubleclick": False, "font": {"size": 10.5}},
        meta={"chrom": region.chrom, "unit": UNIT, "spans": [NARROWEST, WIDEST], "length": 2**40},
    )
