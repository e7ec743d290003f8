"""Numbers as people read them, on a page or in a sentence."""

import math
from typing import Any

import pandas as pd

MISSING = "–"
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def count(value: float) -> str:
    return f"{value:,.0f}"


def counted(number: float, noun: str) -> str:
    """Such as "1 link" and "1,200 links"."""
    return f"1 {noun}" if round(number) == 1 else f"{count(number)} {noun}s"


def share(value: float) -> str:
    if pd.isna(value):
        return MISSING
    return f"{value:.1%}" if 0 < value < 0.095 or 0.995 < value < 1 else f"{value:.0%}"


def decimal(value: float, more: int = 0) -> str:
    """Two or three significant digits, and `more`; very small numbers as a power of ten."""
    if not math.isfinite(value):
        return "∞" if value > 0 else MISSING
    if value and abs(value) < 0.001:
        mantissa, exponent = f"{value:.{1 + more}e}".split("e")
        text = f"{mantissa}×10{str(int(exponent)).translate(_SUPERSCRIPTS)}"
    elif abs(value) >= 100:
        text = f"{value:,.{more}f}"
    else:
        digits = 3 if abs(value) >= 1 else 2
        text = f"{value:.{digits + more}g}"
    return text.replace("-", "−")


def beside(value: float, limit: float) -> str:
    """As `decimal`, with as many more digits as keep the value on its own side of a threshold."""
    for more in range(15):
        if decimal(value, more) != decimal(limit, more):
            return decimal(value, more)
    return decimal(value)


def length(bases: float) -> str:
    for unit, size in ("Mb", 1e6), ("kb", 1e3):
        if abs(bases) >= size * 0.9995:
            return f"{bases / size:.3g} {unit}"
    return f"{bases:.0f} bp"


def written(value: Any) -> str:
    """Any cell of a table."""
    if pd.isna(value):
        return MISSING
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if pd.api.types.is_integer(value):
        return count(value)
    return decimal(value) if pd.api.types.is_float(value) else str(value)
