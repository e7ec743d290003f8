"""The calibrated method: rank correlation, called at an error rate measured with decoy genes, by distance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field
from scipy import sparse

from cislink.core.errors import InputError
from cislink.core.inputs.accessibility import single_precision_rows
from cislink.core.methods.base import Cutoff, Method, Prediction, Reason, Stored
from cislink.core.methods.context import Context
from cislink.core.methods.panel import passes, scope
from cislink.core.methods.panel.correlations import (
    BAND_EDGES,
    Correlations,
    Design,
    paired_correlations,
    rank_elements,
    rank_genes,
)
from cislink.core.methods.panel.covariates import covariate_matrix
from cislink.core.methods.panel.leave_out import Calls, robustness
from cislink.core.methods.prose import bases, series
from cislink.core.settings import Settings, StudySettings

_STEPS = [0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4]
_LEAST_SAMPLES = 6
_AMPLE_SAMPLES = 20
_ONE_CHROMOSOME = (
    "The calibrated method measures its error rate with genes from other chromosomes, and all the tested genes "
    "are on one. Give it expression and an annotation for the whole genome."
)


class Options(Settings):
    empirical_fdr: float = Field(0.1, gt=0, lt=1)
    covariates: list[str] = []
    numeric_covariates: list[str] = []


@dataclass(frozen=True)
class _Plan:
    design: Design
    reach: pd.DataFrame
    cannot_test: str | None


def _plan(context: Context, options: Options) -> _Plan:
    samples, sheet = context.panel.samples, context.settings.samples
    if (options.covariates or options.numeric_covariates) and not sheet:
        raise InputError("[calibrated] takes its covariates from the sample sheet. Name one with 'samples'.")
    paired = int(samples["tested"].sum())
    have = f"samples with both accessibility and expression, and this study has {paired}."
    if paired < _LEAST_SAMPLES:
        context.ledger.notice(too_few := f"The calibrated method needs {_LEAST_SAMPLES} {have} Add samples.")
        return _Plan(Design(np.empty((paired, 0))), scope.tested_genes(context), too_few)
    design = Design.of(covariate_matrix(samples, options.covariates, options.numeric_covariates, sheet))
    if design.freedom + 2 < _LEAST_SAMPLES:
        raise InputError(
            f"{sheet}: the covariates use up {paired - 2 - design.freedom} of the {paired} tested samples, which "
            "leaves too few. Use fewer, and list measurements such as age under 'numeric_covariates'."
        )
    if paired < _AMPLE_SAMPLES:
        context.ledger.notice(
            f"The calibrated method has little power below about {_AMPLE_SAMPLES} {have} "
            "Expect few links: with so few samples, chance correlations are as strong as real ones."
        )
    return _Plan(design, scope.tested_genes(context), None)


def _depths(context: Context) -> pd.DataFrame:
    """Each tested sample's total in both assays, over the mean. Ranks across samples would follow it."""
    panel = context.panel
    totals = {
        "accessibility": panel.accessibility.sum(axis=0)[panel.samples["tested"]],
        "expression": np.nansum(np.expm1(panel.expression), axis=0),
    }
    depths = pd.DataFrame(totals)
    return (depths / depths.mean()).where(depths > 0, 1)


def _accessibility(scores: sparse.csc_array | np.ndarray, samples: pd.DataFrame, depths: pd.DataFrame) -> Any:
    """Elements by tested samples at equal depth, from the single-precision scores that a results folder keeps."""
    levels = single_precision_rows(scores)
    if not samples["tested"].all():
        levels = levels[:, np.flatnonzero(samples["tested"])]
    levels.data /= depths["accessibility"].to_numpy(np.float32)[levels.indices]
    levels.eliminate_zeros()
    return levels


def _expression(logs: np.ndarray, depths: pd.DataFrame) -> np.ndarray:
    return (np.expm1(np.nan_to_num(logs)) / depths["expression"].to_numpy()).astype(np.float32)


def _tests(
    levels: sparse.csr_array, expression: np.ndarray, design: Design, elements: pd.DataFrame, genes: pd.DataFrame
) -> Correlations:
    places = (column.to_numpy() for column in (elements["start"], elements["end"], genes["tss"]))
    return Correlations(rank_elements(levels, design), rank_genes(expression, design), design, *places)


def predict(context: Context, options: Options) -> Prediction:
    panel, plan, depths = context.panel, _plan(context, options), _depths(context)
    levels = _accessibility(panel.accessibility, panel.samples, depths)
    tests = _tests(levels, _expression(panel.expression, depths), plan.design, panel.elements, context.genes.table)
    varies = tests.elements.scale > 0
    blocks = [] if plan.cannot_test else scope.blocks_by_chromosome(panel.elements[varies], plan.reach)
    decoys, cannot_test = scope.decoys_for(context, blocks), plan.cannot_test
    if blocks and decoys.other_chromosome is None:
        blocks, cannot_test = [], _ONE_CHROMOSOME
    rate = options.empirical_fdr
    rule = Cutoff("empirical", "Empirical FDR", "empirical_fdr", "at_most", rate, sorted({*_STEPS, rate}))
    pairs, tables = passes.run(tests, blocks, decoys, rule, context.workers)

    if not cannot_test:
        paired = scope.paired_elements(blocks, len(varies))
        passed = {
            "its accessibility does not vary": (~varies).sum(),
            "no tested gene in its domain or window": (varies & ~paired).sum(),
        }
        context.ledger.count("Elements for the calibrated test", len(varies), passed, kept=paired.sum())
    tested = scope.pair_count(blocks)
    funnel = [("Elements", len(varies)), ("Whose accessibility varies", int(varies.sum())), ("Pairs tested", tested)]
    no_pairs = "No element whose accessibility varies shares a domain or window with a gene whose expression does."
    tables |= {"reach": scope.reach_table(plan.reach), "depths": depths}
    return Prediction(
        pairs,
        [rule],
        funnel=funnel,
        tables=tables,
        summary={"band_edges": BAND_EDGES},
        pairs_tested=tested,
        why_empty=None if tested else cannot_test or no_pairs,
    )


def _covariates(stored: Stored) -> np.ndarray:
    return covariate_matrix(stored.panel.samples, stored.options.covariates, stored.options.numeric_covariates)


def _levels(stored: Stored, elements: np.ndarray, gene_rows: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    panel, depths = stored.panel, stored.table("depths")
    levels = _accessibility(panel.accessibility(elements), panel.samples, depths)
    return levels, _expression(panel.expression_of(gene_rows), depths)


def rescore(stored: Stored, gene_rows: np.ndarray) -> pd.DataFrame:
    if stored.why_empty:
        return stored.pairs
    reach, near = scope.stored_reach(stored, gene_rows)
    levels, expression = _levels(stored, near.index.to_numpy(), reach.index.to_numpy())
    tests = _tests(levels, expression, Design.of(_covariates(stored)), near, stored.genes.iloc[reach.index])
    return passes.rescored(stored, tests, reach, near, tests.elements.scale > 0)


def passed_over(stored: Stored, element: int, gene_row: int) -> Reason:
    if why := stored.why_empty:
        return Reason("nothing_tested", why)
    if reason := scope.out_of_scope(stored, element, gene_row):
        return reason
    if not _levels(stored, np.array([element]), np.array([gene_row]))[0].nnz:
        return Reason("closed_element", "The element has no accessibility in any tested sample.")
    beyond = ", once the covariates are regressed out" if _covariates(stored).size else ""
    return Reason("constant_element", f"The element's accessibility does not vary between the tested samples{beyond}.")


def explain_score(stored: Stored, pair: pd.DataFrame, calls: Calls) -> list[str]:
    levels, (expression,) = _levels(stored, pair["element"].to_numpy(), pair["gene_row"].to_numpy())
    accessibility, covariates = levels.toarray()[0], _covariates(stored)

    def retest(kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        designs = Design.of(covariates[kept])
        correlation = paired_correlations(accessibility[kept], expression[kept], designs) * (designs.freedom > 0)
        return designs.p_value(correlation), correlation

    band, edges = pair["band"].item(), [edge // 1000 for edge in (0, *stored.summary["band_edges"])]
    apart = f"{edges[band]} to {edges[band + 1]} kb" if band + 1 < len(edges) else f"{edges[band]} kb or more"
    adjusted = ", with the covariates regressed out" if covariates.size else ""
    correlation = (
        f"Over {len(expression)} samples, accessibility and expression at equal depth have a rank correlation of "
        f"{pair['effect_size'].item():.2f}{adjusted}. It is judged among the pairs {apart} apart."
    )
    return [correlation, *robustness(stored, Correlations, pair, retest, calls)]


def describe(stored: Stored, settings: StudySettings) -> str:
    covariates = stored.options.covariates + stored.options.numeric_covariates
    adjusted = f" and {series(covariates)} regressed out of the ranks" if covariates else ""
    return (
        f"Each element whose accessibility varied was tested against {scope.reach_in_words(settings)} by Spearman's "
        f"correlation, with both assays scaled to equal depth{adjusted}. The empirical FDR was estimated by putting "
        "genes from other chromosomes, matched in level and spread, through the same test, within distance bands "
        f"split at {series(map(bases, stored.summary['band_edges']))}."
    )


METHOD = Method(
    title="Calibrated",
    about="Links an element to a gene whose expression follows its accessibility, at an error rate that is "
    "measured with genes from other chromosomes, for near and far pairs apart.",
    score_label="−log₁₀ empirical FDR",
    options=Options,
    lacks=scope.lacks_expression,
    predict=predict,
    rescore=rescore,
    passed_over=passed_over,
    check=_plan,
    explain_score=explain_score,
    describe=describe,
    decoy_counts=passes.decoy_counts,
)
