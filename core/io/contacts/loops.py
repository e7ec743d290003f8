"""Loop lists: BEDPE, and HiCCUPS' own layout."""

from pathlib import Path

import pandas as pd

from cislink.core.io.readers.regions import regions_in
from cislink.core.io.text.table import Table


def read_loops(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each loop's first anchor and its second, as `chrom`, `start` and `end`."""
    table = Table(path)
    table.keep(range(6))
    first, second = regions_in(table, [0, 1, 2]), regions_in(table, [3, 4, 5])
    to_itself = (first.astype({"chrom": "str"}) == second.astype({"chrom": "str"})).all(axis=1)
    if 2 * to_itself.sum() > len(first.drop_duplicates()):  # as loops, every row would pass any threshold
        raise table.fault(
            "pairs most anchors with themselves, so it lists domains or a whole matrix, not loops. "
            "Give domains under [domains], and a matrix as .hic, .cool or a text dump."
        )
    return first, second
