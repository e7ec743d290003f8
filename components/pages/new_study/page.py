"""A new study from the user's files. assets/run.js sends the files and the clicks, and draws these sections again."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import pandas as pd
from dash import html

from cislink.components.new_study_routes import READ_ONLY, phase
from cislink.components.page import Page, Section, Stack
from cislink.components.pages.new_study import check as run_check
from cislink.components.pages.new_study.files import ROLES, button, drop_zone, files_reading, files_table, pairs
from cislink.components.view import View
from cislink.components.widgets.card import Card, empty
from cislink.components.widgets.controls import note, tiles
from cislink.components.widgets.table import Field, Grid, table
from cislink.components.widgets.terms import attributes
from cislink.core import examples, numbers
from cislink.core.drafts.compose import lacking
from cislink.core.drafts.draft import KEPT_DAYS, Contents, Draft, size_text
from cislink.core.drafts.home import RESULTS, STUDY_FILE, finished_studies
from cislink.core.drafts.status import Status
from cislink.core.errors import InputError, listed

_EXAMPLES = ("blood", "k562-chr22", "k562")


@dataclass(frozen=True)
class _Standing:
    """The address's draft, as it now stands."""

    draft: Draft | None
    contents: Contents
    phase: str
    check: Status | None = None
    run: Status | None = None

    @classmethod
    def of(cls, view: View) -> "_Standing":
        jobs = view.library.jobs
        try:
            draft = Draft(jobs.home, view.get("draft"))
            contents = draft.read()
            return cls(draft, contents, phase(jobs, draft), jobs.check(draft, contents), jobs.run(draft))
        except (InputError, FileNotFoundError):
            return cls(None, Contents(), "none")

    @property
    def editable(self) -> bool:
        return self.phase not in ("running", "finished")


def _local(draw: Callable[[View, _Standing], Any]) -> Callable[[View], Any]:
    return lambda view: None if view.library.read_only else draw(view, _Standing.of(view))


def _toml_link(folder: str, text: str, kind: str = "") -> html.A:
    return html.A(text, href="/run/study.toml?" + urlencode({"folder": folder}), download="", className=kind)


def _steps() -> html.Output:
    """assets/run.js fills it. With a common tag, React would hand it on, filled, to whatever is drawn next."""
    return html.Output(className="run-steps")


def _running(now: _Standing, run: Status) -> Card:
    name = f"the {run.example} example" if run.example else now.contents.name or "your study"
    steps = _steps()
    reading = "You can reload this page or look at other studies meanwhile. The run lasts as long as cislink is open."
    cancel = html.Div(button("Cancel the run", "cancel"), className="run-buttons")
    return Card([steps, cancel], f"Running {name}", reading=reading)


def _credit(example: str) -> list[Any]:
    lines = examples.example(example).credit if example else []
    return [html.H3("If you use these data, credit"), *map(note, lines)] if lines else []


def _finished(view: View, run: Status) -> Card:
    folder = view.library.jobs.home / run.folder
    figures = [(numbers.count(count), title, "links") for title, count in run.links.items()]
    where = pairs([("The results", folder / RESULTS), ("The file that repeats them", folder / STUDY_FILE)])
    buttons = [
        button("Open the results", "open", run.folder, kind="primary"),
        _toml_link(run.folder, "Download study.toml", "button"),
        None if run.example else button("Change the files and run again", "again"),
        button("Start a new study", "discard", "finished"),
    ]
    parts = [tiles(*figures), where, html.Div(buttons, className="run-buttons"), *_credit(run.example)]
    return Card(
        parts, "Your results are ready", reading="They are saved on this computer, and stay after cislink is closed."
    )


def notices(view: View) -> Any:
    if view.library.read_only:
        cure = "To run your own files, install cislink on your computer and start it with: cislink serve"
        return html.Div([html.H2("This server is read-only"), empty(READ_ONLY), note(cure)], className="card")
    now = _Standing.of(view)
    if now.draft is None and view.get("draft"):
        gone = f"The draft in this address no longer exists; one is kept for {KEPT_DAYS} days. Start afresh below."
        return html.P(gone, className="run-warning", **attributes(data_gone=""))
    if now.run and now.run.state == "cancelled":
        return html.P("The run was cancelled, and all that it had written was removed.", className="run-warning")
    if now.run and now.run.state == "failed":
        return html.P([html.Strong("The run stopped. "), now.run.message], className="run-fault", role="alert")
    return None


def progress(view: View, now: _Standing) -> Card | None:
    if now.editable or now.run is None:
        return None
    return _running(now, now.run) if now.run.state == "working" else _finished(view, now.run)


def going_in(_: View, now: _Standing) -> Any:
    if now.phase != "running" or now.run is None:
        return None
    if now.run.example:
        chosen = examples.example(now.run.example)
        return [note(chosen.about), *_credit(now.run.example)]
    rows = {ROLES[role]: [entry.name for entry in now.contents.having(role)] for role in ROLES}
    shown = {what: listed(names, 3) for what, names in rows.items() if names}
    return pairs(shown.items())


def add(_: View, now: _Standing) -> Card | None:
    if not now.editable:
        return None
    return Card(drop_zone(not now.contents.files), "Add files" if now.contents.files else "")


def real_examples(_: View, now: _Standing) -> Card | None:
    if now.contents.files or not now.editable:
        return None
    items = []
    for name in _EXAMPLES:
        chosen = examples.example(name)
        title, _colon, holds = chosen.about.partition(": ")
        size = size_text(sum(file["bytes"] for file in chosen.files.values()))
        start = html.Div([button("Fetch and run", "example", name), html.Span(size, className="run-small")])
        items.append(html.Li([html.Strong(title), html.P(holds), start]))
    reading = "Public data, fetched from their GitHub repositories, whose terms apply."
    return Card(html.Ul(items, className="run-examples"), reading=reading)


def files(view: View, now: _Standing) -> Card | None:
    if not (now.draft and now.contents.files and now.editable):
        return None
    return Card(files_table(view, now.draft, now.contents), reading=files_reading(now.contents))


def matches(view: View, now: _Standing) -> Any:
    if not (now.contents.files and now.editable):
        return None
    if needs := lacking(now.contents):
        return empty(f"Still needed: {' and '.join(needs)}. Add it above, or correct a file's role.")
    if now.check is None or now.check.state == "working":
        return Card(_steps(), reading="Reading the files, without predicting.")
    if now.check.state == "failed":
        again = html.Div(button("Check again", "check", value="anew"), className="run-buttons")
        return [html.P(now.check.message, className="run-fault", role="alert"), again]
    reading = "The files pass their check. What is not kept is counted with its reason."
    return Card(run_check.matches(view, now.check, now.contents), reading=reading)


def settings(_: View, now: _Standing) -> Any:
    return run_check.settings(now.contents) if now.contents.files and now.editable else None


def start(view: View, now: _Standing) -> list[Any] | None:
    if not (now.contents.files and now.editable):
        return None
    check = now.check if now.phase == "ready" else None
    if check is None:
        methods, hold = [empty("The methods that your files allow appear here once the files pass their check.")], " "
    else:
        methods, hold = run_check.methods(check, now.contents), ""
        if all(each.needs or (each.optional and each.name in now.contents.skipped) for each in check.methods):
            hold = "Choose a method."
    if unconfirmed := now.contents.unconfirmed:
        hold = f"First confirm the scale of {listed(entry.name for entry in unconfirmed)}: it is only a guess."
    buttons = [button("Run", "start", kind="primary", disabled=bool(hold)), button("Discard this draft", "discard")]
    where = f"The results will be saved in {view.library.jobs.home}."
    ask = html.P(hold, className="run-warning") if hold.strip() else None
    return [*methods, ask, html.Div(buttons, className="run-buttons"), note(where)]


def earlier(view: View, now: _Standing) -> Card | None:
    home = view.library.jobs.home
    if (now.contents.files and now.editable) or not (studies := finished_studies(home)):
        return None
    rows = pd.DataFrame(
        [(each.name, listed(each.methods, 8), f"{each.made:%Y-%m-%d %H:%M}", each.folder.name) for each in studies],
        columns=["study", "methods", "made", "folder"],
    )

    def actions(folder: str) -> html.Div:
        return html.Div([_toml_link(folder, STUDY_FILE), button("Open", "open", folder)], className="run-buttons")

    fields = [*map(Field, rows.columns), Field("actions", show=actions)]
    grid = Grid(rows, fields, complete=lambda shown: shown.assign(actions=shown["folder"]))
    reading = f"Each has its folder in {home}. Several can be open at once: the list at the top switches between them."
    return Card(table(grid, "run-earlier", view), reading=reading)


def _section(name: str, title: str, draw: Callable[[View, _Standing], Any], width: int = 12, *uses: str) -> Section:
    return Section(f"run-{name}", title, _local(draw), ("draft", *uses), width, live=True)


PAGE = Page(
    "/run",
    "Run",
    "From your own files to links, with everything checked before it runs.",
    [
        Section("run-notices", "", notices, ("draft",), live=True),
        _section("progress", "Your run", progress, 7),
        _section("going-in", "What went in", going_in, 5),
        _section("add", "Your files", add, 8),
        _section("examples", "Or try a real study", real_examples, 4),
        _section("files", "What each file is", files, 12, "file"),
        _section("matches", "What matched", matches, 7),
        Stack([_section("settings", "The study", settings), _section("start", "Methods", start)], 5),
        _section("earlier", "Studies made here", earlier),
    ],
)
