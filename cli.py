"""The command line: options in, one engine call, result out.

Each command imports what it needs when it runs, so that `--help` answers at once.
"""

from __future__ import annotations

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cislink.core.errors import InputError
from cislink.core.version import VERSION

if TYPE_CHECKING:
    from cislink.core.workers import Workers

commands = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The study file.")]
Results = Annotated[Path, typer.Argument(metavar="RESULTS", help="A results folder.")]
EachSample = Annotated[str | None, typer.Option(help="One sample or group. Default: each sample in turn.")]
OneMethod = Annotated[str | None, typer.Option(help="Whose links to use. Default: the study's first.")]
OutFile = Annotated[Path, typer.Option("--out", metavar="FILE", help="The file to write.")]
Genome = Annotated[str | None, typer.Option(help="The file's genome build, if it is not the study's.")]
Chain = Annotated[Path | None, typer.Option(metavar="FILE", help="A chain file that lifts it to the study's.")]
Perturbed = Annotated[str | None, typer.Option(help="The study's name for the experiment's cell type.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="How many workers. Default: one a core, up to 8.")]

Cache = Annotated[bool, typer.Option(help="Keep costly steps in your cache folder, for the next run.")]


@contextmanager
def _workers(jobs: int | None = None, scheduler: str | None = None, cache: bool = False) -> Iterator[Workers]:
    """Workers whose steps show as progress bars on standard error."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

    from cislink.core.step_cache import StepCache
    from cislink.core.workers import Workers

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    console, tasks = Console(stderr=True), dict[str, TaskID]()
    with Progress(*columns, console=console, disable=not console.is_terminal) as bars:

        def show(step: str, done: int, total: int) -> None:
            if step not in tasks:
                tasks[step] = bars.add_task(step)
            bars.update(tasks[step], completed=done, total=total)

        yield Workers(jobs, show, scheduler, StepCache() if cache else None)


def _say(lines: Iterable[str], err: bool = False) -> None:
    for line in lines:
        typer.echo("".join(mark if mark.isprintable() else " " for mark in line), err=err)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"cislink {VERSION}")
        raise typer.Exit


@commands.callback()
def _cislink(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Predict which genes each enhancer and silencer regulates, and see the evidence."""


@commands.command()
def serve(
    results: Annotated[list[Path] | None, typer.Argument(help="Results folders. Default: the simulated demo.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 8050,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    browser: Annotated[bool, typer.Option(help="Open the dashboard in a browser.")] = False,
) -> None:
    """Serve the dashboard."""
    from cislink import app

    app.serve(results or [], host, port, browser)


@commands.command()
def run(
    study: StudyFile,
    out: Annotated[Path, typer.Option(metavar="RESULTS", help="The results folder to write.")] = Path("results"),
    jobs: Jobs = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster.")] = None,
    cache: Cache = True,
) -> None:
    """Predict links, and write a results folder."""
    from cislink.core.allocator import reuse_freed
    from cislink.core.commands.summary import describe_study
    from cislink.core.pipeline import run_study

    reuse_freed()
    with _workers(jobs, scheduler, cache) as workers:
        results = run_study(study, out, workers)
    _say([*describe_study(results), f"Explore it with: cislink serve {out}"])


@commands.command()
def check(study: StudyFile, jobs: Jobs = None, cache: Cache = True) -> None:
    """Check the inputs and say what matched, without predicting."""
    from cislink.core.commands.summary import describe_accounts
    from cislink.core.pipeline import check_study

    with _workers(jobs, cache=cache) as workers:
        methods, ledger = check_study(study, workers)
    notes = [f"Note: {notice}" for notice in ledger.notices]
    _say([*describe_accounts(ledger.accounts), *notes, f"Ready to run: {', '.join(methods)}"])


@commands.command()
def export(
    results: Results,
    out: OutFile,
    method: Annotated[str | None, typer.Option(help="Default: the study's first.")] = None,
    sample: Annotated[str | None, typer.Option(help="Only the active links of this sample or group.")] = None,
    all_pairs: Annotated[bool, typer.Option("--all", help="Every scored pair, not only the links.")] = False,
    layout: Annotated[str | None, typer.Option(metavar="abc|ivea", help="Use that program's own columns.")] = None,
) -> None:
    """Write links as .tsv, .parquet, .bedpe, .interact or .graphml."""
    from cislink.core.commands.export import export_links
    from cislink.core.study.study import Study

    _say([f"Wrote {export_links(Study(results), method, sample, all_pairs, out, layout):,} rows to {out}"])


@commands.command()
def specific(results: Results, out: OutFile, sample: EachSample = None, method: OneMethod = None) -> None:
    """Rank the genes that are particular to each sample, by their links and their expression."""
    from cislink.core.commands.identity import write_specific
    from cislink.core.study.study import Study

    _say(write_specific(Study(results), method, sample, out))


@commands.command()
def factors(results: Results, out: OutFile, sample: EachSample = None) -> None:
    """Rank each sample's transcription factors, by their sites' accessibility and their own expression."""
    from cislink.core.commands.identity import write_factors
    from cislink.core.study.study import Study

    _say(write_factors(Study(results), sample, out))


@commands.command()
def targets(
    results: Results,
    out: OutFile,
    sample: Annotated[str | None, typer.Option(help="Only this sample's or group's active links.")] = None,
    factor: Annotated[str | None, typer.Option(help="Default: those that stand out in the sample.")] = None,
    gene: Annotated[str | None, typer.Option(help="Only this gene, with all its factors.")] = None,
    method: OneMethod = None,
) -> None:
    """Write each path from a factor through an element to a gene, as .tsv or .graphml."""
    from cislink.core.commands.identity import write_targets
    from cislink.core.study.study import Study

    _say(write_targets(Study(results), method, sample, factor, gene, out))


@commands.command()
def explain(
    results: Results,
    region: Annotated[str, typer.Argument(metavar="REGION", help="An element, or a position inside one.")],
    gene: Annotated[str, typer.Argument(metavar="GENE", help="A symbol or identifier.")],
    sample: Annotated[str | None, typer.Option(help="A sample or group. Default: where the pair is strongest.")] = None,
) -> None:
    """Say why an element and a gene are, or are not, a link."""
    from cislink.core.analysis.explain import explanation_lines
    from cislink.core.study.study import Study

    _say(explanation_lines(Study(results), region, gene, sample))


@commands.command()
def report(
    results: Results,
    out: OutFile,
    locus: Annotated[str | None, typer.Option(metavar="Q", help="A gene or region. Default: the whole study.")] = None,
    method: Annotated[str | None, typer.Option(help="Default: the study's first.")] = None,
    sample: Annotated[str | None, typer.Option(help="Light the active links of this sample or group.")] = None,
) -> None:
    """Write one HTML file with figures, methods and citations, which opens offline."""
    from cislink.components.report import write_report
    from cislink.core.commands.outputs import refuse_overwriting_inputs
    from cislink.core.study.study import Study

    refuse_overwriting_inputs(out, results)
    write_report(Study(results), out, locus, method, sample)
    _say([f"Wrote {out}"])


@commands.command()
def contrast(
    results: Results,
    test: Annotated[str, typer.Option(metavar="A", help="A sample, group or other value; or several, with commas.")],
    control: Annotated[str, typer.Option(metavar="B", help="What it is compared with.")],
    out: OutFile,
    by: Annotated[str | None, typer.Option(metavar="COLUMN", help="Default: the column that has A and B.")] = None,
    covariate: Annotated[list[str] | None, typer.Option(metavar="C ...", help="Columns to allow for.")] = None,
    more: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    without: Annotated[str, typer.Option(metavar="S,...", help="Samples or replicates to leave out.")] = "",
    table: Annotated[str, typer.Option(metavar="links|elements|genes|factors", help="Which one.")] = "links",
    fdr: Annotated[float, typer.Option(help="The false discovery rate of what is called changed.")] = 0.05,
    method: OneMethod = None,
) -> None:
    """Test what changes between two conditions. Write a table as .tsv, or a report as .html."""
    from cislink.core.analysis.contrast.contrast import Contrast
    from cislink.core.analysis.contrast.description import summary_lines
    from cislink.core.analysis.contrast.design import design_of
    from cislink.core.analysis.links import Links
    from cislink.core.commands.table_files import require_table_file, write_table
    from cislink.core.study.study import Study

    if more and not covariate:  # `more` catches the rest of `--covariate donor sex`
        raise InputError(f"Nothing reads '{more[0]}'. Join the samples of one side with commas.")
    study = Study(results)
    design = design_of(study, test, control, by, [*(covariate or []), *(more or [])], without)
    changes = Contrast(study, design, Links(study.method(method)), fdr)
    if out.suffix.lower() in (".html", ".htm"):
        from cislink.components.report import write_contrast_report

        write_contrast_report(changes, out)
        _say([*summary_lines(changes), f"Wrote {out}"])
    else:
        require_table_file(study, out)
        _say([*summary_lines(changes), write_table(study, changes.table(table), out)])


@commands.command()
def domains(
    map: Annotated[str, typer.Argument(metavar="MAP", help="A .hic, .cool or .mcool file, a text dump, or a URL.")],
    out: OutFile,
    more: Annotated[list[int] | None, typer.Argument(hidden=True, metavar="")] = None,
    resolution: Annotated[list[int] | None, typer.Option(metavar="N ...", help="Default: 5 to 100 kb.")] = None,
    normalization: Annotated[str | None, typer.Option(help="Default: SCALE, KR or weight, as the map has.")] = None,
    chrom: Annotated[str | None, typer.Option(help="Only this chromosome; or the one that a dump holds.")] = None,
    jobs: Jobs = None,
) -> None:
    """Call contact domains with Arrowhead, and write them in Juicer's BEDPE layout."""
    from cislink.core.commands.outputs import refuse_overwriting_inputs
    from cislink.core.io.writers.domains import write_domains
    from cislink.core.ledger import Ledger
    from cislink.core.methods.domains.calling import call_domains

    refuse_overwriting_inputs(out, Path(map))
    ledger, source = Ledger(), map if "://" in map else Path(map)
    with _workers(jobs) as workers:  # `more` catches the rest of `--resolution 5000 10000`
        calls = call_domains(source, [*(resolution or []), *(more or [])], normalization, chrom, workers, ledger)
    write_domains(calls, out)
    _say([*(f"Note: {notice}" for notice in ledger.notices), f"Wrote {len(calls):,} domains to {out}"])


@commands.command()
def refit_states(
    accessibility: Annotated[list[Path], typer.Option(metavar="FILE", help="A sample's ATAC or DNase peaks.")],
    tf_peaks: Annotated[list[Path], typer.Option(metavar="PATH", help="Its TF peaks: a file, or a folder of them.")],
    out: OutFile,
    elements: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: the merged TF peaks.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Fit the model of element states to TF ChIP-seq peaks. Repeat the first two options for more samples."""
    from cislink.core.commands.outputs import refuse_overwriting_inputs
    from cislink.core.io.state_model import write_state_model
    from cislink.core.methods.refit import refit_state_model, tf_files_by_sample

    refuse_overwriting_inputs(out, *accessibility, *tf_peaks, elements)
    model = refit_state_model(accessibility, tf_files_by_sample(tf_peaks, len(accessibility)), elements, seed)
    write_state_model(model, out)
    _say([f"Wrote {out}: slope {model.slope:.4g}, intercept {model.intercept:.4g}, ten-fold AUROC {model.auroc:.3f}"])


@commands.command()
def refit_learned(
    study: StudyFile,
    crispr: Annotated[Path, typer.Option(metavar="FILE", help="CRISPR pairs of one of the study's cell types.")],
    out: OutFile,
    genome: Genome = None,
    chain: Chain = None,
    sample: Perturbed = None,
    housekeeping: Annotated[Path | None, typer.Option(metavar="FILE", help="A list of housekeeping genes.")] = None,
) -> None:
    """Fit the learned model to CRISPR results."""
    from cislink.core.commands import learned_refit
    from cislink.core.settings import ExperimentSource

    source = ExperimentSource.model_construct(file=crispr, genome=genome, chain=chain, sample=sample)
    with _workers() as workers:
        lines = learned_refit.refit_learned(study, source, out, workers, housekeeping)
    _say(lines)


@commands.command()
def benchmark(
    results: Results,
    out: OutFile,
    crispr: Annotated[Path | None, typer.Option(metavar="FILE", help="CRISPR pairs. Default: the study's.")] = None,
    eqtl: Annotated[Path | None, typer.Option(metavar="FILE", help="Fine-mapped eQTLs, in their place.")] = None,
    genome: Genome = None,
    chain: Chain = None,
    sample: Perturbed = None,
    by_gene: Annotated[bool, typer.Option("--by-gene", help="Resample whole genes, not single pairs.")] = False,
) -> None:
    """Measure each method, and distance alone, against CRISPR results or fine-mapped eQTLs."""
    from cislink.core.commands.evidence import write_benchmark
    from cislink.core.study.study import Study

    _say(write_benchmark(Study(results), out, crispr, eqtl, genome, chain, sample, by_gene))


@commands.command()
def variants(
    results: Results,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Positions, rsIDs, BED, VCF, GWAS Catalog or GTEx.")],
    out: OutFile,
    genome: Genome = None,
    chain: Chain = None,
    weights: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of probabilities, by name or number; or 'equal'.")
    ] = None,
    table: Annotated[str, typer.Option(metavar="variants|genes|cell-types|gene-sets", help="Which one.")] = "variants",
    trait: Annotated[str | None, typer.Option(help="Only this trait, or those that contain these words.")] = None,
    method: Annotated[str | None, typer.Option(help="Default: each in turn.")] = None,
    sample: Annotated[str | None, typer.Option(help="Only the active links of this sample or group.")] = None,
) -> None:
    """Rank the genes that variants may act on, in each sample."""
    from cislink.core.commands.evidence import write_variants
    from cislink.core.settings import VariantSource
    from cislink.core.study.study import Study

    source = VariantSource.model_construct(file=file, genome=genome, chain=chain, weights=weights)
    _say(write_variants(Study(results), out, source, table, trait, method, sample))


@commands.command()
def example(
    name: Annotated[str, typer.Argument(metavar="blood|k562|k562-chr22", help="Which study.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to fill.")],
) -> None:
    """Download a real study's inputs, check them, and write its study file."""
    from cislink.core import examples

    chosen = examples.example(name)
    _say(chosen.describe())
    with _workers() as workers:
        study = examples.download(chosen, out, workers)
    _say([f"Run it with: cislink run {study} --out {out / 'results'}"])


@commands.command()
def simulate(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    preset: Annotated[str, typer.Option(metavar="demo|paper")] = "demo",
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Write simulated input files with planted links, and their study file."""
    from cislink.core.simulate import recipe, study_files

    with _workers() as workers:
        study = study_files.simulate(recipe.preset(preset), seed, out, workers)
    _say([f"Wrote a simulated study. Run it with: cislink run {study} --out {out / 'results'}"])


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # into a file, Windows writes a code page that lacks most signs
    try:
        commands(prog_name="cislink")
    except (InputError, OSError) as error:  # the latter names its file and cause too
        _say([f"Error: {error}"], err=True)
        raise SystemExit(2) from None
