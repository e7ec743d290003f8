"""A logistic model of the chance that a pair is an enhancer link, fitted on CRISPR perturbations."""

from collections.abc import Callable
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from cislink.core.chromosomes import alias_key
from cislink.core.errors import InputError
from cislink.core.inputs.genes import match_genes
from cislink.core.io.learned_model import LearnedModel, read_gene_list, read_learned_model
from cislink.core.methods.base import Cutoff, Method, Prediction, Stored
from cislink.core.methods.cells import engine, reporting
from cislink.core.methods.cells.abc import AbcOptions
from cislink.core.methods.cells.activity import ActivityOptions, activity_tables
from cislink.core.methods.cells.learned_features import FEATURES, OPTIONAL, Learned, fit_name, with_features
from cislink.core.methods.cells.model import CellTables
from cislink.core.methods.cells.scoring import Recall
from cislink.core.methods.context import Context
from cislink.core.methods.prose import bases, file_name
from cislink.core.settings import CellSettings, InputFile, Settings, StudySettings

WEIGHTS = [f"weight.{name}" for name in ("intercept", *FEATURES)]
_STEPS = [0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
_TELLING = 0.25  # in log-odds


class LearnedOptions(Settings):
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
    context.ledger.count("Housekeeping genes", len(names), {"not in the annotation": names.drop(found[found >= 0])})
    return found >= 0


def feature_tables(context: Context, settings: CellSettings, options: LearnedOptions) -> CellTables:
    housekeeping = _housekeeping(context, options.housekeeping) if options.housekeeping else None
    given = activity_tables(context, settings, ActivityOptions())
    # A rank would give a closed element some activity, and distance alone could then make it a link.
    opened = given.elements[given.elements["accessibility"] > 0]
    if opened.empty:
        raise InputError(f"Cell {given.sample}: none of its elements has any accessibility. Check its files.")
    cell = with_features(replace(given, elements=opened), context.genes.table, housekeeping)
    dropped = {
        "has no accessibility": len(given.elements) - len(opened),
        "joined to a narrow peak under 500 bases away": len(opened) - len(cell.elements),
    }
    context.ledger.count(f"Elements of {cell.sample} for the learned model", len(given.elements), dropped)
    return cell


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


def _with_weights(cell: CellTables, chromosomes: pd.Series, model: LearnedModel) -> CellTables:
    """Each gene gets the richest fit that its features allow, made without its own chromosome."""
    fitted = [feature for feature, name in OPTIONAL.items() if any(name in fit for fit in model.fits)]
    known = cell.genes[fitted].notna().assign(chrom=chromosomes)
    weights, names = np.zeros((len(known), len(WEIGHTS))), np.empty(len(known), object)
    for rows in known.groupby(list(known), observed=True).indices.values():
        first = known.iloc[rows[0]]
        name = fit_name([feature for feature in fitted if first[feature]])
        names[rows] = name = name if name in model.fits else fit_name([])
        own = model.fits[name].left_out.get(alias_key(first["chrom"]), model.fits[name].weights)
        weights[rows] = [own.get(term, 0) for term in ("intercept", *FEATURES)]
    genes = cell.genes.assign(expression_rank=cell.genes["expression_rank"].clip(lower=model.least_expression))
    return replace(cell, genes=genes.assign(fit=names, **dict(zip(WEIGHTS, weights.T, strict=True))))


def _tables(context: Context, options: LearnedOptions) -> tuple[LearnedModel, list[CellTables]]:
    model, chromosomes = _load_model(options), context.genes.table["chrom"]
    cells = [feature_tables(context, cell, options) for cell in context.settings.cells]
    return model, [_with_weights(cell, chromosomes, model) for cell in cells]


def predict(context: Context, options: LearnedOptions) -> Prediction:
    model, cells = _tables(context, options)
    steps = sorted({*_STEPS, options.threshold})
    rule = Cutoff("score", "Chance of a link", "score", "at_least", options.threshold, steps)
    prediction = engine.predict(context, "the learned model", Learned(options), cells, rule)
    genes = prediction.tables["genes"]
    used = genes[genes["pairs"] > 0].groupby("sample", observed=True)["fit"]
    fits = {str(sample): names.value_counts().to_dict() for sample, names in used}
    for sample, counts in fits.items():
        which = " and ".join(f"on {name} for {count:,} genes" for name, count in counts.items())
        context.ledger.notice(f"{sample}: the learned model used its fit {which}.")
    summary = {"fits": fits, "source": model.source, "means": model.means}
    return replace(prediction, summary=prediction.summary | summary)


def explain_score(stored: Stored, pair: pd.DataFrame, calls: Callable[[pd.DataFrame], np.ndarray]) -> list[str]:
    genes, row = stored.table("genes"), pair.iloc[0]
    genes = genes[genes["gene_row"].to_numpy() == row["gene_row"]]
    gene = genes[genes["sample"] == row["sample"]].iloc[0]
    means = stored.summary["means"]
    pushes = pd.Series({name: gene[f"weight.{name}"] * (row[name] - means[name]) for name in means}).dropna()
    sentences = []
    for verb, strongest in ("raised", pushes.nlargest(3)), ("lowered", (-pushes).nlargest(3)):
        causes = [
            f"{FEATURES[name][int(row[name] > means[name])]} ({np.exp(push):.1f}-fold)"
            for name, push in strongest[strongest > _TELLING].items()
        ]
        if causes:
            sentences.append(f"Against an average pair of the CRISPR data, its odds are {verb} by {', '.join(causes)}.")
    return [*sentences, f"The fit is the one on {gene['fit']}."]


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


_RECALL = Recall(Learned, LearnedOptions)
METHOD = Method(
    title="Learned",
    about="The chance that silencing the element would lower the gene, from a small model fitted on CRISPR screens.",
    score_label="Chance of a link",
    options=LearnedOptions,
    lacks=engine.lacks_cells,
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
