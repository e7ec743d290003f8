"""Writing domains in Juicer's BEDPE layout."""

from pathlib import Path

import pandas as pd

from cislink.core.errors import InputError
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
    try:
        path.write_text(f"{_HEADER}\n# cislink version {VERSION}\n{body}", encoding="utf-8", newline="")
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}).") from error
