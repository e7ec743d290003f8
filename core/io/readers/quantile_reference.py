"""ABC's reference for quantile normalisation, such as EnhancersQNormRef.K562.txt."""

from pathlib import Path

import pandas as pd

from cislink.core.io.text.table import Table

GROUPS = ("promoter", "nonpromoter")


def read_quantile_reference(path: Path) -> dict[str, pd.DataFrame]:
    """For each group of elements, `accessibility` and `h3k27ac` indexed by ascending rank (0 is strongest)."""
    table = Table(path, header=True)
    groups = table.text(table.require("enh_class"))
    columns = {"rank": ("rank",), "accessibility": ("DHS.RPM", "ATAC.RPM"), "h3k27ac": ("H3K27ac.RPM",)}
    points = pd.DataFrame({key: table.numbers(table.require(*names)) for key, names in columns.items()})
    curves = {group: points[groups == group].groupby("rank").mean() for group in GROUPS}
    for group, curve in curves.items():
        if len(curve) < 2:
            raise table.fault(f"needs two or more ranks whose enh_class is '{group}'.")
    return curves
