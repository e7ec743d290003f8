"""The learned method's coefficients and their JSON file."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from cislink.core.errors import InputError
from cislink.core.io.text.files import read_utf8
from cislink.core.io.writers.plain import write_text

Weights = dict[str, float]  # of "intercept" and of each feature, in log-odds


class LearnedFit(BaseModel):
    """The fit for one set of features."""

    model_config = ConfigDict(allow_inf_nan=False)

    weights: Weights
    left_out: dict[str, Weights]  # by chromosome: fitted on all the others
    auprc: float  # of the left-out scores


class LearnedModel(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    source: str
    pairs: int
    regulated: int
    means: dict[str, float]  # each feature over the training pairs
    least_expression: float  # the `expression_rank` below which genes are scored as if they stood there
    fits: dict[str, LearnedFit]


def read_learned_model(path: Path) -> LearnedModel:
    try:
        return LearnedModel.model_validate_json(read_utf8(path))
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join([*map(str, fault["loc"]), fault["msg"]])
        raise InputError(f"{path}: is not a learned model ({cause}). Make one with `cislink refit-learned`.") from error


def write_learned_model(model: LearnedModel, path: Path) -> None:
    write_text(path, model.model_dump_json() + "\n")
