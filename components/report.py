"""One HTML file that opens offline: the dashboard's own sections, then methods and references."""

from dataclasses import replace
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from dash import html
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from cislink.components.library import Library
from cislink.components.page import Page, Section
from cislink.components.pages import PAGES
from cislink.components.pages.contrast.state import design_keys, fitted_contrast
from cislink.components.pages.locus.state import chosen_locus
from cislink.components.report_markup import Markup, without_invitations
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, Empty, card, empty, framed
from cislink.components.widgets.controls import facts
from cislink.components.widgets.table import Field, Grid
from cislink.core.analysis.contrast.contrast import Contrast
from cislink.core.analysis.contrast.description import with_contrast
from cislink.core.analysis.contrast.design import has_two_conditions
from cislink.core.analysis.factors.ranking import clearest_sample
from cislink.core.analysis.factors.sites import has_factors
from cislink.core.analysis.locus import NotFound
from cislink.core.analysis.methods_text import methods_of
from cislink.core.analysis.provenance import example_behind
from cislink.core.commands.outputs import refuse_overwriting_inputs
from cislink.core.errors import InputError, listed
from cislink.core.examples import example
from cislink.core.io.writers.plain import whole_file
from cislink.core.study.study import Study

_PAGES = {page.path: page for page in PAGES}
_STUDY_PAGES = ["/", "/samples", "/properties", "/compare", "/validate"]
# These only answer a click, advise on the next run, or stand under Methods.
_LEFT_OUT = {
    "layout",
    "changed-links",
    "contrast-design",
    "contrast-methods",
    "region-links",
    "compare-more",
    "validate-more",
}
_FACTOR_SECTIONS = {"circuit", "factor-ranking", "factor-targets"}
_APPENDIX = "inputs"
_MOST_ROWS = 40
_POLICY = "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:"
_DOCUMENT = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=1024">
<title>{title}</title>
<link rel="icon" href="data:,">
<style>{styles}</style>
</head>
<body class="report">
{body}
<script type="application/json" id="figures">{figures}</script>
<script>{plotly}</script>
<script>{scripts}</script>
</body>
</html>
"""


class Chapter(NamedTuple):
    title: str
    question: str
    parts: list[Any]

    @property
    def anchor(self) -> str:
        return f"chapter-{self.title.lower()}"

    def drawn(self) -> html.Section:
        heading = html.Div([html.H1(self.title), html.P(self.question)], className="heading")
        return html.Section([heading, html.Div(self.parts, className="parts")], id=self.anchor)


def _read(package: str, *names: str) -> str:
    return "\n".join((files(f"cislink.{package}") / name).read_text(encoding="utf-8") for name in names)


def _view(study: Study, locus: str | None, method: str | None, sample: str | None) -> View:
    """A page falls back on its defaults, but a report of something that was not asked for would mislead."""
    result = study.method(method)
    if sample is not None:
        result.members(sample)
    if locus is not None and not locus.strip():
        raise InputError("The locus is empty. Give a gene or a region, or leave it out for the whole study.")
    view = View.of(Library([study]), target(method=result.name, sample=sample, q=locus))
    try:
        if locus:
            chosen_locus(view)
    except NotFound as miss:
        guess = f" Did you mean {listed(miss.near)}?" if miss.near else ""
        raise InputError(f"{study.folder}: {miss}{guess}") from miss
    return view


def _for_paper(grid: Grid, name: str) -> Grid:
    """With no next page to turn to and no row to click, a table shows more rows, and where its elements are."""
    if name == "links":
        first, *rest = (field for field in grid.fields if field.name != "element_name")
        return replace(grid, page_size=_MOST_ROWS, fields=[first, Field("element_name", "Element"), *rest])
    if name == _APPENDIX or (len(grid.rows) <= _MOST_ROWS and name not in _FACTOR_SECTIONS):
        return replace(grid, page_size=max(len(grid.rows), 1))
    return grid


def _section(section: Section, view: View) -> html.Div | None:
    try:
        content = section.draw(view)
    except (Empty, InputError) as reason:
        drawn = framed(section.title, [empty(without_invitations(str(reason)))])
    else:
        if content is None:
            return None
        whole = Card.of(content)
        if isinstance(whole.content, Grid):
            whole = replace(whole, content=_for_paper(whole.content, section.name))
        drawn = card(whole, section.name, section.title, view, "")
    return html.Div(drawn, id=section.name, className="part whole" if section.width >= 8 else "part")


def _page(page: Page, view: View) -> Chapter:
    parts = [_section(section, view) for section in page.sections if section.name not in {*_LEFT_OUT, _APPENDIX}]
    return Chapter(page.label, without_invitations(page.question), [part for part in parts if part is not None])


def _contrast_chapter(view: View, contrast: Contrast) -> Chapter:
    return _page(_PAGES["/contrast"], view)._replace(question=f"What changes in {contrast.design}?")


def _network_chapter(view: View) -> Chapter:
    """The factors of the report's sample or, without one, of the sample whose first factor is clearest."""
    sample = view.sample or clearest_sample(view.study)
    of_sample = View.of(view.library, target(method=view.result.name, sample=sample))
    sections = [section for section in _PAGES["/network"].sections if section.name in _FACTOR_SECTIONS]
    parts = [part for section in sections if (part := _section(section, of_sample)) is not None]
    return Chapter("Factors", f"Which factors lead in {sample}, and which genes may they regulate?", parts)


def _appendix(overview: Page, view: View) -> Chapter:
    parts = [_section(section, view) for section in overview.sections if section.name == _APPENDIX]
    return Chapter("Inputs", "What was read, and what was set aside.", parts)


def _methods(study: Study, contrast: Contrast | None) -> Chapter:
    methods = methods_of(study)
    if contrast is not None:
        methods = with_contrast(methods, contrast)
    prose = [html.P([html.B(f"{heading}. "), text]) for heading, text in methods.paragraphs]
    references = [html.Li(f"{work.full} doi:{work.doi}") for work in methods.references]
    parts = [html.Div(prose, id="methods-text", className="prose")]
    if references:
        parts.append(html.Div([html.H2("References"), html.Ol(references)], id="references", className="prose"))
    if name := example_behind(study):
        credit = html.Ul([html.Li(line) for line in example(name).credit])
        parts.append(html.Div([html.H2(f"Credit for the data of the example “{name}”"), credit], className="prose"))
    return Chapter("Methods", "Written from the settings that these results were made with.", parts)


def _masthead(view: View, kind: str, title: str) -> html.Header:
    study, result = view.study, view.result
    about = [("Study", study.name)] if kind != "study" else []
    if study.genome:
        about.append(("Genome", study.genome))
    about += [("Method", result.title), ("Sample", view.sample or "All samples")]
    about.append(("Results from", f"cislink {study.record.cislink_version}"))
    over_title = html.P(f"cislink {kind} report", className="kind")
    label = html.Span("Simulated data", className="simulated") if study.simulated else None
    return html.Header(
        [over_title, html.Div([html.H1(title), label], className="title"), facts(*about)], className="masthead"
    )


def write_report(
    study: Study, out: Path, locus: str | None = None, method: str | None = None, sample: str | None = None
) -> None:
    """Reports on the study, or on one locus of it (a gene or a region), at the method's own thresholds."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out}: a report is an HTML file. Give a name that ends in .html.")
    view = _view(study, locus, method, sample)
    if locus:
        chapter = _page(_PAGES["/locus"], view)
        if chosen_locus(view).gene_row is None:
            chapter = chapter._replace(question="Which links start or end in this region?")
        _write(out, view, "locus", locus.strip(), [chapter, _methods(study, None)])
        return
    contrast = fitted_contrast(view) if has_two_conditions(study) else None
    chapters = [_page(_PAGES[path], view) for path in _STUDY_PAGES]
    after_samples = _STUDY_PAGES.index("/samples") + 1
    if contrast is not None:
        chapters.insert(after_samples, _contrast_chapter(view, contrast))
    if has_factors(study):
        chapters.insert(after_samples, _network_chapter(view))
    _write(out, view, "study", study.name, [*chapters, _methods(study, contrast), _appendix(_PAGES["/"], view)])


def write_contrast_report(contrast: Contrast, out: Path) -> None:
    refuse_overwriting_inputs(out, contrast.study.folder)
    query = target(method=contrast.links.result.name, fdr=contrast.fdr, **design_keys(contrast.design))
    view = View.of(Library([contrast.study]), query)
    chapters = [_contrast_chapter(view, contrast), _methods(contrast.study, contrast)]
    _write(out, view, "contrast", str(contrast.design), chapters)


def _write(out: Path, view: View, kind: str, title: str, chapters: list[Chapter]) -> None:
    chapters, contents = [chapter for chapter in chapters if chapter.parts], None
    if kind == "study":
        contents = html.P([html.A(chapter.title, href=f"#{chapter.anchor}") for chapter in chapters], id="contents")
    markup = Markup()
    body = markup.of(html.Main([_masthead(view, kind, title), contents, *(chapter.drawn() for chapter in chapters)]))
    document = _DOCUMENT.format(
        policy=_POLICY,
        title=escape(f"{title} (simulated data) · cislink" if view.study.simulated else f"{title} · cislink"),
        styles=_read("assets", "shell.css", "widgets.css") + _read("data", "report.css"),
        body=body,
        figures=to_json_plotly(markup.figures).replace("<", "\\u003c"),
        plotly=get_plotlyjs(),
        scripts=_read("data", "report.js") + _read("assets", "save.js"),
    )
    with whole_file(out) as scratch:
        scratch.write_text(document, encoding="utf-8")
