"""Another program's links as a method of the study."""

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.errors import InputError, listed
from cislink.core.inputs.genes import classify_elements
from cislink.core.inputs.links import load_links
from cislink.core.inputs.placing import with_chain
from cislink.core.io.readers.link_tables import LinkFile, read_links
from cislink.core.methods.base import Cutoff, Method, Prediction, Stored
from cislink.core.methods.context import Context
from cislink.core.methods.prose import file_name
from cislink.core.schema import EFFECTS
from cislink.core.settings import ImportSettings, StudySettings

KIND = "import"
_QUANTILES = [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99]


def _of_sample(rows: pd.DataFrame, options: ImportSettings) -> pd.DataFrame:
    """The import's `sample` replaces the file's own cell type, or picks one of several."""
    cell_types = list(rows["sample"].unique()) if "sample" in rows else []
    if options.sample is None:
        return rows.drop(columns="sample") if cell_types == [""] else rows
    if len(cell_types) > 1:
        if options.sample not in cell_types:
            raise InputError(
                f"{options.file}: holds several cell types ({listed(cell_types)}), and '{options.sample}' is not "
                "one of them. Name one as the import's sample, or leave 'sample' out to keep them all."
            )
        rows = rows[rows["sample"] == options.sample]
    return rows.assign(sample=options.sample)


def _scored(file: LinkFile) -> tuple[pd.DataFrame, str]:
    """The rows with a score in which higher is stronger, and its label."""
    rows = file.rows
    if "score" in rows:
        return rows, file.layout.score_label
    for measure in "p", "q":
        if f"{measure}_value" in rows:
            score = -np.log10(rows[f"{measure}_value"].clip(lower=np.finfo(float).tiny))
            return rows.assign(score=score), f"−log₁₀ {measure}"
    return rows.assign(score=1.0), "Listed"


def _rule(scores: np.ndarray, label: str, file: LinkFile, options: ImportSettings, context: Context) -> list[Cutoff]:
    threshold = file.threshold if options.threshold is None else options.threshold
    usual = file.layout.usual_threshold
    if threshold is None and usual and scores.min() < usual / 4:
        threshold = usual
        context.ledger.notice(
            f"{options.file.name} also lists pairs too weak to be links, so those that score {usual:g} or more "
            "are called. The import's 'threshold' changes that."
        )
    if threshold is None and scores.min() == scores.max():
        return []
    least = float(scores.min())
    value = least if threshold is None else threshold
    steps = {float(f"{step:.2g}") for step in np.quantile(scores, _QUANTILES[1:])}
    return [
        Cutoff("score", label, "score", "at_least", value, sorted({least, value, *(s for s in steps if s > least)}))
    ]


def predict(context: Context, options: ImportSettings) -> Prediction:
    columns = options.columns.model_dump(exclude_none=True) if options.columns else None
    file = read_links(options.file, columns)
    if options.effect and "silences" in file.rows:
        raise InputError(f"{options.file}: says of each link what its effect is, so leave the import's 'effect' out.")
    given, label = _scored(file)
    if "silences" not in given and not options.effect and (given["score"] < 0).any():
        raise InputError(
            f"{options.file}: has negative scores. If they mark silencers, give their column as both 'score' and "
            "'effect' in the import's 'columns'. If not, set the import's effect = \"enhancer\"."
        )
    wanted = _of_sample(given, options)
    scored = wanted[wanted["score"].notna()]
    dropped = {"of another cell type": len(given) - len(wanted), "has no score": len(wanted) - len(scored)}
    source = with_chain(options, context.genes.genome, context.settings.fetch)
    links, extra_genes, lost = load_links(scored, file, source, context.genes.genome, context.genes)
    context.ledger.count(f"Rows of the import {options.name}", len(given), dropped | lost, kept=len(links))
    if links.empty:
        raise InputError(f"{options.file}: none of its {len(given):,} rows has both a gene and a score.")
    outside = int((links["gene_row"] >= len(context.genes.table)).sum())
    if outside:
        context.ledger.notice(
            f"{options.name}: {outside:,} of {len(links):,} pairs are with genes outside the annotation "
            f"({listed(extra_genes['gene'], 3)}). They are kept, with no TSS or distance."
        )

    identity = [*intervals.COORDINATES, *(["sample"] if "sample" in links else [])]
    links = intervals.sort(links.sort_values(identity[3:], kind="stable"))
    is_first = ~links.duplicated(identity).to_numpy()
    elements = links.loc[is_first, identity].reset_index(drop=True)
    elements["element_class"] = classify_elements(elements, context.genes.table)
    silences = links.get("silences", np.full(len(links), options.effect == "silencer"))
    measures = links.filter(["gene_row", "score", "p_value", "q_value", "called", "self_promoter"])
    pairs = measures.rename(columns={"called": "eligible"}).assign(
        element=np.cumsum(is_first) - 1, effect=pd.Categorical.from_codes(np.asarray(silences, np.int8), EFFECTS)
    )
    return Prediction(
        pairs,
        _rule(pairs["score"].to_numpy(), label, file, options, context),
        elements,
        funnel=[("Rows in the file", len(given)), ("Pairs", len(pairs))],
        summary={"layout": file.layout.title, "pairs_outside_annotation": outside},
        extra_genes=extra_genes,
        score_label=label,
    )


def describe(stored: Stored, settings: StudySettings) -> str:
    options = stored.options
    lifted = f", and lifted with {file_name(options.chain)}" if options.chain else ""
    return f"These links were predicted by another program, and read from {file_name(options.file)}{lifted}."


METHOD = Method(
    title="Import",
    about="Links that another program predicted, read from its output.",
    score_label="Score",
    options=ImportSettings,
    lacks=lambda settings: None,
    predict=predict,
    check=predict,
    why_barred=lambda stored, pair: "the imported file marks it as not called",
    describe=describe,
)
