"""Links as arcs from the row of elements: enhancers above it, silencers below."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cislink.components.figures import theme
from cislink.components.figures.theme import Trace, plain, strokes
from cislink.components.figures.tracks import Track, bars, hotspots, lines, pair_target
from cislink.core import numbers
from cislink.core.study.search import Region

MOST_ARCS = 400
POOR_FDR = 0.25
_MOST_HOTSPOTS = 1200
_CROWD = 60  # among more arcs, those of other genes fade further
_FOOT = 7  # pixels from the middle of the row of elements to where an arc starts
_STEPS = np.linspace(0, np.pi, 33)
_GRIPS = slice(4, -4, 3)
STATE_COLOURS = {"inactive": "#D9DEE4", "no link": theme.MUTED, **theme.TYPE_COLOURS}
_STATE_HEIGHTS = {"inactive": 6, "no link": 8, "enhancer": 13, "silencer": 13, "dual": 13}


def _curves(links: pd.DataFrame, region: Region, room: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """Arcs by points."""
    element, tss = ((links["start"] + links["end"]) / 2).to_numpy()[:, None], links["tss"].to_numpy()[:, None]
    reach, span = np.abs(tss - element), region.end - region.start
    rise = np.minimum(reach / np.clip(reach.max(), span / 40, span), 1) ** 0.5  # the longest arc fills the track
    side = np.where(links["effect"] == "silencer", -1, 1)[:, None]
    tallest = np.where(side < 0, room["silencer"], room["enhancer"]) - _FOOT - 3
    x = element + (tss - element) * (1 - np.cos(_STEPS)) / 2
    return x, side * (_FOOT + (0.06 + 0.94 * rise) * tallest * np.sin(_STEPS))


def _describe(link: pd.Series) -> str:
    rate = getattr(link, "empirical_fdr", np.nan)
    detail = f"score {numbers.decimal(link.score)}" if np.isnan(rate) else f"empirical FDR {numbers.decimal(rate)}"
    return f"{link.effect.capitalize()} of <i>{plain(link.gene)}</i><br>{numbers.length(link.distance)}, {detail}"


def _arcs(links: pd.DataFrame, region: Region, room: dict[str, int], clickable: bool) -> list[Trace]:
    x, y = _curves(links, region, room)
    looks = pd.DataFrame(
        {
            "emphasis": links["emphasis"].to_numpy(),
            "colour": np.where(links["active"], links["effect"].astype("str").map(theme.TYPE_COLOURS), theme.INACTIVE),
            "poor": links["empirical_fdr"].to_numpy() > POOR_FDR if "empirical_fdr" in links else False,
        }
    )
    traces, context = [], 0.55 if len(links) <= _CROWD else 0.3
    for (emphasis, colour, poor), rows in sorted(looks.groupby(list(looks)).indices.items()):
        arc = lines(
            strokes(*x[rows].T), strokes(*y[rows].T), colour, (1, 1.6, 3)[emphasis], dash="4px,3px" if poor else "solid"
        )
        traces.append(arc | {"opacity": (context, 0.95, 1)[emphasis] * (0.75 if poor and emphasis < 2 else 1)})
    rows = list(links.itertuples())
    grips = _GRIPS if len(rows) * 9 <= _MOST_HOTSPOTS else slice(10, 23, 6)
    texts = np.repeat([_describe(link) for link in rows], len(_STEPS[grips])).tolist()
    targets = np.repeat([pair_target(link.chrom, link.start, link.end, link.gene) for link in rows], len(_STEPS[grips]))
    ends = links.drop_duplicates("gene_row")
    squares = hotspots(
        ends["tss"].to_numpy(), np.zeros(len(ends)), [f"TSS of <i>{plain(name)}</i>" for name in ends["gene"]]
    )
    squares["marker"] = {"symbol": "square", "size": 8, "color": theme.GENE, "line": {"color": "white", "width": 0.7}}
    return [
        *traces,
        hotspots(x[:, grips].ravel(), y[:, grips].ravel(), texts, targets.tolist() if clickable else None),
        squares,
    ]


def _elements(elements: pd.DataFrame, region: Region) -> list[Trace]:
    traces = [lines(np.array([region.start, region.end]), np.zeros(2), theme.GRID, 1)]
    for state, colour in STATE_COLOURS.items():
        own = elements[elements["state"] == state]
        traces.append(bars(own["start"].to_numpy(), own["end"].to_numpy(), 0, colour, _STATE_HEIGHTS[state], region))
    rows = list(elements.sort_values("state", kind="stable")[:_MOST_HOTSPOTS].itertuples())
    texts = [f"{Region(row.chrom, row.start, row.end)}<br>{row.element_class}, {row.state}" for row in rows]
    targets = [pair_target(row.chrom, row.start, row.end, None) for row in rows]
    return [
        *traces,
        hotspots(np.array([(row.start + row.end) / 2 for row in rows]), np.zeros(len(rows)), texts, targets),
    ]


def arc_track(
    links: pd.DataFrame,
    elements: pd.DataFrame,
    region: Region,
    label: Sequence[str] = (),
    second: bool = False,
    stretch: float = 1,
) -> Track:
    """`links` have `emphasis`: 0 for context, 1 for the gene in question, 2 for the chosen link.

    `label`'s lines name the method where two are shown. The `second` one's track is smaller, and only to look at.
    """
    links = links[links["tss"].notna()].sort_values("emphasis", ascending=False, kind="stable")[:MOST_ARCS]
    tall = {"enhancer": 70 if second else 104, "silencer": 50 if second else 66}
    room = {
        effect: round(stretch * height) if (links["effect"] == effect).any() else 12 for effect, height in tall.items()
    }
    traces = _elements(elements, region) + (_arcs(links, region, room, not second) if len(links) else [])
    ticks = {0.0: "Elements"} | {
        side * room[effect] / 1.7: f"{effect.capitalize()} links"
        for effect, side in (("enhancer", 1), ("silencer", -1))
        if room[effect] > 12
    }
    span = (-room["silencer"], room["enhancer"])
    return Track(
        "<br>".join(plain(line, 15) for line in label if line), sum(room.values()), span, traces, {} if label else ticks
    )
