"""What the Validate page's sections share: each method's look and thresholds."""

from cislink.components.figures.validation import Look, method_looks
from cislink.components.view import View
from cislink.core.study.result import MethodResult

Cutoffs = tuple[tuple[str, float], ...]


def looks_of(view: View) -> dict[str, Look]:
    return method_looks(view.study, view.result.name)


def cutoffs_of(view: View, result: MethodResult) -> Cutoffs:
    """The sliders move only the chosen method's."""
    return tuple(view.links.cutoffs.items()) if result is view.result else ()
