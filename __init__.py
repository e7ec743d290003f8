"""Predict which genes each enhancer and silencer regulates, and see the evidence."""

from __future__ import annotations

import os
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING

from cislink.core.errors import InputError
from cislink.core.version import VERSION as __version__

if TYPE_CHECKING:
    from cislink.core.study.study import Study

__all__ = ["InputError", "__version__", "open", "run"]

# The engine is imported on first use, so that `cislink --help` answers at once.


def _path(given: str | Path) -> Path:
    return Path(os.path.expanduser(given))  # noqa: PTH111 - ~old is a name


def run(
    toml: str | Path, out: str | Path, *, jobs: int | None = None, scheduler: str | None = None, cache: bool = True
) -> Study:
    """Predict links for a study file, write the results folder `out`, and open it.

    `scheduler` is the address of a Dask cluster. `cache` keeps costly steps in the user's cache folder for reruns.
    """
    from cislink.core.pipeline import run_study
    from cislink.core.step_cache import StepCache
    from cislink.core.workers import Workers

    if jobs is not None and (not isinstance(jobs, Integral) or jobs < 1):
        raise InputError(f"jobs must be 1 or more, not {jobs!r}. Leave it out for one worker a core.")
    return run_study(_path(toml), _path(out), Workers(jobs, scheduler=scheduler, cache=StepCache() if cache else None))


def open(results: str | Path) -> Study:
    """Open a results folder."""
    from cislink.core.study.study import Study

    return Study(_path(results))
