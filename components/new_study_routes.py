"""What the Run page asks of the server. assets/run.js is the other end."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from flask import Blueprint, Flask, Response, abort, jsonify, request
from pydantic import ValidationError

from cislink.components.library import Library
from cislink.core import examples, limits
from cislink.core.drafts.contents import PER_SAMPLE, SCALES
from cislink.core.drafts.design import GROUP, SAMPLE, require_new_column
from cislink.core.drafts.draft import Draft
from cislink.core.drafts.home import saved_study
from cislink.core.errors import InputError
from cislink.core.io.readers.recognise import Role
from cislink.core.schema import EFFECTS
from cislink.core.study.manifest import header_in
from cislink.core.study.study import Study

READ_ONLY = (
    "This server can be reached from other computers, so it only shows results: it takes no files and starts no runs."
)
LONGEST_TEXT = 200
_CHOICES = ("name", "genome", "fetch", "sequence", "design", "assay", "domains")
_EDITS = ("path", "role", "detail", "cell", "remove", "choose", "method", "setting", "design", "covariate", "again")
_COMMANDS = ("check", "start", "example", "cancel", "discard", "forget")


def address_of(column: str, row: str) -> str:
    """Names a field by its column or key, which has no @, and its row or table."""
    return f"{column}@{row}"


def _typed(text: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise InputError(f"That is over the limit of {LONGEST_TEXT} letters.")
    return " ".join(text.split())


class _Actions:
    """Each method is a button or a field of the page, given the name of what it is about and its value."""

    def __init__(self, library: Library, draft: Draft) -> None:
        self._library, self._jobs, self._draft = library, library.jobs, draft

    def path(self, _: str, text: str) -> dict[str, str] | None:
        path = Path(text.strip().strip("\"'"))
        if path.parts[:1] == ("~",):
            path = path.expanduser()
        if path.is_absolute() and header_in(path):
            return {"study": self._library.add(Study(path))}
        self._draft.add_path(path)
        return None

    def role(self, name: str, role: str) -> None:
        if role not in list(Role):
            abort(400)
        with self._draft.edit() as contents:
            entry = contents.entry(name)
            entry.assign(Role(role))
            entry.role_is_chosen = True

    def detail(self, name: str, value: str) -> None:
        with self._draft.edit() as contents:
            entry, value = contents.entry(name), _typed(value)
            if entry.role in (*PER_SAMPLE, Role.FACTOR):
                if not value:
                    raise InputError(f"{name}: needs a name.")
            elif value not in SCALES.get(entry.role, ("", *EFFECTS)):
                raise InputError(f"{name}: '{value}' is no choice for it.")
            entry.detail, entry.confirmed = value, True

    def cell(self, name: str, value: str) -> None:
        with self._draft.edit() as contents:
            contents.entry(name).cell = value

    def remove(self, name: str, _: str) -> None:
        self._draft.remove(name)

    def choose(self, key: str, value: str) -> None:
        if key not in _CHOICES:
            abort(400)
        with self._draft.edit() as contents:
            setattr(contents, key, _typed(value))

    def method(self, name: str, wanted: str) -> None:
        with self._draft.edit() as contents:
            contents.ticks[name] = wanted == "true"

    def setting(self, address: str, value: str) -> None:
        key, _, table = address.partition("@")
        with self._draft.edit() as contents:
            contents.settings.setdefault(table, {})[key] = value.strip()

    def design(self, address: str, value: str) -> None:
        column, _, row = address.partition("@")
        with self._draft.edit() as contents:
            if column not in (SAMPLE, GROUP, *contents.covariates):
                raise InputError(f"The table of samples no longer has a column '{column}'.")
            contents.sample_edits.setdefault(row, {})[column] = _typed(value)

    def covariate(self, removed: str, added: str) -> None:
        with self._draft.edit() as contents:
            contents.covariates = [column for column in contents.covariates if column != removed]
            if column := _typed(added):
                require_new_column(column, contents)
                contents.covariates.append(column)

    def again(self, _: str, __: str) -> None:
        """Back to the files, after a run."""

    def check(self, _: str, anew: str) -> None:
        phase = self._jobs.phase(self._draft)
        if phase == "unchecked" or (anew and phase == "faulty"):
            self._jobs.start(self._draft, "check")

    def start(self, _: str, __: str) -> None:
        if self._jobs.phase(self._draft) not in ("ready", "running"):
            raise InputError("The files have not passed their check yet.")
        if unconfirmed := self._draft.read().unconfirmed:
            raise InputError(f"{unconfirmed[0].name}: confirm its scale first.")
        if uploads := self._draft.uploads():
            raise InputError(f"{uploads[0].name}: has not all arrived. Drop it again, or discard it.")
        self._jobs.start(self._draft, "run")

    def example(self, name: str, _: str) -> None:
        examples.example(name)
        self._jobs.start(self._draft, "example", name)

    def cancel(self, _: str, __: str) -> None:
        self._jobs.cancel(self._draft)

    def discard(self, _: str, __: str) -> None:
        self._jobs.discard(self._draft)

    def forget(self, name: str, _: str) -> None:
        self._draft.forget_upload(name)


def add_run_routes(server: Flask, library: Library) -> None:
    routes, jobs = Blueprint("run", __name__, url_prefix="/run"), library.jobs

    def asked_draft() -> Draft:
        return Draft(jobs.home, request.args.get("draft", ""))

    def given(key: str) -> str:
        body = request.get_json()
        return str(body.get(key, "")) if isinstance(body, dict) else abort(400)

    @routes.before_request
    def refuse_if_read_only() -> Response | None:
        return Response(READ_ONLY, 403, mimetype="text/plain") if library.read_only else None

    @routes.errorhandler(InputError)
    def explain(fault: Exception) -> Response:
        """A refusal is an answer that the page shows, not a failed request."""
        return jsonify(fault=str(fault))

    @routes.errorhandler(OSError)
    def explain_disk(fault: OSError) -> Response:
        return explain(InputError(f"{fault.filename or jobs.home}: cannot be used ({fault.strerror})."))

    @routes.errorhandler(ValidationError)
    def explain_value(fault: ValidationError) -> Response:
        return explain(InputError(f"{fault.errors()[0]['msg']}."))

    @routes.post("/new")
    def new() -> Response:
        request.get_json()
        return jsonify(draft=Draft.new(jobs.home).key)

    @routes.post("/open")
    def open_saved() -> Response:
        return jsonify(study=library.add_saved(saved_study(jobs.home, given("name")).folder))

    @routes.get("/study.toml")
    def study_file() -> Response:
        text = saved_study(jobs.home, request.args.get("folder", "")).portable_toml()
        as_download = {"Content-Disposition": "attachment; filename=study.toml"}
        return Response(text, mimetype="application/toml", headers=as_download)

    @routes.get("/state")
    def state() -> Response:
        draft = asked_draft()
        working = jobs.working(draft)
        steps = [[step, *counts] for step, counts in working.steps.items()] if working else []
        return jsonify(phase=jobs.phase(draft), steps=steps)

    @routes.put("/upload")
    def upload() -> Response:
        """The first piece is empty, so that a file past a limit is refused before any of it is sent."""
        size, offset = (request.args.get(key, -1, int) for key in ("size", "offset"))
        if not 0 <= offset <= size:
            abort(400)
        draft = asked_draft()
        jobs.reopen(draft)
        replaced = draft.receive(request.args.get("name", ""), size, offset, request.stream)
        return jsonify(replaced=replaced, piece=limits.UPLOAD_PIECE_BYTES)

    @routes.post("/do/<action>")
    def act(action: str) -> Response:
        if action not in (*_EDITS, *_COMMANDS):
            abort(404)
        draft, name, value = asked_draft(), given("name"), given("value")
        if action in _EDITS:
            jobs.reopen(draft)
        do: Callable[[str, str], Any] = getattr(_Actions(library, draft), action)
        return jsonify(do(name, value) or {})

    server.register_blueprint(routes)
