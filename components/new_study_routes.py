"""What the Run page asks of the server. assets/run.js is the other end."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from flask import Blueprint, Flask, Response, abort, jsonify, request
from pydantic import ValidationError

from cislink.components.library import Library
from cislink.core import examples, limits
from cislink.core.drafts.compose import lacking
from cislink.core.drafts.draft import PER_SAMPLE, SCALES, Draft
from cislink.core.drafts.home import finished_study
from cislink.core.drafts.jobs import Jobs
from cislink.core.errors import InputError
from cislink.core.io.readers.recognise import Role
from cislink.core.schema import EFFECTS
from cislink.core.study.manifest import header_in
from cislink.core.study.study import Study

READ_ONLY = (
    "This server can be reached from other computers, so it only shows results: it takes no files and starts no runs."
)
_CHOICES = ("name", "genome", "design", "assay", "domains")


def phase(jobs: Jobs, draft: Draft) -> str:
    """Where a draft stands. The page is drawn again when this changes."""
    if (run := jobs.run(draft)) and run.state in ("working", "done"):
        return "running" if run.state == "working" else "finished"
    contents = draft.read()
    if lacking(contents):
        return "gathering"
    check = jobs.check(draft, contents)
    return {"working": "checking", "done": "ready"}.get(check.state, "faulty") if check else "unchecked"


class _Actions:
    """Each method is a button or a field of the page, given the name of what it is about and its value."""

    def __init__(self, library: Library, draft: Draft) -> None:
        self._library, self._jobs, self._draft = library, library.jobs, draft

    def path(self, _: str, text: str) -> dict[str, str] | None:
        path = Path(text.strip().strip("\"'"))
        path = Path.home().joinpath(*path.parts[1:]) if path.parts[:1] == ("~",) else path
        if path.is_absolute() and header_in(path):
            return {"study": self._library.add(Study(path))}
        self._draft.add_path(path)
        return None

    def role(self, name: str, role: str) -> None:
        if role not in list(Role):
            abort(400)
        with self._draft.edit() as contents:
            contents.entry(name).assign(Role(role))

    def detail(self, name: str, value: str) -> None:
        with self._draft.edit() as contents:
            entry, value = contents.entry(name), " ".join(value.split())
            is_name = entry.role in PER_SAMPLE
            if not (value if is_name else value in SCALES.get(entry.role, ("", *EFFECTS))):
                raise InputError(f"{name}: '{value}' is no {'name' if is_name else 'choice'} for it.")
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
            setattr(contents, key, value)

    def method(self, name: str, wanted: str) -> None:
        with self._draft.edit() as contents:
            contents.skipped = sorted({*contents.skipped} - {name} if wanted else {*contents.skipped, name})

    def again(self, _: str, __: str) -> None:
        """Back to the files, after a run."""

    def check(self, _: str, anew: str) -> None:
        if phase(self._jobs, self._draft) in (("unchecked", "faulty") if anew else ("unchecked",)):
            self._jobs.start(self._draft, "check")

    def start(self, _: str, __: str) -> None:
        if phase(self._jobs, self._draft) != "ready":
            raise InputError("The files have not passed their check yet.")
        if unconfirmed := self._draft.read().unconfirmed:
            raise InputError(f"{unconfirmed[0].name}: confirm its scale first.")
        self._draft.forget_partial_files()
        self._jobs.start(self._draft, "run")

    def example(self, name: str, _: str) -> None:
        examples.example(name)
        self._jobs.start(self._draft, "example", name)

    def cancel(self, _: str, __: str) -> None:
        self._jobs.cancel(self._draft)

    def discard(self, _: str, __: str) -> None:
        self._jobs.discard(self._draft)


_EDITS = ("path", "role", "detail", "cell", "remove", "choose", "method", "again")
_COMMANDS = ("check", "start", "example", "cancel", "discard")


def add_run_routes(server: Flask, library: Library) -> None:
    routes, jobs = Blueprint("run", __name__, url_prefix="/run"), library.jobs

    def draft() -> Draft:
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
    def open_finished() -> Response:
        return jsonify(study=library.add_saved(finished_study(jobs.home, given("name")).folder))

    @routes.get("/study.toml")
    def study_file() -> Response:
        text = finished_study(jobs.home, request.args.get("folder", "")).portable_toml()
        saved = {"Content-Disposition": "attachment; filename=study.toml"}
        return Response(text, mimetype="application/toml", headers=saved)

    @routes.get("/state")
    def state() -> Response:
        working = jobs.working(seen := draft())
        steps = [[step, *counts] for step, counts in working.steps.items()] if working else []
        return jsonify(phase=phase(jobs, seen), steps=steps)

    @routes.put("/upload")
    def upload() -> Response:
        """The first piece is empty, so that a file past a limit is refused before any of it is sent."""
        size, offset = (request.args.get(key, -1, int) for key in ("size", "offset"))
        if not 0 <= offset <= size:
            abort(400)
        jobs.reopen(seen := draft())
        replaced = seen.receive(request.args.get("name", ""), size, offset, request.stream)
        return jsonify(replaced=replaced, piece=limits.UPLOAD_PIECE_BYTES)

    @routes.post("/do/<action>")
    def act(action: str) -> Response:
        if action not in (*_EDITS, *_COMMANDS):
            abort(404)
        seen, name, value = draft(), given("name"), given("value")
        if action in _EDITS:
            jobs.reopen(seen)
        do: Callable[[str, str], Any] = getattr(_Actions(library, seen), action)
        return jsonify(do(name, value) or {})

    server.register_blueprint(routes)
