"""The logistic model of element states, and its JSON file."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from cislink.core.errors import InputError
from cislink.core.io.text.files import read_utf8
from cislink.core.io.writers.plain import write_text


@dataclass(frozen=True)
class StateModel:
    """P(active) = logistic(slope * F + intercept), where F is a sample's score scaled to 0-1."""

    slope: float
    intercept: float
    source: str = ""
    auroc: float | None = None  # the mean over the folds
    folds: list[dict[str, Any]] = field(default_factory=list)  # auroc, fpr and tpr of each
    positives: int | None = None
    negatives: int | None = None


def read_state_model(path: Path) -> StateModel:
    cure = "Make one with `cislink refit-states`."
    try:
        model = TypeAdapter(StateModel).validate_json(read_utf8(path))
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join([*map(str, fault["loc"]), fault["msg"]])
        raise InputError(f"{path}: is not a state model ({cause}). {cure}") from error
    if not (math.isfinite(model.intercept) and 0 < model.slope < math.inf):
        raise InputError(f"{path}: a state model needs a positive slope and a finite intercept. {cure}")
    return model


def write_state_model(model: StateModel, path: Path) -> None:
    write_text(path, json.dumps(asdict(model), allow_nan=False) + "\n")
