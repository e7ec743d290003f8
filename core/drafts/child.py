"""The child process that checks or runs a draft. All that it writes is in the draft's job folder."""

import os
import shutil
import signal
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cislink.core.drafts.status import FETCHED, JOB, STATUS, STUDY, Possible, Status
from cislink.core.errors import InputError
from cislink.core.workers import Workers

if TYPE_CHECKING:
    from cislink.core.drafts.draft import Contents, Draft

_reporting = threading.Lock()


def _end_with_server(job: Path) -> None:
    """The server holds the other end of standard input, which closes however the server ends."""
    os.read(0, 1)
    _reporting.acquire()  # for good: a report would make the folder again
    shutil.rmtree(job.with_name(FETCHED), ignore_errors=True)
    with suppress(OSError):
        job = job.rename(job.with_name(f"{JOB}-{os.getpid()}"))  # the run is still writing under the old name
    shutil.rmtree(job, ignore_errors=True)
    if hasattr(os, "killpg"):
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)


def _link_inputs(draft: "Draft", contents: "Contents", folder: Path) -> None:
    """The study keeps the dropped files. Hard links do that without taking the space twice."""
    folder.mkdir()
    for entry in contents.files:
        if entry.dropped:
            (folder / entry.path).parent.mkdir(parents=True, exist_ok=True)
            try:
                os.link(draft.folder / entry.path, folder / entry.path)
            except OSError:  # some disks have none
                shutil.copyfile(draft.folder / entry.path, folder / entry.path)


def _possible(toml: Path, choose: bool) -> list[Possible]:
    from cislink.core.methods.plan import plan_methods
    from cislink.core.methods.registry import METHOD_NAMES, method_named
    from cislink.core.settings import StudyFile

    study = StudyFile(toml, METHOD_NAMES)
    found = [
        Possible(
            name=run.name,
            title=run.method.title if run.name == run.kind else run.name,
            about=run.method.about,
            optional=choose and run.name == run.kind,
        )
        for run in plan_methods(study)
    ]
    for name, method in zip(METHOD_NAMES, map(method_named, METHOD_NAMES), strict=True):
        if needs := method.lacks(study.settings):
            found.append(Possible(name=name, title=method.title, about=method.about, needs=needs))
    return found


def _write_study(draft: "Draft", status: Status, folder: Path) -> Path:
    from cislink.core.drafts.compose import compose, files_of_cells, unread
    from cislink.core.drafts.home import STUDY_FILE
    from cislink.core.io.readers.recognise import Role
    from cislink.core.io.writers.study_text import as_toml

    def write(study: dict[str, Any]) -> None:
        toml.write_text(as_toml(study), encoding="utf-8")

    contents, toml = draft.read(), folder / STUDY_FILE
    _link_inputs(draft, contents, folder)
    write(study := compose(contents, folder))
    status.unread, status.cells = unread(contents, study), files_of_cells(contents, study)
    status.methods = _possible(toml, not contents.having(Role.STUDY))
    offered = [each.name for each in status.methods if each.optional and not each.needs]
    if status.task == "run" and offered:
        write(study | {"methods": [name for name in offered if name not in contents.skipped]})
    return toml


def _work(draft: "Draft", status: Status, workers: Workers) -> None:
    from cislink.core import examples
    from cislink.core.drafts.home import RESULTS, STUDY_FILE
    from cislink.core.pipeline import check_study, run_study

    folder = draft.folder / JOB / STUDY
    if status.task == "example":
        fetched = draft.folder / FETCHED / status.example  # outside the job, so that a second try keeps what it has
        examples.download(examples.example(status.example), fetched, workers)
        toml = fetched.rename(folder) / STUDY_FILE
    else:
        toml = _write_study(draft, status, folder)
    if status.task == "check":
        _, ledger = check_study(toml, workers)
        status.accounts = ledger.accounts
        status.notices = [draft.plainly(notice, folder) for notice in ledger.notices]
    else:
        results = run_study(toml, folder / RESULTS, workers)
        status.links = {method.title: method.links for method in results.record.methods}


def main(draft_folder: Path) -> None:
    job = draft_folder / JOB
    threading.Thread(target=_end_with_server, args=[job], daemon=True).start()
    from cislink.core.drafts.draft import Draft

    draft, status = Draft(draft_folder.parents[1], draft_folder.name), Status.read(job / STATUS)
    assert status, "the server writes it first"
    tempfile.tempdir = str(job)

    def show(step: str, done: int, total: int) -> None:
        with _reporting:
            status.steps[step] = done, total
            status.write(job / STATUS)

    try:
        _work(draft, status, Workers(progress=show))
        status.state = "done"
    except (InputError, OSError) as fault:
        status.state, status.message = "failed", draft.plainly(str(fault), job / STUDY)
    status.write(job / STATUS)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
