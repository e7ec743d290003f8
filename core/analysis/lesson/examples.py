"""The lesson's examples, each found in the data by what it has to show."""

from functools import cached_property

import numpy as np
import pandas as pd

from cislink.core.analysis import competition
from cislink.core.analysis.comparison.retest import panel_element_of
from cislink.core.analysis.highlights import intervening_genes
from cislink.core.analysis.lesson.power import is_planted, scan
from cislink.core.analysis.links import Links
from cislink.core.analysis.locus import with_places
from cislink.core.analysis.selection import nearest_to
from cislink.core.analysis.window import pair_samples
from cislink.core.memoize import remembered
from cislink.core.methods.panel.nearest import nearest_genes
from cislink.core.study.study import Study

FEW = 6  # active samples in the rank test's exercise, and as many inactive ones
_IN_ONE_VIEW = (40_000, 300_000)


def _by_group(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the share of its variance that the groups explain, and the row less its groups' means."""
    left = values - pd.DataFrame(values.T).groupby(groups).transform("mean").to_numpy().T
    return 1 - left.var(axis=1) / np.maximum(values.var(axis=1), 1e-12), left


def _best(pairs: pd.DataFrame, by: str, *wishes: pd.Series | np.ndarray) -> pd.Series:
    """The pair that is highest in a column, among those that meet the wishes. One that none can meet is skipped."""
    kept = np.ones(len(pairs), bool)
    for wish in map(np.asarray, wishes):
        kept = kept & wish if (kept & wish).any() else kept
    return pairs[kept].sort_values(by, ascending=False, kind="stable").astype(object).iloc[0]


@remembered(4)
def real_example(links: Links) -> pd.Series:
    """One of the strongest enhancer links, far enough from its gene to draw an arc, on the gene with most links."""
    pairs = with_places(links.result, links.pairs()).assign(degree=links.gene_degrees[links.gene_row])
    strong = pairs["score"] >= pairs["score"].quantile(0.9)
    return _best(pairs, "degree", pairs["effect"] == "enhancer", strong, pairs["distance"].between(*_IN_ONE_VIEW))


class Examples:
    """For a study with a planted truth, CAPP and ABC. A pair is a row with its element's place and its `gene`."""

    def __init__(self, study: Study) -> None:
        self.study, self.result = study, study.method("capp")
        self.links = Links(self.result)
        self.states = study.panel.states(np.arange(len(self.result.elements)))
        self._groups = study.panel.samples["group"].to_numpy()
        planted = study.tables.read("evidence.truth")
        effect = np.where(planted["silences"], "silencer", "enhancer")
        self.truth = planted.assign(element=panel_element_of(study, planted), effect=effect)
        self.significant = self._judged(Links(self.result, {"contact": 0}).pairs())
        self.called = self._judged(self.links.pairs().assign(skipped=intervening_genes(self.links)))

    def _judged(self, pairs: pd.DataFrame) -> pd.DataFrame:
        return with_places(self.result, pairs).assign(planted=is_planted(pairs, self.truth)).reset_index(drop=True)

    def samples_of(self, pair: pd.Series) -> pd.DataFrame:
        return pair_samples(self.study, pair["element"], pair["gene_row"])

    @cached_property
    def skipping(self) -> pd.Series:
        """A clear, true enhancer link that passes over nearer genes, none of which its element is linked to."""
        pairs = self.called
        alone = pairs.groupby("element")["gene_row"].transform("size") == 1
        near_enough = pairs["distance"].between(*_IN_ONE_VIEW)
        true = pairs["planted"] & (pairs["effect"] == "enhancer")
        return _best(pairs, "score", true, pairs["skipped"] > 0, alone, near_enough, pairs["skipped"].between(2, 4))

    @cached_property
    def kinds_of_element(self) -> dict[str, int]:
        """The skipping link's element, and the nearest ones that are always active and active in one lineage."""
        switching = self.skipping["element"]
        by_lineage = _by_group(self.states.astype(float), self._groups)[0] * self.states.any(axis=1)
        always = self.states.all(axis=1)
        one_lineage = ~always & (by_lineage > 0.8) & (self.states.mean(axis=1) <= 1 / len(set(self._groups)))
        rows = {"always": np.flatnonzero(always), "lineage": np.flatnonzero(one_lineage)}
        return {"switching": switching} | {
            kind: int(at[np.abs(at - switching).argmin()]) for kind, at in rows.items() if len(at)
        }

    @cached_property
    def few_samples(self) -> pd.DataFrame:
        """Some of the skipping link's samples, spread over each state's range, in rising order and with no ties."""
        samples = self.samples_of(self.skipping).drop_duplicates("expression").sort_values("expression")
        parts = [part.iloc[np.linspace(0, len(part) - 1, FEW).astype(int)] for _, part in samples.groupby("active")]
        return pd.concat(parts).sort_values("expression", ignore_index=True)

    @remembered(4)
    def enhancer_tests(self, shuffled: bool) -> pd.DataFrame:
        """All of CAPP's tests for an enhancer. Shuffling gives each gene's levels to random samples."""
        expression = np.nan_to_num(self.study.panel.expression)
        expression = np.random.default_rng(0).permuted(expression, axis=1) if shuffled else expression
        pairs = scan(self.states, expression, self.result.elements, self.result.table("reach").set_index("gene_row"))
        pairs = pairs[pairs["effect"] == "enhancer"]
        return pairs.assign(planted=is_planted(pairs, self.truth) & (not shuffled))

    @cached_property
    def nearest(self) -> pd.Series:
        """The skipping link's element, with its nearest gene."""
        element = self.skipping["element"]
        return nearest_to(self.study, self.result, element).assign(element=element).astype(object).iloc[0]

    @cached_property
    def share_to_nearest(self) -> float:
        """Of the planted links."""
        nearest = nearest_genes(self.result.elements, self.study.genes)
        return len(self.truth.merge(nearest, on=["element", "gene_row"])) / len(self.truth)

    @cached_property
    def dual(self) -> dict[str, pd.Series]:
        """One element's true links, by effect."""
        true = self.called[self.called["planted"]]
        by_element = true.groupby("element")
        true = true.assign(weaker=by_element["score"].transform("min"))
        both = (by_element["effect"].transform("nunique") == 2) & (by_element["effect"].transform("size") == 2)
        apart = by_element["distance"].transform("min") > _IN_ONE_VIEW[0]
        apart &= by_element["tss"].transform("max") - by_element["tss"].transform("min") > _IN_ONE_VIEW[0]
        near_enough = by_element["distance"].transform("max") < _IN_ONE_VIEW[1]
        element = _best(true, "weaker", both, near_enough, apart)["element"]
        both_links = true[true["element"] == element].sort_values("effect")
        return {pair["effect"]: pair for _, pair in both_links.astype(object).iterrows()}

    @cached_property
    def lineage_artefact(self) -> pd.Series:
        """A link whose element regulates nothing, where lineage explains both ends and little is left within one."""
        pairs = self.called
        of_states, states = _by_group(self.states[pairs["element"]].astype(float), self._groups)
        of_gene, levels = _by_group(self.study.panel.expression[pairs["gene_row"]], self._groups)
        within = (states * levels).mean(axis=1) / np.maximum(states.std(axis=1) * levels.std(axis=1), 1e-12)
        idle = ~pairs["element"].isin(self.truth["element"]) & (pairs["effect"] == "enhancer")
        by_lineage = (of_states > 0.55) & (of_gene > 0.55) & (np.abs(within) < 0.15)
        unregulated = ~pairs["gene_row"].isin(self.truth["gene_row"])
        exceptions = (np.abs(states) > 0.5).sum(axis=1)
        return _best(pairs, "score", idle, by_lineage, unregulated, exceptions > 0, exceptions > 1)

    @cached_property
    def outranking(self) -> pd.Series:
        """A true link that has its gene's highest ABC score although another element is closer."""
        result = self.study.method("abc")
        pairs = with_places(result, result.pairs_in(result.samples[0]))
        pairs = pairs[~pairs["self_promoter"]]
        on_panel = pairs.assign(element=panel_element_of(self.study, pairs))
        by_gene = pairs.groupby("gene_row")
        leads, not_closest = by_gene["score"].rank(ascending=False) == 1, by_gene["distance"].rank() > 1
        return _best(
            pairs,
            "score",
            is_planted(on_panel, self.truth) & result.called(pairs),
            leads,
            not_closest,
            pairs["distance"] > 10_000,
        )

    @cached_property
    def competitors(self) -> pd.DataFrame:
        pair = self.outranking
        return competition.competitors(self.study.method("abc"), pair["gene_row"], pair["sample"])
