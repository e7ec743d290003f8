"""CAPP: is a gene higher, or lower, in the samples where an element is active, and do the two touch?"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveInt

from cislink.core import intervals, numbers
from cislink.core.errors import InputError
from cislink.core.inputs.contacts import ContactMap
from cislink.core.methods.base import Cutoff, Method, Prediction, Reason, Stored
from cislink.core.methods.contact import strongest_contact
from cislink.core.methods.context import Context
from cislink.core.methods.panel import passes, scope
from cislink.core.methods.panel.capp_tests import StateTests
from cislink.core.methods.panel.leave_out import Calls, robustness
from cislink.core.methods.panel.ranks import paired_tests, rank_rows
from cislink.core.methods.prose import Citation
from cislink.core.settings import Settings, StudySettings

CITATION = Citation(
    "Yuan et al. 2025",
    "Yuan S, Ni P, Su Z. Prediction of target genes and functional types of cis-regulatory modules in the human "
    "genome reveals their distinct properties. BMC Biology (2025).",
    "10.1186/s12915-025-02313-9",
)
_RANK_TEST = Citation(
    "Mann and Whitney 1947",
    "Mann HB, Whitney DR. On a test of whether one of two random variables is stochastically larger than the other."
    " Annals of Mathematical Statistics 18, 50–60 (1947).",
    "10.1214/aoms/1177730491",
)
FDR_CITATION = Citation(
    "Benjamini and Hochberg 1995",
    "Benjamini Y, Hochberg Y. Controlling the false discovery rate: a practical and powerful approach to multiple "
    "testing. Journal of the Royal Statistical Society B 57, 289–300 (1995).",
    "10.1111/j.2517-6161.1995.tb02031.x",
)
_FDR_STEPS = [0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25]
_EMPIRICAL_STEPS = [0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1.0]
_CONTACT_STEPS = [0.0, 1.0, 2.0, 5.0, 10.0, 15.0, 20.0, 30.0, 50.0, 100.0]


class Options(Settings):
    min_samples: PositiveInt = 5
    fdr: float = Field(0.1, gt=0, le=1)
    min_contact: NonNegativeFloat = 20


@dataclass(frozen=True)
class _Plan:
    states: np.ndarray  # over the tested samples
    testable: np.ndarray
    reach: pd.DataFrame


def is_testable(states: np.ndarray, least: int) -> np.ndarray:
    active = np.count_nonzero(states, axis=1)
    return (active >= least) & (states.shape[1] - active >= least)


def _plan(context: Context, options: Options) -> _Plan:
    if "min_contact" in options.model_fields_set and options.min_contact and not context.maps:
        raise InputError("[capp]: nothing reads 'min_contact' without a map under [[contacts]].")
    least, tested = options.min_samples, context.panel.samples["tested"].to_numpy()
    states = context.states if tested.all() else context.states[:, tested]
    if tested.sum() < 2 * least:
        context.ledger.notice(_too_few_samples(int(tested.sum()), least))
    return _Plan(states, is_testable(states, least), scope.tested_genes(context))


def _too_few_samples(paired: int, least: int) -> str:
    return (
        f"CAPP needs {2 * least} samples with both accessibility and expression ({least} active and {least} "
        f"inactive), and this study has {paired}. Add samples, or lower min_samples in [capp]."
    )


def _rule(options: Options, has_maps: bool) -> list[Cutoff]:
    fdr, contact = options.fdr, options.min_contact
    rule = [
        Cutoff("fdr", "q", "q_value", "at_most", fdr, sorted({*_FDR_STEPS, fdr})),
        Cutoff("empirical", "Empirical FDR", "empirical_fdr", "at_most", 1.0, _EMPIRICAL_STEPS),
        Cutoff(
            "contact",
            "Contact",
            "contact",
            "at_least",
            contact,
            sorted({*_CONTACT_STEPS, contact}),
            missing_passes=True,
        ),
    ]
    return rule if has_maps else rule[:2]


def _counted_maps(context: Context) -> list[ContactMap]:
    """ABC's average Hi-C is not on the scale of counts, so no pair would reach the threshold in it."""
    counted = []
    for contact_map in context.maps:
        if contact_map.format == "average":
            context.ledger.notice(f"CAPP leaves the map {contact_map.name} out, since average Hi-C holds no counts.")
        else:
            counted.append(contact_map)
    return counted


def _contacts(context: Context, maps: list[ContactMap], pairs: pd.DataFrame) -> np.ndarray:
    contact = np.full(len(pairs), np.nan)
    if maps:
        elements = context.panel.elements.iloc[pairs["element"]].reset_index(drop=True)
        genes = context.genes.table.iloc[pairs["gene_row"]]
        spans = elements.assign(gene_start=genes["start"].to_numpy(), gene_end=genes["end"].to_numpy())
        parts = [part for _, part in intervals.by_chromosome(spans)]
        contacts = context.workers.map("Reading contacts", partial(_contact_on_chromosome, maps), parts)
        for part, values in zip(parts, contacts, strict=True):
            contact[part.index] = values
    return contact


def _contact_on_chromosome(maps: list[ContactMap], spans: pd.DataFrame) -> np.ndarray:
    bounds = (spans[column].to_numpy() for column in ("start", "end", "gene_start", "gene_end"))
    return strongest_contact(maps, spans["chrom"].iloc[0], *bounds)


def _why_no_pairs(plan: _Plan, least: int) -> str:
    if plan.states.shape[1] < 2 * least:
        return _too_few_samples(plan.states.shape[1], least)
    if not plan.testable.any():
        return f"No element is active in {least} samples and inactive in {least}. Lower min_samples in [capp]."
    return "No testable element shares a domain or window with a gene whose expression varies."


def predict(context: Context, options: Options) -> Prediction:
    panel, least = context.panel, options.min_samples
    plan = _plan(context, options)
    tests = StateTests(plan.states, rank_rows(np.nan_to_num(panel.expression)))
    blocks = scope.blocks_by_chromosome(panel.elements[plan.testable], plan.reach)
    maps = _counted_maps(context)
    rule = _rule(options, bool(maps))
    pairs, tables = passes.run(tests, blocks, scope.decoys_for(context, blocks), rule[0], context.workers)
    pairs["contact"] = _contacts(context, maps, pairs)

    paired = scope.paired_elements(blocks, len(panel.elements))
    active = np.count_nonzero(plan.states, axis=1)
    passed_over = {
        f"active in fewer than {least} tested samples": (active < least).sum(),
        f"inactive in fewer than {least} tested samples": ((active >= least) & ~plan.testable).sum(),
        "no tested gene in its domain or window": (plan.testable & ~paired).sum(),
    }
    context.ledger.count("Elements for CAPP's test", len(panel.elements), passed_over, kept=paired.sum())
    tested = scope.pair_count(blocks)
    funnel = [
        ("Elements", len(panel.elements)),
        ("Active in some sample", int(context.packed_states.any(axis=1).sum())),
        (f"Active in {least}+ and inactive in {least}+", int(plan.testable.sum())),
        ("Pairs tested", tested),
    ]
    tables["reach"] = scope.reach_table(plan.reach)
    why_empty = None if tested else _why_no_pairs(plan, least)
    return Prediction(pairs, rule, funnel=funnel, tables=tables, pairs_tested=tested, why_empty=why_empty)


def _tested_states(stored: Stored, elements: np.ndarray) -> np.ndarray:
    return stored.panel.states(elements)[:, stored.panel.samples["tested"]]


def rescore(stored: Stored, gene_rows: np.ndarray) -> pd.DataFrame:
    reach, near = scope.stored_reach(stored, gene_rows)
    states = _tested_states(stored, near.index.to_numpy())
    tests = StateTests(states, rank_rows(stored.panel.expression_of(reach.index.to_numpy())))
    pairs = passes.rescored(stored, tests, reach, near, is_testable(states, stored.options.min_samples))
    measured = stored.pairs.loc[stored.pairs["gene_row"].between(gene_rows[0], gene_rows[-1])]
    return pairs.merge(measured[["element", "gene_row", "contact"]], how="left")


def passed_over(stored: Stored, element: int, gene_row: int) -> Reason:
    if reason := scope.out_of_scope(stored, element, gene_row):
        return reason
    states = _tested_states(stored, np.array([element]))[0]
    least = stored.options.min_samples
    state, count = ("active", states.sum()) if states.sum() < least else ("inactive", (~states).sum())
    sentence = f"The element is {state} in only {count} of {len(states)} tested samples, and the test needs {least}."
    return Reason(f"rarely_{state}", sentence)


def explain_score(stored: Stored, pair: pd.DataFrame, calls: Calls) -> list[str]:
    states = _tested_states(stored, pair["element"].to_numpy())[0]
    expression = stored.panel.expression_of(pair["gene_row"].to_numpy())[0]

    def retest(kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        p, shift = np.ones(len(kept)), np.zeros(len(kept))
        rows = is_testable(states[kept], stored.options.min_samples)
        tested = paired_tests(states[kept[rows]], rank_rows(expression[kept[rows]]))
        p[rows], shift[rows] = tested.p_smaller().ravel(), tested.shift.ravel()
        return p, shift

    active, inactive = (np.median(np.expm1(expression[group])) for group in (states, ~states))
    levels = (
        f"The element is active in {states.sum()} of {len(states)} tested samples. The gene's median level is "
        f"{numbers.decimal(active)} in those and {numbers.decimal(inactive)} in the others "
        f"(p = {numbers.decimal(pair['p_value'].item())})."
    )
    return [levels, *robustness(stored, StateTests, pair, retest, calls)]


def describe(stored: Stored, settings: StudySettings) -> str:
    least = stored.options.min_samples
    contact = "No contact filter was applied."
    if any(cutoff.column == "contact" for cutoff in stored.rule):
        contact = (
            "Contact was the highest normalised value between the element and the gene's body in any map; a pair "
            "whose contact could not be measured was kept."
        )
    return (
        f"Following CAPP {CITATION}, each element that was active in at least {least} samples and inactive in at "
        f"least {least} was paired with {scope.reach_in_words(settings)}. Expression in the active and inactive "
        f"samples was compared by two one-sided Mann–Whitney U tests {_RANK_TEST}, for enhancing and for silencing. "
        f"Each direction was corrected over all pairs to give q {FDR_CITATION}. {contact}"
    )


METHOD = Method(
    title="CAPP",
    about="Links an element to a gene of its domain when the gene is higher, or lower, in the samples "
    "where the element is active, and the two are in contact.",
    score_label="−log₁₀ p",
    options=Options,
    lacks=scope.lacks_expression,
    predict=predict,
    rescore=rescore,
    passed_over=passed_over,
    check=_plan,
    explain_score=explain_score,
    describe=describe,
    citations=(CITATION, _RANK_TEST, FDR_CITATION),
    least_samples_a_state=lambda stored: stored.options.min_samples,
    decoy_counts=passes.decoy_counts,
)
