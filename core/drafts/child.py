"""The child process that checks or runs a draft. All that it writes is in the draft's job folder."""

import os
import shutil
import signal
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from cislink.core import examples
from cislink.core.drafts.compose import Composition, Table
from cislink.core.drafts.contents import Contents
from cislink.core.drafts.draft import Draft
from cislink.core.drafts.home import RESULTS, STUDY_FILE
from cislink.core.drafts.status import FETCHED, JOB, SERVER_LOCK, STATUS, STUDY, OfferedMethod, Status
from cislink.core.errors import InputError
from cislink.core.io.readers.recognise import Role
from cislink.core.io.writers.plain import write_text
from cislink.core.io.writers.study_text import as_toml
from cislink.core.methods.plan import plan_methods
from cislink.core.methods.registry import METHOD_NAMES, method_named
from cislink.core.pipeline import check_study, run_study
from cislink.core.step_cache import StepCache
from cislink.core.study_file import StudyFile
from cislink.core.workers import Workers

_reporting = threading.Lock()


def _end_with_server(job: Path) -> None:
    """The server holds a lock while this works, and the system frees it however the server ends.

    A pipe would tell as much, but on Windows a read from standard input blocks the import of SciPy for ever.
    """
    lock = FileLock(job.with_name(SERVER_LOCK))
    lock.acquire(poll_interval=0.1)
    _reporting.acquire()  # for good: a report would make the folder again
    shutil.rmtree(job.with_name(FETCHED), ignore_errors=True)
    with suppress(OSError):
        job = job.rename(job.with_name(f"{JOB}-{os.getpid()}"))  # the work still writes under the old name
    shutil.rmtree(job, ignore_errors=True)
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)


def _link_inputs(draft: Draft, contents: Contents, folder: Path) -> None:
    """The study keeps the dropped files. Hard links do that without taking the space twice."""
    folder.mkdir()
    for entry in contents.files:
        if entry.dropped:
            (folder / entry.path).parent.mkdir(parents=True, exist_ok=True)
            try:
                os.link(draft.folder / entry.path, folder / entry.path)
            except OSError:  # some disks have none
                shutil.copyfile(draft.folder / entry.path, folder / entry.path)


def _offered_methods(study: StudyFile, contents: Contents) -> list[OfferedMethod]:
    """Every method, with what it still needs; and then the study's imports and repeated methods."""
    plan, offered = plan_methods(study), []
    settings, can_choose = study.settings, not contents.has_study_file
    if not contents.having(Role.STUDY, Role.SAMPLES, Role.QUANTIFICATION):  # the page's sheet then names no expression
        settings = settings.model_copy(update={"samples": None})
    planned_names = {planned.name for planned in plan}
    for name in METHOD_NAMES:
        method = method_named(name)
        needs = method.lacks(settings)
        by_default = name in planned_names
        if not needs and method.files_lack and (lacking := method.files_lack(study.settings)):
            # Only the cell types' files were looked at. A panel's may serve, and the check says so if it is ticked.
            by_default, needs = False, None if settings.panel and contents.having(Role.QUANTIFICATION) else lacking
        if needs or can_choose or name in planned_names:
            described = OfferedMethod(name=name, title=method.title, about=method.about, needs=needs or "")
            described.optional, described.by_default = can_choose, by_default
            offered.append(described)
    for planned in plan:
        if planned.name != planned.kind:
            offered.append(
                OfferedMethod(name=planned.name, title=planned.name, about=planned.method.about, optional=False)
            )
    return offered


def _without_tables(study: Table, methods: set[str]) -> Table:
    return {key: value for key, value in study.items() if key not in methods}


def _write_study(draft: Draft, status: Status, folder: Path, workers: Workers) -> Path:
    """The check and the run are given the same study file, so they cannot disagree on it."""
    contents, toml = draft.read(), folder / STUDY_FILE
    _link_inputs(draft, contents, folder)
    composition = Composition(contents, folder)
    status.unread, status.cells = composition.unread, composition.files_of_cells
    study, can_choose = composition.study, not contents.has_study_file
    write_text(toml, as_toml(_without_tables(study, set(METHOD_NAMES)) if can_choose else study))
    status.methods = _offered_methods(StudyFile(toml, METHOD_NAMES, workers.progress), contents)
    if can_choose:
        chosen = status.ticked(status.ticks)
        if not chosen:
            raise InputError("No method is ticked, or the files allow none.")
        write_text(toml, as_toml(_without_tables(study, set(METHOD_NAMES) - set(chosen)) | {"methods": chosen}))
    return toml


def _work(draft: Draft, status: Status, workers: Workers) -> None:
    folder = draft.folder / JOB / STUDY
    if status.task == "example":
        fetched = draft.folder / FETCHED / status.example  # outside the job, so that a second try keeps what it has
        examples.download(examples.example(status.example), fetched, Workers(progress=workers.progress))
        toml = fetched.rename(folder) / STUDY_FILE
    else:
        toml = _write_study(draft, status, folder, workers)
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
    draft, status = Draft(draft_folder.parents[1], draft_folder.name), Status.read(job / STATUS)
    assert status, "the server writes it first"
    tempfile.tempdir = str(job)

    def show(step: str, done: int, total: int) -> None:
        with _reporting:
            status.steps[step] = done, total
            status.write(job / STATUS)

    try:
        _work(draft, status, Workers(progress=show, cache=StepCache()))
        status.state = "done"
    except (InputError, OSError) as fault:
        message = str(fault).removeprefix(f"{job / STUDY / STUDY_FILE}: ")
        status.state, status.message = "failed", draft.plainly(message, job / STUDY)
    with _reporting:
        status.write(job / STATUS)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
