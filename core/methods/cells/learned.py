"""A logistic model of the chance that a pair is an enhancer link, fitted on CRISPR perturbations."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from cislink.core import builds, intervals
from cislink.core.chromosomes import alias_key
from cislink.core.errors import InputError, listed
from cislink.core.inputs.genes import match_genes
from cislink.core.inputs.study_samples import Sample
from cislink.core.io.learned_model import LearnedModel, read_gene_list, read_learned_model
from cislink.core.methods.base import Cutoff, Method, Prediction, Stored
from cislink.core.methods.cells import engine, reporting
from cislink.core.methods.cells.abc import AbcOptions
from cislink.core.methods.cells.activity import ActivityOptions, activity_tables, shared_activity_tables
from cislink.core.methods.cells.choice import (
    SampleChoice,
    SampleOptions,
    chosen_samples,
    lacks_samples,
    sharing_and_alone,
)
from cislink.core.methods.cells.learned_features import FEATURES, OPTIONAL, fit_name, joined_peaks, with_features
from cislink.core.methods.cells.learned_model import Learned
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


def _housekeeping(context: Context, path: Path) -> np.ndarray:
    names = read_gene_list(path)
    found = match_genes(context.genes.table, names)
    if (found < 0).all():
        raise InputError(f"{path}: none of its genes is in the annotation. List one symbol or identifier a line.")
    context.ledger.count(
        "Housekeeping genes",
        len(names),
        {"not in the annotation": names.drop(found[found >= 0])},
        kept=len(np.unique(found[found >= 0])),
    )
    return found >= 0


def _features_of(context: Context, options: LearnedOptions) -> Callable[[CellTables], CellTables]:
    housekeeping = _housekeeping(context, options.housekeeping) if options.housekeeping else None
    return partial(with_features, genes=context.genes.table, housekeeping=housekeeping, options=options)


def _open_elements(context: Context, sample: Sample) -> CellTables:
    """Of a sample that is scored alone."""
    given = activity_tables(context, sample, ActivityOptions())
    # A rank would give a closed element some activity, and distance alone could then make it a link.
    opened = given.elements[given.elements["accessibility"] > 0]
    if opened.empty:
        raise InputError(f"Cell {sample.name}: none of its elements has any accessibility. Check its files.")
    elements = joined_peaks(opened, context.genes.table)
    dropped = {
        "has no accessibility": len(given.elements) - len(opened),
        "joined to a narrow peak under 500 bases away": len(opened) - len(elements),
    }
    what = f"Elements of {sample.name} for the learned model"
    context.ledger.count(what, len(given.elements), dropped, kept=len(elements))
    return replace(given, elements=elements)


def feature_tables(context: Context, sample: Sample, options: LearnedOptions) -> CellTables:
    """One sample's features, on the elements that a run scores it on."""
    sharing, _ = sharing_and_alone([sample])
    if sharing:
        return _features_of(context, options)(activity_tables(context, sample, ActivityOptions()))
    return _features_of(context, options)(_open_elements(context, sample))


def _load_model(options: LearnedOptions) -> LearnedModel:
    path = options.model or Path(str(files("cislink.data") / "learned.json"))
    model, cure = read_learned_model(path), "Make it again with `cislink refit-learned`."
    for name, fit in model.fits.items():
        wanted = {feature for feature in FEATURES if OPTIONAL.get(feature, "") in name}
        known = all(set(weights) == {"intercept", *wanted} for weights in (fit.weights, *fit.left_out.values()))
        if not known or not wanted <= model.means.keys():
            raise InputError(f"{path}: its fit '{name}' has other features than this cislink's. {cure}")
    if fit_name([]) not in model.fits:
        raise InputError(f"{path}: has no fit on accessibility alone. {cure}")
    return model


def _with_fits(model: LearnedModel, features_of: Callable[[CellTables], CellTables], cell: CellTables) -> CellTables:
    """Each gene gets the richest fit that its features allow."""
    cell = features_of(cell)
    fitted = [feature for feature, name in OPTIONAL.items() if any(name in fit for fit in model.fits)]
    fits = pd.Index(list(model.fits), dtype="str")
    known = cell.genes[fitted].notna().to_numpy()
    pattern = known @ (1 << np.arange(len(fitted)))
    codes = np.zeros(len(pattern), np.int8)
    for value, first in zip(*np.unique(pattern, return_index=True), strict=True):
        name = fit_name([feature for feature, is_known in zip(fitted, known[first], strict=True) if is_known])
        codes[pattern == value] = fits.get_loc(name if name in fits else fit_name([]))
    expression_rank = cell.genes["expression_rank"].clip(lower=model.least_expression)
    genes = cell.genes.assign(fit=pd.Categorical.from_codes(codes, fits), expression_rank=expression_rank)
    return replace(cell, genes=genes)


def _weights(model: LearnedModel, chromosomes: list[str]) -> pd.DataFrame:
    """On each chromosome, each fit as it was made without that chromosome."""
    rows = [
        {"chrom": chrom, "fit": name} | fit.left_out.get(alias_key(chrom), fit.weights)
        for chrom in chromosomes
        for name, fit in model.fits.items()
    ]
    return pd.DataFrame(rows)


def _stored_weights(stored: Stored) -> pd.DataFrame:
    if stored.has_table("weights"):
        return stored.table("weights")
    # Format 1 kept them with each gene, as 0 for a feature that its fit lacks.
    genes = stored.table("genes")
    terms = genes.filter(like="weight.").rename(columns=lambda column: column.removeprefix("weight."))
    chrom = stored.genes["chrom"].astype("str").array.take(genes["gene_row"])
    return terms.where(terms != 0).assign(chrom=chrom, fit=genes["fit"]).drop_duplicates(["chrom", "fit"])


def _stored_model(stored: Stored) -> Learned:
    return Learned(stored.options, _stored_weights(stored))


def _tables(context: Context, options: LearnedOptions) -> tuple[LearnedModel, list[CellTables], SharedTables | None]:
    model = _load_model(options)
    if not options.model and builds.SPECIES.get(builds.build_of(context.settings.genome)) == "mouse":
        context.ledger.notice(
            "The learned model was fitted on human data (CRISPR screens in K562), and has not been tested in mouse."
        )
    sharing, alone = sharing_and_alone(chosen_samples(context, options))
    finish = partial(_with_fits, model, _features_of(context, options))
    cells = [finish(_open_elements(context, sample)) for sample in alone]
    return model, cells, shared_activity_tables(context, sharing, ActivityOptions(), "Features", finish)


def predict(context: Context, options: LearnedOptions) -> Prediction:
    model, cells, sharing = _tables(context, options)
    steps = engine.slider_steps(context, _STEPS, [options.threshold], len(chosen_samples(context, options)))
    rule = Cutoff("score", "Chance of a link", "score", "at_least", options.threshold, steps)
    weights = _weights(model, intervals.chromosomes_of(context.genes.table))
    prediction = engine.predict(context, "the learned model", Learned(options, weights), rule, cells, sharing)
    genes = prediction.tables["genes"]
    scored = genes.loc[genes["pairs"] > 0, ["sample", "fit"]]
    fits: dict[str, dict[str, int]] = {}
    for (sample, fit), count in scored.groupby(["sample", "fit"], observed=True).size().items():
        fits.setdefault(sample, {})[fit] = int(count)
    _note_samples_without_expression(context, list(fits))
    summary = {"fits": fits, "source": model.source, "means": model.means}
    return replace(prediction, tables=prediction.tables | {"weights": weights}, summary=prediction.summary | summary)


def _note_samples_without_expression(context: Context, names: list[str]) -> None:
    if lacking := [name for name in names if not context.samples[name].has_expression]:
        context.ledger.notice(
            f"There is no expression for {listed(lacking)}, so there the learned model takes a gene with an open "
            "promoter as expressed, and is less accurate."
        )


def explain_score(stored: Stored, pair: pd.DataFrame, calls: Callable[[pd.DataFrame], np.ndarray]) -> list[str]:
    row, means = pair.iloc[0], stored.summary["means"]
    genes = sample_genes(stored, pair["gene_row"].to_numpy())
    fit = genes["fit"][genes["sample"] == row["sample"]].item()
    weights = _stored_model(stored).fits_on(stored.genes["chrom"].iloc[row["gene_row"]])[fit]
    pushes = pd.Series({name: weights[name] * (row[name] - means[name]) for name in means if name in weights})
    sentences = []
    for verb, strongest in ("raised", pushes.nlargest(3)), ("lowered", (-pushes).nlargest(3)):
        causes = [
            f"{FEATURES[name][int(row[name] > means[name])]} ({np.exp(push):.1f}-fold)"
            for name, push in strongest[strongest > _TELLING].items()
        ]
        if causes:
            sentences.append(f"Against an average pair of the CRISPR data, its odds are {verb} by {', '.join(causes)}.")
    return [*sentences, f"The fit is the one on {fit}."]


def describe(stored: Stored, settings: StudySettings) -> str:
    options = stored.options
    model = "cislink's logistic model, fitted on CRISPR perturbations,"
    if options.model:
        model = f"The logistic model in {file_name(options.model)}"
    sentences = [
        f"{model} was applied to {reporting.scored_samples(stored, settings)}.",
        f"It gave each pair within {bases(options.window)} the chance of being an enhancer link.",
    ]
    if options.housekeeping:
        sentences.append(f"Housekeeping genes came from {file_name(options.housekeeping)}.")
    return " ".join(sentences)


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
    check=_tables,
    explain_score=explain_score,
    why_barred=reporting.why_barred,
    describe=describe,
    score_is_probability=True,
    benchmark_note="each pair is scored by a fit that never saw its chromosome.",
    borrows_competition=True,
    abc_measures=reporting.abc_measures,
)
