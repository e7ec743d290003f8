"""What IVEA knows of a promoter's sequence: a table of burst sizes, or EPD's promoters and motifs."""

from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.errors import InputError
from cislink.core.io.readers.regions import regions_in
from cislink.core.io.text.table import Table

_LARGEST_LOG = 4


def read_burst_sizes(path: Path) -> pd.DataFrame:
    """`name` and `log_size` (base 10), from the first two columns."""
    table = Table(path)
    if table.width < 2:
        raise table.fault("needs two columns: the gene, and log10 of its burst size.")
    logs = table.numbers(1)
    if (wild := np.abs(logs) > _LARGEST_LOG).any():
        raise table.cell_fault(int(wild.argmax()), 1, "is too large for log10 of a burst size. Give logs.")
    return pd.DataFrame({"name": table.text(0), "log_size": logs}).drop_duplicates()


def read_epd(promoters: Path, motifs: Path) -> pd.DataFrame:
    """EPD's promoters with `strand`, and `tata` and `inr` as 0 or 1, or missing where `motifs` lacks them."""
    located, flagged = Table(promoters), Table(motifs, header=True)
    if located.width < 6:
        raise located.fault("needs EPD's BED columns, with the name in the fourth and the strand in the sixth.")
    columns = {"tata": flagged.require("TATA-box"), "inr": flagged.require("Inr")}
    flags = pd.DataFrame({key: flagged.numbers(column) for key, column in columns.items()}, flagged.text(0))
    regions = regions_in(located, [0, 1, 2]).assign(name=located.text(3), strand=located.text(5))
    joined = regions.join(flags[~flags.index.duplicated()], on="name")
    if joined["tata"].isna().mean() > 0.5:
        raise InputError(
            f"{motifs}: names under half of the promoters in {promoters.name}. "
            "Take both files from one EPD release of one species."
        )
    return joined
