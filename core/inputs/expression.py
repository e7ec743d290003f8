"""The panel's expression: linear levels for the annotation's genes, a column a sample."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.errors import InputError, listed
from cislink.core.inputs import scales
from cislink.core.inputs.genes import looks_like_date, match_genes
from cislink.core.inputs.sample_checks import SHALLOW_READS, note_shallow
from cislink.core.io.readers.expression import SUMMARY_ROW, read_quantification
from cislink.core.io.readers.matrices import Matrix
from cislink.core.ledger import Ledger
from cislink.core.workers import Workers

_LOW_MATCH_RATE = 0.5
_TRANSCRIPT_ID = r"ENS[A-Z]*T\d|[NX][MR]_\d"


def _matches(genes: pd.DataFrame, names: pd.Series) -> int:
    return int((match_genes(genes, names.dropna().drop_duplicates()) >= 0).sum())


def _best_names(genes: pd.DataFrame, candidates: pd.DataFrame) -> pd.Series:
    """The column that names the most genes. Identifiers keep same-named genes apart, so they win a near tie."""
    found = {column: _matches(genes, candidates[column]) for column in candidates}
    good = [column for column, count in found.items() if count >= 0.95 * max(found.values())]
    return candidates[max(good, key=lambda column: candidates[column].nunique())]


def _of_genes(counts: pd.DataFrame) -> pd.DataFrame:
    return counts[~counts.index.str.fullmatch(SUMMARY_ROW)]


def _per_million(counts: pd.DataFrame, source: object) -> pd.DataFrame:
    counts = _of_genes(counts)
    if (empty := counts.sum() == 0).any():
        raise InputError(f"{source}: sample {listed(counts.columns[empty])} has no reads. Remove it.")
    return counts / counts.sum() * 1e6


def _on_genes(levels: pd.DataFrame, rows: int, genes: pd.DataFrame, source: object, ledger: Ledger) -> pd.DataFrame:
    """`levels` has a row for each distinct name, made from `rows` rows. The result has a row for each gene."""
    names = levels.index.to_series(index=range(len(levels)))
    found = match_genes(genes, names)
    if (found < 0).all():
        cure = "Use an annotation with the same kind of gene names."
        if names.str.match(_TRANSCRIPT_ID).mean() > 0.5:
            cure = "These are transcripts: sum them by gene first, with tximport or salmon's --geneMap."
        raise InputError(
            f"{source}: none of its genes ({listed(names, 3)}) is in the annotation "
            f"({listed(genes['gene'], 3)}). {cure}"
        )
    unmatched = names.drop(np.unique(found[found >= 0]))
    dates = unmatched.map(looks_like_date).astype(bool)
    dropped = {
        "summed with a row of the same name, or a counter's summary": rows - len(levels),
        "a spreadsheet turned the name into a date": unmatched[dates],
        "not in the annotation": unmatched[~dates],
    }
    ledger.count("Expression rows", rows, dropped)
    if dates.any():
        ledger.notice(
            f"A spreadsheet turned these gene names into dates, so they are left out: {listed(unmatched[dates])}."
        )
    if (rate := 1 - len(unmatched) / len(names)) < _LOW_MATCH_RATE and (found >= 0).mean() < _LOW_MATCH_RATE:
        ledger.notice(f"Only {rate:.0%} of the genes with expression are in the annotation.")
    return levels.reset_index(drop=True).reindex(found).reset_index(drop=True)


def from_matrix(path: Path, matrix: Matrix, scale: str, genes: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    names = _best_names(genes, matrix.rows)
    if _matches(genes, pd.Series(matrix.samples)) > max(_matches(genes, names), len(matrix.samples) // 10):
        raise InputError(f"{path}: is transposed: genes must be rows, and samples columns.")
    labels = matrix.rows.iloc[:, 0]  # a counter's summary has no symbol
    names = names.mask(labels.str.fullmatch(SUMMARY_ROW), labels)
    values = scales.linear(matrix.values, scale, path, "expression_scale")
    levels = pd.DataFrame(values, columns=matrix.samples).groupby(names).sum()
    if scale == "counts":
        note_shallow(_of_genes(levels).sum(), "RNA reads", SHALLOW_READS, ledger)
    return _on_genes(_per_million(levels, path) if scale == "counts" else levels, len(names), genes, path, ledger)


def _read_levels(scale: str | None, name_column: str, path: Path) -> tuple[pd.Series, int]:
    table = read_quantification(path)
    measure = "count" if scale == "counts" or (scale is None and "tpm" not in table) else "tpm"
    if measure not in table or scale == "log2":
        raise InputError(f'{path}: has no column that fits expression_scale = "{scale}". Leave that setting out.')
    levels = table.groupby(name_column)[[measure]].sum()
    return (_per_million(levels, path) if measure == "count" else levels)[measure], len(table)


def from_files(
    files: dict[str, list[Path]], scale: str | None, genes: pd.DataFrame, workers: Workers, ledger: Ledger
) -> pd.DataFrame:
    """A sample's level is the mean over its files."""
    paths = [path for replicates in files.values() for path in replicates]
    ledger.files |= set(paths)
    name_column = str(_best_names(genes, read_quantification(paths[0])[["gene_id", "name"]]).name)
    read = workers.map("Reading expression", partial(_read_levels, scale, name_column), paths)
    if len(by_measure := {column.name: path for (column, _), path in zip(read, paths, strict=True)}) > 1:
        raise InputError(
            f"{by_measure['count']}: has only counts, and {by_measure['tpm'].name} has TPM, which allows for gene "
            'length. Quantify all samples alike, or set expression_scale = "counts".'
        )
    levels = pd.concat([column for column, _ in read], axis=1, keys=paths)
    if (gaps := levels.isna()).any(axis=None):
        path = gaps.any().idxmax()
        raise InputError(
            f"{path}: lacks genes that other samples have ({listed(levels.index[gaps[path]], 3)}), "
            "and a missing gene is not 0. Quantify all samples with one annotation."
        )
    means = pd.DataFrame({sample: levels[replicates].mean(axis=1) for sample, replicates in files.items()})
    return _on_genes(means, max(rows for _, rows in read), genes, paths[0], ledger)
