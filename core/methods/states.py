"""Which of the panel's elements are active in which sample, by CAPP's model, and which are open at all."""

from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core.errors import InputError
from cislink.core.inputs.panel import Panel
from cislink.core.inputs.replicates import Scale
from cislink.core.io.state_model import StateModel, read_state_model

__all__ = [
    "StateModel",
    "active_states",
    "activity_thresholds",
    "is_open",
    "load_state_model",
    "min_max",
    "open_scores",
]

_MOST_ACTIVE = 0.99
_OPEN_SHARE = 0.5  # of the sample's mean
_OVER_LOW_DECILE = 20


def load_state_model(path: Path | None) -> StateModel:
    return read_state_model(path or Path(str(files("cislink.data") / "state_model.json")))


def min_max(scores: np.ndarray) -> np.ndarray:
    low, high = scores.min(), scores.max()
    return (scores - low) / (high - low) if high > low else np.zeros_like(scores)


def _background_limit(scores: np.ndarray) -> float:
    """Half of one sample's mean; or less, where promoters make the mean and closed elements have next to nothing."""
    if not scores.any():
        return 0.0
    low_decile = max(np.quantile(scores, 0.1), scores[scores > 0].min())
    return float(min(_OPEN_SHARE * scores.mean(), _OVER_LOW_DECILE * low_decile))


def activity_thresholds(panel: Panel, model: StateModel) -> np.ndarray:
    """For each sample, the raw score above which an element is active.

    CAPP's model is P(active) = logistic(slope × min-max score + intercept), and that is one half at the threshold.
    With counts, a sample's one highest row would set it, which need not grow with depth as the others do. So they
    are taken per million, where all samples share their median threshold. And the model knows only called peaks,
    so the threshold is never within the background that counts have everywhere.
    """
    low, high = panel.accessibility.min(axis=0).toarray(), panel.accessibility.max(axis=0).toarray()
    thresholds = low + (high - low) * -model.intercept / model.slope
    if panel.scale != "counts":
        return thresholds
    depths = panel.accessibility.sum(axis=0)
    backgrounds = [_background_limit(panel.accessibility[:, [column]].toarray()) for column in range(len(depths))]
    return depths * max(np.median(thresholds / depths), np.median(backgrounds / depths))


def active_states(panel: Panel, model: StateModel) -> np.ndarray:
    """Elements by samples: true where the probability of being active is above one half."""
    scores, source = panel.accessibility, panel.matrix or "Peaks"
    is_flat = scores.min(axis=0).toarray() == scores.max(axis=0).toarray()
    if is_flat.any() and scores.shape[0] > 1:
        raise InputError(
            f"{source}: sample {panel.samples['sample'][is_flat.argmax()]} has the same accessibility at every "
            "element, so its states cannot be told. Check its data, or remove it."
        )
    thresholds = activity_thresholds(panel, model)
    states = np.zeros(scores.shape, bool)
    for column, name in enumerate(panel.samples["sample"]):
        entries = slice(*scores.indptr[column : column + 2])
        is_active = scores.data[entries] > thresholds[column]
        if thresholds[column] < 0:  # as with a refitted model that calls even a score of 0 active
            states[:, column] = True
        states[scores.indices[entries][is_active], column] = True
        if panel.matrix and panel.scale == "linear" and (share := states[:, column].mean()) > _MOST_ACTIVE:
            raise InputError(
                f"{source}: {share:.1%} of the elements come out active in {name}. "
                'The values are probably logs: set accessibility_scale = "log2".'
            )
    return states


def is_open(scores: np.ndarray, elements: pd.DataFrame, scale: Scale) -> np.ndarray:
    """Which elements stand above one sample's background. A matrix gives every row some signal, even a closed one.

    That limit follows the sample's depth, so the answer does not. Counts are taken per base, as their
    background grows with width. Logs are taken above their lowest value, which holds whatever was added to them.
    """
    if scale == "peaks":
        return scores > 0
    if scale == "counts":
        scores = scores / (elements["end"].to_numpy() - elements["start"].to_numpy())
    elif scale == "log2":
        scores = scores - scores.min()
    return scores > _background_limit(scores)


def open_scores(panel: Panel) -> sparse.csc_array:
    """The panel's raw scores, without those of closed elements."""
    if panel.scale == "peaks":
        return panel.accessibility
    columns = []
    for column in range(len(panel.samples)):
        scores = panel.accessibility[:, [column]].toarray().ravel()
        columns.append(sparse.csc_array((scores * is_open(scores, panel.elements, panel.scale))[:, None]))
    return sparse.hstack(columns, format="csc")
