"""A method's links, or all its scored pairs, written to a file."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from cislink.core.analysis.links import Links
from cislink.core.commands.outputs import refuse_overwriting_inputs
from cislink.core.errors import InputError, listed
from cislink.core.io.text.files import format_suffix
from cislink.core.io.writers.link_files import WRITERS, Writer
from cislink.core.io.writers.plain import write_tsv
from cislink.core.schema import ELEMENT_TYPES
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

_ROWS_A_PART = 250_000


def labelled(table: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Simulated data says so on every row that leaves the program."""
    return table.assign(data="simulated") if study.simulated else table


def _writer(study: Study, result: MethodResult, sample: str | None, out: Path, layout: str | None) -> Writer:
    suffix = format_suffix(out)
    packed = suffix != out.suffix.lower()
    refuse_overwriting_inputs(out, study.folder)
    suffixes = [".tsv", ".txt", ".bedpe"] if layout else list(WRITERS)
    can_be_packed = suffix not in (".parquet", ".graphml") and out.suffix == ".gz"
    if suffix not in suffixes or (packed and not can_be_packed):
        raise InputError(f"{out}: its suffix must be one of {listed(suffixes)}; tables of text may add .gz.")
    if layout is None:
        return WRITERS[suffix]
    if layout not in ("abc", "ivea"):
        raise InputError(f"There is no layout '{layout}'. Choose abc or ivea.")
    samples = result.samples if sample is None else result.members(sample)
    if layout == "ivea" and not result.on_panel and len(samples) > 1:
        raise InputError(f"IVEA's layout has no column for the cell type. Give --sample: {listed(samples)}.")
    return partial(write_tsv, header=layout == "abc")


def export_links(
    study: Study, method: str | None, sample: str | None, all_pairs: bool, out: Path, layout: str | None = None
) -> int:
    """Writes the format that the suffix of `out` names, or a peer's `layout`, and returns the number of rows."""
    result, rows = study.method(method), 0
    write = _writer(study, result, sample, out, layout)
    batches = study.select(result, sample, all_pairs=all_pairs)
    types = Links(result).element_types if format_suffix(out) == ".graphml" else None

    def table_of(pairs: pd.DataFrame) -> pd.DataFrame:
        if layout:
            from cislink.core.analysis.peer_tables import abc_layout, ivea_layout

            return abc_layout(result, pairs, sample) if layout == "abc" else ivea_layout(result, pairs)
        table = result.link_table(pairs, sample)
        if types is not None:
            table["element_type"] = pd.Categorical.from_codes(types[pairs["element"]], ELEMENT_TYPES)
        return table

    def tables() -> Iterator[pd.DataFrame]:
        nonlocal rows
        for batch in batches:
            rows += len(batch)
            for start in range(0, max(len(batch), 1), _ROWS_A_PART):
                yield labelled(table_of(batch.iloc[start : start + _ROWS_A_PART]), study)

    write(out, tables())
    return rows
