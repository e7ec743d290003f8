"""The commands on what makes a cell type: its factors, their targets, and its specific genes."""

from pathlib import Path

import pandas as pd

from cislink.core.analysis.factors.ranking import factor_table
from cislink.core.analysis.factors.sites import CAUTION
from cislink.core.analysis.factors.targets import target_table
from cislink.core.analysis.links import Links
from cislink.core.analysis.specific import specific_table
from cislink.core.commands.export import labelled
from cislink.core.commands.outputs import refuse_overwriting_inputs
from cislink.core.commands.table_files import require_table_file, write_table
from cislink.core.errors import listed
from cislink.core.io.writers.factor_graph import factor_graph_tables
from cislink.core.io.writers.graphml import graphml_bytes
from cislink.core.io.writers.plain import whole_file
from cislink.core.numbers import counted
from cislink.core.study.study import Study

_MOST_LINES, _MOST_NAMES = 20, 5


def _write_table(study: Study, table: pd.DataFrame, out: Path) -> str:
    require_table_file(study, out)
    return write_table(study, table, out)


def _leaders(table: pd.DataFrame, column: str) -> list[str]:
    leading = table.groupby("sample", sort=False).head(_MOST_NAMES).groupby("sample", sort=False)[column]
    return [f"{sample}: {listed(names)}" for sample, names in leading][:_MOST_LINES]


def write_factors(study: Study, sample: str | None, out: Path) -> list[str]:
    table = factor_table(study, sample)
    return [
        *(_leaders(table[table["stands_out"]], "factor") or ["No factor stands out."]),
        _write_table(study, table, out),
    ]


def write_specific(study: Study, method: str | None, sample: str | None, out: Path) -> list[str]:
    links = Links(study.method(method))
    table = specific_table(study, links, sample)
    lines = [*_leaders(table, "gene"), _write_table(study, table, out)]
    if len(links.result.samples) == 1:
        lines.append("Note: With no other sample to set it against, these are only its most strongly linked genes.")
    return lines


def write_targets(
    study: Study, method: str | None, sample: str | None, factor: str | None, gene: str | None, out: Path
) -> list[str]:
    table = target_table(study, Links(study.method(method)), sample, factor, gene)
    if out.suffix.lower() != ".graphml":
        return [_write_table(study, table, out), CAUTION]
    refuse_overwriting_inputs(out, study.folder)
    with whole_file(out) as scratch:
        scratch.write_bytes(graphml_bytes(*factor_graph_tables(labelled(table, study))))
    return [f"Wrote {counted(len(table), 'path')} from factor to gene to {out}", CAUTION]
