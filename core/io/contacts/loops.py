"""Loop lists: BEDPE, and HiCCUPS' own layout."""

from pathlib import Path

import pandas as pd

from cislink.core.io.regions import regions_in
from cislink.core.io.table import Table


def read_loops(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each loop's first anchor and its second, as `chrom`, `start` and `end`."""
    table = Table(path)
    table.keep(range(6))
    return regions_in(table, [0, 1, 2]), regions_in(table, [3, 4, 5])
