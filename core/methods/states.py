"""Which elements are active in which sample: a logistic model of min-max accessibility."""

from importlib.resources import files
from pathlib import Path

import numpy as np

from cislink.core.errors import InputError
from cislink.core.inputs.panel import Panel
from cislink.core.io.state_model import StateModel, read_state_model

__all__ = ["StateModel", "active_states", "activity_thresholds", "load_state_model", "min_max"]

_MOST_ACTIVE = 0.99


def load_state_model(path: Path | None) -> StateModel:
    return read_state_model(path or Path(str(files("cislink.data") / "state_model.json")))


def min_max(scores: np.ndarray) -> np.ndarray:
    low, high = scores.min(), scores.max()
    return (scores - low) / (high - low) if high > low else np.zeros_like(scores)


def activity_thresholds(panel: Panel, model: StateModel) -> np.ndarray:
    """For each sample, the raw score at which the model's probability is one half."""
    low, high = panel.accessibility.min(axis=0).toarray(), panel.accessibility.max(axis=0).toarray()
    return low + (high - low) * -model.intercept / model.slope


def active_states(panel: Panel, model: StateModel) -> np.ndarray:
    """Elements by samples: true where the probability of being active is above one half."""
    scores = panel.accessibility
    packed = np.zeros((-(-scores.shape[1] // 8), scores.shape[0]), np.uint8)  # so that turning it over is cheap
    for column, name in enumerate(panel.samples["sample"]):
        feature = min_max(scores[:, [column]].toarray().ravel())
        if not feature.any() and len(feature) > 1:
            raise InputError(
                f"{panel.matrix or 'Peaks'}: sample {name} has the same accessibility at every element, "
                "so its states cannot be told. Check its data, or remove it."
            )
        active = model.slope * feature + model.intercept > 0
        packed[column // 8] |= active.view(np.uint8) << (7 - column % 8)
        if panel.matrix and (share := active.mean()) > _MOST_ACTIVE:
            raise InputError(
                f"{panel.matrix}: {share:.1%} of the elements come out active in {name}. "
                'The values are probably logs: set accessibility_scale = "log2".'
            )
    return np.unpackbits(np.ascontiguousarray(packed.T), axis=1, count=scores.shape[1]).view(bool)
