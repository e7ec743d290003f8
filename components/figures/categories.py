"""The CAPP paper's categories of two methods' links, each as a sketch, in plain words, and counted."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cislink.components.figures import theme
from cislink.components.figures.theme import Chart, Trace, plain
from cislink.core import numbers
from cislink.core.analysis.comparison.sides import CATEGORIES, NO_ELEMENT, OTHER_GENE, OURS_ALONE, SAME_GENE, UNLINKED

_GENES = (0.62, 0.9)
_WORDS = {
    SAME_GENE: ("Same place, same gene", "The elements overlap and agree on the target"),
    OTHER_GENE: ("Same place, another gene", "The elements overlap, but not on this target"),
    UNLINKED: ("On an element without a link", "{ours} has an element there, not a top link"),
    NO_ELEMENT: ("On no element", "{ours} has no element there"),
    OURS_ALONE: ("{ours} alone", "{theirs} has no top link there"),
}


def _sketch(row: int, colours: Sequence[str]) -> list[dict]:
    """Our element lies on the DNA with its link above, and theirs under it with its link below."""

    def box(left: float, right: float, top: float, bottom: float, colour: str) -> dict:
        bounds = {"x0": left, "x1": right, "y0": row + top, "y1": row + bottom}
        return {"type": "rect", "fillcolor": colour, "line": {"width": 0}, **bounds}

    def arc(start: float, gene: float, side: int) -> dict:
        base, bulge = (row + 0.12, row + 0.55) if side else (row - 0.12, row - 0.55)
        path = f"M{start},{base} Q{(start + gene) / 2},{bulge} {gene},{base}"
        return {"type": "path", "path": path, "line": {"color": colours[side], "width": 1.6}}

    shapes = [
        box(0, 1, -0.008, 0.008, theme.RULE),
        *(box(x - 0.035, x + 0.035, -0.09, 0.09, theme.GENE) for x in _GENES),
    ]
    if row != NO_ELEMENT:
        shapes.append(box(0.06, 0.26, -0.13, -0.01, theme.INACTIVE if row == UNLINKED else colours[0]))
    if row not in (UNLINKED, NO_ELEMENT):
        shapes.append(arc(0.16, _GENES[0], 0))
    if row != OURS_ALONE:
        shapes += [box(0.12, 0.3, 0.01, 0.13, colours[1]), arc(0.21, _GENES[1] if row == OTHER_GENE else _GENES[0], 1)]
    return [shape | {"xref": "x2", "yref": "y"} for shape in shapes]


def _bars(rows: pd.DataFrame, name: str, colour: str, offset: float) -> Trace:
    """One side's bars. They move aside by `offset` in the categories that both sides have."""
    return {
        "type": "bar",
        "orientation": "h",
        "name": plain(name),
        "marker": {"color": colour},
        "x": rows["share"].tolist(),
        "y": (rows["place"] + np.where(rows["place"] <= OTHER_GENE, offset, 0)).tolist(),
        "width": 0.28,
        "text": [f"{numbers.share(row.share)} ({row.links:,})" for row in rows.itertuples()],
        "textposition": "outside",
        "textfont": {"size": 11},
        "cliponaxis": False,
        "constraintext": "none",
        "hovertext": [f"{plain(name)}: {row.links:,} links of {row.elements:,} elements" for row in rows.itertuples()],
        "hoverinfo": "text",
    }


def _description(row: int, code: str, ours: str, theirs: str) -> dict:
    title, detail = (text.format(ours=plain(ours, 16), theirs=plain(theirs, 16)) for text in _WORDS[row])
    text = f'<span style="color:{theme.INK}"><b>{title}</b></span>  {code}<br>{detail}'
    return {
        "xref": "paper",
        "x": 0.18,
        "xanchor": "left",
        "align": "left",
        "y": row,
        "text": text,
        "font": {"size": 12},
    }


def category_diagram(table: pd.DataFrame, ours: str, theirs: str, colours: Sequence[str]) -> Chart:
    """`table` is `Comparison.category_table`."""
    table = table.assign(share=(table["links"] / table.groupby("method")["links"].transform("sum")).fillna(0))
    rows = table.assign(place=table["category"].map(CATEGORIES.index))
    our_rows, their_rows = (side for _, side in rows.groupby("method", sort=False))
    codes = rows.drop_duplicates("place").set_index("place")["code"]
    sketch_axis = {
        "type": "scatter",
        "x": [],
        "y": [],
        "xaxis": "x2",
        "showlegend": False,
    }  # plotly omits an unused one
    drawn = theme.figure(
        [_bars(our_rows, ours, colours[0], -0.16), _bars(their_rows, theirs, colours[1], 0.16), sketch_axis],
        theme.axis(
            "Share of the method's links",
            domain=[0.54, 1],
            tickformat=".0%",
            range=[0, 1.4 * rows["share"].max()],
            showgrid=True,
            tickvals=[0, 0.25, 0.5, 0.75, 1],
        ),
        {"visible": False, "range": [len(_WORDS) - 0.5, -0.5]},
        340,
        xaxis2={"visible": False, "fixedrange": True, "range": [0, 1], "domain": [0, 0.15]},
        shapes=[shape for row in _WORDS for shape in _sketch(row, colours)],
        annotations=[_description(row, codes[row], ours, theirs) for row in _WORDS],
        barmode="overlay",
        legend={"x": 0.54},
    )
    share = their_rows.set_index("place")["share"]
    reading = (
        f"{numbers.share(share[SAME_GENE] + share[OTHER_GENE])} of the links of {theirs} start on an element that "
        f"{ours} links too, and {numbers.share(share[SAME_GENE])} also reach the same gene. Squares are genes."
    )
    return Chart(drawn, reading, table)
