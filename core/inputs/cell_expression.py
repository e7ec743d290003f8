"""One cell type's expression and burst sizes, matched to the study's genes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.errors import InputError, listed
from cislink.core.inputs import expression, replicates
from cislink.core.inputs.expression import Expression
from cislink.core.inputs.genes import Genes, is_unclear, match_genes, named_by_gene, without_version
from cislink.core.inputs.regions import require_shared_chromosome
from cislink.core.inputs.replicates import Replicate, Scale
from cislink.core.io.readers.bursts import read_burst_sizes, read_epd
from cislink.core.io.readers.expression import SUMMARY_ROW, read_quantification
from cislink.core.io.readers.matrices import column_names, read_gene_matrix
from cislink.core.ledger import Ledger
from cislink.core.settings import CellSettings

_TYPICAL_LENGTH = 2_000
_EPD_REACH = 1_000
_MEASURES = ["tpm", "count", "length"]


@dataclass(frozen=True)
class CellExpression:
    # A row for each gene, over all replicates: `tpm` (counts per million where there are no lengths), `count`
    # and `length`. Any two of them give the third; the rest is missing.
    genes: pd.DataFrame
    by_scale: dict[Scale, Expression]  # the replicates' own values, on each scale that the files have


def _rows_of_genes(path: Path, genes: pd.DataFrame, *name_columns: pd.Series) -> np.ndarray:
    """Each gene's row in the file by the first column that has it, or -1."""
    row_of_gene = np.full(len(genes), -1)
    for names in name_columns:
        # A row that one gene has by its identifier is not another's by their shared symbol.
        rows = np.setdiff1d(np.flatnonzero(names.notna()), row_of_gene)
        matched = np.append(rows, -1)[match_genes(genes, names.iloc[rows])]
        row_of_gene = np.where(row_of_gene < 0, matched, row_of_gene)
    if (row_of_gene < 0).all():
        raise InputError(
            f"{path}: none of its genes ({listed(name_columns[-1], 3)}) is in the annotation "
            f"({listed(genes['gene'], 3)}). Use an annotation that has the same identifiers or symbols."
        )
    return row_of_gene


def _summed_by_gene(given: pd.DataFrame, genes: pd.DataFrame) -> pd.DataFrame:
    """Rows of one name become one, unless identifiers tell them apart or several genes have that name."""
    repeated = given["name"].duplicated(keep=False)
    if not repeated.any():
        return given
    by_id = without_version(given["gene_id"]).isin(without_version(genes["gene_id"].dropna()))
    ambiguous = given["name"].isin([*genes["gene"][genes["gene"].duplicated()], *given["name"][by_id]])
    merging = repeated & ~ambiguous
    parts = given[merging]
    groups = parts.groupby("name")
    summed = groups[list(given.filter(["tpm", "count"]))].sum()
    if "length" in given:  # as RSEM weights a gene's transcripts
        weighted = (parts["length"] * parts["tpm"]).groupby(parts["name"]).sum() / summed["tpm"]
        summed["length"] = weighted.fillna(groups["length"].mean())
    return pd.concat([given[~merging], summed.reset_index()], ignore_index=True)


def _load_quantification(path: Path, name: str, cell: str, genes: Genes, ledger: Ledger) -> CellExpression:
    """One file, which is the replicate `name`."""
    read = read_quantification(path)
    distinct = read.drop_duplicates()
    given = distinct[~distinct["name"].str.fullmatch(SUMMARY_ROW)].reset_index(drop=True)
    unsummed = len(given)
    if "tpm" not in given:
        expression.require_reads(given[["count"]].set_axis([cell], axis=1), path)
    if "tpm" not in given and "length" in given:
        density = (given["count"] / given["length"]).where(given["length"] > 0, 0)
        given["tpm"] = 1e6 * density / density.sum()
    if given["gene_id"].isna().all() or given["gene_id"].equals(given["name"]):
        given = given.assign(name=named_by_gene(path, given["name"], genes), gene_id=pd.Series(dtype="str"))
    given = _summed_by_gene(given, genes.table)
    if "count" in given and "tpm" in given and "length" not in given:
        relative = (given["count"] / given["tpm"]).where(given["tpm"] > 0)
        given["length"] = relative * _TYPICAL_LENGTH / relative.median()  # IVEA's k absorbs the unit
    rows = _rows_of_genes(path, genes.table, given["gene_id"], given["name"])
    matched = np.unique(rows[rows >= 0])
    unused = given["name"].drop(matched)
    repeated = given["name"].duplicated(keep=False)[unused.index] | is_unclear(unused, genes.table)
    dropped = {
        "repeats another row exactly": len(read) - len(distinct),
        "a counter's summary": len(distinct) - unsummed,
        "summed with a row of the same name": unsummed - len(given),
        "names no annotated gene": unused[~repeated],
        "shares its name with another row": unused[repeated],
    }
    ledger.count(f"Expression rows of {name}", len(read), dropped, kept=len(matched))
    scale_of: dict[str, Scale] = {"tpm": "linear", "count": "counts"}
    by_scale = {
        scale: expression.on_genes(given.set_index("name")[[measure]], rows, [Replicate(name, cell, scale, path)])
        for measure, scale in scale_of.items()
        if measure in given
    }
    if "tpm" not in given:
        given["tpm"] = 1e6 * given["count"] / given["count"].sum()
    return CellExpression(given.reindex(index=rows, columns=_MEASURES).reset_index(drop=True), by_scale)


def load_quantifications(paths: list[Path], cell: str, genes: Genes, ledger: Ledger) -> CellExpression:
    """A file for each replicate. Their counts are summed, and their TPM and lengths averaged."""
    names = [replicate.name for replicate in replicates.in_files({cell: paths}, "linear", None)]
    files = [_load_quantification(path, name, cell, genes, ledger) for path, name in zip(paths, names, strict=True)]
    if len({"linear" in file.by_scale for file in files}) > 1:
        raise InputError(
            f"{listed(paths)}: some of these replicates have only counts, and others TPM or lengths. "
            "Quantify them all alike."
        )
    tables = pd.concat([file.genes for file in files]).groupby(level=0)
    of_genes = {
        "tpm": tables["tpm"].mean(skipna=False),
        "count": tables["count"].sum(skipna=False),
        "length": tables["length"].mean(),
    }
    by_scale = {
        scale: expression.side_by_side([file.by_scale[scale] for file in files])
        for scale in files[0].by_scale
        if all(scale in file.by_scale for file in files)
    }
    return CellExpression(pd.DataFrame(of_genes), by_scale)


def from_columns(rna: Expression, sample: str) -> CellExpression:
    """One sample's part of a matrix, which has no lengths."""
    rna = rna.of_samples({sample: sample})
    scale, tpm = rna.replicates[0].scale, rna.per_million([sample])[:, 0]
    count = rna.values[: len(tpm)].sum(axis=1) if scale == "counts" else np.nan
    return CellExpression(pd.DataFrame({"tpm": tpm, "count": count, "length": np.nan}), {scale: rna})


def load_expression(cell: CellSettings, genes: Genes, ledger: Ledger) -> CellExpression:
    """From a matrix's columns that are named as the cell or its replicates, or else from a file for each replicate."""
    path = cell.expression[0]
    columns = column_names(path)
    labels = replicates.columns_of(cell, columns)
    if cell.expression_scale is None:
        if labels:
            raise InputError(f'{path}: say what it holds: expression_scale = "counts", "tpm" or "log2" in [[cells]].')
        return load_quantifications(cell.expression, cell.name, genes, ledger)
    if len(cell.expression) > 1:
        raise InputError(f"Cell {cell.name}: 'expression_scale' is for one matrix. Leave it out with several files.")
    if not labels and len(columns) != 1:
        raise InputError(
            f"{path}: none of its columns ({listed(columns)}) is named '{cell.name}'. Name the cell's columns as "
            "its 'replicates'; or, if this is one sample's file and no matrix, leave 'expression_scale' out."
        )
    matrix, scale = read_gene_matrix(path, labels or columns), expression.SCALES[cell.expression_scale]
    measured = [Replicate(label, cell.name, scale) for label in matrix.samples]
    return from_columns(expression.from_matrix(path, matrix, measured, genes, ledger), cell.name)


def has_counts_and_lengths(cell: CellSettings) -> bool:
    """Whether its expression files have what IVEA needs. TPM beside the counts gives the lengths."""
    if not cell.expression or cell.expression_scale or replicates.columns_of(cell, column_names(cell.expression[0])):
        return False
    measures = [set(read_quantification(path)) for path in cell.expression]
    return all("count" in given and given & {"tpm", "length"} for given in measures)


def load_burst_sizes(path: Path, genes: pd.DataFrame, ledger: Ledger) -> np.ndarray:
    """Each gene's burst size; 1 where the table lacks it."""
    given = read_burst_sizes(path)
    rows = _rows_of_genes(path, genes, given["name"])
    dropped = {"not in the table, so 1 is used": genes["gene"][rows < 0]}
    ledger.count("Genes with a burst size", len(genes), dropped, kept=int((rows >= 0).sum()))
    return 10 ** np.append(given["log_size"], 0)[rows]


def burst_sizes_from_epd(promoters: Path, motifs: Path, genes: Genes, ledger: Ledger) -> np.ndarray:
    """Larsson et al. (2019)'s regression on gene length, TATA box and initiator, as IVEA applies it."""
    given = genes.chromosomes.respell(read_epd(promoters, motifs))
    require_shared_chromosome(promoters, intervals.chromosomes_of(given), genes.chromosomes)
    epd, table = given.dropna(subset="tata"), genes.table
    ledger.count("EPD promoters", len(given), {"not in the file of motifs": len(given) - len(epd)}, kept=len(epd))
    gene, promoter = intervals.overlaps(intervals.around(table, "tss", _EPD_REACH, _EPD_REACH), epd)
    near = epd.iloc[promoter].set_axis(gene)
    near = near[near["strand"].to_numpy() == table["strand"].to_numpy()[gene]]
    if near.index.nunique() < 0.1 * table["chrom"].isin(intervals.chromosomes_of(epd)).sum():
        raise InputError(
            f"{promoters}: under a tenth of the genes have one of its promoters at their TSS. "
            "It is probably of another genome build."
        )
    flags = pd.DataFrame({"tata": near["tata"], "both": near["tata"] * near["inr"]}).groupby(level=0).mean()
    tata, both = flags.reindex(table.index, fill_value=0).to_numpy().T
    length = np.log10((table["end"] - table["start"]).to_numpy())
    return 10 ** (0.865 - 0.0751 * length + (0.6018 - 0.1006 * length) * tata + 0.1516 * both)
