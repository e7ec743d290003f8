"""Gene sets: a plain list, or GMT, which has a name, a description and the genes on each line."""

from pathlib import Path

import pandas as pd

from cislink.core.errors import InputError
from cislink.core.io.text.files import read_utf8
from cislink.core.io.text.table import Table


def read_gene_sets(path: Path) -> pd.DataFrame:
    """A row for each `gene_set` and `gene`."""
    lines = [line.split("\t") for line in read_utf8(path).decode().splitlines()]
    # Enrichr may follow a gene with a comma and a weight.
    rows = [
        (name.strip(), gene.partition(",")[0].strip()) for name, *rest in lines for gene in rest[1:] if gene.strip()
    ]
    if not rows:
        raise InputError(f"{path}: is not a GMT file, whose lines hold a name, a description and genes, between tabs.")
    return pd.DataFrame(rows, columns=["gene_set", "gene"], dtype="str")


def read_gene_list(path: Path) -> pd.Series:
    """The distinct names in the first column."""
    return Table(path, header=False).text(0).drop_duplicates().reset_index(drop=True)
