"""The methods against fine-mapped eQTLs."""

import pandas as pd

from cislink.components.figures import validation
from cislink.components.page import Section
from cislink.components.pages.validate.state import left_out, looks_of
from cislink.components.view import View
from cislink.components.widgets.card import Card, Empty
from cislink.components.widgets.controls import note, picker, toolbar
from cislink.core import numbers
from cislink.core.analysis.evidence.eqtl_benchmark import EqtlBenchmark
from cislink.core.errors import listed
from cislink.core.memoize import remembered
from cislink.core.study.study import Study

_CELL_TYPE = "eqtls"


@remembered(8)
def _benchmark(study: Study, sample: str) -> EqtlBenchmark | None:
    """Of one cell type's pairs, or with none named, of all."""
    pairs = study.table("evidence.eqtl_benchmark")
    if pairs is None or not pairs["regulated"].any():
        return None
    is_chosen = pairs["sample"] == sample
    return EqtlBenchmark(study, pairs[is_chosen] if (is_chosen & pairs["regulated"]).any() else pairs)


def curves(view: View) -> Card | None:
    if view.study.table("evidence.eqtl_benchmark") is None:
        return None
    whole, tested = _benchmark(view.study, ""), _benchmark(view.study, view.get(_CELL_TYPE))
    if whole is None or tested is None:
        raise Empty(f"No fine-mapped eQTL can be used to judge the methods. {left_out(view.study, 'eQTL')}")
    where = "each in its own cell type" if tested.samples else "in all samples together"
    reading = (
        f"{len(tested.labels):,} pairs of a variant and a nearby gene, {where}. In {tested.labels.sum():,} the gene "
        f"is the variant's eGene, so guessing gives a precision of {numbers.share(tested.labels.mean())}."
    )
    no_dots = pd.DataFrame(columns=["method", "precision", "recall"])
    chooser = None
    if len(whole.samples) > 1:
        options = {"": "All"} | {name: name for name in whole.samples}
        chooser = toolbar(picker("Cell type", _CELL_TYPE, options, view.choice(_CELL_TYPE, options)))
    remark = left_out(view.study, "eQTL")
    chart = validation.precision_recall(tested.curves(), no_dots, looks_of(view), reading)
    return Card(chart, above=chooser, below=note(remark) if remark else None)


def areas(view: View) -> Card | None:
    if (tested := _benchmark(view.study, view.get(_CELL_TYPE))) is None:
        return None
    remarks = "The intervals resample whole variants."
    if tested.left_out:
        titles = listed(view.study.method(name).title for name in tested.left_out)
        remarks += f" Left out for lack of some of these cell types: {titles}."
    return Card(validation.areas(tested.table(), looks_of(view), tested.area_name), below=note(remarks))


SECTIONS = [
    Section("eqtl-curves", "Precision and recall on fine-mapped eQTLs", curves, (_CELL_TYPE,), 7),
    Section("eqtl-areas", "Average precision on eQTLs", areas, (_CELL_TYPE,), 5),
]
