"""The benchmark and the variant table written to a file, with a few lines that say what they hold."""

from pathlib import Path

import pandas as pd

from cislink.core.analysis.evidence.benchmark import benchmark
from cislink.core.analysis.evidence.variants import read_list, variant_table
from cislink.core.commands.export import labelled
from cislink.core.commands.outputs import refuse_overwriting_inputs
from cislink.core.commands.summary import counted, describe_accounts
from cislink.core.errors import InputError
from cislink.core.io.writers.plain import write_tsv
from cislink.core.ledger import Ledger
from cislink.core.settings import CrisprSource, Source
from cislink.core.study.study import Study


def _require_files(study: Study, out: Path, *inputs: Path | None) -> None:
    if not out.name.removesuffix(".gz").lower().endswith((".tsv", ".txt")):
        raise InputError(f"{out}: will be tab-separated text, so its name must end in .tsv or .tsv.gz.")
    for path in filter(None, inputs):
        if not path.is_file():
            raise InputError(f"{path}: there is no such file.")
    refuse_overwriting_inputs(out, study.folder, *inputs)


def _write(study: Study, out: Path, table: pd.DataFrame, ledger: Ledger, findings: list[str]) -> list[str]:
    write_tsv(out, labelled(table, study))
    notes = [f"Note: {notice}" for notice in ledger.notices]
    return [*describe_accounts(ledger.accounts), *notes, *findings, f"Wrote {counted(len(table), 'row')} to {out}"]


def write_benchmark(
    study: Study,
    out: Path,
    crispr: Path | None,
    genome: str | None,
    chain: Path | None,
    sample: str | None,
    by_gene: bool,
) -> list[str]:
    _require_files(study, out, crispr, chain)
    if crispr is None and (genome or chain or sample):
        raise InputError("Nothing reads --genome, --chain or --sample without --crispr.")
    ledger = Ledger()
    source = CrisprSource(file=crispr, genome=genome, chain=chain, sample=sample or None) if crispr else None
    table = benchmark(study, source, ledger).table(by_gene)
    if source is None:
        ledger.accounts = [account for account in study.record.accounts if account.what.startswith("CRISPR")]
    findings = [
        f"{row.method}: AUPRC {row.auprc:.3f} ({row.lower:.3f} to {row.upper:.3f})" for row in table.itertuples()
    ]
    return _write(study, out, table, ledger, findings)


def write_variants(
    study: Study,
    out: Path,
    file: Path,
    genome: str | None,
    chain: Path | None,
    trait: str | None,
    method: str | None,
    sample: str | None,
) -> list[str]:
    _require_files(study, out, file, chain)
    ledger = Ledger()
    variants = read_list(study, Source(file=file, genome=genome, chain=chain), ledger).of_trait(trait)
    table = variant_table(study, variants, method, sample)
    findings = [
        f"{name}: {rows['variant'][rows['gene'].notna()].nunique():,} of {rows['variant'].nunique():,} variants "
        f"linked to {counted(rows['gene'].nunique(), 'gene')}"
        for name, rows in table[table["method"] != ""].groupby("method", sort=False)
    ]
    return _write(study, out, table, ledger, findings)
