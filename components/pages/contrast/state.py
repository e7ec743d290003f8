"""The contrast that an address asks for."""

from collections.abc import Collection

from cislink.components.stack_key import names_in, names_text
from cislink.components.view import View
from cislink.components.widgets.card import Empty
from cislink.core.analysis.contrast.contrast import FDR, Contrast
from cislink.core.analysis.contrast.design import Design, default_design, replicate_names, values_by_column
from cislink.core.errors import InputError
from cislink.core.memoize import remembered

KEYS = ("by", "test", "control", "covariates", "without", "fdr")


def _known(view: View, key: str, known: Collection[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name in names_in(view.get(key)) if name in known))


def design_keys(design: Design) -> dict[str, str]:
    """The keys of the address that asks for this design."""
    lists = {"test": design.test, "control": design.control, "covariates": design.covariates, "without": design.without}
    return {"by": design.by} | {key: names_text(names) for key, names in lists.items()}


def chosen_design(view: View) -> Design:
    columns = values_by_column(view.study)
    if not columns:
        raise Empty(
            "A contrast needs two samples or more, and this study has fewer. Add them under [panel] or [[cells]]."
        )
    by = view.get("by")
    if by not in columns:
        by = next((name for name, values in columns.items() if _known(view, "test", values)), "")
    default = default_design(view.study, by or None)
    values = columns[default.by]
    test, control = _known(view, "test", values), _known(view, "control", values)
    test = test or next(((name,) for name in [*default.test, *values] if name not in control), ())
    control = control or next(((name,) for name in [*default.control, *values] if name not in test), ())
    covariates = _known(view, "covariates", columns.keys() - {default.by})
    return Design(test, control, default.by, covariates, _known(view, "without", replicate_names(view.study)))


def chosen_fdr(view: View) -> float:
    fdr = view.number("fdr", FDR)
    return fdr if 0 < fdr < 1 else FDR


@remembered(4)
def _contrast(view: View) -> Contrast:
    return Contrast(view.study, chosen_design(view), view.links, chosen_fdr(view))


def chosen_contrast(view: View) -> Contrast:
    return _contrast(view.only(*KEYS))


def fitted_contrast(view: View) -> Contrast | None:
    """None where the summary has said why there is none."""
    try:
        return chosen_contrast(view)
    except (Empty, InputError):
        return None
