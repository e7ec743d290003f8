"""Filling a results folder: its tables, and the manifest that describes them."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cislink.core.inputs.accessibility import single_precision_rows
from cislink.core.inputs.panel import Panel
from cislink.core.ledger import Ledger
from cislink.core.methods.base import Prediction, is_called
from cislink.core.methods.context import Context
from cislink.core.methods.pairs import completed, with_extra_genes
from cislink.core.methods.plan import PlannedMethod
from cislink.core.methods.states import activity_thresholds
from cislink.core.study.folder import FORMAT, FORMAT_VERSION, MANIFEST
from cislink.core.study.tables import write_table
from cislink.core.version import VERSION

_ELEMENTS_A_PART = 100_000


def _long_accessibility(panel: Panel) -> Iterator[pd.DataFrame]:
    """The non-zero scores, sorted by element."""
    by_element = single_precision_rows(panel.accessibility)
    for start in range(0, by_element.shape[0], _ELEMENTS_A_PART):
        part = by_element[start : start + _ELEMENTS_A_PART].tocoo()
        element, sample = (start + part.row).astype(np.int32), part.col.astype(np.int32)
        yield pd.DataFrame({"element": element, "sample": sample, "score": part.data})


def write_panel(folder: Path, context: Context) -> None:
    panel, states = context.panel, context.states
    write_table(folder, "panel.elements", panel.elements)
    write_table(folder, "panel.samples", panel.samples)
    measures = {
        "active_elements": np.count_nonzero(states, axis=0),
        "threshold": activity_thresholds(panel, context.state_model),
        "total_score": panel.accessibility.sum(axis=0),
    }
    write_table(folder, "panel.measures", pd.DataFrame(measures))
    write_table(folder, "panel.states", pd.DataFrame(np.packbits(states, axis=1)).rename(columns=str))
    write_table(folder, "panel.accessibility", _long_accessibility(panel))
    write_table(folder, "panel.expression", pd.DataFrame(panel.expression).rename(columns=str))


def write_result(
    folder: Path, number: int, planned: PlannedMethod, found: Prediction, context: Context
) -> dict[str, Any]:
    """Writes one method's tables and returns its entry in the manifest."""
    prefix = f"{number}-{re.sub(r'[^a-z0-9]+', '-', planned.name.lower())[:40]}"
    elements = context.panel.elements if found.elements is None else found.elements
    pairs = completed(found.pairs, elements, with_extra_genes(context.genes.table, found.extra_genes))
    own = {"pairs": pairs} | ({} if found.elements is None else {"elements": found.elements})
    if found.extra_genes is not None and len(found.extra_genes):
        own["extra_genes"] = found.extra_genes
    for name, table in (found.tables | own).items():
        write_table(folder, f"{prefix}.{name}", table)
    return {
        "name": planned.name,
        "kind": planned.kind,
        "title": planned.method.title if planned.name == planned.kind else planned.name,
        "about": planned.method.about,
        "score_label": found.score_label or planned.method.score_label,
        "tables": prefix,
        "samples": list(elements["sample"].dropna().unique()) if "sample" in elements else None,
        "rule": [asdict(cutoff) for cutoff in found.rule],
        "funnel": found.funnel,
        "links": int(is_called(pairs, found.rule).sum()),
        "summary": found.summary,
    }


def write_manifest(folder: Path, described: dict[str, Any], ledger: Ledger) -> None:
    """Comes last: it lists every table with its size."""
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "cislink_version": VERSION,
        **described,
        "accounts": [asdict(account) for account in ledger.accounts],
        "notices": ledger.notices,
        "files": {path.name: path.stat().st_size for path in sorted(folder.iterdir()) if path.name != MANIFEST},
    }
    text = json.dumps(manifest, indent=1, ensure_ascii=False, default=lambda number: number.item())
    (folder / MANIFEST).write_text(text, encoding="utf-8")
