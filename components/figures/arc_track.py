"""Links as arcs from the row of elements: enhancers above it, silencers below."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from cislink.components.figures import theme
from cislink.components.figures.theme import Trace, plain, strokes
from cislink.components.figures.tracks import PLOT_PIXELS, Track, bars, hotspots, lines, pair_targets
from cislink.components.view import target
from cislink.core import intervals, numbers
from cislink.core.study.search import Region

MOST_ARCS = 400
POOR_FDR = 0.25
OTHER_GENE, THE_GENE, CHOSEN = 0, 1, 2  # a link's `emphasis`
STATE_COLOURS = {"inactive": "#D9DEE4", "no link": "#8A96A6", **theme.TYPE_COLOURS}
_STATE_HEIGHTS = {"inactive": 5, "no link": 6, "enhancer": 9, "silencer": 9, "dual": 9}
_WIDTHS = {1: [1.8], 2: [1, 2.4], 3: [0.8, 1.6, 2.8]}  # by the number of classes of score
_POOR_DASH = "4px,3px"
_MOST_HOTSPOTS = 1200
_CROWD = 60  # among more arcs, those of other genes fade further
_FOOT = 5  # pixels from the middle of the row of elements to where an arc starts
_CHOSEN_COLOURS = {"enhancer": "#004D38", "silencer": "#7A3000"}
_STEPS = np.linspace(0, np.pi, 33)


@dataclass(frozen=True)
class ArcStyle:
    score_breaks: Sequence[float] = ()  # an arc is wider for each of these that its score reaches
    score_label: str = "Score"
    height: int = 104  # of the tallest enhancer, in pixels
    share: float = 1  # of the arcs and tooltips that a figure can bear
    longest: float = 0  # the reach that fills the height, where several tracks are to agree; else its own longest
    sample: str | None = None  # that a click also chooses
    clickable: bool = True

    @property
    def most_arcs(self) -> int:
        return round(MOST_ARCS * self.share)


def reach_of(links: pd.DataFrame) -> np.ndarray:
    return np.abs(links["tss"].to_numpy() - (links["start"].to_numpy() + links["end"].to_numpy()) / 2)


def _curves(links: pd.DataFrame, region: Region, room: dict[str, int], longest: float) -> tuple[np.ndarray, np.ndarray]:
    """Half ellipses, as arcs by points. Height grows with the root of the reach."""
    element = (links["start"].to_numpy() + links["end"].to_numpy())[:, None] / 2
    tss, reach, span = links["tss"].to_numpy()[:, None], reach_of(links)[:, None], region.end - region.start
    rise = np.sqrt(np.minimum(reach / np.clip(longest or reach.max(), span / 40, span), 1))
    side = np.where(links["effect"] == "silencer", -1, 1)[:, None]
    tallest = np.where(side < 0, room["silencer"], room["enhancer"]) - _FOOT - 3
    x = element + (tss - element) * (1 - np.cos(_STEPS)) / 2
    return x, side * (_FOOT + (0.06 + 0.94 * rise) * tallest * np.sin(_STEPS))


def _poor(links: pd.DataFrame) -> np.ndarray:
    return links["empirical_fdr"].to_numpy() > POOR_FDR if "empirical_fdr" in links else np.zeros(len(links), bool)


def _arc_lines(links: pd.DataFrame, x: np.ndarray, y: np.ndarray, breaks: Sequence[float]) -> list[Trace]:
    """One trace for each look, the faintest first."""
    score_class = np.searchsorted(breaks, np.nan_to_num(links["score"].to_numpy(float), nan=-np.inf), "right")
    is_silencer = (links["effect"] == "silencer").to_numpy()
    looks = np.column_stack([links["emphasis"], links["active"], score_class, is_silencer, _poor(links)])
    faded = 0.4 if len(links) <= _CROWD else 0.28
    traces = []
    for look in np.unique(looks, axis=0):
        emphasis, active, width_class, silences, poor = look
        rows = (looks == look).all(axis=1)
        colour = (_CHOSEN_COLOURS if emphasis == CHOSEN else theme.TYPE_COLOURS)["silencer" if silences else "enhancer"]
        width, dash = _WIDTHS[len(breaks) + 1][width_class], _POOR_DASH if poor else "solid"
        if emphasis == OTHER_GENE:
            width *= 0.6
        arcs = lines(strokes(*x[rows].T), strokes(*y[rows].T), colour if active else theme.INACTIVE, width, dash=dash)
        traces.append(arcs | {"opacity": faded if emphasis == OTHER_GENE else 1})
    return traces


def _tooltips(links: pd.DataFrame) -> list[str]:
    columns = links.reindex(columns=["effect", "gene", "distance", "score", "empirical_fdr"])
    tooltips = []
    for effect, gene, distance, score, rate in zip(*(column.tolist() for _, column in columns.items()), strict=True):
        text = f"{effect.capitalize()} of <i>{plain(gene)}</i><br>{numbers.length(distance)}"
        text += f", score {numbers.decimal(score)}"
        tooltips.append(text if np.isnan(rate) else f"{text}, empirical FDR {numbers.decimal(rate)}")
    return tooltips


def _arc_hotspots(links: pd.DataFrame, x: np.ndarray, y: np.ndarray, style: ArcStyle) -> Trace:
    grips = np.arange(4, 29, 3) if 9 * len(links) <= _MOST_HOTSPOTS * style.share else np.arange(10, 23, 6)
    # Of points under the pointer, plotly takes the last. So the most important link goes there.
    tooltips = np.repeat(_tooltips(links), len(grips))[::-1].tolist()
    targets = np.repeat(pair_targets(links, True, style.sample), len(grips))[::-1].tolist()
    return hotspots(
        x[:, grips].ravel()[::-1], y[:, grips].ravel()[::-1], tooltips, targets if style.clickable else None
    )


def _tss_marks(links: pd.DataFrame, style: ArcStyle) -> Trace:
    genes, tss = links["gene"].to_numpy(), links["tss"].to_numpy()
    firsts = np.unique(links["gene_row"].to_numpy(), return_index=True)[1]
    tooltips = [f"TSS of <i>{plain(gene)}</i>" for gene in genes[firsts]]
    targets = [target(gene=gene, element=None) for gene in genes[firsts]] if style.clickable else None
    square = {"symbol": "square", "size": 6, "color": theme.GENE}
    return hotspots(tss[firsts], np.zeros(len(firsts)), tooltips, targets) | {"marker": square}


def _element_marks(elements: pd.DataFrame, region: Region) -> list[Trace]:
    traces = [lines(np.array([region.start, region.end]), np.zeros(2), theme.GRID, 1)]
    start, end, states = (elements[column].to_numpy() for column in ("start", "end", "state"))
    for state, colour in STATE_COLOURS.items():
        if (rows := states == state).any():
            traces.append(bars(start[rows], end[rows], 0, colour, _STATE_HEIGHTS[state], region))
    return traces


def _element_hotspots(elements: pd.DataFrame, region: Region, style: ArcStyle) -> Trace:
    """Points along each element. Linked ones come last, so that they win over a neighbour a pixel away."""
    linked_first = np.argsort(elements["state"].cat.codes.to_numpy(), kind="stable")
    elements = elements.take(linked_first[: round(_MOST_HOTSPOTS * style.share / 2)][::-1])
    start, end = elements["start"].to_numpy(), elements["end"].to_numpy()
    described = zip(start.tolist(), end.tolist(), elements["element_class"], elements["state"], strict=True)
    tooltips = [f"{plain(region.chrom)}:{low:,}-{high:,}<br>{kind}, {state}" for low, high, kind, state in described]
    start, end = start.clip(min=region.start), end.clip(max=region.end)
    points = 1 + (end - start) * PLOT_PIXELS // (6 * (region.end - region.start))
    row, point = intervals.expand_ranges(np.zeros(len(points), int), points)
    x = start[row] + (end - start)[row] * (point + 0.5) / points[row]
    targets = np.take(pair_targets(elements, False, style.sample), row).tolist() if style.clickable else None
    return hotspots(x, np.zeros(len(x)), np.take(tooltips, row).tolist(), targets)


def arc_track(
    links: pd.DataFrame, elements: pd.DataFrame, region: Region, label: str = "", style: ArcStyle | None = None
) -> Track:
    """`links` have `active` and `emphasis`, and `elements` their `state`. With no `label`, its parts are named."""
    style = style or ArcStyle()
    placed = np.flatnonzero(links["tss"].notna())
    links = links.take(placed[np.argsort(-links["emphasis"].to_numpy()[placed], kind="stable")][: style.most_arcs])
    effects = set(links["effect"].unique())
    heights = {"enhancer": style.height, "silencer": round(0.7 * style.height)}
    room = {effect: height if effect in effects else _FOOT + 2 for effect, height in heights.items()}
    traces, rise = _element_marks(elements, region), 0
    if len(links):
        x, y = _curves(links, region, room, style.longest)
        traces += [*_arc_lines(links, x, y, style.score_breaks), _arc_hotspots(links, x, y, style)]
        traces.append(_tss_marks(links, style))
        rise = round(y.max()) + 3
    if len(elements):
        traces.append(_element_hotspots(elements, region, style))
    if label:
        room["enhancer"] = max(rise, 14 * (1 + label.count("<br>")))
        ticks = {max(7 * label.count("<br>") + 2 - room["silencer"] / 4, 0): label}
    else:
        sides = {"enhancer": 1, "silencer": -1}
        ticks = {sides[effect] * room[effect] / 1.7: f"{effect.capitalize()} links" for effect in sorted(effects)}
        ticks[0] = "Elements"
    return Track("", sum(room.values()), (-room["silencer"], room["enhancer"]), traces, ticks)


def _score_keys(style: ArcStyle, colour: str) -> list[Trace]:
    if not style.score_breaks:
        return []
    edges = [numbers.decimal(edge) for edge in style.score_breaks]
    lowest = f"{plain(style.score_label, 24)} &lt; {edges[0]}"
    names = [lowest, *(f"{low}–{high}" for low, high in pairwise(edges)), f"≥ {edges[-1]}"]
    return [theme.key(name, colour, width=width) for name, width in zip(names, _WIDTHS[len(names)], strict=True)]


def arc_keys(
    links: pd.DataFrame, elements: pd.DataFrame, sample: str | None, style: ArcStyle | None = None
) -> list[Trace]:
    """The legend's entries, for only what these links and elements show."""
    names = {effect: effect.capitalize() for effect in theme.TYPE_COLOURS}
    names["no link"] = "Other element"
    names["inactive"] = f"Inactive in {plain(sample, 16)}" if sample else "Never active"
    states = set(elements["state"].unique())
    keys = [theme.key(name, STATE_COLOURS[state], "square") for state, name in names.items() if state in states]
    if links.empty:
        return keys
    colour = theme.ENHANCER if (links["effect"] == "enhancer").any() else theme.SILENCER
    keys += [theme.key("TSS", theme.GENE, "square"), *_score_keys(style or ArcStyle(), colour)]
    if (links["emphasis"] == OTHER_GENE).any():
        keys.append(theme.key("Other genes", colour, width=1) | {"opacity": 0.4})
    if _poor(links).any():
        keys.append(theme.key(f"Empirical FDR > {POOR_FDR}", theme.MUTED, dash=_POOR_DASH))
    return keys
