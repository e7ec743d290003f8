"""Loop lists: BEDPE, and the layouts of HiCCUPS and FitHiChIP."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.io.readers.regions import regions_in
from cislink.core.io.text.table import Table

LOOP_Q = 0.05
_LOOSEST_CALL = 0.2  # Mustache's default: a list with no q above it was cut by its caller
_Q_NAMES = ("Q-Value_Bias", "q-value", "qval", "q", "fdr", "padj", "p.adj")
_P_NAMES = ("P-Value_Bias", "p-value", "pval", "p")


@dataclass(frozen=True)
class Loops:
    """Each row's two anchors, as `chrom`, `start` and `end`, and whether it is a loop or only a tested pair."""

    first: pd.DataFrame
    second: pd.DataFrame
    significant: np.ndarray


def read_loops(path: Path) -> Loops:
    table = Table(path)
    q_column, p_column = table.find(*_Q_NAMES), table.find(*_P_NAMES)
    table.keep([*range(6), q_column, p_column])
    first, second = regions_in(table, [0, 1, 2]), regions_in(table, [3, 4, 5])
    to_itself = (first.astype({"chrom": "str"}) == second.astype({"chrom": "str"})).all(axis=1)
    if 2 * to_itself.sum() > len(first.drop_duplicates()):  # as loops, every row would pass any threshold
        raise table.fault(
            "pairs most anchors with themselves, so it lists domains or a whole matrix, not loops. "
            "Give domains under [domains], and a matrix as .hic, .cool or a text dump."
        )
    return Loops(first, second, _significant(table, q_column, p_column))


def _significant(table: Table, q_column: int | None, p_column: int | None) -> np.ndarray:
    column = p_column if q_column is None else q_column
    if column is None:
        return np.ones(len(table), bool)
    chances = table.numbers(column, allow_missing=True)
    are_logs = ((chances > 1) | (chances < 0)).any()
    if are_logs or not (chances > _LOOSEST_CALL).any():
        return np.ones(len(table), bool)
    chances = np.nan_to_num(chances, nan=1)
    if q_column is None:
        from scipy.stats import false_discovery_control

        chances = false_discovery_control(chances)
    return chances <= LOOP_Q
