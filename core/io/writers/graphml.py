"""GraphML, for Cytoscape, Gephi, igraph and NetworkX."""

import io
from collections.abc import Iterable
from typing import IO

import numpy as np
import pandas as pd

_OPENING = '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double"}
_IDENTITY = {"node": ["id"], "edge": ["source", "target"]}
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}


def _text(column: pd.Series) -> pd.Series:
    text = column.astype("str")
    if column.dtype.kind in _TYPES:
        return text.str.lower() if column.dtype.kind == "b" else text.replace(str(np.inf), "Infinity")
    for mark, escaped in _ESCAPES.items():
        text = text.str.replace(mark, escaped)
    return text.str.replace(r"[\x00-\x1f]", " ", regex=True)


def _keys(kind: str, table: pd.DataFrame) -> str:
    return "".join(
        f'<key id="{kind}-{name}" for="{kind}" attr.name="{name}" attr.type="{_TYPES.get(dtype.kind, "string")}"/>\n'
        for name, dtype in table.drop(columns=_IDENTITY[kind]).dtypes.items()
    )


def _items(kind: str, table: pd.DataFrame) -> list[str]:
    lines = pd.Series(f"<{kind}", index=table.index, dtype="str")
    for name in _IDENTITY[kind]:
        lines += f' {name}="' + _text(table[name]) + '"'
    lines += ">"
    for name in table.columns.drop(_IDENTITY[kind]):
        lines += (f'<data key="{kind}-{name}">' + _text(table[name]) + "</data>").fillna("")
    return (lines + f"</{kind}>\n").tolist()


def write_graphml(file: IO[str], parts: Iterable[tuple[pd.DataFrame, pd.DataFrame]]) -> None:
    """Each part has nodes (`id`) and edges (`source`, `target`). Other columns become attributes."""
    written: set[str] = set()
    for number, (nodes, edges) in enumerate(parts):
        if number == 0:
            file.write(_OPENING + _keys("node", nodes) + _keys("edge", edges) + '<graph edgedefault="directed">\n')
        new = nodes[np.array([name not in written for name in nodes["id"].tolist()], bool)]
        written.update(new["id"].tolist())
        file.writelines(_items("node", new.reset_index(drop=True)))
        file.writelines(_items("edge", edges.reset_index(drop=True)))
    file.write("</graph>\n</graphml>\n")


def graphml_bytes(nodes: pd.DataFrame, edges: pd.DataFrame) -> bytes:
    text = io.StringIO()
    write_graphml(text, [(nodes, edges)])
    return text.getvalue().encode()
