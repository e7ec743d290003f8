"""The controls that choose a contrast."""

from dataclasses import replace
from typing import Any

from dash import html

from cislink.components.pages.contrast.state import chosen_design, chosen_fdr, design_keys
from cislink.components.stack_key import names_text
from cislink.components.view import View, target
from cislink.components.widgets.controls import action, go, picker, slider, toolbar
from cislink.components.widgets.terms import attributes
from cislink.core.analysis.contrast.design import values_by_column

_RATES = [0.001, 0.01, 0.05, 0.1, 0.2]


def _removable(key: str, names: tuple[str, ...], name: str) -> html.A:
    rest = names_text(other for other in names if other != name)
    return go(name, target(**{key: rest}), "chip chosen", **attributes(aria_label=f"Remove {name}"))


def _adder(label: str, key: str, names: tuple[str, ...], offered: list[str]) -> html.Select | None:
    if not offered:
        return None
    options = [
        html.Option("Add…", value=""),
        *(html.Option(name, value=names_text([*names, name])) for name in offered),
    ]
    marks = attributes(data_key=key, aria_label=f"Add to {label}")
    return html.Select(options, key=f"{key}+{names}", className="adder", **marks)


def _name_list(label: str, key: str, names: tuple[str, ...], offered: list[str]) -> html.Div | None:
    """Chosen names, each of which a click removes, and a list to add one from."""
    if not names and not offered:
        return None
    chips = [_removable(key, names, name) for name in names]
    return html.Div([html.Span(label), *chips, _adder(label, key, names, offered)], className="control names")


def _side(label: str, key: str, names: tuple[str, ...], unused: list[str], values: list[str]) -> Any:
    if len(names) > 1:
        return _name_list(label, key, names, unused)
    offered = {*names, *unused}
    choice = picker(label, key, {names_text([name]): name for name in values if name in offered}, names_text(names))
    return html.Div([*choice.children, _adder(label, key, names, unused)], className="control names")


def form(view: View) -> html.Div | None:
    columns = values_by_column(view.study)
    if not columns:
        return None
    design = chosen_design(view)
    values = columns[design.by]
    unused = [name for name in values if name not in {*design.test, *design.control}]
    other_columns = [name for name in columns if name not in (design.by, *design.covariates)]
    swapped = replace(design, test=design.control, control=design.test)
    return toolbar(
        picker("Compare by", "by", {name: name for name in columns}, design.by, ("test", "control", "without")),
        _side("Test", "test", design.test, unused, values),
        _side("Control", "control", design.control, unused, values),
        action("Swap", target(**design_keys(swapped))),
        _name_list("Allow for", "covariates", design.covariates, other_columns),
        _name_list("Left out", "without", design.without, []),
        slider("FDR", "fdr", _RATES, chosen_fdr(view)),
    )
