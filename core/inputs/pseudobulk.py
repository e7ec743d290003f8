"""A single-cell multiome as an ordinary panel: a sample for each cell type and donor, made of cells of its own."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cislink.core.errors import InputError, listed, suggestion
from cislink.core.io.readers.cell_counts import CellCounts, open_counts
from cislink.core.io.readers.cell_labels import labels_from, read_cell_labels
from cislink.core.io.readers.matrices import Matrix
from cislink.core.io.readers.regions import parse_regions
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
    ledger.count(f"Features of {counts.path.name}", len(features), dropped)
    found = {"peaks": peaks, "genes": rest[~foreign].drop(columns="kind")}
    return {assay: rows for assay, rows in found.items() if len(rows)}


def _labels(settings: SingleCellSettings) -> tuple[Path, pd.DataFrame]:
    if settings.labels:
        return settings.labels, read_cell_labels(settings.labels, settings)
    faults = []
    for path in settings.files:
        with open_counts(path, settings.layer) as counts:
            try:
                if counts.label_names:
                    return path, labels_from(path, counts.barcodes, counts.label_names, counts.label, settings)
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
    ledger.count("Cells", len(every), left_out)
    ledger.count("Cell labels", len(labels), {"no such cell in the counts": len(labels) - len(present)})
    ledger.count("Pseudobulks", len(samples), {f"fewer than {least} cells": samples["sample"][small]})
    samples = samples[~small].reset_index(drop=True).rename(columns={"cell_type": "group"})
    return samples, pd.Series(pd.Index(samples["sample"]).get_indexer(names), names.index)


def load_pseudobulks(settings: SingleCellSettings, workers: Workers, ledger: Ledger) -> Pseudobulks:
    assays, barcodes, layers = [], [], dict[str, str]()
    for path in settings.files:
        with open_counts(path, settings.layer) as counts:
            assays.append(_assays(counts, ledger))
            barcodes.append(pd.Index(counts.barcodes))
            layers |= counts.layers
    if settings.layer is not None and settings.layer not in layers:
        raise InputError(f"{settings.files[0]}: has no layer '{settings.layer}'. {suggestion(settings.layer, layers)}")
    for assay in "genes", "peaks":
        if (holders := sum(assay in found for found in assays)) != 1:
            raise InputError(
                f"{listed(settings.files)}: {holders} of these files hold {assay}. [single_cell] needs one file with "
                "genes and peaks (named like chr1:100-200), or one of each. Merge several runs first."
            )
    samples, pools = _pool(*_labels(settings), barcodes, settings.min_cells, ledger)

    matrices = {}
    for done, (path, found) in enumerate(zip(settings.files, assays, strict=True)):
        workers.progress("Summing cells", done, len(assays))
        with open_counts(path, settings.layer) as counts:
            sums = counts.sums(pools.reindex(counts.barcodes, fill_value=-1).to_numpy(), len(samples))
        for assay, rows in found.items():
            matrices[assay] = path, Matrix(rows.reset_index(drop=True), list(samples["sample"]), sums[rows.index])
    workers.progress("Summing cells", len(assays), len(assays))
    return Pseudobulks(samples, matrices["peaks"], matrices["genes"])
