"""Every method against CRISPR perturbations or fine-mapped eQTLs, always beside distance alone."""

from pathlib import Path

import pandas as pd

from cislink.core.analysis.evidence.crispr_benchmark import CrisprBenchmark, scored_crispr
from cislink.core.analysis.evidence.eqtl_benchmark import EqtlBenchmark, is_fine_mapped, scored_eqtls
from cislink.core.analysis.evidence.tested_pairs import Benchmark
from cislink.core.analysis.evidence.variant_lists import destination_in
from cislink.core.errors import InputError, listed
from cislink.core.inputs.crispr import load_crispr
from cislink.core.inputs.eqtls import load_eqtls
from cislink.core.inputs.placing import with_chain
from cislink.core.ledger import Account, Ledger
from cislink.core.settings import ExperimentSource
from cislink.core.study.study import Study


def accounts_of(study: Study, evidence: str) -> list[Account]:
    """What the run kept of its "CRISPR" or "eQTL" pairs."""
    return [account for account in study.record.accounts if account.what.startswith(evidence)]


def _require_positives(pairs: pd.DataFrame, path: Path, what: str, ledger: Ledger) -> None:
    if pairs["regulated"].any():
        return
    lost = [f"{count:,} × {reason}" for account in ledger.accounts for reason, count in account.dropped.items()]
    causes = f" ({'; '.join(lost)})" if lost else ""
    raise InputError(
        f"{path}: no {what} lies on the study's genes and chromosomes{causes}, so there is nothing to measure."
    )


def crispr_benchmark(
    study: Study, source: ExperimentSource | None = None, ledger: Ledger | None = None
) -> CrisprBenchmark:
    """Against a file of CRISPR pairs, or by default the study's own. `ledger` learns what was left out."""
    ledger = ledger or Ledger()
    if source is not None:
        source = with_chain(source, study.genome, study.settings.fetch)
        crispr = load_crispr(source, study.genome, study.genes, list(study.record.chromosomes), ledger)
        pairs = scored_crispr(study, crispr, source.sample, ledger)
    elif (stored := study.table("evidence.benchmark")) is not None:
        pairs = stored
        ledger.accounts += accounts_of(study, "CRISPR")
    else:
        raise InputError(f"{study.folder}: has no CRISPR pairs or fine-mapped eQTLs. Give --crispr or --eqtl a file.")
    _require_positives(pairs, source.file if source else study.folder, "regulated CRISPR pair", ledger)
    return CrisprBenchmark(study, pairs)


def eqtl_benchmark(study: Study, source: ExperimentSource | None = None, ledger: Ledger | None = None) -> EqtlBenchmark:
    """Against a file of fine-mapped eQTLs, or by default the study's own."""
    ledger = ledger or Ledger()
    if source is not None:
        eqtls = load_eqtls(source, destination_in(study), study.genes, ledger)
        if not is_fine_mapped(eqtls):
            raise InputError(
                f"{source.file}: needs a column 'pip' or 'is_egene'. Most significant eQTLs are only in linkage with "
                "the causal variant, so the benchmark takes fine-mapped ones."
            )
        pairs = scored_eqtls(study, eqtls, source.sample, ledger)
    elif (stored := study.table("evidence.eqtl_benchmark")) is not None:
        pairs = stored
        ledger.accounts += accounts_of(study, "eQTL")
    else:
        raise InputError(f"{study.folder}: has no fine-mapped eQTLs. Give a file with --eqtl.")
    _require_positives(pairs, source.file if source else study.folder, "usable eQTL", ledger)
    tested = EqtlBenchmark(study, pairs)
    if not tested.samples:
        ledger.notice("The eQTLs name no cell type of the study, so all its samples count. Name one as the sample.")
    for result in map(study.method, tested.left_out):
        ledger.notice(
            f"{result.name} is not benchmarked: the eQTLs are of {listed(tested.samples)}, and it has "
            f"{listed(result.samples)}. To judge one cell type alone, name it as the sample."
        )
    return tested


def benchmark(
    study: Study,
    crispr: Path | None = None,
    eqtl: Path | None = None,
    genome: str | None = None,
    chain: Path | None = None,
    sample: str | None = None,
    ledger: Ledger | None = None,
) -> Benchmark:
    """Its `table()` is that of `cislink benchmark`. With no file: the study's CRISPR pairs, or else its eQTLs."""
    if crispr and eqtl:
        raise InputError("Give CRISPR pairs or eQTLs, not both at once.")
    if file := crispr or eqtl:
        source = ExperimentSource.model_construct(file=file, genome=genome, chain=chain, sample=sample or None)
        return crispr_benchmark(study, source, ledger) if crispr else eqtl_benchmark(study, source, ledger)
    if genome or chain or sample:
        raise InputError("Nothing reads --genome, --chain or --sample without --crispr or --eqtl.")
    if "evidence.eqtl_benchmark" in study.tables and "evidence.benchmark" not in study.tables:
        return eqtl_benchmark(study, ledger=ledger)
    return crispr_benchmark(study, ledger=ledger)
