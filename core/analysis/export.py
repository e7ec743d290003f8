"""A method's links, or all its scored pairs, written to a file."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from cislink.core.analysis.links import Links
from cislink.core.errors import InputError, listed
from cislink.core.io.files import format_suffix
from cislink.core.io.link_files import WRITERS
from cislink.core.schema import ELEMENT_TYPES
from cislink.core.study.study import Study

_ROWS_A_PART = 250_000


def labelled(table: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Simulated data says so on every row that leaves the program."""
    return table.assign(data="simulated") if study.simulated else table


def export_links(study: Study, method: str | None, sample: str | None, all_pairs: bool, out: Path) -> int:
    """Writes the format that the suffix of `out` names, and returns the number of rows."""
    suffix = format_suffix(out)
    packed = suffix != out.suffix.lower()
    if suffix not in WRITERS or packed and (suffix in (".parquet", ".graphml") or out.suffix != ".gz"):
        raise InputError(f"{out}: its suffix must be one of {listed(WRITERS)}; tables of text may add .gz.")
    if out.resolve().parent == study.folder and out.name in study.manifest["files"]:
        raise InputError(f"{out}: is part of the results. Choose another --out.")
    run, rows = study.method(method), 0
    batches = study.select(run, sample, all_pairs=all_pairs)
    types = Links(run).element_types if suffix == ".graphml" else None

    def tables() -> Iterator[pd.DataFrame]:
        nonlocal rows
        for batch in batches:
            rows += len(batch)
            for start in range(0, max(len(batch), 1), _ROWS_A_PART):
                pairs = batch.iloc[start : start + _ROWS_A_PART]
                table = run.link_table(pairs, sample)
                if types is not None:
                    table["element_type"] = pd.Categorical.from_codes(types[pairs["element"]], ELEMENT_TYPES)
                yield labelled(table, study)

    WRITERS[suffix](out, tables())
    return rows
