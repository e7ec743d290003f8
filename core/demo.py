"""The demo study, simulated and run on first use, and kept in the user's cache folder."""

import hashlib
import shutil

from filelock import FileLock
from platformdirs import user_cache_path

from cislink.core.errors import InputError
from cislink.core.simulate.recipe import preset
from cislink.core.study.study import Study
from cislink.core.version import VERSION
from cislink.core.workers import Workers


def demo_study(workers: Workers) -> Study:
    recipe = preset("demo")
    stamp = hashlib.sha256(repr(recipe).encode()).hexdigest()[:8]
    folder = user_cache_path("cislink", ensure_exists=True) / f"demo-{VERSION}-{stamp}"
    with FileLock(f"{folder}.lock"):
        try:
            return Study(folder / "results")
        except InputError:  # not built yet, or its building was cut short
            from cislink.core.pipeline import run_study
            from cislink.core.simulate.study_files import simulate

            shutil.rmtree(folder, ignore_errors=True)
            return run_study(simulate(recipe, 0, folder / "inputs", workers), folder / "results", workers)
