"""Pairs whose answer an experiment has given: each method's scores for them, and how well it ranks them."""

from collections.abc import Iterable
from typing import ClassVar

import numpy as np
import pandas as pd

from cislink.core.analysis.comparison.ranking import elements_in, if_known
from cislink.core.analysis.evidence import precision_recall as pr
from cislink.core.memoize import remembered
from cislink.core.methods.pairs import pair_keys
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

BASELINE = "distance"


def score_column(method: str) -> str:
    return f"score.{method}"


def scored_samples(study: Study) -> list[str]:
    return list(dict.fromkeys(name for result in study.results for name in result.samples))


def can_judge(result: MethodResult, sample: str) -> bool:
    """A method on the panel that lacks the sample is judged by its static network."""
    return result.on_panel or not result.samples or sample in result.samples


def expression_in(study: Study, sample: str) -> np.ndarray:
    """Every gene's level in a sample: per million, or in the panel's own units. Missing where it has none."""
    samples = list(study.samples["sample"])
    if sample not in samples:
        return np.full(len(study.genes), np.nan)
    return study.measurements.expression[:, samples.index(sample)]


def matching(pairs: pd.DataFrame, candidates: pd.DataFrame) -> pd.DataFrame:
    """Those of a method's pairs that are among the candidates (`element`, `gene_row`), with their `tested`."""
    is_candidate = pd.Index(np.unique(pair_keys(candidates))).get_indexer(pair_keys(pairs)) >= 0
    return pairs[is_candidate].merge(candidates, on=["element", "gene_row"])


def scored_candidates(result: MethodResult, candidates: pd.DataFrame, sample: str) -> pd.DataFrame:
    """`tested`, `effect` and `score` of the candidates that the method scores in the sample, called or not.

    With no sample, samples that share their pairs are not all scored again: only the stored pairs count.
    """
    known = if_known(result, sample)
    candidates = candidates[elements_in(result, known)[candidates["element"]]]
    if known is None and result.shared_samples:
        batches: Iterable[pd.DataFrame] = [result.pairs]
    else:
        batches = result.pair_batches(candidates["gene_row"].to_numpy(), known)
    matches = [matching(batch, candidates) for batch in batches] or [matching(result.pairs.iloc[:0], candidates)]
    return pd.concat(matches)[["tested", "effect", "score"]]


class Benchmark:
    """`pairs` has `regulated`, `gene_row`, `distance`, and the `score_column` of each method that can be judged."""

    area: ClassVar[pr.Area]
    area_name: ClassVar[str]

    def __init__(self, study: Study, pairs: pd.DataFrame) -> None:
        self.study, self.pairs = study, pairs
        self.labels = pairs["regulated"].to_numpy()
        self.methods = [name for name in study.methods if score_column(name) in pairs]
        self.scores = {name: pairs[score_column(name)].to_numpy() for name in self.methods}
        self.scores[BASELINE] = -pairs["distance"].to_numpy(float)

    @property
    def resampled_together(self) -> np.ndarray | None:
        """For each pair, the group that it is drawn with by default; None if each is drawn alone."""
        return None

    @remembered(2)
    def _resampled(self, by_gene: bool) -> pd.DataFrame:
        groups = self.pairs["gene_row"].to_numpy() if by_gene else self.resampled_together
        return pr.resampled_areas(self.labels, self.scores, groups, type(self).area)

    @remembered(16)
    def table(self, by_gene: bool = False, against: str = BASELINE) -> pd.DataFrame:
        """A row a method. The difference from `against` is measured on the same resamples."""
        resampled, rows = self._resampled(by_gene), []
        areas = {name: pr.auprc(self.labels, scores, type(self).area) for name, scores in self.scores.items()}
        for name, scores in self.scores.items():
            row: dict[str, object] = {"method": name, "auprc": areas[name]}
            row["lower"], row["upper"] = pr.interval(resampled[name].to_numpy())
            row["precision_at_70"] = pr.precision_at(self.labels, scores)[0]
            differences = (resampled[name] - resampled[against]).to_numpy()
            if name == against:
                differences = np.full(len(differences), np.nan)
            row["difference"] = np.nan if name == against else areas[name] - areas[against]
            row["difference_lower"], row["difference_upper"] = pr.interval(differences)
            row["difference_p"] = pr.difference_p(differences)
            rows.append(row)
        return pd.DataFrame(rows).assign(pairs=len(self.labels), regulated=self.labels.sum())

    def curve(self, method: str, scores: np.ndarray) -> pd.DataFrame:
        """Without the point of the lowest score, which the pairs that the method did not score share."""
        return pr.Ranking(self.labels, scores).curve().iloc[:-1].assign(method=method)

    def curves(self) -> pd.DataFrame:
        return pd.concat([self.curve(name, scores) for name, scores in self.scores.items()], ignore_index=True)
