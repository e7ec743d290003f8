"""Area-proportional Venn diagrams of two or three sets, with each set's own count of every region below."""

import textwrap
from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from cislink.components.figures import theme
from cislink.components.figures.theme import Figure, Trace, plain
from cislink.core import numbers

SIDE_COLOURS = [theme.ACCENT, "#B8568F", "#8C7A5B"]
_CIRCLES_HEIGHT, _ROW_HEIGHT, _CAPTION_HEIGHT = 210, 19, 36
_GRID_POINTS, _POINTER_STEP = 120, 5


def sides_in(region: int) -> list[int]:
    """Bit i of a region stands for set i."""
    return [side for side in range(region.bit_length()) if region >> side & 1]


def _lens(first: float, second: float, apart: np.ndarray) -> np.ndarray:
    """The area shared by circles of these radii: two segments of r²(θ - sin 2θ / 2), θ by the law of cosines."""
    area = np.zeros(len(apart))
    for radius, other in (first, second), (second, first):
        angle = np.arccos(np.clip((apart**2 + radius**2 - other**2) / (2 * apart * radius), -1, 1))
        area += radius**2 * (angle - np.sin(2 * angle) / 2)
    return area


def _distance_for(first: float, second: float, shared: float) -> float:
    """Between the centres of circles of these radii, for them to share this area."""
    if not shared:
        return first + second + 0.04
    distances = np.linspace(abs(first - second) + 1e-9, first + second, 1_000)
    return float(np.interp(-shared, -_lens(first, second, distances), distances))


def circles(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centres and radii. Each circle has its set's area, and each two overlap by the mean of their shared counts."""
    areas = counts / max(counts.sum(axis=1).max(), 1)
    radii, apart = np.sqrt(np.maximum(areas.sum(axis=1), 1e-9) / np.pi), {}
    for first, second in combinations(range(len(counts)), 2):
        in_both = [region for region in range(counts.shape[1]) if {first, second} <= set(sides_in(region))]
        shared = areas[[first, second]][:, in_both].sum() / 2
        apart[first, second] = _distance_for(radii[first], radii[second], shared)
    centres = [(0.0, 0.0), (apart[0, 1], 0.0)]
    if len(counts) == 3:
        along = (apart[0, 1] ** 2 + apart[0, 2] ** 2 - apart[1, 2] ** 2) / (2 * apart[0, 1])
        along = np.clip(along, -apart[0, 2], apart[0, 2])
        centres.append((along, -np.sqrt(apart[0, 2] ** 2 - along**2)))
    return np.array(centres), radii


def region_name(names: Sequence[str], region: int) -> str:
    *first, last = members = [names[side] for side in sides_in(region)]
    name = f"{', '.join(first)} and {last}" if first else last
    return f"{name} only" if len(members) < len(names) else name


def _regions(count: int) -> list[int]:
    return sorted(range(1, 2**count), key=lambda region: (-region.bit_count(), region))


def _hover(names: Sequence[str], counts: np.ndarray, region: int) -> str:
    lines = [f"{plain(names[side])}: {counts[side, region]:,}" for side in sides_in(region)]
    return "<br>".join([f"<b>{plain(region_name(names, region), 120)}</b>", *lines])


def _touchable(
    x: np.ndarray, y: np.ndarray, regions: np.ndarray, hovers: dict[int, str], targets: dict[int, str]
) -> Trace:
    """Unseen points that make an area answer to the pointer."""
    return {
        "type": "scatter",
        "mode": "markers",
        "x": x.round(3).tolist(),
        "y": y.round(3).tolist(),
        "marker": {"opacity": 0, "size": 12},
        "hoverinfo": "text",
        "hovertext": [hovers[region] for region in regions],
        "customdata": [targets[region] for region in regions],
    }


def _table(names: Sequence[str], counts: np.ndarray, chosen: int | None) -> tuple[list[dict], list[dict]]:
    """The annotations and shapes of the table under the circles."""
    notes, shapes, axes = [], [], {"xref": "x2", "yref": "y2"}
    columns = np.linspace(0.14, 0.98, len(names) + 1)[1:]
    for side, (name, x) in enumerate(zip(names, columns, strict=True)):
        font = {"color": SIDE_COLOURS[side], "size": 11}
        lines = "<br>".join(map(plain, textwrap.wrap(name, 30 // len(names), max_lines=2, placeholder="…")))
        place = {"x": x, "y": 0.45, "xanchor": "right", "yanchor": "bottom", "align": "right"}
        notes.append({"text": f"<b>{lines}</b>", "font": font, **place, **axes})
    for row, region in enumerate(_regions(len(names)), 1):
        colours = [SIDE_COLOURS[side] if side in sides_in(region) else "#DDE1E7" for side in range(len(names))]
        dots = "".join(f'<span style="color:{colour}">●</span>' for colour in colours)
        notes.append({"x": 0.01, "y": row, "text": dots, "xanchor": "left", **axes})
        for side in sides_in(region):
            cell = {"x": columns[side], "y": row, "text": numbers.count(counts[side, region])}
            notes.append(cell | {"xanchor": "right", "font": {"color": theme.INK}, **axes})
        band = {"x0": 0, "x1": 1, "y0": row - 0.5, "y1": row + 0.5, "layer": "below", **axes}
        shapes.append(band | {"type": "line", "y1": row - 0.5, "line": {"color": theme.GRID, "width": 1}})
        if region == chosen:
            shapes.append(band | {"type": "rect", "fillcolor": "#E8F0FA", "line": {"width": 0}})
    return notes, shapes


def _count_label(counts: np.ndarray, region: int, room: float) -> str:
    """The region's count, or the range of its sets' counts, if that fits within `room` pixels of a point."""
    of_sides = counts[sides_in(region), region]
    least, most = numbers.count(of_sides.min()), numbers.count(of_sides.max())
    lines = [most] if least == most else [f"{least}–", most]
    fits = room >= max(2.3 * max(map(len, lines)), 6.5 * len(lines))
    return "<br>".join(lines) if fits and of_sides.any() else ""


def venn(
    names: Sequence[str],
    counts: np.ndarray,
    caption: Sequence[str],
    opens: Callable[[int], str],
    chosen: int | None = None,
) -> Figure:
    """`counts` is sets by regions, and the lines of `caption` say what they count. A click leads to `opens(region)`."""
    centres, radii = circles(counts)
    low, high = (centres - radii[:, None]).min(axis=0) - 0.02, (centres + radii[:, None]).max(axis=0) + 0.02
    notes, shapes = _table(names, counts, chosen)
    top = {"xref": "paper", "yref": "paper", "x": 0.5, "y": 1, "yanchor": "bottom"}
    notes.append({"text": "<br>".join(plain(line, 44) for line in caption), **top})
    for (x, y), radius, colour in zip(centres, radii, SIDE_COLOURS, strict=False):
        box = {"x0": x - radius, "x1": x + radius, "y0": y - radius, "y1": y + radius, "layer": "below"}
        shapes.append({"type": "circle", "fillcolor": f"{colour}30", "line": {"color": colour, "width": 1.4}, **box})

    # A grid of points finds each region's roomiest spot for its label, and some of them answer to the pointer.
    x, y = (axis.ravel() for axis in np.meshgrid(*np.linspace(low, high, _GRID_POINTS).T))
    depths = radii[:, None] - np.hypot(x - centres[:, :1], y - centres[:, 1:])
    region_at = (1 << np.arange(len(names))) @ (depths > 0)
    room = np.abs(depths).min(axis=0) * _CIRCLES_HEIGHT / max(high[1] - low[1], (high[0] - low[0]) / 1.1)
    row, column = np.divmod(np.arange(len(x)), _GRID_POINTS)
    points = np.flatnonzero((row % _POINTER_STEP == 0) & (column % _POINTER_STEP == 0) & (region_at > 0)).tolist()
    regions = _regions(len(names))
    for region in (region for region in regions if (region_at == region).any()):
        roomiest = int(np.where(region_at == region, room, -1).argmax())
        points.append(roomiest)
        if label := _count_label(counts, region, room[roomiest]):
            notes.append({"x": x[roomiest], "y": y[roomiest], "text": label, "font": {"color": theme.INK}})

    hovers = {region: _hover(names, counts, region) for region in regions}
    targets = {region: opens(region) for region in regions}
    across, down = (axis.ravel() for axis in np.meshgrid(np.linspace(0.03, 0.97, 14), np.arange(len(regions))))
    on_table = _touchable(across, down + 1, np.array(regions)[down.astype(int)], hovers, targets)
    traces = [
        _touchable(x[points], y[points], region_at[points], hovers, targets),
        on_table | {"xaxis": "x2", "yaxis": "y2"},
    ]
    table_height = _ROW_HEIGHT * (len(regions) + 1)
    split = table_height / (table_height + _CIRCLES_HEIGHT + 10)
    hidden = {"visible": False, "fixedrange": True}
    return theme.figure(
        traces,
        hidden | {"range": [low[0], high[0]], "constrain": "domain"},
        hidden | {"range": [low[1], high[1]], "scaleanchor": "x", "constrain": "domain", "domain": [split + 0.04, 1]},
        table_height + _CIRCLES_HEIGHT + _CAPTION_HEIGHT + 28,
        xaxis2=hidden | {"range": [0, 1], "anchor": "y2"},
        yaxis2=hidden | {"range": [len(regions) + 0.5, -0.5], "domain": [0, split], "anchor": "x2"},
        margin={"l": 0, "r": 0, "t": _CAPTION_HEIGHT, "b": 4},
        annotations=notes,
        shapes=shapes,
        showlegend=False,
    )
