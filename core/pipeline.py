"""From a study file to a results folder."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from cislink.core.allocator import release_freed
from cislink.core.analysis.evidence.digest import digest
from cislink.core.genomes import fetched_notice
from cislink.core.inputs.crispr import of_one_cell_type
from cislink.core.inputs.evidence import Evidence, load_evidence
from cislink.core.inputs.same_build import require_tested_elements
from cislink.core.intervals import COORDINATES, chromosomes_of
from cislink.core.io.checksum import checksum
from cislink.core.io.text.files import require_whole
from cislink.core.ledger import Ledger
from cislink.core.methods import imports
from cislink.core.methods.context import Context
from cislink.core.methods.plan import PlannedMethod, allowed_by_files, plan_methods
from cislink.core.methods.registry import METHOD_NAMES
from cislink.core.settings import recorded_name
from cislink.core.study import landscape, write
from cislink.core.study.folder import staged
from cislink.core.study.manifest import MethodEntry, new_manifest, table_sizes, write_manifest
from cislink.core.study.study import Study
from cislink.core.study.tables import write_table
from cislink.core.study.tracks import track_tables
from cislink.core.study.write_samples import shared_elements, write_samples
from cislink.core.study_file import StudyFile, StudySource
from cislink.core.workers import Workers


def _prepare(toml: StudySource, workers: Workers) -> tuple[StudyFile, list[PlannedMethod], Context]:
    study = StudyFile(toml, METHOD_NAMES, workers.progress)
    context = Context(study.settings, workers)
    plan = allowed_by_files(study, plan_methods(study), context.ledger)
    # Where the study file names no build, all that follows goes by the one that the genes show.
    study.settings = context.settings = study.settings.model_copy(update={"genome": context.genes.genome})
    if fetched := fetched_notice(study.settings.genome, _named_files(study, plan)):
        context.ledger.notice(fetched)
    return study, plan, context


def _named_files(study: StudyFile, plan: list[PlannedMethod]) -> set[Path]:
    tables = [study.settings, *(planned.options for planned in plan)]
    return {path for table in tables for path in table.input_files()}


def _read_quick_inputs(context: Context) -> None:
    """These fail in a moment where they are wrong, so they come before the slow ones."""
    _ = context.genes, context.sample_sheet, context.maps, context.state_model


def _check_screen(context: Context, evidence: Evidence) -> None:
    """What a run asks of the CRISPR pairs when it benchmarks the methods."""
    source, samples = context.settings.evidence.crispr, list(context.samples)
    if source is None or not samples:
        return
    if source.sample and context.settings.imports:  # it may be one that only an import's file names
        samples.append(source.sample)
    crispr, elements = evidence.tables["crispr"], shared_elements(context)
    tested, _ = of_one_cell_type(crispr[crispr["chrom"].isin(chromosomes_of(elements))], samples, source.sample)
    require_tested_elements(source.file, tested, elements)


def check_study(toml: StudySource, workers: Workers) -> tuple[list[str], Ledger]:
    """Reads and matches every input without predicting. Returns the methods that would run, and the counts."""
    study, plan, context = _prepare(toml, workers)
    _read_quick_inputs(context)
    evidence = load_evidence(context.settings, context.genes, context.ledger)
    context.read_samples()
    _check_screen(context, evidence)
    for _ in track_tables(context):  # each is read as it is asked for, and not kept
        pass
    if context.settings.domains.files:  # calling them would take as long as a run
        _ = context.domains
    for planned in plan:
        if planned.method.check:
            planned.method.check(context, planned.options)
    workers.here(require_whole, sorted(_named_files(study, plan)))  # some are read only by the run
    return [planned.name for planned in plan], context.ledger


def _checksums(study: StudyFile, plan: list[PlannedMethod], context: Context) -> list[dict[str, Any]]:
    paths = sorted(_named_files(study, plan) | context.ledger.files)
    sums = context.workers.here(checksum, paths)
    return [{"file": recorded_name(path, study.folder), **summed} for path, summed in zip(paths, sums, strict=True)]


def _recorded_settings(study: StudyFile, plan: list[PlannedMethod]) -> dict[str, Any]:
    """Only its method knows which keys of a [[runs]] are files, whose folders must not be recorded."""
    options = {planned.name: study.record(planned.options) for planned in plan}
    again = [
        {key: options[given["name"]].get(key, value) for key, value in given.items()} for given in study.settings.runs
    ]
    return study.record(study.settings) | {"runs": again}


def _run_methods(
    folder: Path, study: StudyFile, plan: list[PlannedMethod], context: Context
) -> tuple[list[MethodEntry], list[pd.DataFrame]]:
    """Writes each method's tables. Returns their entries in the manifest, and their elements."""
    entries, element_sets = [], []
    for number, planned in enumerate(plan, 1):
        prediction = planned.method.predict(context, planned.options)
        entries.append(write.write_result(folder, number, planned, prediction, context, study.record(planned.options)))
        element_sets.append(context.panel.elements if prediction.elements is None else prediction.elements)
        del prediction  # or it would stay in memory beside the next
        release_freed()
    return entries, element_sets


def _covered_lengths(context: Context, plan: list[PlannedMethod], element_sets: list[pd.DataFrame]) -> dict[str, int]:
    """An import may span the genome, and that does not make the study cover it."""
    predicted = [elements for elements, planned in zip(element_sets, plan, strict=True) if planned.kind != imports.KIND]
    ends = [elements.groupby("chrom", observed=True)["end"].max() for elements in predicted or element_sets]
    return landscape.chromosome_lengths(context, pd.concat([end.reset_index() for end in ends]))


def run_study(toml: StudySource, out: Path, workers: Workers) -> Study:
    study, plan, context = _prepare(toml, workers)
    with staged(out) as folder:
        _read_quick_inputs(context)
        evidence = load_evidence(study.settings, context.genes, context.ledger)
        context.read_samples()
        for name, table in track_tables(context):
            write_table(folder, name, table)
        with workers.meanwhile(partial(write_samples, folder, context)):
            methods, element_sets = _run_methods(folder, study, plan, context)
        lengths = _covered_lengths(context, plan, element_sets)
        paired = context.panel.elements if study.settings.has_panel else element_sets[0]
        landscape.write_domains(folder, context, paired[COORDINATES], lengths)
        maps = landscape.write_maps(folder, context, list(lengths))
        workers.progress("Writing results", 0, 1)
        write_table(folder, "genes", context.genes.table)
        manifest = new_manifest(
            settings=_recorded_settings(study, plan),
            inputs=_checksums(study, plan, context),
            tss_rule=context.genes.tss_rule,
            state_model=context.state_model if study.settings.has_panel else None,
            chromosomes=lengths,
            maps=maps,
            methods=methods,
            files=table_sizes(folder),
        )
        for name, table in digest(Study(folder, manifest), evidence, study.settings.evidence, context.ledger, workers):
            write_table(folder, name, table)
        manifest.accounts, manifest.notices = context.ledger.accounts, context.ledger.notices
        manifest.files = table_sizes(folder)
        write_manifest(folder, manifest)
        workers.progress("Writing results", 1, 1)
    return Study(out)
