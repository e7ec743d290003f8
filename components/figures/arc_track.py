"""Links as arcs from the row of elements: enhancers above it, silencers below.

A stack draws a dozen of these tracks for each move, so they take NumPy records, which are far quicker to slice.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from cislink.components.figures import theme
from cislink.components.figures.theme import Trace, plain, strokes
from cislink.components.figures.tracks import PLOT_PIXELS, Track, bars, gene_target, hotspots, lines, pair_targets
from cislink.core import intervals, numbers
from cislink.core.study.search import Region

OTHER_GENE, THE_GENE, CHOSEN = 0, 1, 2  # a link's `emphasis`
_MOST_ARCS, _MOST_ELEMENT_TOOLTIPS, _MOST_ARC_TOOLTIPS = 400, 600, 1200
_POOR_FDR, _POOR_DASH = 0.25, "4px,3px"
_STATES = {  # an element's colour and height, in the order of drawing
    "inactive": ("#D9DEE4", 5),
    "no link": ("#8A96A6", 6),
    **{effect: (colour, 9) for effect, colour in theme.TYPE_COLOURS.items()},
}
_CHOSEN_COLOURS = {"enhancer": "#004D38", "silencer": "#7A3000"}
_WIDTHS = {1: [1.6], 2: [0.9, 2.2], 3: [0.7, 1.4, 2.4]}  # by the number of classes of score
_CROWD = 60  # among more arcs, those of other genes fade further
_FOOT = 5  # pixels from the middle of the row of elements to where an arc starts


@dataclass(frozen=True)
class ArcStyle:
    score_breaks: Sequence[float] = ()  # an arc is wider for each of these that its score reaches
    score_label: str = "Score"
    height: int = 104  # of the tallest enhancer, in pixels
    share: float = 1  # of the arcs and tooltips that a figure can bear
    longest: float = 0  # the reach that fills the height, where several tracks are to agree; else its own longest
    sample: str | None = None  # whose links these are; a click chooses it too
    clickable: bool = True

    @property
    def most_arcs(self) -> int:
        return round(_MOST_ARCS * self.share)


def as_arcs(links: pd.DataFrame, emphasis: np.ndarray | int) -> np.ndarray:
    """The `locus_links` that have a TSS, as records. `stored_row` is their index."""
    columns = {
        name: links[name].to_numpy() for name in ("element", "gene_row", "gene", "start", "end", "tss", "active")
    }
    for name in "score", "distance", "empirical_fdr":
        columns[name] = links[name].to_numpy(float, na_value=np.nan) if name in links else np.full(len(links), np.nan)
    columns["silences"] = (links["effect"] == "silencer").to_numpy()
    columns |= {"stored_row": links.index.to_numpy(), "emphasis": np.broadcast_to(emphasis, len(links))}
    return _records(columns)[~np.isnan(columns["tss"])]


def as_marks(elements: pd.DataFrame) -> np.ndarray:
    """`elements_in` as records."""
    columns = {name: elements[name].to_numpy() for name in ("start", "end", "element_class", "active")}
    return _records(columns | {"element": elements.index.to_numpy()})


def _records(columns: dict[str, np.ndarray]) -> np.ndarray:
    fields = [(name, values.dtype) for name, values in columns.items()]
    return np.asarray(np.rec.fromarrays(list(columns.values()), fields))


def reach_in_view(arcs: np.ndarray, region: Region) -> np.ndarray:
    """An arc that leaves the window counts for less, so that it does not tower over those that can be read."""
    ends = np.array([(arcs["start"] + arcs["end"]) / 2, arcs["tss"]])
    in_view = ends.clip(region.start, region.end)
    return np.abs(in_view[1] - in_view[0]) * np.where((in_view == ends).all(axis=0), 1, 0.35)


def _curves(arcs: np.ndarray, region: Region, room: dict[str, int], longest: float) -> tuple[np.ndarray, np.ndarray]:
    """Half ellipses, as arcs by points, as far as the window shows them. A longer reach in view makes a taller arc."""
    element, tss = (arcs["start"] + arcs["end"])[:, None] / 2, arcs["tss"][:, None]
    reach, span = reach_in_view(arcs, region)[:, None], region.end - region.start
    rise = (reach / max(longest or reach.max(), span / 40)) ** 0.7
    side = np.where(arcs["silences"], -1, 1)[:, None]
    tallest = np.where(side < 0, room["silencer"], room["enhancer"]) - _FOOT - 3
    # A point at an angle θ lies (1 - cos θ) / 2 of the way from the element to the TSS.
    width = np.where(tss == element, 1, tss - element)
    ways = [(np.clip(end, region.start, region.end) - element) / width for end in (element, element + width)]
    first, last = np.arccos(1 - 2 * np.clip(ways, 0, 1))
    angles = first + (last - first) * np.linspace(0, 1, 65 if len(arcs) <= _CROWD else 25)
    x = element + width * (1 - np.cos(angles)) / 2
    return x, side * (_FOOT + (0.06 + 0.94 * rise) * tallest * np.sin(angles))


def _arc_lines(arcs: np.ndarray, x: np.ndarray, y: np.ndarray, breaks: Sequence[float]) -> list[Trace]:
    """One trace for each look, the faintest first."""
    score_class = np.searchsorted(breaks, np.nan_to_num(arcs["score"], nan=-np.inf), "right")
    is_poor = arcs["empirical_fdr"] > _POOR_FDR
    looks = np.column_stack([arcs["emphasis"], arcs["active"], score_class, arcs["silences"], is_poor])
    faded = 0.4 if len(arcs) <= _CROWD else 0.28
    traces = []
    for look in sorted(set(map(tuple, looks.tolist()))):
        emphasis, active, width_class, silences, poor = look
        rows = (looks == look).all(axis=1)
        colour = (_CHOSEN_COLOURS if emphasis == CHOSEN else theme.TYPE_COLOURS)["silencer" if silences else "enhancer"]
        width, dash = _WIDTHS[len(breaks) + 1][width_class], _POOR_DASH if poor else "solid"
        if emphasis == OTHER_GENE:
            width *= 0.6
        curves = lines(strokes(*x[rows].T), strokes(*y[rows].T), colour if active else theme.INACTIVE, width, dash=dash)
        traces.append(curves | {"opacity": faded if emphasis == OTHER_GENE else 1})
    return traces


def _arc_tooltip(silences: bool, gene: str, distance: float, score: float, rate: float) -> str:
    text = f"{'Silencer' if silences else 'Enhancer'} of <i>{plain(gene)}</i><br>{numbers.length(distance)}"
    text += f", score {numbers.decimal(score)}"
    return f"{text}, empirical FDR {numbers.decimal(rate)}" if rate >= 0 else text


def _arc_hotspots(arcs: np.ndarray, x: np.ndarray, y: np.ndarray, region: Region, style: ArcStyle) -> Trace:
    """Of points under the pointer, plotly takes the last. So the most important link goes there."""
    arcs, x, y = arcs[::-1], x[::-1], y[::-1]
    count = 9 if 9 * len(arcs) <= _MOST_ARC_TOOLTIPS * style.share else 3
    grips = np.linspace(0, x.shape[1] - 1, count + 2)[1:-1].round().astype(int)
    described = arcs[["silences", "gene", "distance", "score", "empirical_fdr"]].tolist()
    tooltips = [_arc_tooltip(*link) for link in described]
    targets = pair_targets(region.chrom, arcs["start"], arcs["end"], arcs["gene"], style.sample)
    link = np.repeat(np.arange(len(arcs)), len(grips))
    return _repeated(x[:, grips].ravel(), y[:, grips].ravel(), link, tooltips, targets, style)


def _repeated(
    x: np.ndarray, y: np.ndarray, owner: np.ndarray, tooltips: list[str], targets: list[str], style: ArcStyle
) -> Trace:
    """Hotspots, several of which share each tooltip and target."""
    places = owner.tolist()
    return hotspots(x, y, [tooltips[at] for at in places], [targets[at] for at in places] if style.clickable else None)


def _tss_marks(arcs: np.ndarray, style: ArcStyle) -> Trace:
    genes = arcs[np.unique(arcs["gene_row"], return_index=True)[1]]
    tooltips = [f"TSS of <i>{plain(gene)}</i>" for gene in genes["gene"]]
    targets = list(map(gene_target, genes["gene"])) if style.clickable else None
    square = {"symbol": "square", "size": 6, "color": theme.GENE}
    return hotspots(genes["tss"], np.zeros(len(genes)), tooltips, targets) | {"marker": square}


def _element_states(marks: np.ndarray, arcs: np.ndarray) -> np.ndarray:
    enhances = np.isin(marks["element"], arcs["element"][~arcs["silences"]])
    silences = np.isin(marks["element"], arcs["element"][arcs["silences"]])
    states = {"inactive": ~marks["active"], "dual": enhances & silences, "enhancer": enhances, "silencer": silences}
    return np.select(list(states.values()), list(states), "no link")


def _element_hotspots(marks: np.ndarray, states: np.ndarray, region: Region, style: ArcStyle) -> Trace:
    """Points along each element. Linked ones come last, so that they win over a neighbour a pixel away."""
    order = np.lexsort((states != "inactive", np.isin(states, list(theme.TYPE_COLOURS))))
    order = order[-round(_MOST_ELEMENT_TOOLTIPS * style.share) :]
    marks, chrom = marks[order], plain(region.chrom)
    described = zip(marks[["start", "end", "element_class"]].tolist(), states[order].tolist(), strict=True)
    tooltips = [f"{chrom}:{start:,}-{end:,}<br>{kind}, {state}" for (start, end, kind), state in described]
    targets = pair_targets(region.chrom, marks["start"], marks["end"], None, style.sample)
    start, end = marks["start"].clip(min=region.start), marks["end"].clip(max=region.end)
    points = 1 + (end - start).astype(np.int64) * PLOT_PIXELS // (6 * (region.end - region.start))
    element, point = intervals.expand_ranges(np.zeros(len(points), int), points)
    x = start[element] + (end - start)[element] * (point + 0.5) / points[element]
    return _repeated(x, np.zeros(len(x)), element, tooltips, targets, style)


def _score_keys(style: ArcStyle, colour: str) -> list[Trace]:
    if not style.score_breaks:
        return []
    edges = [numbers.decimal(edge) for edge in style.score_breaks]
    lowest = f"{plain(style.score_label, 24)} &lt; {edges[0]}"
    names = [lowest, *(f"{low}–{high}" for low, high in pairwise(edges)), f"≥ {edges[-1]}"]
    return [theme.key(name, colour, width=width) for name, width in zip(names, _WIDTHS[len(names)], strict=True)]


def _keys(arcs: np.ndarray, states: np.ndarray, style: ArcStyle) -> list[Trace]:
    """The legend's entries, for only what is drawn."""
    names = {effect: effect.capitalize() for effect in theme.TYPE_COLOURS}
    names["no link"] = "Other element"
    names["inactive"] = f"Inactive in {plain(style.sample, 16)}" if style.sample else "Never active"
    keys = [theme.key(name, _STATES[state][0], "square") for state, name in names.items() if state in states]
    if not len(arcs):
        return keys
    colour = theme.SILENCER if arcs["silences"].all() else theme.ENHANCER
    keys += [theme.key("TSS", theme.GENE, "square"), *_score_keys(style, colour)]
    if (arcs["emphasis"] == OTHER_GENE).any():
        keys.append(theme.key("Other genes", colour, width=1) | {"opacity": 0.4})
    if (arcs["empirical_fdr"] > _POOR_FDR).any():
        keys.append(theme.key(f"Empirical FDR > {_POOR_FDR}", theme.MUTED, dash=_POOR_DASH))
    return keys


def arc_track(
    arcs: np.ndarray, marks: np.ndarray, region: Region, label: str = "", style: ArcStyle | None = None
) -> Track:
    """With a `label` it is only as tall as its arcs. With none, its parts are named."""
    style, states = style or ArcStyle(), _element_states(marks, arcs)
    traces = [lines(np.array([region.start, region.end]), np.zeros(2), "#E3E7EC", 1)]
    for state, (colour, height) in _STATES.items():
        if len(of_state := marks[states == state]):
            traces.append(bars(of_state["start"], of_state["end"], 0, colour, height, region))

    arcs = arcs[np.argsort(-arcs["emphasis"], kind="stable")[: style.most_arcs]]
    has = {"enhancer": not arcs["silences"].all(), "silencer": arcs["silences"].any()}
    heights = {"enhancer": style.height, "silencer": round(0.7 * style.height)}
    room, rise = {effect: height if has[effect] else _FOOT + 2 for effect, height in heights.items()}, 0
    if len(arcs):
        x, y = _curves(arcs, region, room, style.longest)
        traces += _arc_lines(arcs, x, y, style.score_breaks)
        traces += [_arc_hotspots(arcs, x, y, region, style), _tss_marks(arcs, style)]
        rise = round(y.max()) + 6
    if len(marks):
        traces.append(_element_hotspots(marks, states, region, style))

    if label:
        room["enhancer"] = max(rise, 14 * (1 + label.count("<br>")))
        ticks = {7.0 * label.count("<br>"): label}
    else:
        sides = {"enhancer": 1, "silencer": -1}
        ticks = {sides[effect] * room[effect] / 1.7: f"{effect.capitalize()} links" for effect in sides if has[effect]}
        ticks[0] = "Elements"
    span = -room["silencer"], room["enhancer"]
    return Track("", sum(room.values()), span, traces, ticks, keys=_keys(arcs, states, style))
