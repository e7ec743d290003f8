"""Starting, watching and ending the child processes that check and run drafts."""

import atexit
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from filelock import BaseFileLock, FileLock, Timeout

from cislink.core.drafts.contents import Contents
from cislink.core.drafts.draft import Draft
from cislink.core.drafts.home import save
from cislink.core.drafts.settings_form import needs_other_method
from cislink.core.drafts.status import FETCHED, JOB, SERVER_LOCK, STATUS, STUDY, Status, Task
from cislink.core.errors import InputError

MOST_AT_ONCE = 2  # runs, and as many checks: each may take every core and gigabytes of memory
Phase = Literal["gathering", "unchecked", "checking", "faulty", "ready", "running", "finished"]
Ending = Literal["cancelled", "interrupted"]


@dataclass
class _Job:
    draft: Draft
    status: Status  # as it began
    process: subprocess.Popen[bytes]
    lock: BaseFileLock
    ended: threading.Event = field(default_factory=threading.Event)
    ending: Ending | None = None  # where it was stopped from outside


def _outcome_file(draft: Draft, task: Task) -> Path:
    return draft.folder / ("check.json" if task == "check" else "run.json")


def _take_lock(draft: Draft) -> BaseFileLock:
    lock = FileLock(draft.folder / SERVER_LOCK, thread_local=False)
    try:
        lock.acquire(timeout=1)
    except Timeout as error:
        raise InputError("Another cislink on this computer is working on this study. Use its page.") from error
    return lock


def _kill(process: subprocess.Popen[bytes]) -> None:
    """The child leads a group of its own, which holds the readers that it starts."""
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


class Jobs:
    """One child a draft at a time. `on_saved` is given each new study's folder."""

    def __init__(self, home: Path, on_saved: Callable[[Path], object]) -> None:
        self.home, self._on_saved = home, on_saved
        self._jobs: dict[str, _Job] = {}
        self._starting, self._saving = threading.RLock(), threading.Lock()

    def working(self, draft: Draft) -> Status | None:
        if (job := self._jobs.get(draft.key)) is None:
            return None
        status = Status.read(draft.folder / JOB / STATUS) or job.status
        return status.model_copy(update={"state": "working"})

    def last_check(self, draft: Draft) -> Status | None:
        """Under way or ended, though the draft may have changed since."""
        working = self.working(draft)
        return working if working and working.task == "check" else Status.read(_outcome_file(draft, "check"))

    def check(self, draft: Draft, contents: Contents) -> Status | None:
        """The check of the draft as it now stands. One that passed still holds for fewer methods."""
        status = self.last_check(draft)
        if status is None or status.fingerprint != draft.fingerprint(contents):
            return None
        if status.state == "done" and not needs_other_method(contents):
            return status if set(status.ticked(contents.ticks)) <= set(status.ticked(status.ticks)) else None
        return status if status.ticks == contents.ticks else None

    def last_run(self, draft: Draft) -> Status | None:
        """Under way or ended."""
        working = self.working(draft)
        return working if working and working.task != "check" else Status.read(_outcome_file(draft, "run"))

    def phase(self, draft: Draft) -> Phase:
        """Where a draft stands. The page is drawn again when this changes."""
        run = self.last_run(draft)
        if run and run.state == "working":
            return "running"
        if run and run.state == "done":
            return "finished"
        contents = draft.read()
        if contents.lacks_genes or contents.lacks_accessibility:
            return "gathering"
        check = self.check(draft, contents)
        if check is None:
            return "unchecked"
        if check.state == "working":
            return "checking"
        return "ready" if check.state == "done" else "faulty"

    def reopen(self, draft: Draft) -> None:
        """Readies a draft for changes."""
        if self.phase(draft) == "running":
            raise InputError("This study is running. Cancel the run before you change it.")
        _outcome_file(draft, "run").unlink(missing_ok=True)

    def _has_room(self, draft: Draft, task: Task) -> bool:
        others = [job for job in list(self._jobs.values()) if job.draft.key != draft.key]
        alike = [job for job in others if (job.status.task == "check") == (task == "check")]
        return len(alike) < MOST_AT_ONCE

    def start(self, draft: Draft, task: Task, example: str = "") -> None:
        """Asked twice, as by a double click, it starts once."""
        with self._starting:
            if self.phase(draft) == "running":
                return
            if not self._has_room(draft, task):
                if task == "check":
                    return  # the page asks again until it is this draft's turn
                raise InputError(f"{MOST_AT_ONCE} other studies are running. Wait for one to end, or cancel it.")
            contents, earlier = draft.read(), self.last_check(draft)
            self.cancel(draft)
            lock = _take_lock(draft)
            status = Status(task=task, example=example, fingerprint=draft.fingerprint(contents))
            status.ticks, status.methods = contents.ticks, earlier.methods if earlier else []
            if task != "check":  # what a later server finds, if this one does not see the run out
                status.model_copy(update={"state": "interrupted"}).write(_outcome_file(draft, task))
            shutil.rmtree(draft.folder / JOB, ignore_errors=True)
            status.write(draft.folder / JOB / STATUS)
            command = [sys.executable, "-P", "-m", "cislink.core.drafts.child", str(draft.folder)]
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
            job = self._jobs[draft.key] = _Job(draft, status, process, lock)
            threading.Thread(target=self._see_out, args=[job], daemon=True).start()
            atexit.unregister(self.end_all)
            atexit.register(self.end_all)

    def cancel(self, draft: Draft, ending: Ending = "cancelled") -> None:
        """Returns once the child has gone, with all that it wrote."""
        if job := self._jobs.get(draft.key):
            job.ending = ending
            _kill(job.process)
            job.ended.wait()

    def end_all(self) -> None:
        for job in list(self._jobs.values()):
            self.cancel(job.draft, "interrupted")

    def discard(self, draft: Draft) -> None:
        with self._starting:
            self.cancel(draft)
            _take_lock(draft).release()
            shutil.rmtree(draft.folder)

    def _see_out(self, job: _Job) -> None:
        folder = job.draft.folder
        try:
            job.process.wait()
            _kill(job.process)
            status = self._concluded(job)
            if status.state != "failed":
                shutil.rmtree(folder / FETCHED, ignore_errors=True)
            if status.task != "check" or not job.ending:
                status.write(_outcome_file(job.draft, status.task))
        finally:
            shutil.rmtree(folder / JOB, ignore_errors=True)
            job.lock.release()
            del self._jobs[job.draft.key]
            job.ended.set()

    def _concluded(self, job: _Job) -> Status:
        status = Status.read(job.draft.folder / JOB / STATUS) or job.status
        if job.ending:
            status.state = job.ending
        elif status.state == "working":
            status.state = "failed"
            status.message = (
                f"It stopped without a result (code {job.process.returncode}). The computer may have run out of "
                "memory; the window that started cislink may say more."
            )
        elif status.state == "done" and status.task != "check":
            try:
                with self._saving:
                    study = save(job.draft.folder / JOB / STUDY, self.home)
                status.folder = study.name
                self._on_saved(study)
            except (InputError, OSError) as fault:
                status.state, status.message = "failed", str(fault)
        return status
