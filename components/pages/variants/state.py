"""Which variants the address asks about, worked out once for all the sections of the page."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from cislink.components.variant_uploads import uploaded
from cislink.components.view import View
from cislink.core.analysis.evidence.variants import (
    VariantList,
    VariantTargets,
    example_positions,
    own_list,
    read_list,
)
from cislink.core.errors import InputError
from cislink.core.memoize import remembered
from cislink.core.settings import Source
from cislink.core.study.study import Study

SOURCE = ("list", "file", "chain")
KEYS = (*SOURCE, "trait", "sample")
ALL_TRAITS = "*"
_TELLING_WEIGHT = 10


@remembered(4)
def _read(study: Study, text: str, file: str, chain: str) -> tuple[VariantList, str]:
    """The list, and what to call it."""
    if not text and not file:
        if (own := own_list(study)) is not None:
            return own, "The study's own list"
        return _read(study, example_positions(study), "", "")[
            0
        ], "Example positions, put in the strongest links' elements"
    path = uploaded(file) if file else Path("The pasted list")
    source = Source.model_construct(file=path, chain=uploaded(chain) if chain else None)
    return read_list(study, source, content=None if file else text.encode()), path.name


def whole_list(view: View) -> tuple[VariantList, str]:
    return _read(view.study, *map(view.get, SOURCE))


def is_example(view: View) -> bool:
    """The example's positions were put in elements, so any enrichment of theirs would be circular."""
    return not (view.get("list") or view.get("file")) and view.study.table("evidence.gwas") is None


@remembered(16)
def chosen_trait(view: View) -> str:
    """For the study's own list, by default the trait with the most weight on links, if that is enough to show."""
    whole = whole_list(view)[0]
    if view.get("trait") in whole.traits.index:
        return view.get("trait")
    if view.get("trait") or view.get("list") or view.get("file") or whole.traits.empty:
        return ALL_TRAITS
    hits = VariantTargets(view.study, whole, view.links_of(view.study.method())).hits.drop_duplicates("row")
    weights = hits.groupby("trait")["weight"].sum()
    return weights.idxmax() if weights.max() >= _TELLING_WEIGHT and weights.idxmax() else ALL_TRAITS


@remembered(8)
def targets_of(view: View, method: str) -> VariantTargets:
    trait = chosen_trait(view.only(*SOURCE, "trait"))
    chosen = whole_list(view)[0].of_trait(None if trait == ALL_TRAITS else trait)
    return VariantTargets(view.study, chosen, view.links_of(view.study.method(method)), view.sample)


def needs_list(draw: Callable[[View, VariantTargets], Any]) -> Callable[[View], Any]:
    """Hides a section when the list cannot be read, which the form says once."""

    def guarded(view: View) -> Any:
        try:
            whole_list(view)
        except InputError:
            return None
        return draw(view, targets_of(view.only(*KEYS), view.result.name))

    return guarded
