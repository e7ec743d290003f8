"""Expression by replicate, with every row of its file, and the samples' levels that follow from it."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.errors import InputError, listed
from cislink.core.inputs import replicates, scales
from cislink.core.inputs.genes import Genes, is_unclear, looks_like_date, match_genes, named_by_gene
from cislink.core.inputs.replicates import Replicate, Scale
from cislink.core.inputs.sample_checks import SHALLOW_READS, note_shallow
from cislink.core.io.readers.expression import SUMMARY_ROW, read_quantification
from cislink.core.io.readers.matrices import Matrix
from cislink.core.io.readers.sample_sheet import SampleSheet
from cislink.core.ledger import Ledger
from cislink.core.workers import Workers

SCALES: dict[str, Scale] = {"counts": "counts", "tpm": "linear", "log2": "log2"}  # by `expression_scale`
_LOW_MATCH_RATE = 0.5
UNCLEAR = "several genes have its name, and R renamed their rows"


@dataclass(frozen=True)
class Expression:
    """The rows are the study's genes, and then the file's other rows, which count towards a library's size."""

    replicates: list[Replicate]
    values: np.ndarray  # rows by replicates: linear, and NaN for a gene that the file lacks
    other_names: pd.Index  # of the rows after the genes
    is_copy: np.ndarray  # for each gene: an earlier gene of the same name has the same row of the file

    @property
    def samples(self) -> list[str]:
        return list(replicates.columns_by_sample(self.replicates))

    @property
    def is_own_row(self) -> np.ndarray:
        """Which rows give each row of the file once."""
        return np.r_[~self.is_copy, np.ones(len(self.other_names), bool)]

    def levels(self, samples: list[str]) -> np.ndarray:
        """Genes by those samples: the mean over replicates, with counts as counts per million. Missing is NaN."""
        genes, is_own_row = len(self.is_copy), self.is_own_row
        columns = replicates.columns_by_sample(self.replicates)

        def level(column: int) -> np.ndarray:
            values = self.values[:, column]
            if self.replicates[column].scale == "counts":
                return values[:genes] / np.nansum(values[is_own_row]) * 1e6
            return values[:genes]

        levels = np.full((genes, len(samples)), np.nan, order="F")
        for place, sample in enumerate(samples):
            if sample in columns:
                levels[:, place] = np.mean([level(column) for column in columns[sample]], axis=0)
        return levels

    def per_million(self, samples: list[str]) -> np.ndarray:
        """As `levels`, but logs too are brought to a million, since their unit is unknown.

        Their lowest value stands for no expression: in log2(x + 1) it is the 1 that was added.
        """
        if all(replicate.scale != "log2" for replicate in self.replicates):
            return self.levels(samples)
        as_counts = [replace(replicate, scale="counts") for replicate in self.replicates]
        floor = np.nanmin(self.values, axis=0)
        return replace(self, replicates=as_counts, values=self.values - floor).levels(samples)

    def of_samples(self, names: dict[str, str]) -> "Expression":
        """Only the samples that are keys of `names`, renamed to its values."""
        kept = [column for column, replicate in enumerate(self.replicates) if replicate.sample in names]
        renamed = [replace(self.replicates[column], sample=names[self.replicates[column].sample]) for column in kept]
        values = self.values if len(kept) == len(self.replicates) else self.values[:, kept]
        return replace(self, replicates=renamed, values=values)


def on_genes(table: pd.DataFrame, row_of_gene: np.ndarray, columns: list[Replicate]) -> Expression:
    """`table` is indexed by the file's names. `row_of_gene` has each gene's position in it, or -1."""
    is_other = np.ones(len(table), bool)
    is_other[row_of_gene[row_of_gene >= 0]] = False
    others = table[is_other].groupby(level=0).sum()
    of_genes = table.reset_index(drop=True).reindex(row_of_gene)
    is_copy = pd.Index(row_of_gene).duplicated() & (row_of_gene >= 0)
    values = np.asfortranarray(np.concatenate([of_genes.to_numpy(float), others.to_numpy(float)]))
    return Expression(columns, values, others.index, is_copy)


def side_by_side(parts: list[Expression]) -> Expression:
    """Several files' replicates as one table. A row that a file lacks is missing there."""
    if len(parts) == 1:
        return parts[0]
    genes = len(parts[0].is_copy)
    others = pd.concat([pd.DataFrame(part.values[genes:], part.other_names) for part in parts], axis=1)
    values = np.concatenate([np.hstack([part.values[:genes] for part in parts]), others.to_numpy(float)])
    is_copy = np.any([part.is_copy for part in parts], axis=0)
    return Expression([replicate for part in parts for replicate in part.replicates], values, others.index, is_copy)


def _matches(genes: pd.DataFrame, names: pd.Series) -> int:
    return int((match_genes(genes, names.dropna().drop_duplicates()) >= 0).sum())


def _best_names(genes: pd.DataFrame, candidates: pd.DataFrame) -> pd.Series:
    """The column that names the most genes. Identifiers keep same-named genes apart, so they win a near tie."""
    matches = {column: _matches(genes, candidates[column]) for column in candidates}
    good = [column for column, count in matches.items() if count >= 0.95 * max(matches.values())]
    return candidates[max(good, key=lambda column: candidates[column].nunique())]


def without_summaries(table: pd.DataFrame) -> pd.DataFrame:
    """`table` is indexed by name."""
    return table[~table.index.str.fullmatch(SUMMARY_ROW)]


def require_reads(counts: pd.DataFrame, source: object) -> None:
    if (empty := counts.sum() == 0).any():
        raise InputError(f"{source}: sample {listed(counts.columns[empty])} has no reads. Remove it.")


def _rows_of_genes(names: pd.Index, given: int, genes: pd.DataFrame, source: object, ledger: Ledger) -> np.ndarray:
    """Each gene's position in `names`, or -1. The names are distinct, and came from `given` rows."""
    labels = names.to_series(index=range(len(names)))
    row_of_gene = match_genes(genes, labels)
    if (row_of_gene < 0).all():
        raise InputError(
            f"{source}: none of its genes ({listed(labels, 3)}) is in the annotation "
            f"({listed(genes['gene'], 3)}). Use an annotation with the same kind of gene names."
        )
    matched = np.unique(row_of_gene[row_of_gene >= 0])
    unmatched = labels.drop(matched)
    unclear = is_unclear(unmatched, genes)
    dates = unmatched.map(looks_like_date).astype(bool)
    dropped = {
        "summed with a row of the same name, or a counter's summary": given - len(labels),
        "a spreadsheet turned the name into a date": unmatched[dates],
        UNCLEAR: unmatched[unclear],
        "not in the annotation": unmatched[~dates & ~unclear],
    }
    ledger.count("Expression rows", given, dropped, kept=len(matched))
    if dates.any():
        ledger.notice(
            f"A spreadsheet turned these gene names into dates, so they are left out: {listed(unmatched[dates])}."
        )
    match_rate = len(matched) / len(labels)
    if match_rate < _LOW_MATCH_RATE and (row_of_gene >= 0).mean() < _LOW_MATCH_RATE:
        ledger.notice(f"Only {match_rate:.0%} of the genes with expression are in the annotation.")
    return row_of_gene


def from_matrix(path: Path, matrix: Matrix, columns: list[Replicate], genes: Genes, ledger: Ledger) -> Expression:
    """`columns` says what each of the matrix's columns is."""
    names, scale = _best_names(genes.table, matrix.rows), columns[0].scale
    if _matches(genes.table, pd.Series(matrix.samples)) > max(_matches(genes.table, names), len(matrix.samples) // 10):
        raise InputError(f"{path}: is transposed: genes must be rows, and samples columns.")
    labels = matrix.rows.iloc[:, 0]  # a counter's summary has no symbol
    names = named_by_gene(path, names, genes).mask(labels.str.fullmatch(SUMMARY_ROW), labels)
    if scale == "linear" and scales.cannot_be_tpm(matrix.values):
        scale, columns = "counts", [replace(replicate, scale="counts") for replicate in columns]
        sums = matrix.values.sum(axis=0)
        ledger.notice(
            f"{path.name} is read as counts and not as TPM: its columns sum to between {sums.min():,.0f} and "
            f"{sums.max():,.0f}, where those of TPM sum to a million."
        )
    values = scales.linear(matrix.values, "tpm" if scale == "linear" else scale, path, "expression_scale")
    table = without_summaries(pd.DataFrame(values, columns=matrix.samples).groupby(names).sum())
    if scale == "counts":
        note_shallow(table.sum(), "RNA reads", SHALLOW_READS, ledger)
        require_reads(table, path)
    return on_genes(table, _rows_of_genes(table.index, len(names), genes.table, path, ledger), columns)


def _read_measure(scale: str | None, name_column: str, path: Path) -> tuple[pd.Series, int]:
    """A file's counts or TPM by name, and its number of rows."""
    given = read_quantification(path)
    measure = "count" if scale == "counts" or (scale is None and "tpm" not in given) else "tpm"
    if measure not in given or scale == "log2":
        raise InputError(f'{path}: has no column that fits expression_scale = "{scale}". Leave that setting out.')
    table = without_summaries(given.groupby(name_column)[[measure]].sum())
    if measure == "count":
        require_reads(table, path)
    return table[measure], len(given)


def from_files(
    files: dict[str, list[Path]],
    scale: str | None,
    sheet: SampleSheet | None,
    genes: Genes,
    workers: Workers,
    ledger: Ledger,
) -> Expression:
    paths = [path for of_label in files.values() for path in of_label]
    ledger.files |= set(paths)
    name_column = str(_best_names(genes.table, read_quantification(paths[0])[["gene_id", "name"]]).name)
    read = workers.map("Reading expression", partial(_read_measure, scale, name_column), paths)
    by_measure = {column.name: path for (column, _), path in zip(read, paths, strict=True)}
    if len(by_measure) > 1:
        raise InputError(
            f"{by_measure['count']}: has only counts, and {by_measure['tpm'].name} has TPM, which allows for gene "
            'length. Quantify all samples alike, or set expression_scale = "counts".'
        )
    table = pd.concat([column for column, _ in read], axis=1, keys=paths)
    if (gaps := table.isna()).any(axis=None):
        path = gaps.any().idxmax()
        raise InputError(
            f"{path}: lacks genes that other samples have ({listed(table.index[gaps[path]], 3)}), "
            "and a missing gene is not 0. Quantify all samples with one annotation."
        )
    table = table.groupby(named_by_gene(paths[0], table.index.to_series(), genes)).sum()
    row_of_gene = _rows_of_genes(table.index, max(rows for _, rows in read), genes.table, paths[0], ledger)
    columns = replicates.in_files(files, "counts" if "count" in by_measure else "linear", sheet)
    return on_genes(table, row_of_gene, columns)
