"""One cell type's expression and burst sizes, matched to the study's genes."""

from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.errors import InputError, listed
from cislink.core.inputs.genes import Genes, match_genes, without_version
from cislink.core.inputs.regions import require_shared_chromosome
from cislink.core.io.readers.bursts import read_burst_sizes, read_epd
from cislink.core.io.readers.expression import read_quantification
from cislink.core.ledger import Ledger

_TYPICAL_LENGTH = 2_000
_EPD_REACH = 1_000


def _rows_of_genes(path: Path, genes: pd.DataFrame, *name_columns: pd.Series) -> np.ndarray:
    """Each gene's row in the file by the first column that has it, or -1."""
    found = np.full(len(genes), -1)
    for names in name_columns:
        # A row that one gene has by its identifier is not another's by their shared symbol.
        rows = np.setdiff1d(np.flatnonzero(names.notna()), found)
        found = np.where(found < 0, np.append(rows, -1)[match_genes(genes, names.iloc[rows])], found)
    if (found < 0).all():
        raise InputError(
            f"{path}: none of its genes ({listed(name_columns[-1], 3)}) is in the annotation "
            f"({listed(genes['gene'], 3)}). Use an annotation that has the same identifiers or symbols."
        )
    return found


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


def load_expression(path: Path, cell: str, genes: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """`tpm`, `count` and `length` for each gene. Any two of them give the third; the rest is missing."""
    read = read_quantification(path)
    given = read.drop_duplicates().reset_index(drop=True)
    repeats = len(read) - len(given)
    if "tpm" not in given and "length" in given:
        density = (given["count"] / given["length"]).where(given["length"] > 0, 0)
        given["tpm"] = 1e6 * density / density.sum()
    given = _summed_by_gene(given, genes)
    if "count" in given and "tpm" in given and "length" not in given:
        relative = (given["count"] / given["tpm"]).where(given["tpm"] > 0)
        given["length"] = relative * _TYPICAL_LENGTH / relative.median()  # IVEA's k absorbs the unit
    rows = _rows_of_genes(path, genes, given["gene_id"], given["name"])
    unused = given["name"].drop(np.unique(rows[rows >= 0]))
    repeated = given["name"].duplicated(keep=False)[unused.index]
    dropped = {
        "repeats another row exactly": repeats,
        "summed with a row of the same name": len(read) - repeats - len(given),
        "names no annotated gene": unused[~repeated],
        "shares its name with another row": unused[repeated],
    }
    ledger.count(f"Expression rows of {cell}", len(read), dropped)
    return given.reindex(index=rows, columns=["tpm", "count", "length"]).reset_index(drop=True)


def load_burst_sizes(path: Path, genes: pd.DataFrame, ledger: Ledger) -> np.ndarray:
    """Each gene's burst size; 1 where the table lacks it."""
    given = read_burst_sizes(path)
    rows = _rows_of_genes(path, genes, given["name"])
    ledger.count("Genes with a burst size", len(genes), {"not in the table, so 1 is used": genes["gene"][rows < 0]})
    return 10 ** np.append(given["log_size"], 0)[rows]


def burst_sizes_from_epd(promoters: Path, motifs: Path, genes: Genes, ledger: Ledger) -> np.ndarray:
    """Larsson et al. (2019)'s regression on gene length, TATA box and initiator, as IVEA applies it."""
    given = genes.chromosomes.respell(read_epd(promoters, motifs))
    require_shared_chromosome(promoters, intervals.chromosomes_of(given), genes.chromosomes)
    epd, table = given.dropna(subset="tata"), genes.table
    ledger.count("EPD promoters", len(given), {"not in the file of motifs": len(given) - len(epd)})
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
