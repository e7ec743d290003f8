"""Area-proportional Venn diagrams of two or three sets, with each set's own count of every region below."""

import textwrap
from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from cislink.components.figures import theme
from cislink.components.figures.theme import Figure, Trace, plain
from cislink.core import numbers

SIDE_COLOURS = [theme.ACCENT, "#B8568F", "#8C7A5B"]
_CIRCLES_HEIGHT, _ROW_HEIGHT = 210, 19


def _lens(first: float, second: float, apart: np.ndarray) -> np.ndarray:
    """The area shared by circles of these radii."""
    angles = [
        np.arccos(np.clip((apart**2 + own**2 - other**2) / (2 * apart * own), -1, 1))
        for own, other in ((first, second), (second, first))
    ]
    return np.square([first, second]) @ (np.array(angles) - np.sin(2 * np.array(angles)) / 2)


def circles(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centres and radii. Each circle has its set's area, and each two overlap by the mean of their shared counts."""
    totals, regions = counts.sum(axis=1), np.arange(counts.shape[1])
    scale = max(totals.max(), 1)
    radii, apart = np.sqrt(np.maximum(totals / scale, 1e-9) / np.pi), {}
    for first, second in combinations(range(len(counts)), 2):
        both = (regions >> first) & (regions >> second) & 1 == 1
        shared = counts[[first, second]][:, both].sum() / 2 / scale
        distances = np.linspace(abs(radii[first] - radii[second]) + 1e-9, radii[first] + radii[second], 1_000)
        fitted = np.interp(-shared, -_lens(radii[first], radii[second], distances), distances)
        apart[first, second] = fitted + 0.04 * (shared == 0)
    centres = [(0.0, 0.0), (apart[0, 1], 0.0)]
    if len(counts) == 3:
        along = np.clip(
            (apart[0, 1] ** 2 + apart[0, 2] ** 2 - apart[1, 2] ** 2) / (2 * apart[0, 1]), -apart[0, 2], apart[0, 2]
        )
        centres.append((along, -np.sqrt(apart[0, 2] ** 2 - along**2)))
    return np.array(centres), radii


def region_name(names: Sequence[str], region: int) -> str:
    members = [name for side, name in enumerate(names) if region >> side & 1]
    return " and ".join(filter(None, [", ".join(members[:-1]), members[-1]])) + " only" * (len(members) < len(names))


def _regions(count: int) -> list[int]:
    return sorted(range(1, 2**count), key=lambda region: (-region.bit_count(), region))


def _hover(names: Sequence[str], counts: np.ndarray, region: int) -> str:
    lines = [f"{plain(name)}: {counts[side, region]:,}" for side, name in enumerate(names) if region >> side & 1]
    return "<br>".join([f"<b>{plain(region_name(names, region), 120)}</b>", *lines])


def _touchable(
    x: np.ndarray, y: np.ndarray, regions: np.ndarray, hovers: dict[int, str], targets: dict[int, str]
) -> Trace:
    """Unseen points that make an area answer to the pointer."""
    return {
        **{"type": "scatter", "mode": "markers", "x": x.round(3).tolist(), "y": y.round(3).tolist()},
        **{"marker": {"opacity": 0, "size": 12}, "hoverinfo": "text", "hovertext": [hovers[each] for each in regions]},
        "customdata": [targets[each] for each in regions],
    }


def _table(names: Sequence[str], counts: np.ndarray, chosen: int | None) -> tuple[list[dict], list[dict]]:
    notes, shapes, on = [], [], {"xref": "x2", "yref": "y2"}
    columns = np.linspace(0.14, 0.98, len(names) + 1)[1:]
    for side, (name, x) in enumerate(zip(names, columns, strict=True)):
        font = {"color": SIDE_COLOURS[side], "size": 11}
        lines = "<br>".join(map(plain, textwrap.wrap(name, 30 // len(names), max_lines=2, placeholder="…")))
        place = {"x": x, "y": 0.45, "xanchor": "right", "yanchor": "bottom", "align": "right"}
        notes.append({"text": f"<b>{lines}</b>", "font": font, **place, **on})
    for row, region in enumerate(_regions(len(names)), 1):
        inside = [bool(region >> side & 1) for side in range(len(names))]
        dots = (
            f'<span style="color:{colour if has else "#DDE1E7"}">●</span>'
            for colour, has in zip(SIDE_COLOURS, inside, strict=False)
        )
        notes.append({"x": 0.01, "y": row, "text": "".join(dots), "xanchor": "left", **on})
        for side in np.flatnonzero(inside).tolist():
            text = numbers.count(counts[side, region])
            notes.append(
                {"x": columns[side], "y": row, "text": text, "xanchor": "right", "font": {"color": theme.INK}, **on}
            )
        band = {"x0": 0, "x1": 1, "y0": row - 0.5, "y1": row + 0.5, "layer": "below", **on}
        shapes.append(band | {"type": "line", "y1": row - 0.5, "line": {"color": theme.GRID, "width": 1}})
        if region == chosen:
            shapes.append(band | {"type": "rect", "fillcolor": "#E8F0FA", "line": {"width": 0}})
    return notes, shapes


def venn(names: Sequence[str], counts: np.ndarray, opens: Callable[[int], str], chosen: int | None = None) -> Figure:
    """`counts` is sets by regions, where bit i of a region stands for set i. A click leads to `opens(region)`."""
    centres, radii = circles(counts)
    low, high = (centres - radii[:, None]).min(axis=0) - 0.02, (centres + radii[:, None]).max(axis=0) + 0.02
    notes, shapes = _table(names, counts, chosen)
    for (x, y), radius, colour in zip(centres, radii, SIDE_COLOURS, strict=False):
        box = {"x0": x - radius, "x1": x + radius, "y0": y - radius, "y1": y + radius, "layer": "below"}
        shapes.append({"type": "circle", "fillcolor": f"{colour}30", "line": {"color": colour, "width": 1.4}, **box})

    x, y = (each.ravel() for each in np.meshgrid(*np.linspace(low, high, 120).T))
    depths = radii[:, None] - np.hypot(x - centres[:, :1], y - centres[:, 1:])
    region_at, room = (1 << np.arange(len(names))) @ (depths > 0), np.abs(depths).min(axis=0)
    pixels = _CIRCLES_HEIGHT / max(high[1] - low[1], (high[0] - low[0]) / 1.1)
    points = np.flatnonzero(
        (np.arange(len(x)) % 5 == 0) & (np.arange(len(x)) // 120 % 5 == 0) & (region_at > 0)
    ).tolist()
    regions = _regions(len(names))
    for region in (region for region in regions if (region_at == region).any()):
        best = int(np.where(region_at == region, room, -1).argmax())
        points.append(best)
        own = {int(counts[side, region]) for side in range(len(names)) if region >> side & 1}
        lines = [numbers.count(each) + "–" * (each < max(own)) for each in sorted({min(own), max(own)})]
        if max(own) and room[best] * pixels >= max(2.3 * max(map(len, lines)), 6.5 * len(lines)):
            notes.append({"x": x[best], "y": y[best], "text": "<br>".join(lines), "font": {"color": theme.INK}})

    hovers, targets = {each: _hover(names, counts, each) for each in regions}, {each: opens(each) for each in regions}
    across, down = (each.ravel() for each in np.meshgrid(np.linspace(0.03, 0.97, 14), np.arange(len(regions))))
    traces = [
        _touchable(x[points], y[points], region_at[points], hovers, targets),
        _touchable(across, down + 1, np.array(regions)[down.astype(int)], hovers, targets)
        | {"xaxis": "x2", "yaxis": "y2"},
    ]
    table_height = _ROW_HEIGHT * (len(regions) + 1)
    split = table_height / (table_height + _CIRCLES_HEIGHT + 10)
    hidden = {"visible": False, "fixedrange": True}
    return theme.figure(
        traces,
        hidden | {"range": [low[0], high[0]], "constrain": "domain"},
        hidden | {"range": [low[1], high[1]], "scaleanchor": "x", "constrain": "domain", "domain": [split + 0.04, 1]},
        table_height + _CIRCLES_HEIGHT + 32,
        xaxis2=hidden | {"range": [0, 1], "anchor": "y2"},
        yaxis2=hidden | {"range": [len(regions) + 0.5, -0.5], "domain": [0, split], "anchor": "x2"},
        margin={"l": 0, "r": 0, "t": 4, "b": 4},
        annotations=notes,
        shapes=shapes,
        showlegend=False,
    )
