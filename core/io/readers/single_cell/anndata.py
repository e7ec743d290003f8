"""AnnData's .h5ad, in the layouts of versions 0.6, 0.7 and later. An .h5mu file holds one for each assay."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from cislink.core.io.readers.single_cell.counts import CellCounts, Part, are_counts, as_text

_GENE_NAMES = ("gene_ids", "gene_id", "gene_symbols", "gene_name", "feature_name")
_KINDS = ("feature_types", "feature_type")


class Frame:
    """A table of cells or features. Its columns come as text, and a categorical one as its labels."""

    def __init__(self, owner: Any, key: str) -> None:
        self._owner, self._node = owner, owner[key]
        if hasattr(self._node, "dtype"):  # 0.6: one array of records
            self._index, *self.names = self._node.dtype.names
        else:
            self._index = self._node.attrs["_index"]
            self.names = [str(name) for name in self._node.attrs.get("column-order", [])]

    @property
    def index(self) -> pd.Series:
        return self.column(self._index)

    def column(self, name: str) -> pd.Series:
        stored = self._node[name]
        if hasattr(stored, "dtype"):
            labels = self._older_labels(name)
            return as_text(stored[()]) if labels is None else _labelled(stored[()], as_text(labels[()]))
        if "codes" in stored:
            return _labelled(stored["codes"][()], _values(stored["categories"]))
        return _values(stored)

    def _older_labels(self, name: str) -> Any:
        """Before 0.8, a categorical column holds bare codes, and its labels lie elsewhere."""
        if hasattr(self._node, "dtype"):
            return self._owner.get(f"uns/{name}_categories")
        return self._node.get(f"__categories/{name}")


def _values(stored: Any) -> pd.Series:
    """A plain array, or one with a mask of its missing values."""
    return as_text(stored[()]) if hasattr(stored, "dtype") else as_text(stored["values"][()]).mask(stored["mask"][()])


def _labelled(codes: Any, labels: pd.Series) -> pd.Series:
    return labels.reindex(codes).reset_index(drop=True)


def _begins_as_counts(matrix: Any) -> bool:
    return are_counts(matrix[:10] if hasattr(matrix, "dtype") else matrix["data"][:10_000])


class AnnDataCounts(CellCounts):
    def __init__(self, path: Path, group: Any, layer: str | None) -> None:
        """`layer` is used if the file has it. Otherwise it is `counts`, or the first of X and raw to hold counts."""
        raw = "raw." if "raw.X" in group else "raw/"
        places = {"X": "X", "raw": f"{raw}X"} | {name: f"layers/{name}" for name in group.get("layers", [])}
        matrices = {name: group[place] for name, place in places.items() if place in group}
        if layer not in matrices:
            usual = [name for name in ("counts", "X", "raw") if name in matrices]
            layer = next((name for name in usual if name == "counts" or _begins_as_counts(matrices[name])), "X")
        self._matrix = matrices[layer]
        var = Frame(group, f"{raw}var" if places[layer] == f"{raw}X" else "var")
        other_names = {name: var.column(name) for name in _GENE_NAMES if name in var.names}
        kinds = next((var.column(name).fillna("") for name in _KINDS if name in var.names), "")
        features = pd.DataFrame({"name": var.index, **other_names, "kind": kinds})
        storage = self._matrix.attrs.get("encoding-type") or self._matrix.attrs.get("h5sparse_format")
        super().__init__(path, Frame(group, "obs").index, features, by_cell=storage not in ("csc_matrix", "csc"))
        self.layers = list(matrices)

    def _parts(self) -> Iterator[Part]:
        return self._parts_of(self._matrix)
