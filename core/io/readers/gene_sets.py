"""Gene sets in GMT format: a name, a description and the genes, on one line."""

from pathlib import Path

import pandas as pd

from cislink.core.errors import InputError
from cislink.core.io.text.files import read_utf8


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
