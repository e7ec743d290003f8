"""A single-cell multiome as an ordinary panel: a sample for each cell type and donor, made of cells of its own."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cislink.core.errors import InputError, listed, suggestion
from cislink.core.io.readers.matrices import Matrix
from cislink.core.io.readers.regions import parse_regions
from cislink.core.io.readers.single_cell.counts import CellCounts
from cislink.core.io.readers.single_cell.formats import CellFile, naming_faults, open_cells
from cislink.core.io.readers.single_cell.labels import labels_from, read_cell_labels
from cislink.core.ledger import Ledger
from cislink.core.settings import SingleCellSettings
from cislink.core.workers import Workers

_NARROWEST_PEAK = 20  # a gene such as RNU6-1-2 has a region's shape too
_LEAST_LABELLED = 0.5


@dataclass(frozen=True)
class Pseudobulks:
    samples: pd.DataFrame  # sample, group (the cell type), cells, and donor where there is one
    accessibility: tuple[Path, Matrix]
    expression: tuple[Path, Matrix]


def _assays(counts: CellCounts, ledger: Ledger) -> dict[str, pd.DataFrame]:
    """The file's genes and its peaks, where it has them, each indexed by feature."""
    features = counts.features
    peaks = parse_regions(features["name"])
    peaks = peaks[(peaks["end"] - peaks["start"] >= _NARROWEST_PEAK)]
    rest = features.drop(peaks.index)
    foreign = rest["kind"].str.contains("Peaks|ATAC|Capture|Custom")
    dropped = {"neither a gene nor a peak named like chr1:100-200": rest["name"][foreign]}
    ledger.count(f"Features of {counts.path.name}", len(features), dropped, kept=len(peaks) + len(rest[~foreign]))
    assays = {"peaks": peaks, "genes": rest[~foreign].drop(columns="kind")}
    return {assay: rows for assay, rows in assays.items() if len(rows)}


def _labels(settings: SingleCellSettings, files: dict[Path, CellFile]) -> tuple[Path, pd.DataFrame]:
    if settings.labels:
        return settings.labels, read_cell_labels(settings.labels, settings)
    faults = []
    for path, file in files.items():
        for table in (table for table in file.cell_tables if table.names):
            try:
                return path, labels_from(path, table.index, table.names, table.column, settings)
            except InputError as fault:
                faults.append(fault)
    cure = "Name a table of them as 'labels' in [single_cell]."
    raise faults[0] if faults else InputError(f"{settings.files[0]}: has no cell labels. {cure}")


def _pool(
    source: Path, labels: pd.DataFrame, barcodes: list[pd.Index], least: int, ledger: Ledger
) -> tuple[pd.DataFrame, pd.Series]:
    """The pseudobulks in order of name, and each pooled barcode's row among them."""
    every, shared = barcodes[0].union(barcodes[-1]), barcodes[0].intersection(barcodes[-1])
    present = labels[shared.get_indexer(labels.index) >= 0]
    if present.empty:
        raise InputError(
            f"{source}: none of its cells ({listed(labels.index[:2])}) has both assays' counts "
            f"({listed(dict.fromkeys(names[0] for names in barcodes))}). Spell the barcodes alike, with any suffix."
        )
    if len(present) < _LEAST_LABELLED * len(labels):
        ledger.notice(f"Only {len(present):,} of the {len(labels):,} cells in {source.name} have both assays' counts.")
    cells = present.dropna()
    names = cells["cell_type"] + "_" + cells["donor"] if "donor" in cells else cells["cell_type"]
    samples = cells.assign(sample=names).value_counts().rename("cells").reset_index().sort_values("sample")
    if (twice := samples["sample"].duplicated()).any():
        raise InputError(f"{source}: two pairs of cell type and donor both read {samples['sample'][twice].iloc[0]}.")
    small = samples["cells"] < least
    if small.all():
        raise InputError(
            f"{source}: no pseudobulk has {least} cells; the largest has {max(samples['cells'], default=0)}. "
            "Use broader labels, or lower min_cells in [single_cell]."
        )
    left_out = {
        "in one assay only": len(every) - len(shared),
        "without a cell type or donor": len(shared) - len(cells),
        f"in a pseudobulk of fewer than {least} cells": samples["cells"][small].sum(),
    }
    ledger.count("Cells", len(every), left_out, kept=samples["cells"][~small].sum())
    ledger.count(
        "Cell labels", len(labels), {"no such cell in the counts": len(labels) - len(present)}, kept=len(present)
    )
    ledger.count(
        "Pseudobulks", len(samples), {f"fewer than {least} cells": samples["sample"][small]}, kept=(~small).sum()
    )
    samples = samples[~small].reset_index(drop=True).rename(columns={"cell_type": "group"})
    return samples, pd.Series(pd.Index(samples["sample"]).get_indexer(names), names.index)


def load_pseudobulks(settings: SingleCellSettings, workers: Workers, ledger: Ledger) -> Pseudobulks:
    with ExitStack() as opened:
        files = {path: opened.enter_context(open_cells(path, settings.layer)) for path in settings.files}
        return _summed(settings, files, workers, ledger)


def _summed(settings: SingleCellSettings, files: dict[Path, CellFile], workers: Workers, ledger: Ledger) -> Pseudobulks:
    given = [counts for file in files.values() for counts in file.matrices]
    ledger.files |= {path for counts in given for path in counts.files}
    layers = dict.fromkeys(layer for counts in given for layer in counts.layers)
    if settings.layer is not None and settings.layer not in layers:
        raise InputError(f"{settings.files[0]}: has no layer '{settings.layer}'. {suggestion(settings.layer, layers)}")
    assays = [_assays(counts, ledger) for counts in given]
    for assay in "genes", "peaks":
        if (holders := sum(assay in held for held in assays)) != 1:
            raise InputError(
                f"{listed(settings.files)}: {holders} of these files hold {assay}. [single_cell] needs one file with "
                "genes and peaks (named like chr1:100-200), or one of each. Merge several runs first."
            )
    barcodes = [pd.Index(counts.barcodes) for counts, held in zip(given, assays, strict=True) if held]
    samples, pools = _pool(*_labels(settings, files), barcodes, settings.min_cells, ledger)

    matrices = {}
    for done, (counts, held) in enumerate(zip(given, assays, strict=True)):
        workers.progress("Summing cells", done, len(given))
        with naming_faults(counts.path):
            sums = counts.sums(pools.reindex(counts.barcodes, fill_value=-1).to_numpy(), len(samples))
        for assay, rows in held.items():
            matrices[assay] = (
                counts.path,
                Matrix(rows.reset_index(drop=True), list(samples["sample"]), sums[rows.index]),
            )
    workers.progress("Summing cells", len(given), len(given))
    return Pseudobulks(samples, matrices["peaks"], matrices["genes"])
