"""Each cell's type and donor: from a table such as Seurat's meta.data, or from an .h5ad file's own."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from cislink.core.errors import InputError, listed
from cislink.core.io.text.layout import MISSING
from cislink.core.io.text.table import Table, plain_name
from cislink.core.pooling import Pooling

_USUAL_NAMES = {
    "cell_type": ("cell_type", "annotation", "cluster", "seurat_clusters", "leiden", "louvain"),
    "donor": ("donor", "donor_id", "individual", "subject", "patient", "sample", "sample_id"),
}


def _chosen(source: Path, header: list[str], key: str, named: str | None) -> str | None:
    if named in header and named:
        return named
    by_plain = {plain_name(name): name for name in reversed(header) if name}
    wanted = [plain_name(name) for name in (_USUAL_NAMES[key] if named is None else [named])]
    column = next((by_plain[name] for name in wanted if name in by_plain), None)
    if column is None and (named or key == "cell_type"):
        raise InputError(
            f"{source}: has no column '{named or key}'. Set '{key}' in [single_cell] to one of {listed(header, 20)}."
        )
    return column


def labels_from(
    source: Path, barcodes: pd.Series, header: list[str], column: Callable[[str], pd.Series], pooling: Pooling
) -> pd.DataFrame:
    """`cell_type` and, where there is one, `donor`, indexed by barcode. A blank label is missing."""
    names = {key: _chosen(source, header, key, getattr(pooling, key)) for key in _USUAL_NAMES}
    labels = pd.DataFrame({key: column(name) for key, name in names.items() if name})
    return labels.mask(labels.isin(MISSING)).set_axis(pd.Index(barcodes))


def read_cell_labels(path: Path, pooling: Pooling) -> pd.DataFrame:
    table = Table(path, header=True)
    header = table.header or []
    barcodes = table.text(table.find("barcode", "barcodes", "cell_barcode", "cell", "cell_id") or 0)
    if (repeated := barcodes.duplicated()).any():
        row = int(repeated.argmax())
        raise table.fault(f"labels the cell {barcodes[row]} again. Each cell belongs to one pseudobulk.", row)
    return labels_from(path, barcodes, header, lambda name: table.text(header.index(name)), pooling)
