"""Writing a command's table as tab-separated text."""

from pathlib import Path

import pandas as pd

from cislink.core.commands.export import labelled
from cislink.core.commands.outputs import refuse_overwriting_inputs
from cislink.core.errors import InputError
from cislink.core.io.writers.plain import write_tsv
from cislink.core.numbers import counted
from cislink.core.study.study import Study


def require_table_file(study: Study, out: Path, *inputs: Path | None) -> None:
    """Call it before the work, so that a wrong name costs no waiting."""
    if not out.name.removesuffix(".gz").lower().endswith((".tsv", ".txt")):
        raise InputError(f"{out}: will be tab-separated text, so its name must end in .tsv or .tsv.gz.")
    refuse_overwriting_inputs(out, study.folder, *inputs)


def write_table(study: Study, table: pd.DataFrame, out: Path) -> str:
    """Returns the line that says so."""
    write_tsv(out, labelled(table, study))
    return f"Wrote {counted(len(table), 'row')} to {out}"
