"""Refitting the state model: TF-bound elements against background regions, by their accessibility."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.chromosomes import Chromosomes
from cislink.core.errors import InputError, listed
from cislink.core.inputs.accessibility import distinct_peaks, raw_scores
from cislink.core.intervals import COORDINATES, IntervalIndex
from cislink.core.io.readers.peaks import read_peaks
from cislink.core.io.readers.regions import read_bed
from cislink.core.io.state_model import StateModel

FOLDS = 10
_FEWEST_POSITIVES = 5 * FOLDS
_PLACING_ROUNDS = 200
_CURVE_POINTS = 100


def tf_files_by_sample(given: list[Path], samples: int) -> list[list[Path]]:
    """A folder stands for its files. One sample takes all that is given; several take one path each."""
    files = [sorted(path.glob("[!.]*")) if path.is_dir() else [path] for path in given]
    return [[file for group in files for file in group]] if samples == 1 else files


def refit_state_model(
    accessibility: list[Path], tf_peaks: list[list[Path]], elements: Path | None = None, seed: int = 0
) -> StateModel:
    """`accessibility` has one peak file a sample, and `tf_peaks` that sample's ChIP-seq peak files."""
    if not accessibility or len(accessibility) != len(tf_peaks) or not all(tf_peaks):
        raise InputError("Each sample needs one accessibility peak file and at least one file of TF peaks.")
    if seed < 0:
        raise InputError("The seed must be 0 or more.")
    bound = [[(path, read_bed(path)) for path in paths] for paths in tf_peaks]
    given = [(elements, read_bed(elements))] if elements else [file for files in bound for file in files]
    chromosomes = Chromosomes(intervals.chromosomes_of(given[0][1]))
    tables = [_respelled(path, table, chromosomes) for path, table in given]
    candidates = intervals.sort(tables[0].drop_duplicates()) if elements else intervals.merge(*tables)
    chromosomes = Chromosomes(intervals.chromosomes_of(candidates))
    random = np.random.default_rng(seed)
    features = []
    for path, files in zip(accessibility, bound, strict=True):
        sites = intervals.merge(*(_respelled(name, table, chromosomes) for name, table in files))
        features.append(_features(path, candidates, sites, chromosomes, random))
    positive, negative = np.concatenate(features, axis=1)
    if len(positive) < _FEWEST_POSITIVES:
        raise InputError(
            f"Only {len(positive)} elements overlap a TF peak, and the fit needs {_FEWEST_POSITIVES}. "
            "Check that the elements and the peaks are of one genome build."
        )
    source = f"Refitted on {listed(path.name for path in accessibility)}, with seed {seed}"
    return fit_state_model(positive, negative, random, source)


def _respelled(path: Path, table: pd.DataFrame, chromosomes: Chromosomes) -> pd.DataFrame:
    names = intervals.chromosomes_of(table)
    if not any(map(chromosomes.match, names)):
        raise InputError(
            f"{path}: none of its chromosomes ({listed(names, 4)}) is among the elements' "
            f"({listed(chromosomes.names, 4)}). Use files of one genome assembly."
        )
    return chromosomes.respell(table)


def _features(
    path: Path,
    elements: pd.DataFrame,
    sites: pd.DataFrame,
    chromosomes: Chromosomes,
    random: np.random.Generator,
) -> np.ndarray:
    """F of one sample's bound elements, and of as many background regions."""
    peaks = distinct_peaks(_respelled(path, read_peaks(path), chromosomes))
    scores = raw_scores(elements, IntervalIndex(elements), peaks)
    low, high = scores.min(), scores.max()
    if low == high:
        raise InputError(f"{path}: gives every element the same accessibility. Check its genome build.")
    # A chromosome with no peak at all was not measured, which is not the same as closed.
    measured = elements["chrom"].isin(intervals.chromosomes_of(peaks)).to_numpy()
    bound = np.flatnonzero(intervals.overlaps_any(elements, sites) & measured)
    background = background_regions(elements.iloc[bound], intervals.merge(elements, sites), peaks, random)
    placed = bound[background.index]
    # The scale is the elements' alone, as it is when a study applies the model.
    return (np.stack([scores[placed], raw_scores(background, IntervalIndex(background), peaks)]) - low) / (high - low)


def background_regions(
    models: pd.DataFrame, taken: pd.DataFrame, peaks: pd.DataFrame, random: np.random.Generator
) -> pd.DataFrame:
    """For each of `models`, a random region of its chromosome and length that overlaps nothing `taken`.

    The index is the model's position. One that finds no room, as on a short scaffold, is left out.
    """
    regions = models[COORDINATES].reset_index(drop=True)
    known = intervals.merge(taken, peaks).astype({"chrom": "str"}).groupby("chrom")
    names = regions["chrom"].astype("str")
    first, last = (names.map(edge).to_numpy(np.int64) for edge in (known["start"].min(), known["end"].max()))
    lengths = (regions["end"] - regions["start"]).to_numpy()
    waiting = np.arange(len(regions))
    for _ in range(_PLACING_ROUNDS):
        starts = random.integers(first[waiting], last[waiting] - lengths[waiting], endpoint=True)
        regions.loc[waiting, ["start", "end"]] = np.stack([starts, starts + lengths[waiting]], 1)
        waiting = waiting[intervals.overlaps_any(regions.iloc[waiting], taken)]
        if not len(waiting):
            break
    return regions.drop(waiting)


def fit_state_model(
    positive: np.ndarray, negative: np.ndarray, random: np.random.Generator, source: str = ""
) -> StateModel:
    """Logistic regression on F, with a ROC curve for each of ten folds that its fit did not see."""
    feature = np.concatenate([positive, negative])
    bound = np.arange(len(feature)) < len(positive)
    if positive.mean() <= negative.mean():
        raise InputError(
            "TF-bound elements are no more accessible than the background, so there is no model to fit. "
            "Check that each sample's files are of one cell type and one genome build."
        )
    if negative.max() <= positive.min():
        raise InputError(
            "No background region is as accessible as any TF-bound element, so the slope has no finite "
            "value. That happens when the elements are made from the accessibility peaks: give others, "
            "or none, to use the merged TF peaks."
        )
    intercept, slope = _logistic(feature, bound, None)
    fold_of = np.concatenate([random.permutation(len(group)) % FOLDS for group in (positive, negative)])
    folds = []
    for held_out in (fold_of == fold for fold in range(FOLDS)):
        _, fold_slope = _logistic(feature[~held_out], bound[~held_out], [intercept, slope])
        folds.append(roc_curve(np.sign(fold_slope) * feature[held_out], bound[held_out]))
    auroc = float(np.mean([fold["auroc"] for fold in folds]))
    return StateModel(slope, intercept, source, auroc, folds, len(positive), len(negative))


def _logistic(feature: np.ndarray, bound: np.ndarray, start: list[float] | None) -> tuple[float, float]:
    """Intercept and slope. A fold may separate perfectly, which leaves its ranking sound."""
    from statsmodels.discrete.discrete_model import Logit

    design = np.column_stack([np.ones(len(feature)), feature])
    with warnings.catch_warnings(action="ignore"):
        fit = Logit(bound, design, check_rank=False).fit(start, maxiter=100, disp=False, skip_hessian=True)
    if start is None and not (fit.mle_retvals["converged"] and np.isfinite(fit.params).all()):
        raise InputError("The logistic regression did not converge. Give more TF peaks, or more samples.")
    return float(fit.params[0]), float(fit.params[1])


def roc_curve(scores: np.ndarray, bound: np.ndarray) -> dict[str, Any]:
    """`auroc` of the whole curve, on which ties count half, and about 100 of its points."""
    _, levels = np.unique(-scores, return_inverse=True)
    fpr, tpr = (np.append(0, np.cumsum(np.bincount(levels, group))) / group.sum() for group in (~bound, bound))
    # Evenly along the curve, and both ends of its longest step: the regions that tie at no signal.
    after = np.searchsorted(fpr + tpr, np.linspace(0, 2, _CURVE_POINTS))
    corner = np.diff(fpr + tpr).argmax()
    shown = np.unique([*after, corner, corner + 1])
    return {
        "auroc": float(np.trapezoid(tpr, fpr)),
        "fpr": fpr[shown].round(4).tolist(),
        "tpr": tpr[shown].round(4).tolist(),
    }
