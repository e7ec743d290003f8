"""Where a list of variants is pasted or uploaded. assets/variants.js sends it."""

from typing import Any

from dash import dcc, html

from cislink.components.pages.variants.state import ALL_TRAITS, SOURCE, chosen_trait, whole_list
from cislink.components.variant_uploads import without_folders
from cislink.components.view import View, target
from cislink.components.widgets.controls import go, note, picker, toolbar
from cislink.components.widgets.terms import attributes
from cislink.core.commands.summary import counted
from cislink.core.errors import InputError

_MOST_TRAITS = 500


def _button(text: str, action: str, kind: str = "", tip: str | None = None) -> html.Button:
    return html.Button(
        text, type="button", className=f"button {kind}", **attributes(data_variants=action, data_tip=tip)
    )


def form(view: View) -> list[Any]:
    choices: list[Any] = []
    try:
        whole, name = whole_list(view)
        state = note(
            f"{name}: {counted(len(whole.placed) + len(whole.unplaced), 'variant')}"
            + ", lifted." * bool(view.get("chain"))
        )
        if len(whole.traits) > 1:
            trait = chosen_trait(view.only(*SOURCE, "trait"))
            shown = {*whole.traits.index[:_MOST_TRAITS], trait} - {ALL_TRAITS}
            traits = {each: f"{each} ({whole.traits[each]:,})" for each in sorted(shown, key=str.lower)}
            choices.append(picker("Trait", "trait", {ALL_TRAITS: "All traits"} | traits, trait))
    except InputError as fault:
        state = html.P(without_folders(str(fault)), className="empty", role="alert")
    if any(map(view.get, SOURCE)):
        choices.append(go("Clear the list", target(list=None, file=None, chain=None, trait=None)))
    hint = (
        f"Paste rsIDs, positions such as chr1:1,000,000 (genome: {view.study.genome or 'the study’s'}), or a table of "
        "credible sets"
    )
    box = dcc.Textarea(id="variant-text", value=view.get("list"), placeholder=hint, spellCheck=False)
    buttons = toolbar(
        _button("Use this list", "paste", "primary"),
        _button(
            "Upload a file", "file", tip="BED, VCF, a GWAS Catalog download, GTEx pairs, credible sets or LD proxies."
        ),
        _button("Add a chain", "chain", tip="A UCSC chain file, for a list on another genome build."),
    )
    beside = html.Div(
        [buttons, toolbar(*choices) if choices else None, html.P(id="variant-status", role="status"), state]
    )
    return [html.Div([html.Label(box, **attributes(aria_label="Variants")), beside], className="variant-form")]
