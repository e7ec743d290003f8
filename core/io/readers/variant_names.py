"""Variants as people write them: `rs123`, `chr1:100`, `chr1:100-102` and `chr1_100_A_G_b38`."""

import numpy as np
import pandas as pd

from cislink.core import limits

RSID = r"[rR][sS]\d+"
_NUMBER = r"\d{1,3}(?:,\d{3}){1,3}|\d{1,10}"
# A minus sign after a colon or a space is part of the position, which is then impossible.
POSITION = (
    rf"^(?P<chrom>[\w.]+?)(?:-|[:_\s]+)(?P<position>-?(?:{_NUMBER}))"
    rf"(?:-(?P<end>{_NUMBER})|[:_\-\s]+[A-Za-z*<].*)?$"
)


def at_positions(chrom: pd.Series, position: pd.Series | np.ndarray) -> pd.DataFrame:
    """`chrom`, `start` and `end` of positions counted from 1. The bounds are missing where there is no position."""
    end = pd.Series(position, chrom.index, float).clip(-limits.POSITION, limits.POSITION + 1)
    end = end.where(chrom.fillna("") != "")
    return pd.DataFrame({"chrom": chrom.fillna(""), "start": end - 1, "end": end})


def from_names(names: pd.Series) -> pd.DataFrame:
    """The names as `variant`, with the positions of those that spell one."""
    parts = names.str.extract(POSITION)
    first, last = (parts[name].replace("", None).str.replace(",", "").astype(float) for name in ("position", "end"))
    variants = at_positions(parts["chrom"], first.mask(last < first))
    return variants.assign(variant=names, end=last.fillna(variants["end"]))


def spelled(variants: pd.DataFrame) -> pd.Series:
    """Names for variants that have none: `chr1:100`, or `chr1:100-102` for several bases."""
    names = variants["chrom"] + ":" + (variants["start"] + 1).astype("Int64").astype("str")
    is_span = variants["end"] - variants["start"] > 1
    names[is_span] += "-" + variants["end"][is_span].astype(np.int64).astype("str")
    return names
