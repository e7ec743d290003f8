"""Opening single-cell counts, whatever their format."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cislink.core.errors import InputError
from cislink.core.io.readers.single_cell.anndata import AnnDataCounts, Frame
from cislink.core.io.readers.single_cell.counts import CellCounts
from cislink.core.io.readers.single_cell.tenx import TenxFile, TenxFolder, matrix_market_file

_USUAL_ASSAYS = {"rna", "gex", "atac", "peaks"}  # of a MuData, which may hold proteins or gene scores too


@dataclass(frozen=True)
class CellFile:
    matrices: list[CellCounts]
    cell_tables: list[Frame]  # in which to look for labels


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    """What the libraries raise for a damaged file becomes a message that names it."""
    try:
        yield
    except (OSError, LookupError, ValueError) as error:
        raise InputError(
            f"{path}: is cut off, or is not a 10x matrix, an .h5ad or an .h5mu ({error}). Save it again."
        ) from error


@contextmanager
def open_cells(path: Path, layer: str | None) -> Iterator[CellFile]:
    with naming_faults(path):
        if matrix := matrix_market_file(path):
            yield CellFile([TenxFolder(matrix)], [])
        elif path.is_dir():
            raise InputError(f"{path}: holds no matrix.mtx. Give the folder filtered_feature_bc_matrix.")
        else:
            with _hdf5(path) as file:
                yield _contents(path, file, layer)


def _hdf5(path: Path) -> Any:
    try:
        import h5py
    except ImportError as error:
        raise InputError(f"{path}: reading it needs an extra. Run: pip install 'cislink[single-cell]'") from error
    return h5py.File(path, "r")


def _contents(path: Path, file: Any, layer: str | None) -> CellFile:
    if "matrix/features" in file:
        return CellFile([TenxFile(path, file)], [])
    if "mod" in file:
        usual = [name for name in file["mod"] if name.lower() in _USUAL_ASSAYS]
        assays = [file["mod"][name] for name in (usual if len(usual) == 2 else file["mod"])]
        tables = [Frame(owner, "obs") for owner in (file, *assays) if "obs" in owner]
        return CellFile([AnnDataCounts(path, assay, layer) for assay in assays], tables)
    if "obs" in file and "var" in file:
        return CellFile([AnnDataCounts(path, file, layer)], [Frame(file, "obs")])
    raise InputError(f"{path}: is not a 10x feature-barcode matrix (.h5), AnnData (.h5ad) or MuData (.h5mu).")
