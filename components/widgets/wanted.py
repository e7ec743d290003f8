"""One card for all the panels that a study's evidence cannot fill, in place of many empty ones."""

from collections.abc import Mapping

from dash import html

from cislink.core.study.study import Study


def evidence_given(study: Study, key: str) -> bool:
    return bool(getattr(study.settings.evidence, key))


def wanted_evidence(study: Study, offers: Mapping[str, tuple[str, str]]) -> list | None:
    """`offers` has, for each key of [evidence], the file that it takes and what that would show."""
    rows = [
        html.Tr([html.Td(shows), html.Td(takes), html.Td(html.Code(key))])
        for key, (takes, shows) in offers.items()
        if not evidence_given(study, key.split(",")[0])
    ]
    head = html.Thead(html.Tr([html.Th(label) for label in ("To see", "Give", "Under [evidence] in the study file")]))
    return [html.Div(html.Table([head, html.Tbody(rows)]), className="table")] if rows else None
