"""Each sample's factors, ranked by how open their sites are there and how highly they are themselves expressed."""

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.enrichment import q_values
from cislink.core.analysis.factors.regression import SiteRegression
from cislink.core.analysis.factors.sites import Sites, has_factors, sites_of
from cislink.core.analysis.links import Links
from cislink.core.analysis.sample_expression import log_expression, member_columns, sample_columns
from cislink.core.errors import listed
from cislink.core.memoize import remembered
from cislink.core.study.study import Study

MOST_SAMPLES = 30  # to set side by side; with more, their groups stand for them
MOST_Q = 0.001
_LEAST_OPENING = 0.05  # in log2 accessibility
_LEAST_LINKING = 0.02  # in the chance of a link
LEAST_FOLD = 0.5  # log2
LEAST_SHARE = 0.05  # of the factor's highest expression: less may be a trace of other cells
_LEADERS_A_SAMPLE = 4
_LEADING_SHARE = 0.05  # of the first factor's score


def least_effect(study: Study) -> float:
    return _LEAST_OPENING if len(study.samples) > 1 else _LEAST_LINKING


def _against_other_samples(study: Study, regression: SiteRegression) -> None:
    """The response is an element's log2 accessibility in the sample, less its mean in all samples."""
    for first, signal in study.measurements.accessibility_blocks():
        levels = np.log2(1 + signal)
        mean = levels.mean(axis=1)
        open_somewhere = np.flatnonzero(mean > 0)
        regression.add(first + open_somewhere, (levels - mean[:, None])[open_somewhere], mean[open_somewhere])


def _against_unlinked_elements(study: Study, regression: SiteRegression) -> None:
    """With no other sample, the response is whether an open element has a link."""
    (sample,) = study.samples["sample"]
    links = Links(study.method())
    linked = links.result.elements.take(np.unique(links.element[~links.self_promoter]))
    has_link = intervals.overlaps_any(study.measurements.elements, linked)
    level = np.log2(1 + study.measurements.accessibility_of([sample])[:, 0])
    open_elements = np.flatnonzero(level > 0)
    regression.add(open_elements, has_link[open_elements, None], level[open_elements])


def sample_effects(study: Study, sites: Sites) -> pd.DataFrame:
    """A row a sample and factor, in their orders: sites, effect and its standard error. It is made once, in the run."""
    samples = len(study.samples)
    regression = SiteRegression(sites, samples)
    if samples > 1:
        _against_other_samples(study, regression)
    else:
        _against_unlinked_elements(study, regression)
    effect, error = regression.effects()
    counts = np.tile(regression.site_counts, samples)
    return pd.DataFrame({"sites": counts, "effect": effect.T.ravel(), "error": error.T.ravel()})


@remembered(1)
def _factor_expression(study: Study) -> pd.DataFrame:
    """Factors by samples: log2 expression. Missing where it is not measured."""
    gene_rows = sites_of(study).factors["gene_row"].to_numpy()
    levels = log_expression(study, gene_rows, np.arange(len(study.samples)))
    return pd.DataFrame(np.where(gene_rows[:, None] >= 0, levels, np.nan), dtype=float)


def _expression_weight(level: pd.Series, fold: pd.Series, highest: pd.Series) -> tuple[pd.Series, pd.Series]:
    """What a factor's effect is multiplied by, and whether it is expressed enough to stand out."""
    if fold.notna().any():
        return fold.clip(lower=0), (fold >= LEAST_FOLD) & (2**level - 1 >= LEAST_SHARE * (2**highest - 1))
    if level.notna().any():  # no other sample has expression to set it against
        return level, level >= 1
    return pd.Series(1.0, level.index), pd.Series(True, level.index)


@remembered(64)
def ranked_factors(study: Study, sample: str) -> pd.DataFrame:
    """A sample's or group's factors, best first, indexed by their rows in the study's Sites."""
    from scipy.special import ndtr

    sites, columns = sites_of(study), member_columns(study, sample)
    stored = study.table("evidence.factor_effects")
    assert stored is not None, "a study with factors has their effects"
    counts, effect, error = (
        stored[name].to_numpy().reshape(len(study.samples), -1)[columns].mean(axis=0)
        for name in ("sites", "effect", "error")
    )
    levels = _factor_expression(study)
    level = levels[columns].mean(axis=1)
    fold = level - levels.mean(axis=1).where(levels.count(axis=1) > 1)
    table = pd.DataFrame({"sample": sample, "factor": sites.factors["factor"], "sites": counts.astype(int)})
    table["effect"] = effect
    table["z"] = table["effect"] / error
    tested = table["z"].dropna()
    table["q_value"] = pd.Series(q_values(2 * ndtr(-tested.abs().to_numpy())), tested.index)
    table["expression"] = 2**level - 1
    table["log2_fold"] = fold
    weight, expressed = _expression_weight(level, fold, levels.max(axis=1))
    table["score"] = table["effect"] * weight + 0.0  # so that no score reads -0
    table["stands_out"] = expressed & (table["effect"] >= least_effect(study)) & (table["q_value"] <= MOST_Q)
    table["motifs"] = sites.factors["motifs"]
    table = table.sort_values(["stands_out", "score", "effect"], ascending=False, kind="stable")
    table.insert(2, "rank", np.arange(1, len(table) + 1))
    return table


def leading_factors(study: Study, sample: str, most: int) -> np.ndarray:
    """The rows, in the study's Sites, of the first factors that stand out in the sample and near its best."""
    scores = ranked_factors(study, sample).query("stands_out")["score"]
    return scores.index[scores >= _LEADING_SHARE * scores.max()].to_numpy()[:most]


def factor_table(study: Study, sample: str | None = None) -> pd.DataFrame:
    """A row a sample and factor, with its rank and the evidence. `sample` may name a group; by default all samples."""
    sites_of(study)
    samples = study.samples["sample"] if sample is None else [sample]
    return pd.concat([ranked_factors(study, name) for name in samples], ignore_index=True)


def is_ranked(study: Study, sample: str | None) -> bool:
    """Whether the study ranks factors for this sample or group. A sample that only an import knows has no ranking."""
    if sample is None or not has_factors(study):
        return False
    return sample in study.groups or sample in study.samples["sample"].tolist()


@remembered(4)
def _side_by_side(study: Study, chosen_sample: str | None) -> pd.DataFrame:
    """The rankings of all samples, or of as many as can be set side by side, indexed by factor."""
    return pd.concat(
        [ranked_factors(study, name) for name in sample_columns(study, study.samples, chosen_sample, MOST_SAMPLES)]
    )


def _clearest_first(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that stand out. Scores without expression are on another scale, and come last."""
    standing = table[table["stands_out"]]
    return standing.take(np.lexsort((-standing["score"], standing["expression"].isna())))


def clearest_sample(study: Study) -> str:
    """The sample, or group, in which a factor stands out most."""
    table = _side_by_side(study, None)
    return next(iter(_clearest_first(table)["sample"]), table["sample"].iloc[0])


@remembered(1)
def where_factors_lead(study: Study) -> pd.DataFrame:
    """Every factor with `leads`, the first samples that it stands out in. Those with the highest scores come first."""
    samples = _clearest_first(_side_by_side(study, None)).groupby(level=0, sort=False)["sample"]
    leads = samples.agg(lambda names: listed(names, 3))
    factors = sites_of(study).factors[["factor", "motifs"]]
    return factors.assign(leads=leads).loc[leads.index.append(factors.index.difference(leads.index))]


def factors_across(study: Study, chosen_sample: str | None, most: int) -> pd.DataFrame:
    """The samples' rows for at most this many of their leading factors, in the order of the samples that they lead."""
    table = _side_by_side(study, chosen_sample)
    table = table.assign(place=pd.factorize(table["sample"])[0])
    standing = _clearest_first(table)
    shown = standing[standing["rank"] <= _LEADERS_A_SAMPLE].sort_values("rank", kind="stable")["factor"].unique()[:most]
    peaks = standing[standing["factor"].isin(shown)].drop_duplicates("factor")
    order = pd.Index(peaks.sort_values("place", kind="stable")["factor"])
    table = table.assign(column=order.get_indexer(table["factor"])).query("column >= 0")
    return table.sort_values(["place", "column"], ignore_index=True).drop(columns=["place", "column"])
