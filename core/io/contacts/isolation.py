"""Asking a child process about a map, so that a damaged one can end only that child."""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

_PROGRAM = Path(__file__).with_name("reader_process.py")
_idle: list[subprocess.Popen[bytes]] = []  # starting one costs more than most questions


class ReadFailure(Exception):
    """Why the child gave no answer."""


def ask(source: str, remote: bool, seconds: float, question: str, *arguments: object) -> Any:
    """The result of a method of `reader_process.LocalMap` or `RemoteMap`. Safe from any thread."""
    child, began = _take_child(), time.monotonic()
    assert child.stdin and child.stdout
    try:
        pickle.dump((seconds, source, remote, question, arguments), child.stdin)
        child.stdin.flush()
        answer, fault = pickle.load(child.stdout)
    except (EOFError, OSError, pickle.UnpicklingError):
        late = time.monotonic() - began >= seconds
        answer, fault = None, f"no answer in {seconds:,.0f} s" if late else "the reader crashed"
    except BaseException:
        _end(child)
        raise
    if fault is not None:
        _end(child)  # its memory may be corrupt
        raise ReadFailure(fault)
    _idle.append(child)
    return answer


def _take_child() -> subprocess.Popen[bytes]:
    with contextlib.suppress(IndexError):
        while (child := _idle.pop()).poll() is not None:
            _end(child)
        return child
    # A program of its own, since multiprocessing would run the user's script again.
    return subprocess.Popen(
        [sys.executable, "-P", str(_PROGRAM)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "HDF5_USE_FILE_LOCKING": "FALSE"},
    )


def _end(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError), child:
        child.kill()


@atexit.register
def end_idle_readers() -> None:
    with contextlib.suppress(IndexError):
        while True:
            _end(_idle.pop())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
