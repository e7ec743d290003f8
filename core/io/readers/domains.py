"""Lists of domains: BED, BEDPE, and the tables of Arrowhead and TopDom."""

from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.io.readers.regions import bed_columns, regions_in
from cislink.core.io.text.table import Table

_TOPDOM_COLUMNS = ("chr", "from.coord", "to.coord")
_TOPDOM_TAGS = {"domain", "gap", "boundary"}
_COLUMNS_OF_BINS = ("is_bad_bin", "E1", "PC1", "insulation_score", "insulationScore", "local.ext")
_WIDEST_BIN, _FEWEST_BINS, _ONE_WIDTH_SHARE = 100_000, 20, 0.9
_CURE = "Give the domains that a caller such as Arrowhead, hicFindTADs or TopDom found."


def read_domains(path: Path) -> pd.DataFrame:
    """`chrom`, `start`, `end` and `is_domain`, which is false for the gaps and boundaries that TopDom lists too."""
    table = Table(path)
    if table.find(*_COLUMNS_OF_BINS) is not None:
        raise table.fault(f"has a score for each bin, so it is not a list of domains. {_CURE}")
    if _joins_two_anchors(table):
        raise table.fault(f"joins two anchors in each row, so it lists loops and not domains. {_CURE}")
    is_topdom = table.find("from.coord") is not None
    rows = regions_in(table, [table.require(name) for name in _TOPDOM_COLUMNS] if is_topdom else bed_columns(table))
    widths, counts = np.unique(rows["end"] - rows["start"], return_counts=True)
    usual_width = widths[counts.argmax()]
    if len(rows) >= _FEWEST_BINS and counts.max() >= _ONE_WIDTH_SHARE * len(rows) and usual_width <= _WIDEST_BIN:
        raise table.fault(f"its rows are {usual_width:,} bp wide, so they are bins or boundaries, not domains. {_CURE}")
    tag = table.require("tag") if is_topdom else 3
    if not is_topdom and not (tag < table.width and table.text(tag).isin(_TOPDOM_TAGS).all()):
        return rows.assign(is_domain=True)
    tags = table.text(tag).str.lower()
    if not (is_known := tags.isin(_TOPDOM_TAGS)).all():
        raise table.cell_fault(int(is_known.argmin()), tag, "is not one of TopDom's tags: domain, gap or boundary.")
    return rows.assign(is_domain=(tags == "domain").to_numpy())


def _joins_two_anchors(table: Table) -> bool:
    """A BEDPE file of domains has each one as both anchors."""
    pairs = [row for row in table.first_rows if len(row) >= 6 and row[0] == row[3]]
    if len(pairs) < len(table.first_rows) or not all(row[2].isdecimal() and row[4].isdecimal() for row in pairs):
        return False
    return 2 * sum(int(row[4]) >= int(row[2]) for row in pairs) > len(pairs)
