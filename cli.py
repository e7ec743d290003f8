"""The command line: options in, one engine call, result out.

Each command imports what it needs when it runs, so that `--help` answers at once.
"""

from __future__ import annotations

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
OutFile = Annotated[Path, typer.Option("--out", metavar="FILE", help="The file to write.")]
Genome = Annotated[str | None, typer.Option(help="The file's genome build, if it is not the study's.")]
Chain = Annotated[Path | None, typer.Option(metavar="FILE", help="A chain file that lifts it to the study's.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="How many workers. Default: one a core, up to 8.")]


@contextmanager
def _workers(jobs: int | None = None) -> Iterator[Workers]:
    """Workers whose steps show as progress bars on standard error."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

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

        yield Workers(jobs, show)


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
) -> None:
    """Predict links, and write a results folder."""
    from cislink.core.analysis.summary import describe_study
    from cislink.core.pipeline import run_study

    with _workers(jobs) as workers:
        results = run_study(study, out, workers)
    _say([*describe_study(results), f"Explore it with: cislink serve {out}"])


@commands.command()
def check(study: StudyFile, jobs: Jobs = None) -> None:
    """Check the inputs and say what matched, without predicting."""
    from cislink.core.analysis.summary import describe_accounts
    from cislink.core.pipeline import check_study

    with _workers(jobs) as workers:
        methods, ledger = check_study(study, workers)
    notes = [f"Note: {notice}" for notice in ledger.notices]
    _say([*describe_accounts(ledger.accounts), *notes, f"Ready to run: {', '.join(methods)}"])


@commands.command()
def export(
    results: Results,
    out: OutFile,
    method: Annotated[str | None, typer.Option(help="Default: the study's first.")] = None,
    sample: Annotated[str | None, typer.Option(help="Only this sample's active links.")] = None,
    all_pairs: Annotated[bool, typer.Option("--all", help="Every scored pair, not only the links.")] = False,
) -> None:
    """Write links as .tsv, .parquet, .bedpe, .interact or .graphml."""
    from cislink.core.analysis.export import export_links
    from cislink.core.study.study import Study

    _say([f"Wrote {export_links(Study(results), method, sample, all_pairs, out):,} rows to {out}"])


@commands.command()
def benchmark(
    results: Results,
    out: OutFile,
    crispr: Annotated[Path | None, typer.Option(metavar="FILE", help="CRISPR pairs. Default: the study's.")] = None,
    genome: Genome = None,
    chain: Chain = None,
    sample: Annotated[str | None, typer.Option(help="The study's name for the perturbed cell type.")] = None,
    by_gene: Annotated[bool, typer.Option("--by-gene", help="Resample whole genes, not single pairs.")] = False,
) -> None:
    """Measure each method, and distance alone, against CRISPR results."""
    from cislink.core.analysis.evidence_files import write_benchmark
    from cislink.core.study.study import Study

    _say(write_benchmark(Study(results), out, crispr, genome, chain, sample, by_gene))


@commands.command()
def variants(
    results: Results,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Positions, rsIDs, BED, VCF, GWAS Catalog or GTEx.")],
    out: OutFile,
    genome: Genome = None,
    chain: Chain = None,
    trait: Annotated[str | None, typer.Option(help="Only this trait, or those that contain these words.")] = None,
    method: Annotated[str | None, typer.Option(help="Default: each in turn.")] = None,
    sample: Annotated[str | None, typer.Option(help="Only this sample's active links.")] = None,
) -> None:
    """Rank the genes that variants may act on, in each sample."""
    from cislink.core.analysis.evidence_files import write_variants
    from cislink.core.study.study import Study

    _say(write_variants(Study(results), out, file, genome, chain, trait, method, sample))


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
    try:
        commands(prog_name="cislink")
    except InputError as error:
        _say([f"Error: {error}"], err=True)
        raise SystemExit(2) from None
