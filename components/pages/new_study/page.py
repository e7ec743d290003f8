"""A new study from the user's files. assets/run.js sends the files and the clicks, and draws these sections again."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dash import html

from cislink.components.new_study_routes import READ_ONLY
from cislink.components.page import Page, Section, Stack
from cislink.components.pages.new_study import choices, lists
from cislink.components.pages.new_study.check import what_matched
from cislink.components.pages.new_study.design import design_table
from cislink.components.pages.new_study.fields import button, buttons, fault, pairs, warning
from cislink.components.pages.new_study.files import ROLES, drop_zone, files_reading, files_table
from cislink.components.view import View
from cislink.components.widgets.card import Card, empty
from cislink.components.widgets.controls import note, tiles
from cislink.components.widgets.terms import attributes
from cislink.core import examples, numbers
from cislink.core.drafts.cell_types import has_panel
from cislink.core.drafts.contents import Contents
from cislink.core.drafts.design import design_rows
from cislink.core.drafts.draft import KEPT_DAYS, Draft, size_text
from cislink.core.drafts.home import RESULTS, STUDY_FILE
from cislink.core.drafts.jobs import Phase
from cislink.core.drafts.settings_form import forms
from cislink.core.drafts.status import Status
from cislink.core.errors import InputError, listed
from cislink.core.io.readers.recognise import Role

_EXAMPLES = ("blood", "k562-chr22", "k562")


@dataclass(frozen=True)
class _Standing:
    """The address's draft, as it now stands."""

    draft: Draft | None
    contents: Contents
    phase: Phase = "gathering"
    check: Status | None = None  # the last one, though the draft may have changed since
    last_run: Status | None = None

    @classmethod
    def of(cls, view: View) -> "_Standing":
        jobs = view.library.jobs
        try:
            draft = Draft(jobs.home, view.get("draft"))
            return cls(draft, draft.read(), jobs.phase(draft), jobs.last_check(draft), jobs.last_run(draft))
        except InputError:
            return cls(None, Contents())

    @property
    def editable(self) -> bool:
        return self.phase not in ("running", "finished")

    @property
    def being_filled(self) -> bool:
        return self.editable and bool(self.contents.files)

    @property
    def message(self) -> str:
        """Why the check or the run failed."""
        status = self.check if self.phase == "faulty" else self.last_run
        return status.message if status else ""


def _steps() -> html.Output:
    """assets/run.js fills it. With a common tag, React would hand it on, filled, to whatever is drawn next."""
    return html.Output(className="run-steps")


def _credit(example: str) -> list[Any]:
    if not example:
        return []
    return [html.H3("If you use these data, credit"), *map(note, examples.example(example).credit)]


def _running(now: _Standing, status: Status) -> Card:
    name = f"the {status.example} example" if status.example else now.contents.name or "your study"
    reading = "You can reload or close this page meanwhile. The run lasts as long as cislink is open."
    return Card([_steps(), buttons(button("Cancel the run", "cancel"))], f"Running {name}", reading=reading)


def _finished(view: View, status: Status) -> Card:
    folder = view.library.jobs.home / status.folder
    figures = [(numbers.count(count), title, "links") for title, count in status.links.items()]
    where = pairs([("The results", folder / RESULTS), ("The file that repeats them", folder / STUDY_FILE)])
    onward = buttons(
        button("Open the results", "open", status.folder, kind="primary"),
        lists.study_file_link(status.folder, "Download study.toml", "button"),
        None if status.example else button("Change the files and run again", "again"),
        button("Start a new study", "discard", "finished"),
    )
    reading = "They are saved on this computer, and stay after cislink is closed."
    return Card([tiles(*figures), where, onward, *_credit(status.example)], "Your results are ready", reading=reading)


def _how_it_ended(status: Status) -> html.P | None:
    again = button("Try again", "example", status.example) if status.example else None
    if status.state == "cancelled":
        return warning("The run was cancelled, and all that it had written was removed.")
    if status.state == "interrupted":
        return warning("The run did not finish, because cislink was closed. Its files are still here. ", again)
    if status.state == "failed":
        return fault(html.Strong("The run stopped. "), f"{status.message} ", again)
    return None


def notices(view: View) -> Any:
    if view.library.read_only:
        cure = "To run your own files, install cislink on your computer and start it with: cislink serve"
        return html.Div([html.H2("This server is read-only"), empty(READ_ONLY), note(cure)], className="card")
    now = _Standing.of(view)
    if now.draft is None:
        gone = f"The draft in this address no longer exists; one is kept for {KEPT_DAYS} days. Start afresh below."
        return warning(gone, **attributes(data_gone="")) if view.get("draft") else None
    shown = [_how_it_ended(now.last_run)] if now.last_run else []
    for upload in now.draft.uploads():
        arrived = f"only {size_text(upload.arrived)} of {size_text(upload.size)} arrived"
        shown.append(
            warning(f"{upload.name}: {arrived}. Drop it again, or ", button("Discard it", "forget", upload.name))
        )
    return [notice for notice in shown if notice is not None] or None


def progress(view: View, now: _Standing) -> Card | None:
    if now.editable or now.last_run is None:
        return None
    return _running(now, now.last_run) if now.last_run.state == "working" else _finished(view, now.last_run)


def going_in(_: View, now: _Standing) -> Any:
    if now.phase != "running" or now.last_run is None:
        return None
    if example := now.last_run.example:
        return [note(examples.example(example).about), *_credit(example)]
    by_role = {label: [entry.name for entry in now.contents.having(role)] for role, label in ROLES.items()}
    return pairs((label, listed(names, 3)) for label, names in by_role.items() if names)


def add(_: View, now: _Standing) -> Card | None:
    if not now.editable:
        return None
    return Card(drop_zone(not now.contents.files), "Add files" if now.contents.files else "")


def real_examples(_: View, now: _Standing) -> Card | None:
    if now.contents.files or not now.editable:
        return None
    items = []
    for name in _EXAMPLES:
        example = examples.example(name)
        title, _colon, holds = example.about.partition(": ")
        size = html.Span(size_text(example.size), className="run-small")
        items.append(
            html.Li([html.Strong(title), html.P(holds), html.Div([button("Fetch and run", "example", name), size])])
        )
    reading = "Public data, fetched from their GitHub repositories, whose terms apply."
    return Card(html.Ul(items, className="run-examples"), reading=reading)


def files(view: View, now: _Standing) -> Card | None:
    if not (now.draft and now.being_filled):
        return None
    return Card(files_table(view, now.draft, now.contents), reading=files_reading(now.contents))


def design(view: View, now: _Standing) -> Card | None:
    contents = now.contents
    if not (now.being_filled and has_panel(contents)) or contents.having(Role.STUDY, Role.SAMPLES):
        return None
    rows = design_rows(contents)
    return design_table(view, contents, rows) if len(rows) > 1 else None


def _still_needed(contents: Contents) -> list[Any]:
    parts: list[Any] = []
    if contents.lacks_accessibility:
        what = "peak files, a matrix or single-cell counts"
        parts.append(empty(f"Still needed: accessibility ({what}). Add it above, or correct a file's role."))
    if contents.lacks_genes:
        parts += [
            html.P("Which genome were the reads aligned to? cislink fetches its genes.", className="run-question"),
            buttons(*(button(label, "choose", "genome", genome) for genome, label in choices.GENOMES.items())),
            note("For any other genome, add its gene annotation: GTF, GFF3 or BED."),
        ]
    return parts


def _where_to_mend(now: _Standing) -> html.P | None:
    if now.contents.has_study_file:
        return None
    if "paired by name" in now.message and not now.contents.having(Role.SAMPLES):
        return note("To pair two names, give them one sample under Samples and groups.")
    if named := choices.forms_named_by(now.message, forms(now.contents)):
        return note(f"You can set that under Settings, below: {named[0].title}.")
    return None


def matches(view: View, now: _Standing) -> Any:
    if not now.being_filled:
        return None
    if now.phase == "gathering":
        return _still_needed(now.contents)
    if now.phase == "faulty":
        return [fault(now.message), _where_to_mend(now), buttons(button("Check again", "check", value="anew"))]
    if now.phase == "ready" and now.check:
        reading = "The files pass their check. What is not kept is counted with its reason."
        return Card(what_matched(view, now.check, now.contents), reading=reading)
    return Card(_steps(), reading="Reading the files, without predicting.")


def study(_: View, now: _Standing) -> Any:
    return choices.study_fields(now.contents) if now.being_filled else None


def settings(view: View, now: _Standing) -> Card | None:
    if not now.being_filled or now.contents.has_study_file or now.phase == "gathering":
        return None
    return choices.settings_card(view, now.contents, now.check, now.message)


def _why_not_yet(now: _Standing) -> str:
    if unconfirmed := now.contents.unconfirmed:
        return f"First confirm the scale of {listed(entry.name for entry in unconfirmed)}: it is only a guess."
    if now.phase == "ready" and now.check and not now.check.ticked(now.contents.ticks):
        return "Choose a method."
    return ""


def start(view: View, now: _Standing) -> list[Any] | None:
    if not now.being_filled:
        return None
    if now.check and now.check.methods and now.phase != "gathering":
        methods = choices.method_ticks(now.check.methods, now.contents)
    else:
        methods = [empty("The methods that your files allow appear here once the files are checked.")]
    hindrance = _why_not_yet(now)
    start_button = button("Run", "start", kind="primary", disabled=now.phase != "ready" or bool(hindrance))
    return [
        *methods,
        warning(hindrance) if hindrance else None,
        buttons(start_button, button("Discard this draft", "discard")),
        note(f"The results will be saved in {view.library.jobs.home}."),
    ]


def _section(name: str, title: str, draw: Callable[[View, _Standing], Any], width: int = 12, *uses: str) -> Section:
    def draw_if_local(view: View) -> Any:
        return None if view.library.read_only else draw(view, _Standing.of(view))

    return Section(f"run-{name}", title, draw_if_local, ("draft", *uses), width, live=True, any_study=True)


PAGE = Page(
    "/run",
    "Run",
    "From your own files to links, with everything checked before it runs.",
    [
        Section("run-notices", "", notices, ("draft",), live=True, any_study=True),
        _section("progress", "Your run", progress, 7),
        _section("going-in", "What went in", going_in, 5),
        _section("add", "Your files", add, 8),
        _section("examples", "Or try a real study", real_examples, 4),
        _section("files", "What each file is", files, 12, "file"),
        _section("design", "Samples and groups", design),
        _section("matches", "What matched", matches, 7),
        Stack([_section("study", "The study", study), _section("start", "Methods", start)], 5),
        _section("settings", "Settings", settings, 12, "settings"),
        _section("drafts", "Other drafts and runs", lambda view, _: lists.other_drafts(view)),
        _section("saved", "Studies made here", lambda view, now: None if now.being_filled else lists.saved(view)),
    ],
)
