"""The benchmark and the variant table written to a file, with a few lines that say what they hold."""

from pathlib import Path

import pandas as pd

from cislink.core.analysis.evidence.benchmark import benchmark
from cislink.core.analysis.evidence.cell_types import ENRICHED_Q, enriched_samples
from cislink.core.analysis.evidence.variant_lists import read_list
from cislink.core.analysis.evidence.variants import variant_table
from cislink.core.commands.summary import describe_accounts
from cislink.core.commands.table_files import require_table_file, write_table
from cislink.core.errors import InputError, listed
from cislink.core.inputs.variants import VariantList
from cislink.core.ledger import Ledger
from cislink.core.numbers import counted, decimal
from cislink.core.settings import VariantSource
from cislink.core.study.study import Study


def _require_files(study: Study, out: Path, *inputs: Path | None) -> None:
    for path in filter(None, inputs):
        if not path.is_file():
            raise InputError(f"{path}: there is no such file.")
    require_table_file(study, out, *inputs)


def _write(study: Study, out: Path, table: pd.DataFrame, ledger: Ledger, findings: list[str]) -> list[str]:
    notes = [f"Note: {notice}" for notice in ledger.notices]
    return [*describe_accounts(ledger.accounts), *notes, *findings, write_table(study, table, out)]


def write_benchmark(
    study: Study,
    out: Path,
    crispr: Path | None,
    eqtl: Path | None,
    genome: str | None,
    chain: Path | None,
    sample: str | None,
    by_gene: bool,
) -> list[str]:
    _require_files(study, out, crispr, eqtl, chain)
    ledger = Ledger()
    tested = benchmark(study, crispr, eqtl, genome, chain, sample, ledger)
    table = tested.table(by_gene)
    findings = [
        f"{row.method}: {tested.area_name} {row.auprc:.3f} ({row.lower:.3f} to {row.upper:.3f})"
        for row in table.itertuples()
    ]
    return _write(study, out, table, ledger, findings)


def _describe_list(variants: VariantList) -> list[str]:
    loci = variants.count_loci()
    size = f"{counted(variants.count_placed(), 'variant')} placed, at {loci:,} {'locus' if loci == 1 else 'loci'}."
    choice = " --weights chooses another column, or 'equal'." if variants.weight_choices else ""
    return [line for line in (variants.build_statement, variants.weight_statement + choice, size) if line]


def _describe_cell_types(table: pd.DataFrame) -> str:
    enriched = table.set_index("sample").loc[enriched_samples(table)]
    named = [f"{row.Index} ({decimal(row.fold)}-fold, q = {decimal(row.q_value)})" for row in enriched.itertuples()]
    return f"Cell types enriched at q ≤ {ENRICHED_Q}: {listed(named)}."


def write_variants(
    study: Study,
    out: Path,
    source: VariantSource,
    table: str,
    trait: str | None,
    method: str | None,
    sample: str | None,
) -> list[str]:
    _require_files(study, out, source.file, source.chain)
    ledger = Ledger()
    variants = read_list(study, source, ledger).of_trait(trait)
    rows = variant_table(study, variants, table, method, sample)
    findings = [*_describe_list(variants), _describe_cell_types(variant_table(study, variants, "cell-types", method))]
    if table == "variants":
        for name, of_method in rows[rows["method"] != ""].groupby("method", sort=False):
            linked = of_method[of_method["status"] == "linked"]
            findings.append(
                f"{name}: {linked['variant'].nunique():,} of {of_method['variant'].nunique():,} variants linked to "
                f"{counted(linked['gene'].nunique(), 'gene')}"
            )
    return _write(study, out, rows, ledger, findings)
