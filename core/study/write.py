"""Writing one method's tables into a results folder."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from cislink.core.methods.base import RESERVED_TABLES, Prediction, is_called
from cislink.core.methods.context import Context
from cislink.core.methods.pairs import completed, with_extra_genes
from cislink.core.methods.plan import PlannedMethod
from cislink.core.study.manifest import MethodEntry
from cislink.core.study.tables import write_table


def write_result(
    folder: Path,
    number: int,
    planned: PlannedMethod,
    prediction: Prediction,
    context: Context,
    recorded_options: dict[str, Any],
) -> MethodEntry:
    """Writes one method's tables and returns its entry in the manifest."""
    if taken := RESERVED_TABLES & prediction.tables.keys():
        raise ValueError(f"The method '{planned.kind}' must not name a table {sorted(taken)}.")
    prefix = f"{number}-{re.sub(r'[^a-z0-9]+', '-', planned.name.lower())[:40]}"
    elements = context.panel.elements if prediction.elements is None else prediction.elements
    pairs = completed(prediction.pairs, elements, with_extra_genes(context.genes.table, prediction.extra_genes))
    standard = {"pairs": pairs} | ({} if prediction.elements is None else {"elements": prediction.elements})
    if prediction.extra_genes is not None and len(prediction.extra_genes):
        standard["extra_genes"] = prediction.extra_genes
    for name, table in (prediction.tables | standard).items():
        write_table(folder, f"{prefix}.{name}", table)
    if shared := prediction.shared:
        write_table(folder, f"{prefix}.shared_samples", pd.DataFrame({"sample": shared.samples}))
        write_table(folder, f"{prefix}.shared_open", shared.is_open)
        write_table(folder, f"{prefix}.sample_pairs", shared.pairs_by_sample(pairs))
    return MethodEntry(
        name=planned.name,
        kind=planned.kind,
        title=planned.method.title if planned.name == planned.kind else planned.name,
        about=planned.method.about,
        score_label=prediction.score_label or planned.method.score_label,
        tables=prefix,
        samples=list(elements["sample"].astype("category").cat.categories) if "sample" in elements else None,
        rule=prediction.rule,
        funnel=prediction.funnel,
        links=int(is_called(pairs, prediction.rule).sum()),
        options=recorded_options,
        summary=prediction.summary,
        pairs_tested=prediction.pairs_tested,
        why_empty=prediction.why_empty,
    )
