"""The Run page's lists: the drafts and runs of every tab, and the saved studies."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

import pandas as pd
from dash import html

from cislink.components.pages.new_study.fields import button, buttons
from cislink.components.view import View, target
from cislink.components.widgets.card import Card
from cislink.components.widgets.controls import go
from cislink.components.widgets.table import Field, Grid, table
from cislink.components.widgets.terms import attributes
from cislink.core.drafts.compose import DEFAULT_NAME
from cislink.core.drafts.draft import KEPT_DAYS, Draft, drafts_in, size_text
from cislink.core.drafts.home import STUDY_FILE, saved_studies
from cislink.core.drafts.jobs import Jobs
from cislink.core.errors import InputError, listed

_RUN_STATES = {
    "working": "Running",
    "done": "Finished",
    "failed": "The run stopped",
    "cancelled": "Cancelled",
    "interrupted": "Interrupted",
}


def study_file_link(folder: str, text: str, kind: str = "") -> html.A:
    return html.A(text, href="/run/study.toml?" + urlencode({"folder": folder}), download="", className=kind)


def _draft_row(jobs: Jobs, draft: Draft) -> dict[str, Any] | None:
    contents, uploads, last_run = draft.read(), draft.uploads(), jobs.last_run(draft)
    if not (contents.files or uploads or last_run):
        return None
    copied = sum(entry.size for entry in contents.files if entry.dropped) + sum(part.arrived for part in uploads)
    file_names = [f"{part.name} (in part)" for part in uploads] + [entry.name for entry in contents.files]
    example = last_run.example if last_run else ""
    return {
        "study": f"The {example} example" if example else contents.name or DEFAULT_NAME,
        "state": _RUN_STATES[last_run.state] if last_run else "Draft",
        "files": listed(file_names, 2) if file_names else None,
        "copied": size_text(copied) if copied else None,
        "changed": f"{draft.changed:%Y-%m-%d %H:%M}",
        "key": draft.key,
    }


def other_drafts(view: View) -> Card | None:
    jobs, rows = view.library.jobs, []
    for draft in drafts_in(jobs.home):
        with suppress(InputError, FileNotFoundError):  # it is being discarded
            if draft.key != view.get("draft") and (row := _draft_row(jobs, draft)):
                rows.append(row)
    if not rows:
        return None
    running = {row["key"] for row in rows if row["state"] == _RUN_STATES["working"]}

    def actions(key: str) -> html.Div:
        ending = button("Cancel", "cancel", draft=key) if key in running else button("Discard", "discard", draft=key)
        return buttons(go("Show", target(draft=key, file=None, settings=None), "button"), ending)

    fields = [*map(Field, ("study", "state", "files", "copied", "changed")), Field("actions", show=actions)]
    grid = Grid(pd.DataFrame(rows), fields, complete=lambda shown: shown.assign(actions=shown["key"]))
    listing = html.Div(table(grid, "run-drafts", view), **attributes(data_busy="" if running else None))
    return Card(listing, reading=f"From other tabs and earlier visits. A draft is kept for {KEPT_DAYS} days.")


def saved(view: View) -> Card | None:
    home = view.library.jobs.home
    rows = [
        (study.name, listed(study.methods, 8), f"{study.made:%Y-%m-%d %H:%M}", study.folder.name)
        for study in saved_studies(home)
    ]
    if not rows:
        return None

    def actions(folder: str) -> html.Div:
        return buttons(study_file_link(folder, STUDY_FILE), button("Open", "open", folder))

    studies = pd.DataFrame(rows, columns=["study", "methods", "made", "folder"])
    fields = [*map(Field, studies.columns), Field("actions", show=actions)]
    grid = Grid(studies, fields, complete=lambda shown: shown.assign(actions=shown["folder"]))
    reading = f"Each has its folder in {home}. The list at the top switches between them."
    return Card(table(grid, "run-saved", view), reading=reading)
