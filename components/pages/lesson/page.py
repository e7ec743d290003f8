"""The guided class. Its sections are `live`, so that only a visit builds the demo, and they remember for themselves."""

import re
import tomllib
from dataclasses import replace
from functools import partial
from importlib.resources import files
from typing import Any

from dash import html

from cislink.components.figures.theme import marked_simulated
from cislink.components.page import Page, Section, Stack
from cislink.components.pages.lesson.charts import CHARTS, CHOICES, Cards, expression_by_state, neighbourhood
from cislink.components.pages.lesson.facts import FACTS, Facts, real_facts
from cislink.components.pages.lesson.state import blood_view, examples, ticked, toggle
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, card
from cislink.components.widgets.controls import go, note
from cislink.components.widgets.terms import GLOSSARY, attributes, explained
from cislink.core.analysis.lesson.examples import real_example
from cislink.core.commands.export import labelled
from cislink.core.examples import example
from cislink.core.memoize import remembered, remembered_for_process

TEXT = tomllib.loads((files("cislink.data") / "lesson.toml").read_text(encoding="utf-8"))
STEPS: dict[str, dict[str, Any]] = TEXT["steps"]
_ORDER = [*STEPS, "glossary"]


def _to(step: str) -> str:
    return target("/lesson", step=step)


def steps(view: View) -> html.Ol:
    labels = {name: [html.B(number), step["label"]] for number, (name, step) in enumerate(STEPS.items(), 1)}
    chosen = view.choice("step", _ORDER)
    items = [
        html.Li(go(label, _to(name), **attributes(aria_current="step" if name == chosen else None)))
        for name, label in (labels | {"glossary": [html.B("A–Z"), "Glossary"]}).items()
    ]
    return html.Ol(items, className="steps", **attributes(aria_label="Steps"))


def _glossary() -> Card:
    entries = [html.Div([html.Dt(word), html.Dd(meaning)]) for word, meaning in GLOSSARY.items()]
    return Card(html.Dl(entries, className="glossary"), "Glossary")


def _filled(sentences: str, facts: Facts) -> str:
    """A formula such as p = 0.01 stays on one line."""
    return re.sub(r" ([=≤]) ", "\xa0\\1\xa0", sentences.format_map(facts))


def _questions(view: View, questions: list[list[str]], facts: Facts) -> list[html.Div]:
    shown, items = ticked(view, "answers", len(questions)), []
    for number, (question, answer) in enumerate(questions, 1):
        is_open = number in shown
        marks = attributes(aria_expanded=str(is_open).lower())
        parts = [
            html.P(_filled(question, facts)),
            html.P(explained(_filled(answer, facts)), className="answer") if is_open else None,
            go("Hide the answer" if is_open else "Show the answer", toggle("answers", number), **marks),
        ]
        items.append(html.Div(parts, className="question"))
    return items


@remembered_for_process(len(FACTS))
def _simulated_facts(step: str) -> Facts:
    return FACTS[step](examples())


def text(view: View) -> Card | html.Div:
    name = view.choice("step", _ORDER)
    if name not in STEPS:
        return _glossary()
    step, place, facts = STEPS[name], _ORDER.index(name), Facts()
    if name in FACTS:
        facts, label = _simulated_facts(name), html.P(TEXT["simulated"], className="origin invented")
    elif blood := blood_view(view.library):
        facts, label = real_facts(blood), html.P(TEXT["real"], className="origin")
    else:
        step, label = step | TEXT["without_blood"], None
    story = [
        html.P(f"Step {place + 1} of {len(STEPS)} · {step['minutes']} minutes", className="place"),
        html.H2(step["title"]),
        *(html.P(explained(_filled(paragraph, facts))) for paragraph in step["text"]),
        html.Pre("\n".join(step["commands"])) if "commands" in step else None,
        label,
    ]
    following = _ORDER[place + 1]
    onward = [
        go("Back", _to(_ORDER[place - 1]), "button") if place else None,
        go(
            f"Next: {STEPS[following]['label']}" if following in STEPS else "Glossary", _to(following), "button primary"
        ),
    ]
    work = [
        html.P([html.Strong("Try it"), step["task"]], className="task"),
        *_questions(view, step["questions"], facts),
        html.Div(onward, className="onward"),
    ]
    return html.Div([html.Div(story), html.Div(work)], className="card story")


@remembered(128)
def _simulated_cards(view: View) -> Cards:
    return CHARTS[view.choice("step", _ORDER)](examples(), view)


@remembered(4)
def _real_cards(blood: View) -> list[html.Div]:
    """Drawn whole, and downloaded through the locus page: the top bar's study may be a simulated one."""
    study, link = blood.study, real_example(blood.links)
    pair = {"q": link["gene"], "gene": link["gene"], "element": f"{link['chrom']}:{link['start']}-{link['end']}"}
    there = target("/locus", **dict(blood.query), **pair)
    query = there.partition("?")[2]
    around = neighbourhood(study, blood.links, [link], ["links", "accessibility"])
    onward = html.Div(go(f"Open {link['gene']} on the Locus page", there), className="note")
    credit = note(f"{example('blood').credit[0]}.")
    return [
        card(Card(around, below=onward), "tracks", f"{link['gene']} in human blood", blood, query),
        card(
            Card(expression_by_state(study, link), below=credit),
            *("expression-by-state", "Does the gene follow the element?", blood, query),
        ),
    ]


def chart(place: int, view: View) -> Card | html.Div | None:
    name = view.choice("step", _ORDER)
    if name not in CHARTS:
        blood = blood_view(view.library) if name in STEPS else None
        return _real_cards(blood)[place] if blood else None
    if (drawn_card := _simulated_cards(view)[place]) is None:
        return None
    drawn = drawn_card.content
    marked = replace(drawn, figure=marked_simulated(drawn.figure), data=labelled(drawn.data, examples().study))
    return replace(drawn_card, content=marked)


PAGE = Page(
    "/lesson",
    "Lesson",
    "Which switch controls which gene? An hour's class, with nothing to know beforehand but what a gene is.",
    [
        Section("lesson-steps", "", steps, ("step",), any_study=True),
        Section("lesson-text", "", text, ("step", "answers"), 4, live=True, any_study=True),
        Stack(
            [
                Section(name, "", partial(chart, place), ("step", *CHOICES), live=True, any_study=True)
                for place, name in enumerate(["lesson-chart", "lesson-detail"])
            ],
            8,
        ),
    ],
)
