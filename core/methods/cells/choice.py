"""Which of the study's samples a single-sample method scores."""

from typing import Annotated, Literal

from pydantic import Field

from cislink.core.errors import InputError, suggestion
from cislink.core.inputs.study_samples import Sample
from cislink.core.methods.context import Context
from cislink.core.settings import Name, Settings, StudySettings

SampleChoice = Literal["all"] | Annotated[list[Name], Field(min_length=1)]  # samples or groups


class SampleOptions(Settings):
    samples: SampleChoice | None = None


def lacks_samples(settings: StudySettings) -> str | None:
    return None if settings.has_samples else "a [panel], or a cell type under [[cells]]"


def has_cells(settings: StudySettings) -> bool:
    return bool(settings.cells)


def chosen_samples(context: Context, options: SampleOptions) -> list[Sample]:
    """In the study's order. Unless its table says, a method scores the [[cells]] or, with none, every sample."""
    samples = list(context.samples.values())
    if options.samples == "all" or (options.samples is None and not context.settings.cells):
        return samples
    if options.samples is None:
        return [context.samples[name] for name in dict.fromkeys(cell.name for cell in context.settings.cells)]
    groups = {sample.group for sample in samples} - {""} - context.samples.keys()
    for name in options.samples:
        if name not in context.samples and name not in groups:
            hint = suggestion(name, [*context.samples, *sorted(groups)])
            raise InputError(f"A method's 'samples' names '{name}', which is no sample or group of the study. {hint}")
    wanted_groups = groups.intersection(options.samples)
    return [sample for sample in samples if sample.name in options.samples or sample.group in wanted_groups]


def sharing_and_alone(samples: list[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Samples are scored together if they have the panel's elements, no map, and one assay, and so one threshold."""
    plain = [sample for sample in samples if sample.on_panel and sample.contacts is None]
    sharing = [sample for sample in plain if sample.assay == plain[0].assay]
    names = {sample.name for sample in sharing}
    return sharing, [sample for sample in samples if sample.name not in names]
