"""Which variants the address asks about, worked out once for all the sections of the page."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from cislink.components.variant_uploads import uploaded
from cislink.components.view import View
from cislink.core.analysis.evidence.variant_lists import example_positions, gwas_list, read_list
from cislink.core.analysis.evidence.variants import VariantTargets
from cislink.core.errors import InputError
from cislink.core.inputs.variants import VariantList
from cislink.core.memoize import remembered
from cislink.core.settings import VariantSource
from cislink.core.study.study import Study

SOURCE = ("list", "upload", "chain", "build", "weights")
KEYS = (*SOURCE, "trait", "sample")
ALL_TRAITS = "*"
_ENOUGH_WEIGHT = 10


def has_users_list(view: View) -> bool:
    return bool(view.get("list") or view.get("upload"))


def is_example(view: View) -> bool:
    """The example's positions were put in elements, so any enrichment of theirs would be circular."""
    return not has_users_list(view) and view.study.table("evidence.gwas") is None


@remembered(4)
def _users_list(study: Study, text: str, file: str, chain: str, build: str, weights: str) -> VariantList:
    source = VariantSource.model_construct(
        file=uploaded(file) if file else Path("The pasted list"),
        chain=uploaded(chain) if chain else None,
        genome=build or None,
        weights=weights or None,
    )
    return read_list(study, source, content=None if file else text.encode())


@remembered(1)
def _default_list(study: Study) -> VariantList:
    if (variants := gwas_list(study)) is not None:
        return variants
    source = VariantSource.model_construct(file=Path("The example"))
    return read_list(study, source, content=example_positions(study).encode())


def whole_list(view: View) -> VariantList:
    return _users_list(view.study, *map(view.get, SOURCE)) if has_users_list(view) else _default_list(view.study)


def list_name(view: View) -> str:
    if view.get("upload"):
        return uploaded(view.get("upload")).name
    if view.get("list"):
        return "The pasted list"
    return "Example positions, put in the strongest links' elements" if is_example(view) else "The study's own list"


@remembered(16)
def chosen_trait(view: View) -> str:
    """For the study's own list, by default the trait with the most weight on links, if that is enough to show."""
    variants = whole_list(view)
    if view.get("trait") in variants.traits.index:
        return view.get("trait")
    if view.get("trait") or has_users_list(view) or variants.traits.empty:
        return ALL_TRAITS
    hits = VariantTargets(view.study, variants, view.links_of(view.study.method())).hits
    weights = hits[hits["called"] & (hits["trait"] != "")].drop_duplicates("row").groupby("trait")["weight"].sum()
    return weights.idxmax() if weights.max() >= _ENOUGH_WEIGHT else ALL_TRAITS


@remembered(8)
def targets_of(view: View, method: str) -> VariantTargets:
    trait = chosen_trait(view.only(*SOURCE, "trait"))
    variants = whole_list(view).of_trait(None if trait == ALL_TRAITS else trait)
    return VariantTargets(view.study, variants, view.links_of(view.study.method(method)), view.sample)


def needs_list(draw: Callable[[View, VariantTargets], Any]) -> Callable[[View], Any]:
    """Hides a section when the list cannot be read, which the form says once."""

    def guarded(view: View) -> Any:
        try:
            whole_list(view)
        except InputError:
            return None
        return draw(view, targets_of(view.only(*KEYS), view.result.name))

    return guarded
