"""A logistic model of the chance that a pair is an enhancer link, fitted on CRISPR perturbations."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import expit

from cislink.core import builds, intervals
from cislink.core.errors import InputError, listed
from cislink.core.io.learned_model import LearnedModel, Weights, read_learned_model
from cislink.core.methods.base import Cutoff, Method, Prediction, Stored
from cislink.core.methods.cells import engine, reporting
from cislink.core.methods.cells.abc import AbcOptions
from cislink.core.methods.cells.across_samples import PROFILE, AcrossSamples
from cislink.core.methods.cells.activity import ActivityOptions, shared_activity_tables
from cislink.core.methods.cells.choice import (
    SampleChoice,
    SampleOptions,
    chosen_samples,
    lacks_samples,
    sharing_and_alone,
)
from cislink.core.methods.cells.gene_use import without_traces
from cislink.core.methods.cells.learned_features import FEATURES
from cislink.core.methods.cells.learned_inputs import (
    feature_maker,
    other_samples,
    own_open_elements,
    with_other_samples,
)
from cislink.core.methods.cells.learned_model import Learned
from cislink.core.methods.cells.learned_weights import (
    FROM_OTHER_SAMPLES,
    OTHER_SAMPLES,
    features_of,
    fit_name,
    groups_of,
    richest_fits,
    weights_table,
    without_other_samples,
)
from cislink.core.methods.cells.model import CellTables
from cislink.core.methods.cells.scoring import Recall, sample_genes
from cislink.core.methods.cells.shared import SharedTables
from cislink.core.methods.context import Context
from cislink.core.methods.prose import bases, file_name
from cislink.core.settings import InputFile, StudySettings

_STEPS = [0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
_TELLING = 0.25  # in log-odds


class LearnedOptions(SampleOptions):
    samples: SampleChoice = "all"
    threshold: float = Field(0.2, gt=0, lt=1)
    housekeeping: InputFile | None = None
    model: InputFile | None = None
    # The features' meaning depends on these, and so a fit does.
    window: Literal[2_500_000] = 2_500_000
    gamma: ClassVar[float] = AbcOptions.model_fields["gamma"].default
    scale: ClassVar[float] = AbcOptions.model_fields["scale"].default


def _load_model(options: LearnedOptions) -> LearnedModel:
    path = options.model or Path(str(files("cislink.data") / "learned.json"))
    model, cure = read_learned_model(path), "Make it again with `cislink refit-learned`."
    for name, fit in model.fits.items():
        wanted = set(features_of(name))
        known = all(set(weights) == {"intercept", *wanted} for weights in (fit.weights, *fit.left_out.values()))
        if not known or not wanted <= model.means.keys():
            raise InputError(f"{path}: its fit '{name}' has other features than this cislink's. {cure}")
    if absent := {fit_name([]), *map(without_other_samples, model.fits)} - model.fits.keys():
        raise InputError(f"{path}: has no fit on {min(absent)} alone. {cure}")
    return model


def _with_fits(
    model: LearnedModel,
    add_features: Callable[[CellTables], CellTables],
    across_genes: pd.DataFrame | None,
    cell: CellTables,
) -> CellTables:
    """Each gene gets the richest fit that its features allow."""
    cell = without_traces(add_features(cell), across_genes)
    fits = richest_fits(pd.concat([cell.genes, across_genes], axis=1), list(model.fits))
    expression_rank = cell.genes["expression_rank"].clip(lower=model.least_expression)
    return replace(cell, genes=cell.genes.assign(fit=fits, expression_rank=expression_rank))


def _stored_weights(stored: Stored) -> pd.DataFrame:
    if stored.has_table("weights"):
        return stored.table("weights")
    # Format 1 kept them with each gene, as 0 for a feature that its fit lacks.
    genes = stored.table("genes")
    terms = genes.filter(like="weight.").rename(columns=lambda column: column.removeprefix("weight."))
    chrom = stored.genes["chrom"].astype("str").array.take(genes["gene_row"])
    return terms.where(terms != 0).assign(chrom=chrom, fit=genes["fit"]).drop_duplicates(["chrom", "fit"])


def _stored_model(stored: Stored) -> Learned:
    across_genes = stored.table("across_genes") if stored.has_table("across_genes") else None
    return Learned(stored.options, _stored_weights(stored), across_genes)


@dataclass(frozen=True)
class _Prepared:
    model: LearnedModel
    across: AcrossSamples | None
    cells: list[CellTables]
    sharing: SharedTables | None


def _prepare(context: Context, options: LearnedOptions) -> _Prepared:
    model = _load_model(options)
    if not options.model and builds.SPECIES.get(builds.build_of(context.settings.genome)) == "mouse":
        context.ledger.notice(
            "The learned model was fitted on human data (CRISPR screens in K562), and has not been tested in mouse."
        )
    on_panel, alone = sharing_and_alone(chosen_samples(context, options))
    across = other_samples(context) if any(OTHER_SAMPLES in groups_of(fit) for fit in model.fits) else None
    across_genes = across.genes.drop(columns=PROFILE) if across else None
    finish = partial(_with_fits, model, feature_maker(context, options), across_genes)
    cells = [with_other_samples(finish(own_open_elements(context, sample)), across) for sample in alone]
    sharing = shared_activity_tables(context, on_panel, ActivityOptions(), "Features", finish)
    if sharing and across:
        sharing = replace(sharing, element_columns=across.elements[: len(context.panel.elements)])
    return _Prepared(model, across, cells, sharing)


def predict(context: Context, options: LearnedOptions) -> Prediction:
    prepared = _prepare(context, options)
    model, across = prepared.model, prepared.across
    steps = engine.slider_steps(context, _STEPS, [options.threshold], len(chosen_samples(context, options)))
    rule = Cutoff("score", "Chance of a link", "score", "at_least", options.threshold, steps)
    tables = {"weights": weights_table(model.fits, intervals.chromosomes_of(context.genes.table), across)}
    summary: dict[str, Any] = {"source": model.source, "means": model.means}
    auprc = {name: fit.auprc for name, fit in model.fits.items()}
    summary["training"] = {"pairs": model.pairs, "regulated": model.regulated, "auprc": auprc}
    if across:
        tables["across_genes"] = across.genes
        summary["other_samples"] = {"samples": len(context.samples), "cell_types": round(across.cell_types, 1)}
    scorer = Learned(options, tables["weights"], tables.get("across_genes"))
    prediction = engine.predict(context, "the learned model", scorer, rule, prepared.cells, prepared.sharing)
    fits = _genes_by_fit(prediction.tables["genes"])
    _note_samples_without_expression(context, list(fits))
    return replace(prediction, tables=prediction.tables | tables, summary=prediction.summary | summary | {"fits": fits})


def _genes_by_fit(genes: pd.DataFrame) -> dict[str, dict[str, int]]:
    """For each sample, how many of its genes each fit scored."""
    counts: dict[str, dict[str, int]] = {}
    for fit in genes["fit"].unique():
        samples = genes["sample"][(genes["fit"] == fit) & (genes["pairs"] > 0)].value_counts(sort=False)
        for sample, count in samples[samples > 0].items():
            counts.setdefault(sample, {})[fit] = int(count)
    return counts


def _note_samples_without_expression(context: Context, names: list[str]) -> None:
    if lacking := [name for name in names if not context.samples[name].has_expression]:
        context.ledger.notice(
            f"There is no expression for {listed(lacking)}, so there the learned model takes a gene with an open "
            "promoter as expressed, and is less accurate."
        )


def _causes(pushes: pd.Series, row: pd.Series, means: dict[str, float]) -> str:
    """The three features that push furthest, where they matter. `pushes` are in log-odds."""
    strongest = pushes[pushes > _TELLING].nlargest(3)
    return ", ".join(
        f"{FEATURES[str(name)][int(row[name] > means[str(name)])]} ({np.exp(push):.1f}-fold)"
        for name, push in strongest.items()
    )


def _other_samples_sentence(stored: Stored, row: pd.Series, pushes: pd.Series, alone: Weights) -> str:
    """`alone` is the same fit without the other samples, and `row` has the sample's own `expression_rank`."""
    chance = expit(sum(weight * row.get(name, 1) for name, weight in alone.items()))
    others, means = stored.summary["other_samples"], stored.summary["means"]
    sentence = (
        f"From {row['sample']} alone the chance would be {chance:.2f}. With all {others['samples']:,} samples, which "
        f"amount to {others['cell_types']:g} cell types, it is {row['score']:.2f}."
    )
    sides = {"For": _causes(pushes, row, means), "Against": _causes(-pushes, row, means)}
    reasons = [f"{side} the link: {causes}." for side, causes in sides.items() if causes]
    return " ".join([sentence, *(reasons or ["Neither the gene nor the element stands out among them."])])


def explain_score(stored: Stored, pair: pd.DataFrame, calls: Callable[[pd.DataFrame], np.ndarray]) -> list[str]:
    row, means = pair.iloc[0], stored.summary["means"]
    genes = sample_genes(stored, pair["gene_row"].to_numpy())
    gene = genes[genes["sample"] == row["sample"]].iloc[0]
    fit = gene["fit"]
    fits = _stored_model(stored).fits_on(stored.genes["chrom"].iloc[row["gene_row"]])
    pushes = pd.Series({name: fits[fit][name] * (row[name] - means[name]) for name in means if name in fits[fit]})
    from_others = pushes.index.isin(FROM_OTHER_SAMPLES)
    sentences = []
    for verb, of_sample in ("raised", pushes[~from_others]), ("lowered", -pushes[~from_others]):
        if causes := _causes(of_sample, row, means):
            sentences.append(f"Against an average pair of the CRISPR data, its odds are {verb} by {causes}.")
    if from_others.any():
        in_sample, alone = row.copy(), fits[without_other_samples(fit)]
        in_sample["expression_rank"] = gene["expression_rank"]
        sentences.append(_other_samples_sentence(stored, in_sample, pushes[from_others], alone))
    return [*sentences, f"The fit is the one on {fit}."]


def why_barred(stored: Stored, pair: pd.Series) -> str:
    genes = sample_genes(stored, np.array([pair["gene_row"]]))
    gene = genes[genes["sample"] == pair["sample"]].iloc[0]
    if gene["tpm"] >= 1 and not gene["expressed"]:
        return f"the gene is off here, with {gene['tpm']:.1f} per million, a trace of its level in other samples"
    return reporting.why_barred(stored, pair)


def describe(stored: Stored, settings: StudySettings) -> str:
    options = stored.options
    model = "cislink's logistic model, fitted on CRISPR perturbations,"
    if options.model:
        model = f"The logistic model in {file_name(options.model)}"
    sentences = [
        f"{model} was applied to {reporting.scored_samples(stored, settings)}.",
        f"It gave each pair within {bases(options.window)} the chance of being an enhancer link.",
    ]
    if others := stored.summary.get("other_samples"):
        sentences.append(
            "Each gene's specificity, each element's breadth and their covariation came, as far as measured, from "
            f"all {others['samples']:,} samples."
        )
        if "off_below" in stored.table("across_genes"):
            sentences.append("A gene had no links in samples with only a trace of its highest expression.")
    if options.housekeeping:
        sentences.append(f"Housekeeping genes came from {file_name(options.housekeeping)}.")
    return " ".join(sentences)


def accuracy(stored: Stored) -> list[str]:
    caution = "In any other cell type the chances are an extrapolation: trust their order more than their size."
    training = stored.summary.get("training")  # format 1 did not record it
    if training is None:
        return [f"The model was fitted on {stored.summary['source']}.", caution]
    commonest = pd.DataFrame(stored.summary["fits"]).sum(axis=1).idxmax()
    source = f"({stored.summary['source']})" if stored.options.model else "in K562"
    return [
        f"The model was fitted on {training['pairs']:,} CRISPR pairs {source}.",
        "There, with each chromosome left out, its AUPRC with this study's kinds of input is "
        f"{training['auprc'][commonest]:.2f}; chance gives {training['regulated'] / training['pairs']:.2f}.",
        caution,
    ]


_RECALL = Recall(_stored_model)
METHOD = Method(
    title="Learned",
    about="The chance that silencing the element would lower the gene, from a small model fitted on CRISPR screens.",
    score_label="Chance of a link",
    options=LearnedOptions,
    lacks=lacks_samples,
    predict=predict,
    rescore=_RECALL.rescore,
    passed_over=_RECALL.passed_over,
    check=_prepare,
    explain_score=explain_score,
    why_barred=why_barred,
    describe=describe,
    score_is_probability=True,
    accuracy=accuracy,
    benchmark_note="each pair is scored by a fit that never saw its chromosome.",
    borrows_competition=True,
    abc_measures=reporting.abc_measures,
)
