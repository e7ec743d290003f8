"""A notebook's objects written as the files that they stand for: DataFrames, PyRanges, AnnData and MuData.

They are known by their classes' names, so that none of those packages has to be installed.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from scipy import sparse

from cislink.core.errors import InputError, listed

_MODALITIES = {"accessibility": ("atac", "peaks", "accessibility"), "expression": ("rna", "gex", "expression")}
_MOST_SAMPLES = 10_000
_LABEL = re.compile(r"^0$|chr|pos|gene|entrez|id$", re.IGNORECASE)  # a column of numbers that says what a row is


def _is_a(given: object, name: str) -> bool:
    return any(kind.__name__ == name for kind in type(given).__mro__)


def is_mudata(given: object) -> bool:
    return _is_a(given, "MuData")


def is_anndata(given: object) -> bool:
    return _is_a(given, "AnnData")


def is_data(given: object) -> bool:
    return (
        isinstance(given, pd.DataFrame | pd.Series) or _is_a(given, "PyRanges") or is_anndata(given) or is_mudata(given)
    )


def modality(mudata: Any, assay: str, label: str) -> Any:
    """The AnnData of "accessibility" or "expression"."""
    names = [name for name in mudata.mod if name.lower() in _MODALITIES[assay]]
    if len(names) != 1:
        raise InputError(
            f"{label}: cannot tell which of the MuData's assays ({listed(mudata.mod)}) is {assay}. "
            f"Give that one alone, as in mdata['{_MODALITIES[assay][0]}']."
        )
    return mudata.mod[names[0]]


def _matrix_of(anndata: Any, label: str) -> pd.DataFrame:
    """Features by samples."""
    if anndata.X is None:
        raise InputError(f"{label}: the AnnData has no matrix in X.")
    if anndata.n_obs > _MOST_SAMPLES:
        raise InputError(f"{label}: has {anndata.n_obs:,} observations, too many for samples. Cells go in single_cell.")
    values = anndata.X.toarray() if sparse.issparse(anndata.X) else np.asarray(anndata.X)
    return pd.DataFrame(values.T, anndata.var_names.rename("id"), anndata.obs_names)


def _are_row_numbers(table: pd.DataFrame) -> bool:
    """Whole numbers name the rows only of a matrix that has no other names, as Entrez identifiers do."""
    if not pd.api.types.is_integer_dtype(table.index):
        return False
    has_labels = any(_LABEL.search(str(name)) for name in table)
    return has_labels or not all(map(pd.api.types.is_numeric_dtype, table.dtypes))


def as_table(given: Any, label: str, index_name: str = "id") -> pd.DataFrame:
    """A plain table, with any row names as its first columns. Unnamed row numbers are dropped."""
    if is_mudata(given):
        raise InputError(f"{label}: takes one table, and a MuData holds several.")
    if is_anndata(given):
        table = _matrix_of(given, label)
    elif isinstance(given, pd.DataFrame | pd.Series):  # from its version 1, a PyRanges is one too
        table = pd.DataFrame(given)
    else:
        table = given.as_df()
    if table.empty:
        raise InputError(f"{label}: is empty.")
    if table.columns.nlevels > 1:
        raise InputError(f"{label}: has several rows of column names. Give each column one name.")
    if table.index.names == [None]:
        if _are_row_numbers(table):
            return table
        table = table.rename_axis("id" if index_name in table else index_name)
    if all(name in table for name in table.index.names):
        return table
    return table.reset_index(allow_duplicates=True)


def write_object_table(path: Path, table: pd.DataFrame) -> None:
    """With every digit and every name as it is. Columns that only have numbers, as of a BED file, get no header."""
    columns = []
    for _, column in table.items():
        is_number = pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)
        if isinstance(column.dtype, pd.SparseDtype):
            column = column.sparse.to_dense()
        columns.append(pa.Array.from_pandas(column if is_number else column.astype("str")))
    has_header = list(table.columns) != list(range(table.shape[1]))
    options = csv.WriteOptions(include_header=has_header, delimiter="\t")
    csv.write_csv(pa.table(columns, names=list(map(str, table.columns))), path, options)


def _plain_text(table: pd.DataFrame) -> pd.DataFrame:
    """Its cells as categories of Python's own text, the one kind that every release of anndata can write."""
    columns = {}
    for name, column in table.items():
        codes, words = pd.factorize(column.astype("str"))
        columns[str(name)] = pd.Categorical.from_codes(codes, pd.Index(list(words), dtype=object))
    return pd.DataFrame(columns, pd.Index(list(table.index), dtype=object))


def write_cells(path: Path, cells: Any, shared_labels: pd.DataFrame | None = None) -> None:
    """An AnnData's counts and labels as .h5ad, with those of its MuData. The user's object is left as it was."""
    import anndata

    labels = cells.obs
    if shared_labels is not None:
        labels = labels.join(shared_labels.drop(columns=labels.columns, errors="ignore"))
    raw = None if cells.raw is None else {"X": cells.raw.X, "var": _plain_text(cells.raw.var)}
    lean = anndata.AnnData(cells.X, _plain_text(labels), _plain_text(cells.var), layers=dict(cells.layers), raw=raw)
    lean.write_h5ad(path)
