"""Which of the downloadable examples a study was made from, going by its inputs' checksums."""

import tomllib
from importlib.resources import files

from cislink.core.examples import example
from cislink.core.memoize import remembered
from cislink.core.study.study import Study

_MOST_FILES = 0.75  # examples share annotations and chains with each other, and with users' own studies


@remembered(16)
def example_behind(study: Study) -> str | None:
    read = {file.sha256 for file in study.record.inputs}
    for name in tomllib.loads((files("cislink.data") / "examples.toml").read_text(encoding="utf-8"))["examples"]:
        listed = {file["sha256"] for file in example(name).files.values()}
        if len(listed & read) > _MOST_FILES * len(listed):
            return name
    return None
