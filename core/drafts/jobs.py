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
from dataclasses import dataclass
from pathlib import Path

from cislink.core.drafts.draft import Contents, Draft
from cislink.core.drafts.home import shelve
from cislink.core.drafts.status import FETCHED, JOB, STATUS, STUDY, Status, Task
from cislink.core.errors import InputError

MOST_AT_ONCE = 2  # runs, and as many checks: each may take every core and gigabytes of memory


@dataclass
class _Job:
    draft: Draft
    status: Status  # as it began
    process: subprocess.Popen[bytes]
    ended: threading.Event
    cancelled: bool = False


def _outcome(draft: Draft, task: Task) -> Path:
    return draft.folder / ("check.json" if task == "check" else "run.json")


def _kill(process: subprocess.Popen[bytes]) -> None:
    """The child leads a group of its own, which holds the readers that it starts."""
    with suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()


class Jobs:
    """One child a draft at a time. `on_finished` is given each new study's folder."""

    def __init__(self, home: Path, on_finished: Callable[[Path], object]) -> None:
        self.home, self._on_finished = home, on_finished
        self._jobs: dict[str, _Job] = {}
        self._starting, self._shelving = threading.RLock(), threading.Lock()

    def working(self, draft: Draft) -> Status | None:
        if (job := self._jobs.get(draft.key)) is None:
            return None
        status = Status.read(draft.folder / JOB / STATUS) or job.status
        return status.model_copy(update={"state": "working"})

    def check(self, draft: Draft, contents: Contents) -> Status | None:
        """The check of the draft as it now stands, under way or ended."""
        statuses = self.working(draft), Status.read(_outcome(draft, "check"))
        fingerprint = draft.fingerprint(contents)
        return next(
            (each for each in statuses if each and (each.task, each.fingerprint) == ("check", fingerprint)), None
        )

    def run(self, draft: Draft) -> Status | None:
        """The draft's run, under way or ended."""
        working = self.working(draft)
        return working if working and working.task != "check" else Status.read(_outcome(draft, "run"))

    def reopen(self, draft: Draft) -> None:
        """Readies a draft for changes."""
        if (status := self.run(draft)) and status.state == "working":
            raise InputError("This study is running. Cancel the run before you change it.")
        _outcome(draft, "run").unlink(missing_ok=True)

    def start(self, draft: Draft, task: Task, example: str = "") -> None:
        with self._starting:
            if (running := self.run(draft)) and running.state == "working":
                raise InputError("This study is already running.")
            others = [job for job in list(self._jobs.values()) if job.draft.key != draft.key]
            if sum((job.status.task == "check") == (task == "check") for job in others) >= MOST_AT_ONCE:
                if task == "check":
                    return  # the page asks again until it is this draft's turn
                raise InputError(
                    f"{MOST_AT_ONCE} other studies are running. Wait for one to end, or cancel it in its own tab."
                )
            self.cancel(draft)
            _outcome(draft, task).unlink(missing_ok=True)
            shutil.rmtree(draft.folder / JOB, ignore_errors=True)
            status = Status(task=task, example=example, fingerprint=draft.fingerprint(draft.read()))
            status.write(draft.folder / JOB / STATUS)
            command = [sys.executable, "-P", "-m", "cislink.core.drafts.child", str(draft.folder)]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
            job = self._jobs[draft.key] = _Job(draft, status, process, threading.Event())
            threading.Thread(target=self._see_out, args=[job], daemon=True).start()
            atexit.unregister(self.end_all)
            atexit.register(self.end_all)

    def cancel(self, draft: Draft) -> None:
        """Returns once the child has gone, with all that it wrote."""
        if job := self._jobs.get(draft.key):
            job.cancelled = True
            _kill(job.process)
            job.ended.wait()

    def end_all(self) -> None:
        for job in list(self._jobs.values()):
            self.cancel(job.draft)

    def discard(self, draft: Draft) -> None:
        with self._starting:
            self.cancel(draft)
            shutil.rmtree(draft.folder)

    def _see_out(self, job: _Job) -> None:
        folder = job.draft.folder
        try:
            job.process.wait()
            _kill(job.process)
            assert job.process.stdin
            job.process.stdin.close()
            status = self._concluded(job)
            if status.state != "failed":
                shutil.rmtree(folder / FETCHED, ignore_errors=True)
            if status.task != "check" or not job.cancelled:
                status.write(_outcome(job.draft, status.task))
        finally:
            shutil.rmtree(folder / JOB, ignore_errors=True)
            del self._jobs[job.draft.key]
            job.ended.set()

    def _concluded(self, job: _Job) -> Status:
        status = Status.read(job.draft.folder / JOB / STATUS) or job.status
        if job.cancelled:
            status.state = "cancelled"
        elif status.state == "working":
            status.state = "failed"
            status.message = (
                f"It stopped without a result (code {job.process.returncode}). The computer may have run out of "
                "memory; the window that started cislink may say more."
            )
        elif status.state == "done" and status.task != "check":
            try:
                with self._shelving:
                    study = shelve(job.draft.folder / JOB / STUDY, self.home)
                status.folder = study.name
                self._on_finished(study)
            except (InputError, OSError) as fault:
                status.state, status.message = "failed", str(fault)
        return status
