"""The methods against CRISPR perturbations of one cell type, by the rules of the ENCODE benchmark."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cislink.core.analysis.comparison.ranking import elements_in, if_known, ranked
from cislink.core.analysis.evidence import precision_recall as pr
from cislink.core.analysis.evidence.tested_pairs import (
    Benchmark,
    can_judge,
    expression_in,
    matching,
    score_column,
    scored_candidates,
    scored_samples,
)
from cislink.core.errors import listed
from cislink.core.inputs.crispr import candidate_pairs, joined_scores, of_one_cell_type
from cislink.core.inputs.placing import UNCOVERED
from cislink.core.inputs.same_build import require_tested_elements
from cislink.core.ledger import Ledger
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

TPM_CUTOFFS = [0, 1, 2, 4, 8, 16, 32]


def _scores(result: MethodResult, crispr: pd.DataFrame, sample: str, genes: pd.DataFrame) -> np.ndarray:
    matches = scored_candidates(result, candidate_pairs(crispr, result.elements, genes), sample)
    lowest = result.pairs["score"].min()
    # Shares of one gene's input add up over elements, and test statistics and probabilities do not.
    adds_up = not (result.on_panel or lowest < 0 or result.method.score_is_probability)
    enhancers = matches[matches["effect"] == "enhancer"]
    return joined_scores(enhancers, len(crispr), "sum" if adds_up else "max", lowest - 1 if lowest < 0 else 0)


def _chromosomes_with_elements(study: Study, sample: str) -> list[str]:
    """In this sample. An import's count only if nothing else can be judged."""
    results = [result for result in study.results if can_judge(result, sample) and not result.imported]
    names = [name for result in results for name in result.elements["chrom"][elements_in(result, sample)].unique()]
    return names or list(study.record.chromosomes)


def scored_crispr(study: Study, crispr: pd.DataFrame, sample: str | None, ledger: Ledger) -> pd.DataFrame:
    """The pairs that the study can be judged on, with `sample`, `tpm` and each method's `score_column`."""
    covered = crispr[crispr["chrom"].isin(list(study.record.chromosomes))]
    of_cell_type, sample = of_one_cell_type(covered, scored_samples(study), sample)
    pairs = of_cell_type[of_cell_type["chrom"].isin(_chromosomes_with_elements(study, sample))].reset_index(drop=True)
    dropped = {
        UNCOVERED: len(crispr) - len(covered),
        "of another cell type": len(covered) - len(of_cell_type),
        "on a chromosome without elements in this cell type": len(of_cell_type) - len(pairs),
    }
    ledger.count("CRISPR pairs for the benchmark", len(crispr), dropped, kept=len(pairs))
    if len(study.samples):
        require_tested_elements("The file of CRISPR pairs", pairs, study.measurements.elements)
    pairs = pairs.assign(sample=sample, tpm=expression_in(study, sample)[pairs["gene_row"]])
    for result in study.results:
        if can_judge(result, sample):
            pairs[score_column(result.name)] = _scores(result, pairs, sample, study.genes)
        elif len(pairs):
            ledger.notice(
                f"{result.name} is not benchmarked: the CRISPR pairs are of '{sample or 'no named cell type'}', and it "
                f"has {listed(result.samples)}. If one of those is the same cell type, name it as the sample."
            )
    return pairs


class CrisprBenchmark(Benchmark):
    """`pairs` is what `scored_crispr` returns."""

    area = pr.Ranking.trapezoid_areas
    area_name = "AUPRC"

    @property
    def sample(self) -> str:
        return self.pairs["sample"].iloc[0]

    def by_expression(self) -> pd.DataFrame:
        """The areas over the pairs whose gene is above each level."""
        rows = []
        for least in TPM_CUTOFFS:
            is_above = self.pairs["tpm"].to_numpy() > least
            labels = self.labels[is_above]
            if labels.any():
                for name, scores in self.scores.items():
                    rows.append((name, least, pr.auprc(labels, scores[is_above]), len(labels), labels.sum()))
        return pd.DataFrame(rows, columns=["method", "above_tpm", "auprc", "pairs", "regulated"])

    def called(self, method: str, cutoffs: Mapping[str, float] | None = None) -> np.ndarray:
        """For each tested pair, whether it meets an enhancer link of the method."""
        result = self.study.method(method)
        candidates = candidate_pairs(self.pairs, result.elements, self.study.genes)
        matches = matching(result.pairs_in(if_known(result, self.sample)), candidates)
        is_link = result.called(matches, cutoffs) & (matches["effect"] == "enhancer")
        return np.isin(np.arange(len(self.pairs)), matches["tested"][is_link])

    def at_threshold(self, called: np.ndarray) -> dict[str, float]:
        """How many tested pairs are `called`, how many of those are regulated, and their precision and recall."""
        count, verified = int(called.sum()), int(self.labels[called].sum())
        precision, recall = verified / (count or np.nan), verified / self.labels.sum()
        return {"called": count, "verified": verified, "precision": precision, "recall": recall}

    def curve_through(self, method: str, called: np.ndarray) -> pd.DataFrame:
        """The curve with the `called` pairs ranked first. That matters only where a call asks for more than a score."""
        scores = self.scores[method]
        distinct, places = np.unique(scores, return_inverse=True)
        curve = self.curve(method, places + len(distinct) * called)
        return curve.assign(threshold=distinct[curve["threshold"].astype(int) % len(distinct)])

    def verified_by_rank(self) -> pd.DataFrame:
        """For each method, the ranks at which it gains a regulated pair, and its last rank."""
        regulated, parts = self.pairs[self.labels], []
        for result in map(self.study.method, self.methods):
            links = ranked(result, self.sample, "enhancer").rename_axis("rank").reset_index()
            matches = matching(links, candidate_pairs(regulated, result.elements, self.study.genes))
            ranks = np.sort(matches.groupby("tested")["rank"].min().to_numpy(np.int64)) + 1
            verified = np.r_[np.arange(1, len(ranks) + 1), len(ranks)]
            parts.append(pd.DataFrame({"method": result.name, "top": np.r_[ranks, len(links)], "verified": verified}))
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["method", "top", "verified"])
