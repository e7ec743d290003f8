"""What the Validate page's sections share: each method's look and thresholds."""

from cislink.components.figures.validation import Look, method_looks
from cislink.components.view import View
from cislink.core.analysis.evidence.benchmark import accounts_of
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

Cutoffs = tuple[tuple[str, float], ...]


def looks_of(view: View) -> dict[str, Look]:
    return method_looks(view.study, view.result.name)


def left_out(study: Study, evidence: str) -> str:
    """A sentence on the "CRISPR" or "eQTL" pairs that the run could not use, if there are any."""
    accounts = accounts_of(study, evidence)
    counts = [f"{count:,} ({reason})" for account in accounts for reason, count in account.dropped.items()]
    return f"{evidence} pairs left out: {'; '.join(counts)}." if counts else ""


def cutoffs_of(view: View, result: MethodResult) -> Cutoffs:
    """The sliders move only the chosen method's."""
    return tuple(view.links.cutoffs.items()) if result is view.result else ()
