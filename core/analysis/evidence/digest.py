"""The last step of a run: what the evidence says about the links, as tables of the results folder."""

from collections.abc import Iterator

import pandas as pd

from cislink.core.analysis.comparison import ranking
from cislink.core.analysis.evidence import signals, support
from cislink.core.analysis.evidence.crispr_benchmark import scored_crispr
from cislink.core.analysis.evidence.eqtl_benchmark import is_fine_mapped, scored_eqtls
from cislink.core.analysis.factors.digest import factor_tables
from cislink.core.inputs.eqtls import true_eqtls
from cislink.core.inputs.evidence import Evidence
from cislink.core.ledger import Ledger
from cislink.core.settings import EvidenceSettings
from cislink.core.study.study import Study
from cislink.core.workers import Workers


def digest(
    study: Study, evidence: Evidence, settings: EvidenceSettings, ledger: Ledger, workers: Workers
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each table with its name. All are too slow to make on a page, or need files outside the folder."""
    tables, results = dict(evidence.tables), ranking.rivals(study)
    if settings.crispr:
        tables["benchmark"] = scored_crispr(study, tables["crispr"], settings.crispr.sample, ledger)
    if settings.eqtl:
        eqtls = tables["eqtl"]
        samples = [settings.eqtl.sample] if settings.eqtl.sample else list(eqtls.get("sample", pd.Series()).unique())
        tables["eqtl"] = true_eqtls(eqtls)
        tables["eqtl_support"] = support.eqtl_support(study, tables["eqtl"], samples)
        if is_fine_mapped(eqtls):
            tables["eqtl_benchmark"] = scored_eqtls(study, eqtls, settings.eqtl.sample, ledger)
    if settings.sequence or settings.factors:
        sequence = settings.sequence.file if settings.sequence else None
        tables |= factor_tables(study, evidence, sequence, ledger, workers)
    yield from ((f"evidence.{name}", table) for name, table in tables.items())
    if settings.conservation and results:
        for result, table in zip(results, signals.conservation_of(results, settings.conservation.file), strict=True):
            yield result.table_name("conservation"), table
    for result in results:
        if settings.signals:
            yield result.table_name("signal"), signals.signal_profiles(result, settings.signals)
        if (reserve := ranking.reserve(result, study)) is not None:
            yield result.table_name("reserve"), reserve
