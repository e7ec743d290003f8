"""Where a list of variants is pasted or uploaded. assets/variants.js sends it."""

from typing import Any

from dash import dcc, html

from cislink.components.pages.variants.state import (
    ALL_TRAITS,
    SOURCE,
    chosen_trait,
    has_users_list,
    is_example,
    list_name,
    whole_list,
)
from cislink.components.variant_uploads import without_folders
from cislink.components.view import View, target
from cislink.components.widgets.controls import go, note, picker, toolbar
from cislink.components.widgets.terms import attributes
from cislink.core import builds
from cislink.core.errors import InputError
from cislink.core.inputs.variants import STUDY_BUILD, VariantList
from cislink.core.io.readers.variant_tables import EQUAL_WEIGHTS
from cislink.core.numbers import counted

FORM_KEYS = (*SOURCE, "trait", "traits")
_TRAITS_IN_A_MENU = 500


def _button(text: str, action: str, kind: str = "", tip: str | None = None) -> html.Button:
    return html.Button(
        text, type="button", className=f"button {kind}", **attributes(data_variants=action, data_tip=tip)
    )


def _build_picker(view: View) -> html.Label:
    study_build = builds.build_of(view.study.genome)
    if study_build in builds.SPECIES:
        options = {build: build for build in (study_build, builds.other_build(study_build))}
    else:
        options = {STUDY_BUILD: "The study's"}
    return picker("Build", "build", {"": "Work it out"} | options, view.get("build"), clears=["chain"])


def _weight_picker(variants: VariantList) -> html.Label | None:
    if not variants.weight_choices:
        return None
    columns = {name: f"Column {name}" if name.isdecimal() else name for name in variants.weight_choices}
    return picker("Weights", "weights", columns | {EQUAL_WEIGHTS: "Equal"}, variants.weight_column)


def _trait_controls(view: View, variants: VariantList) -> list[html.Label]:
    """A menu of the largest traits. Where it cannot hold them all, a search box narrows it."""
    sizes, words = variants.traits, view.get("traits")
    if len(sizes) < 2:
        return []
    chosen = chosen_trait(view.only(*SOURCE, "trait"))
    matching = sizes.index[sizes.index.str.contains(words, case=False, regex=False)]
    shown = sorted({*matching[:_TRAITS_IN_A_MENU], chosen} - {ALL_TRAITS}, key=str.lower)
    menu = picker(
        "Trait", "trait", {ALL_TRAITS: "All traits"} | {name: f"{name} ({sizes[name]:,})" for name in shown}, chosen
    )
    if len(sizes) <= _TRAITS_IN_A_MENU and not words:
        return [menu]
    box = dcc.Input(type="search", value=words, placeholder=f"Words in any of {len(sizes):,} traits", debounce=True)
    return [html.Label([html.Span("Narrow the menu"), box], className="control", **attributes(data_key="traits")), menu]


def _summary(view: View, variants: VariantList) -> html.P:
    size = f"{list_name(view)}: {counted(variants.count_placed() + variants.count_unplaced(), 'variant')}."
    statements = [] if is_example(view) else [variants.build_statement, variants.weight_statement]
    return note(" ".join([size, *filter(None, statements)]))


def form(view: View) -> list[Any]:
    choices: list[Any] = [_build_picker(view)] if has_users_list(view) else []
    try:
        variants = whole_list(view)
        choices += [_weight_picker(variants), *_trait_controls(view, variants)]
        summary = _summary(view, variants)
    except InputError as fault:
        summary = html.P(without_folders(str(fault)), className="empty", role="alert")
    buttons: list[Any] = [
        _button("Use this list", "paste", "primary"),
        _button(
            "Upload a file", "file", tip="BED, VCF, a GWAS Catalog download, GTEx pairs, credible sets or LD proxies."
        ),
    ]
    if view.get("chain"):
        buttons.append(go("Remove the chain", target(chain=None)))
    elif has_users_list(view):
        buttons.append(_button("Add a chain", "chain", tip="A UCSC chain file, for a list on another genome build."))
    if has_users_list(view):
        buttons.append(go("Clear the list", target(**dict.fromkeys(FORM_KEYS))))
    hint = "Paste rsIDs, positions such as chr1:1,000,000, or a table of credible sets"
    box = dcc.Textarea(id="variant-text", value=view.get("list"), placeholder=hint, spellCheck=False)
    controls = [toolbar(*buttons), toolbar(*choices) if any(choice is not None for choice in choices) else None]
    beside = html.Div([*controls, html.P(id="variant-status", role="status"), summary])
    return [html.Div([html.Label(box, **attributes(aria_label="Variants")), beside], className="variant-form")]
