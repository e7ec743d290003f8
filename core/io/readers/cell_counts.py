"""Single-cell counts in 10x's .h5 and AnnData's .h5ad. They are streamed, so memory does not grow with the cells."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core.errors import InputError, listed

_VALUES_A_PART = 2**23
_GENE_NAMES = ("gene_ids", "gene_id", "gene_symbols", "gene_name", "feature_name")
_KINDS = ("feature_types", "feature_type")


def _text(dataset: Any) -> pd.Series:
    values = dataset.asstr("utf-8", "replace")[()] if dataset.dtype.kind in "OS" else dataset[()].astype(str)
    return pd.Series(values, dtype="str")


def _column(node: Any) -> pd.Series:
    """A column of an AnnData table as text, whether plain, categorical or with a mask of missing values."""
    if hasattr(node, "dtype"):
        return _text(node).mask(np.isnan(node[()])) if node.dtype.kind == "f" else _text(node)
    if "codes" in node:
        return _column(node["categories"]).reindex(node["codes"][()]).reset_index(drop=True)
    return _text(node["values"]).mask(node["mask"][()])


def _are_counts(values: np.ndarray) -> bool:
    return bool((values >= 0).all() and (values == np.rint(values)).all())


def _begins_as_counts(matrix: Any) -> bool:
    return _are_counts(matrix[:10] if hasattr(matrix, "dtype") else matrix["data"][:10_000])


class CellCounts:
    """Cells by features. `features` has `name`, `kind` ("" where not stated) and any other names of the genes."""

    def __init__(self, path: Path, file: Any, layer: str | None) -> None:
        self.path, self._file = path, file
        self.layers: dict[str, str] = {}  # an .h5ad's matrices, and where each lies
        if "matrix/features" in file:
            self._open_10x()
        elif "mod" in file:
            raise InputError(f"{path}: is MuData. Save each assay as an .h5ad: mdata['rna'].write('rna.h5ad').")
        elif "obs" in file and "var" in file:
            self._open_anndata(layer)
        else:
            raise InputError(f"{path}: is neither a 10x feature-barcode matrix (.h5) nor AnnData (.h5ad).")
        if (repeated := self.barcodes.duplicated()).any():
            raise InputError(f"{path}: several cells are named {self.barcodes[repeated].iloc[0]}. Make them unique.")

    def _open_10x(self) -> None:
        self._matrix, self._by_cell = self._file["matrix"], True
        self.barcodes = _text(self._matrix["barcodes"])
        names = {"name": "name", "id": "id", "kind": "feature_type"}
        self.features = pd.DataFrame({key: _text(self._matrix["features"][name]) for key, name in names.items()})

    def _open_anndata(self, layer: str | None) -> None:
        file = self._file
        places = {"X": "X", "raw": "raw/X"} | {name: f"layers/{name}" for name in file.get("layers", [])}
        self.layers = {name: place for name, place in places.items() if place in file}
        if layer not in self.layers:
            usual = [name for name in ("counts", "X", "raw") if name in self.layers]
            layer = next((name for name in usual if name == "counts" or _begins_as_counts(file[places[name]])), "X")
        self._matrix = file[places[layer]]
        obs, var = file["obs"], file["raw/var" if places[layer] == "raw/X" else "var"]
        self._by_cell = self._matrix.attrs.get("encoding-type") != "csc_matrix"
        self.barcodes = _column(obs[obs.attrs["_index"]])
        names = {"name": var.attrs["_index"]} | {name: name for name in _GENE_NAMES if name in var}
        self.features = pd.DataFrame({key: _column(var[name]) for key, name in names.items()})
        kinds = next((_column(var[name]) for name in _KINDS if name in var), pd.Series(dtype="str"))
        self.features["kind"] = kinds.reindex(self.features.index).fillna("")

    @property
    def label_names(self) -> list[str]:
        """The columns of an .h5ad file's own table of cells."""
        return [str(name) for name in self._file["obs"].attrs["column-order"]] if "obs" in self._file else []

    def label(self, name: str) -> pd.Series:
        return _column(self._file["obs"][name])

    def _parts(self) -> Iterator[tuple[slice, sparse.csr_array]]:
        """Runs of the stored rows, which are cells or features."""
        rows, width = (len(self.barcodes), len(self.features))[:: 1 if self._by_cell else -1]
        dense = hasattr(self._matrix, "dtype")
        ends = np.arange(rows + 1) * width if dense else self._matrix["indptr"][()].astype(np.int64)
        cuts = np.unique(np.r_[0, np.searchsorted(ends, np.arange(0, ends[-1], _VALUES_A_PART)), rows])
        for first, stop in zip(cuts[:-1], cuts[1:], strict=True):
            if dense:
                part = sparse.csr_array(self._matrix[first:stop].astype(np.float64))
            else:
                values, places = (self._matrix[name][ends[first] : ends[stop]] for name in ("data", "indices"))
                stored = values.astype(np.float64), places, ends[first : stop + 1] - ends[first]
                part = sparse.csr_array(stored, shape=(stop - first, width))
                part.check_format()
            if not _are_counts(part.data):
                raise InputError(
                    f"{self.path}: its values are not raw counts, and normalised ones cannot be summed. "
                    f"Name the layer of counts as 'layer' in [single_cell]; the file has {listed(self.layers)}."
                )
            yield slice(first, stop), part

    def sums(self, pools: np.ndarray, count: int) -> np.ndarray:
        """Features by pools. `pools` has each cell's pool, or -1 to leave the cell out."""
        cells = np.flatnonzero(pools >= 0)
        members = sparse.csr_array((np.ones(len(cells)), (cells, pools[cells])), shape=(len(pools), count))
        totals = np.zeros((len(self.features), count))
        for rows, part in self._parts():
            if self._by_cell:
                summed = (members[rows].T.tocsr() @ part).tocoo()
                totals[summed.col, summed.row] += summed.data
            else:
                totals[rows] = (part @ members).toarray()
        return totals


@contextmanager
def open_counts(path: Path, layer: str | None) -> Iterator[CellCounts]:
    try:
        import h5py
    except ImportError as error:
        raise InputError(f"{path}: reading it needs an extra. Run: pip install 'cislink[single-cell]'") from error
    try:
        with h5py.File(path, "r") as file:
            yield CellCounts(path, file, layer)
    except (OSError, LookupError, ValueError) as error:
        raise InputError(
            f"{path}: is cut off, or is not a 10x .h5 or an .h5ad of AnnData 0.8 or later ({error}). Save it again."
        ) from error


def write_10x(
    path: Path, barcodes: list[str], names: list[str], kinds: list[str], parts: Iterable[sparse.csr_array]
) -> None:
    """`parts` are runs of cells by features."""
    import h5py

    with h5py.File(path, "w") as file:
        texts = {"barcodes": barcodes, "features/name": names, "features/id": names, "features/feature_type": kinds}
        for key, text in texts.items():
            file[f"matrix/{key}"] = np.char.encode(text)
        options = {"shape": (0,), "maxshape": (None,), "chunks": (80_000,), "compression": 1, "shuffle": True}
        stored = {key: file.create_dataset(f"matrix/{key}", dtype=np.int32, **options) for key in ("data", "indices")}
        lengths = [np.zeros(1, np.int64)]
        for part in parts:
            lengths.append(np.diff(part.indptr))
            for key, dataset in stored.items():
                dataset.resize((len(dataset) + part.nnz,))
                dataset[len(dataset) - part.nnz :] = getattr(part, key)
        file["matrix/indptr"], file["matrix/shape"] = np.concatenate(lengths).cumsum(), [len(names), len(barcodes)]
