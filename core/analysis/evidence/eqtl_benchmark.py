"""The methods against fine-mapped eQTLs: of the genes near a variant, does its eGene score highest?"""

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.comparison.ranking import elements_in
from cislink.core.analysis.evidence import precision_recall as pr
from cislink.core.analysis.evidence.tested_pairs import (
    Benchmark,
    can_judge,
    expression_in,
    score_column,
    scored_candidates,
    scored_samples,
)
from cislink.core.errors import InputError, listed
from cislink.core.inputs.placing import UNCOVERED
from cislink.core.inputs.samples import sample_named
from cislink.core.ledger import Ledger
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

LEAST_PROBABILITY, PROMOTER_REACH, GENE_REACH, LEAST_TPM = 0.5, 2_000, 500_000, 1
_VARIANT = ["sample", *intervals.COORDINATES]


def is_fine_mapped(eqtls: pd.DataFrame) -> bool:
    """Significant eQTLs alone are mostly in linkage with the causal variant, and cannot say which element acts."""
    return "is_egene" in eqtls or "probability" in eqtls


def _in_study_samples(study: Study, eqtls: pd.DataFrame, sample: str | None) -> pd.Series:
    """Each row's sample in the study: missing if there is none, and empty for the static network."""
    samples = scored_samples(study)
    if sample and sample not in samples:
        raise InputError(f"The study has no sample '{sample}' to compare with eQTLs. It has {listed(samples)}.")
    cell_types = eqtls.get("sample", pd.Series("", eqtls.index, "str"))
    names = {name: sample_named(name, [sample] if sample else samples) for name in cell_types.unique()}
    if len(names) == 1 and not any(names.values()):
        return pd.Series(sample or (samples[0] if len(samples) == 1 else ""), eqtls.index, "str")
    return cell_types.map(names).astype("str")


def _in_active_elements(study: Study, eqtls: pd.DataFrame) -> np.ndarray:
    """In the variant's own cell type, by the elements of the first method that has it."""
    inside = np.zeros(len(eqtls), bool)
    for sample, rows in eqtls.groupby("sample").indices.items():
        result = next((result for result in study.results if sample in result.samples), study.method())
        inside[rows] = intervals.overlaps_any(eqtls.take(rows), result.elements[elements_in(result, str(sample))])
    return inside


def _with_other_genes(study: Study, egenes: pd.DataFrame) -> pd.DataFrame:
    """Each variant with its eGenes (`regulated`) and the other expressed genes in reach."""
    parts = [egenes.assign(regulated=True)]
    for sample, variants in egenes.drop_duplicates(_VARIANT).groupby("sample"):
        variant, gene_row = intervals.overlaps(variants, intervals.around(study.genes, "tss", GENE_REACH, GENE_REACH))
        is_silent = expression_in(study, str(sample))[gene_row] < LEAST_TPM
        parts.append(variants.take(variant).assign(gene_row=gene_row, regulated=False)[~is_silent])
    return pd.concat(parts, ignore_index=True).drop_duplicates([*_VARIANT, "gene_row"])


def _distance(study: Study, pairs: pd.DataFrame) -> np.ndarray:
    return np.abs(pairs["start"].to_numpy() - study.genes["tss"].to_numpy()[pairs["gene_row"]])


def _faults(study: Study, eqtls: pd.DataFrame) -> dict[str, np.ndarray]:
    """For each reason to leave a row out, the rows that it applies to."""
    gene_chrom = study.genes["chrom"].astype("str").to_numpy()[eqtls["gene_row"]]
    faults = {
        UNCOVERED: ~eqtls["chrom"].isin(list(study.record.chromosomes)),
        "of another cell type": eqtls["sample"].isna(),
        "its gene is not in the annotation": eqtls["gene_row"] < 0,
        "its gene is on another chromosome": gene_chrom != eqtls["chrom"].astype("str"),
    }
    if "is_egene" not in eqtls:  # a file of labelled pairs has been through such rules of its own
        promoters = intervals.around(study.genes, "tss", PROMOTER_REACH, PROMOTER_REACH)
        faults |= {
            f"its probability is under {LEAST_PROBABILITY}": ~(eqtls["probability"] >= LEAST_PROBABILITY),
            f"within {PROMOTER_REACH // 1000} kb of a TSS": intervals.overlaps_any(eqtls, promoters),
            f"over {GENE_REACH // 1000} kb from its gene": _distance(study, eqtls) > GENE_REACH,
            "in no active element of its cell type": ~_in_active_elements(study, eqtls),
        }
    return {reason: np.asarray(applies) for reason, applies in faults.items()}


def _scores(result: MethodResult, pairs: pd.DataFrame) -> np.ndarray:
    """Of either effect, the highest among the elements that hold the variant. An unscored pair ranks last."""
    tested, element = intervals.overlaps(pairs, result.elements)
    candidates = pd.DataFrame({"tested": tested, "element": element, "gene_row": pairs["gene_row"].to_numpy()[tested]})
    by_sample = {str(sample): rows for sample, rows in candidates.groupby(pairs["sample"].to_numpy()[tested])}
    if result.on_panel and by_sample:  # its scores are the same in every sample, so one pass serves them all
        active = [rows[elements_in(result, sample)[rows["element"]]] for sample, rows in by_sample.items()]
        by_sample = {"": pd.concat(active)}
    scores = np.full(len(pairs), -np.inf)
    lacking = [sample for sample in pairs["sample"].unique() if sample and not can_judge(result, sample)]
    for sample in by_sample.keys() - lacking:
        matches = scored_candidates(result, by_sample[sample], sample)
        np.fmax.at(scores, matches["tested"].to_numpy(), matches["score"].to_numpy())
    return np.where(pairs["sample"].isin(lacking), np.nan, scores)


def scored_eqtls(study: Study, eqtls: pd.DataFrame, sample: str | None, ledger: Ledger) -> pd.DataFrame:
    """Variant-gene pairs with `sample` and each method's `score_column`, which is missing if it lacks the sample."""
    eqtls = eqtls.assign(sample=_in_study_samples(study, eqtls, sample))
    usable, dropped = np.ones(len(eqtls), bool), {}
    for reason, applies in _faults(study, eqtls).items():
        dropped[reason] = int((usable & applies).sum())
        usable &= ~applies
    ledger.count("eQTL pairs for the benchmark", len(eqtls), dropped, kept=int(usable.sum()))
    pairs = eqtls.loc[usable, [*_VARIANT, "gene_row"]]
    pairs = (
        pairs.assign(regulated=eqtls["is_egene"][usable]) if "is_egene" in eqtls else _with_other_genes(study, pairs)
    )
    pairs = pairs.assign(distance=_distance(study, pairs)).reset_index(drop=True)
    return pairs.assign(**{score_column(result.name): _scores(result, pairs) for result in study.results})


class EqtlBenchmark(Benchmark):
    """`pairs` is what `scored_eqtls` returns. A method is judged only if it has the cell types of them all."""

    area = pr.Ranking.average_precisions
    area_name = "Average precision"

    def __init__(self, study: Study, pairs: pd.DataFrame) -> None:
        self.samples: list[str] = sorted(filter(None, pairs["sample"].unique()))
        self.left_out = [name for name in study.methods if pairs[score_column(name)].isna().any()]
        super().__init__(study, pairs.drop(columns=[score_column(name) for name in self.left_out]))

    @property
    def resampled_together(self) -> np.ndarray:
        """A variant's pairs, in all cell types."""
        return self.pairs.groupby(intervals.COORDINATES, observed=True).ngroup().to_numpy()
