"""Numbers as people write them: decimal commas, thousands marks, and marks for a missing value."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cislink.core.io.text.layout import MISSING

_PLAIN = r"^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:inf|infinity|nan))$"
_COMMA_GROUPS = r"^[-+]?([1-9]\d{0,2}(,\d{3})+|\d{1,3})(\.\d+)?$"
_POINT_GROUPS = r"^[-+]?([1-9]\d{0,2}(\.\d{3})+|\d{1,3})(,\d+)?$"
_LARGEST_LOG_COUNT = 30
THOUSANDS_POINTS = "its counts seem to have a point between thousands (1.038). Save them without it."


class BadNumber(ValueError):
    def __init__(self, row: int) -> None:
        self.row = row


class AmbiguousNumber(ValueError):
    def __init__(self, row: int) -> None:
        self.row = row


def _first(cells: pa.ChunkedArray, pattern: str, matching: bool = True) -> int:
    """The first row that matches the pattern (or fails to), or -1."""
    return pc.index(pc.match_substring_regex(cells, pattern), matching).as_py()


def _groups_thousands(cells: pa.ChunkedArray, mark: str, whole: bool) -> bool:
    """Whether `mark` separates thousands in this column. Raises where it could as well be the decimal mark."""
    grouped, other = (_COMMA_GROUPS, r"\.") if mark == "," else (_POINT_GROUPS, ",")
    marked = _first(cells, f"[{mark}]")
    if marked < 0 or _first(cells, grouped, matching=False) >= 0:
        return False
    if whole or _first(cells, f"{other}|[{mark}].*[{mark}]") >= 0:
        return True
    raise AmbiguousNumber(marked)


def to_numbers(cells: pa.ChunkedArray, delimiter: str, whole: bool) -> np.ndarray:
    """Floats, with NaN for a missing cell. `whole` says that the column cannot hold fractions."""
    if delimiter != ";":  # semicolons come from places where 1.234 may be a thousand
        try:
            return pc.cast(cells, pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            pass
    cells = pc.utf8_trim_whitespace(cells)
    cells = pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells)
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    cells = pc.replace_substring_regex(cells, r"(\d)[ '’\x{a0}\x{202f}](\d{3})", r"\1\2")
    cells = pc.replace_substring_regex(cells, r"(\d)[ '’\x{a0}\x{202f}](\d{3})", r"\1\2")
    if whole:  # 100,000 beside 2600 is no decimal either
        cells = pc.if_else(pc.match_substring_regex(cells, _COMMA_GROUPS), pc.replace_substring(cells, ",", ""), cells)
    has_commas = _first(cells, ",") >= 0
    if (delimiter == ";" or has_commas or whole) and _groups_thousands(cells, ".", whole):
        cells = pc.replace_substring(cells, ".", "")
    elif has_commas and _groups_thousands(cells, ",", whole):
        cells = pc.replace_substring(cells, ",", "")
    if has_commas and _first(cells, r"\.") < 0:
        cells = pc.replace_substring(cells, ",", ".")
    if (row := _first(cells, _PLAIN, matching=False)) >= 0:
        raise BadNumber(row)
    return pc.cast(pc.utf8_ltrim(cells, "+"), pa.float64()).to_numpy()


def look_like_logs(counts: np.ndarray) -> bool:
    """Whether values that should be counts are mostly fractions, and none is larger than a count's log."""
    positive = counts[counts > 0]
    return bool(len(positive) and positive.max() < _LARGEST_LOG_COUNT and (positive % 1 != 0).mean() > 0.5)


def has_thousands_points(values: np.ndarray) -> bool:
    """Such counts are whole up to 999, and the larger ones read as fractions of at least 1, with three decimals."""
    fractions = values[values % 1 != 0]
    if (
        len(fractions) < 5
        or values.max() >= 1000
        or len(fractions) > 0.9 * np.count_nonzero(values)
        or fractions.min() < 1
    ):
        return False
    thousandths = np.rint(fractions * 1000)
    return np.allclose(fractions * 1000, thousandths, rtol=0, atol=1e-6) and (thousandths % 10 != 0).mean() > 0.5
