"""Refitting the learned model from a study file and a file of CRISPR pairs."""

from pathlib import Path

import pandas as pd

from cislink.core.analysis.evidence.precision_recall import auprc
from cislink.core.commands.outputs import refuse_overwriting_inputs
from cislink.core.errors import InputError, listed
from cislink.core.inputs.crispr import load_crispr, of_one_cell_type
from cislink.core.inputs.placing import with_chain
from cislink.core.inputs.study_samples import Sample
from cislink.core.io.learned_model import LearnedModel, write_learned_model
from cislink.core.methods.cells.learned import LearnedOptions
from cislink.core.methods.cells.learned_fit import fit_model, training_pairs
from cislink.core.methods.cells.learned_inputs import other_samples
from cislink.core.methods.context import Context
from cislink.core.methods.registry import METHOD_NAMES
from cislink.core.settings import ExperimentSource
from cislink.core.study_file import StudyFile
from cislink.core.workers import Workers


def _perturbed(context: Context, crispr: pd.DataFrame, source: ExperimentSource) -> tuple[Sample, pd.DataFrame]:
    """The sample that the pairs were measured in, and its pairs."""
    pairs, name = of_one_cell_type(crispr, list(context.samples), source.sample)
    if name not in context.samples:
        raise InputError(
            f"{source.file}: it is not clear which of the study's samples ({listed(context.samples)}) was "
            f"perturbed; the file names {listed(filter(None, crispr['cell_type'].unique()))}. Name it as the sample."
        )
    return context.samples[name], pairs.reset_index(drop=True)


def refit_learned(
    toml: Path, source: ExperimentSource, out: Path, workers: Workers, housekeeping: Path | None = None
) -> list[str]:
    """Writes the model to `out`, and returns lines that describe it. `housekeeping` replaces the study's own list."""
    study = StudyFile(toml, METHOD_NAMES)
    if not study.settings.has_samples:
        raise study.fault("the learned model is fitted on a cell type, so add one under [[cells]]")
    # The model that the study names may be the very file that is about to be made.
    table = study.method_tables.get("learned", {})
    given = {key: value for key, value in table.items() if key != "model"} if isinstance(table, dict) else table
    options = study.method_options(LearnedOptions, given, "learned")
    options = options.model_copy(update={"housekeeping": housekeeping or options.housekeeping})
    if out.suffix.lower() != ".json":  # which also spares the study's files that only a pattern or a sheet names
        raise InputError(f"{out}: a model is a JSON file. Give a name that ends in .json.")
    refuse_overwriting_inputs(out, toml, *source.input_files(), *study.settings.input_files(), *options.input_files())
    context = Context(study.settings, workers)
    genes = context.genes
    source = with_chain(source, genes.genome, study.settings.fetch)
    crispr = load_crispr(source, genes.genome, genes.table, genes.chromosomes.names, context.ledger)
    dropped = context.ledger.accounts[-1].dropped
    if crispr.empty:
        raise InputError(f"{source.file}: none of its pairs lies on the study's genes and chromosomes.")
    cell, tested = _perturbed(context, crispr, source)
    across = other_samples(context)
    pairs = training_pairs(context, cell, options, across, tested)
    model = fit_model(pairs, tested["regulated"].to_numpy(), across, auprc, f"{source.file.name} on {cell.name}")
    write_learned_model(model, out)
    unused = {
        "of another cell type": len(crispr) - len(tested),
        "on no element": len(tested) - pairs["tested"].nunique(),
    }
    return _described(model, dropped | unused)


def _described(model: LearnedModel, dropped: dict[str, int]) -> list[str]:
    return [
        f"{model.source}: {model.pairs:,} pairs, {model.regulated:,} regulated.",
        *(f"  Not fitted: {count:,} × {reason}" for reason, count in dropped.items() if count),
        "AUPRC with each chromosome left out in turn:",
        *(f"  {fit.auprc:.3f} on {name}" for name, fit in model.fits.items()),
    ]
