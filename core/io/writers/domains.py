"""Writing domains in Juicer's BEDPE layout."""

from pathlib import Path

import pandas as pd
from xopen import xopen

from cislink.core.io.writers.plain import whole_file
from cislink.core.version import VERSION

_HEADER = ("#chr1 x1 x2 chr2 y1 y2 name score strand1 strand2 color score uVarScore lVarScore upSign loSign").replace(
    " ", "\t"
)
_ANCHOR = ["chrom", "start", "end"]
_STATISTICS = ["score", "upper_variance", "lower_variance", "upper_sign", "lower_sign"]


def write_domains(calls: pd.DataFrame, path: Path) -> None:
    """Both anchors are the domain. Calls of several resolutions follow one another, unmerged."""
    columns = [*_ANCHOR, *_ANCHOR, "blank", "score", "blank", "blank", "color", *_STATISTICS]
    rows = calls.assign(blank=".", color="255,255,0")[columns]
    body = rows.to_csv(sep="\t", header=False, index=False, lineterminator="\n")
    with whole_file(path) as scratch, xopen(scratch, "wb", threads=0) as file:
        file.write(f"{_HEADER}\n# cislink version {VERSION}\n{body}".encode())
