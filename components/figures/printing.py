"""The locus figure as a PDF or SVG file at a journal's full width, with text that a drawing program can edit.

plotly makes these only with a browser, so matplotlib draws the few kinds of trace that the locus uses.
"""

import base64
import html
import io
import re
import threading
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure as Sheet
from matplotlib.lines import Line2D
from matplotlib.offsetbox import AnnotationBbox, HPacker, TextArea, VPacker
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from matplotlib.transforms import Transform, blended_transform_factory

from cislink.components.figures import theme
from cislink.components.figures.theme import Figure, Trace
from cislink.components.figures.tracks import INVISIBLE

# As in assets/save.js: this many pixels fill the width, which makes the text 6 to 8 points.
_MILLIMETRES, _PIXELS = 180, 820
_POINTS = _MILLIMETRES / 25.4 * 72 / _PIXELS  # a pixel
_JOURNAL_FONTS = ["Arial", "Helvetica", "Liberation Sans"]
_MARKERS = {"square": "s", "circle": "o", "triangle-right": ">", "triangle-left": "<", "diamond-tall": "d"}
_SETTINGS: Any = {"pdf.fonttype": 42, "svg.fonttype": "none", "text.parse_math": False, "lines.scale_dashes": False}
_SETTINGS_LOCK = threading.Lock()  # they are global to the process


def _values(given: Any) -> np.ndarray:
    if not isinstance(given, dict):
        return np.array(given, float)
    values = np.frombuffer(base64.b64decode(given["bdata"]), given["dtype"])
    return values.reshape([int(size) for size in given["shape"].split(",")]) if "shape" in given else values


def _styled_words(line: str, size: float, colour: str) -> list[TextArea]:
    """A line of plotly's markup, which nests <b>, <i> and the <span> of `tracks.styled`."""
    words, styles = [], [{"size": size * _POINTS, "color": colour}]
    for part in re.split(r"(<[^>]*>)", line):
        if part.startswith("</"):
            styles.pop()
        elif span := re.fullmatch(r'<span style="font-size:([\d.]+)px;color:(#\w+)">', part):
            styles.append(styles[-1] | {"size": float(span[1]) * _POINTS, "color": span[2]})
        elif part in ("<b>", "<i>"):
            styles.append(styles[-1] | ({"weight": "bold"} if part == "<b>" else {"style": "italic"}))
        elif part:
            words.append(TextArea(html.unescape(part), textprops=styles[-1]))
    return words


def _write(
    axes: Axes, text: str, at: tuple[float, float], frame: Transform, align: Any, size: float, colour: str = theme.INK
) -> None:
    """`align` is the side of the text that lies at the point: left, center or right."""
    words = [_styled_words(line, size, colour) for line in text.split("<br>")]
    lines: list[Any] = [HPacker(children=list(line), align="baseline", pad=0, sep=0) for line in words if line]
    if lines:
        block = VPacker(children=lines, align=align, pad=0, sep=2.5 * _POINTS)
        anchor = ({"left": 0, "center": 0.5, "right": 1}[align], 0.5)
        options: Any = {"frameon": False, "pad": 0, "annotation_clip": False}
        axes.add_artist(AnnotationBbox(block, at, xycoords=frame, box_alignment=anchor, **options))


def _line_look(trace: Trace) -> dict[str, Any]:
    line = trace["line"]
    dashes = tuple(float(length) * _POINTS for length in re.findall(r"[\d.]+", line.get("dash", "")))
    return {
        **{"color": line["color"], "linewidth": line["width"] * _POINTS, "alpha": trace.get("opacity", 1)},
        **{"linestyle": (0, dashes) if dashes else "solid", "solid_capstyle": "butt"},
    }


def _marker_look(symbol: str, colour: str, size: float) -> dict[str, Any]:
    is_open = symbol.endswith("-open")
    return {
        **{"marker": _MARKERS[symbol.removesuffix("-open")], "markersize": 0.85 * size * _POINTS, "linestyle": "none"},
        **{"color": colour, "fillstyle": "none" if is_open else "full", "markeredgewidth": _POINTS if is_open else 0},
    }


def _draw_markers(axes: Axes, x: np.ndarray, y: np.ndarray, marker: dict[str, Any]) -> None:
    symbols, colours = (np.broadcast_to(marker[key], len(x)) for key in ("symbol", "color"))
    for symbol, colour in dict.fromkeys(zip(symbols.tolist(), colours.tolist(), strict=True)):
        rows = (symbols == symbol) & (colours == colour)
        axes.plot(x[rows], y[rows], **_marker_look(symbol, colour, marker["size"]))


def _draw_heat(sheet: Sheet, axes: Axes, trace: Trace) -> None:
    shades = _values(trace["z"])
    left, bottom = trace["x0"] - trace["dx"] / 2, trace["y0"] - trace["dy"] / 2
    extent = left, left + shades.shape[1] * trace["dx"], bottom, bottom + shades.shape[0] * trace["dy"]
    colours = LinearSegmentedColormap.from_list("", [tuple(stop) for stop in trace["colorscale"]])
    options: Any = {"origin": "lower", "aspect": "auto", "interpolation": "none"}
    image = axes.imshow(shades, colours, vmin=trace["zmin"], vmax=trace["zmax"], extent=extent, **options)
    if bar := trace.get("colorbar"):
        box, pixel = axes.get_position(), 1 / _PIXELS
        strip = sheet.add_axes((box.x1 + 14 * pixel, box.y1 - 0.8 * box.height, 7 * pixel, 0.64 * box.height))
        scale = sheet.colorbar(image, strip)
        scale.set_ticks(bar["tickvals"], labels=bar["ticktext"])
        strip.spines[:].set_visible(False)
        strip.tick_params(length=0, pad=2, labelsize=10 * _POINTS, labelcolor=theme.MUTED)
        _write(strip, bar["title"]["text"].partition("<br>")[0], (0, 1.16), strip.transAxes, "left", 10, theme.MUTED)


def _draw_trace(sheet: Sheet, axes: Axes, trace: Trace) -> None:
    if trace["type"] == "heatmap":
        return _draw_heat(sheet, axes, trace)
    x, y = _values(trace["x"]), _values(trace["y"])
    if trace["mode"] == "text":
        align, font = "left" if trace["textposition"] == "middle right" else "center", trace["textfont"]
        low, high = axes.get_xlim()
        for place, text in zip(zip(x, y, strict=True), trace["text"], strict=True):
            if low <= place[0] <= high:
                _write(axes, text, place, axes.transData, align, font["size"], font["color"])
    elif trace["mode"] == "markers":
        if trace["marker"]["color"] != INVISIBLE:
            _draw_markers(axes, x, y, trace["marker"])
    elif "fill" in trace:
        axes.fill_between(x, y, step="post", color=trace["fillcolor"], linewidth=0, zorder=2)
    elif len(x):
        axes.plot(x, y, **_line_look(trace))
    return None


def _draw_key(sheet: Sheet, keys: list[Trace], left: float, bottom: float) -> None:
    handles = []
    for key in keys:
        marker = key.get("marker")
        look = _marker_look(marker["symbol"], marker["color"], marker["size"]) if marker else _line_look(key)
        handles.append(Line2D([], [], label=html.unescape(key["name"]), **look))
    spacing: Any = {"handlelength": 1.4, "handletextpad": 0.4, "columnspacing": 1.3, "borderaxespad": 0}
    options: Any = {"frameon": False, "fontsize": 10.5 * _POINTS, "labelcolor": theme.INK, **spacing}
    for columns in range(len(keys), 0, -1):
        legend = sheet.legend(
            handles=handles, ncols=columns, loc="lower left", bbox_to_anchor=(left, bottom), **options
        )
        if columns == 1 or legend.get_window_extent().x1 <= sheet.bbox.x1:
            return
        legend.remove()


def _draw_genomic_axis(axes: Axes, axis: dict) -> None:
    axes.spines[["left", "right", "top"]].set_visible(False)
    axes.spines["bottom"].set(color=theme.MUTED, linewidth=0.7 * _POINTS)
    axes.set_yticks([])
    axes.xaxis.set_major_locator(MaxNLocator(axis["nticks"], steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(StrMethodFormatter(f"{{x:{axis['tickformat']}}}"))
    axes.tick_params(colors=theme.MUTED, labelsize=11 * _POINTS, length=4 * _POINTS, width=0.7 * _POINTS, pad=2)
    axes.set_xlabel(html.unescape(axis["title"]["text"]), color=theme.MUTED, size=12 * _POINTS, labelpad=3)


def _draw_labels(sheet: Sheet, axes: Axes, axis: dict, right: float) -> None:
    frame = blended_transform_factory(sheet.transFigure, axes.transData)
    for level, label in zip(axis["tickvals"], axis["ticktext"], strict=True):
        _write(axes, label, (right, level), frame, "right", axis["tickfont"]["size"])


def _sheet(figure: Figure) -> Sheet:
    layout = figure["layout"]
    margin, height = layout["margin"], layout["height"]
    sheet = Sheet((_PIXELS * _POINTS / 72, height * _POINTS / 72))
    left, width = margin["l"] / _PIXELS, 1 - (margin["l"] + margin["r"]) / _PIXELS
    bottom, tall = margin["b"] / height, 1 - (margin["b"] + margin["t"]) / height

    def panel(across: dict, up: dict) -> Axes:
        (x0, x1), (y0, y1) = across["domain"], up["domain"]
        box = left + x0 * width, bottom + y0 * tall, (x1 - x0) * width, (y1 - y0) * tall
        return sheet.add_axes(box, xlim=across["range"], ylim=up["range"], facecolor="none", autoscale_on=False)

    whole = panel(layout["xaxis"], {"domain": [0, 1], "range": [0, 1]})
    _draw_genomic_axis(whole, layout["xaxis"])
    for shape in layout["shapes"]:
        look = {"color": shape["fillcolor"], "alpha": shape["opacity"], "linewidth": 0}
        size = shape["x1"] - shape["x0"], shape["y1"] - shape["y0"]
        frame = whole.transAxes if shape.get("xref") == "x domain" else whole.transData
        whole.add_patch(Rectangle((shape["x0"], shape["y0"]), *size, transform=frame, **look))
    panels: dict[tuple[str, str], Axes] = {}
    for trace in (trace for trace in figure["data"] if "yaxis" in trace):
        names = trace.get("xaxis", "x").replace("x", "xaxis"), trace["yaxis"].replace("y", "yaxis")
        if names not in panels:
            panels[names] = panel(layout[names[0]], layout[names[1]])
            panels[names].set_axis_off()
        _draw_trace(sheet, panels[names], trace)
    for (across, up), axes in panels.items():
        if across == "xaxis":
            _draw_labels(sheet, axes, layout[up], left - 8 / _PIXELS)
    _draw_key(sheet, [trace for trace in figure["data"] if trace["showlegend"]], left, bottom + tall + 4 / height)
    if "title" in layout:
        sheet.text(0.995, 3 / height, layout["title"]["text"], ha="right", size=10 * _POINTS, color=theme.MUTED)
    return sheet


def printed(figure: Figure, kind: Literal["pdf", "svg"]) -> bytes:
    """The file of a figure that `locus_figure` made."""
    installed = font_manager.get_font_names()
    fonts = [*(name for name in _JOURNAL_FONTS if name in installed), "DejaVu Sans"]  # which has every sign
    file = io.BytesIO()
    with _SETTINGS_LOCK, matplotlib.rc_context(_SETTINGS | {"font.family": fonts}):
        title = figure["layout"].get("title", {}).get("text", "cislink locus")
        _sheet(figure).savefig(file, format=kind, metadata={"Title": title})
    return file.getvalue()
