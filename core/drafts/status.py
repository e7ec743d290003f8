"""What a child process reports: its steps as it works, and then what it found."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from cislink.core.io.writers.plain import whole_file
from cislink.core.ledger import Account

Task = Literal["check", "run", "example"]
JOB, STATUS, STUDY, FETCHED = "job", "status.json", "study", "fetched"


class Possible(BaseModel):
    name: str
    title: str
    about: str
    needs: str = ""  # blank where it can run
    optional: bool = True


class Status(BaseModel):
    task: Task
    state: Literal["working", "done", "failed", "cancelled"] = "working"
    fingerprint: str = ""  # of the draft that it is about
    example: str = ""
    steps: dict[str, tuple[int, int]] = {}
    message: str = ""
    methods: list[Possible] = []
    accounts: list[Account] = []
    notices: list[str] = []
    unread: list[str] = []  # files that have a role, and yet no place in the study
    cells: dict[str, list[str]] = {}  # each cell type's files
    links: dict[str, int] = {}  # by method
    folder: str = ""  # the finished study's, within the home

    @classmethod
    def read(cls, path: Path) -> "Status | None":
        with suppress(OSError, ValueError):
            return cls.model_validate_json(path.read_bytes())
        return None

    def write(self, path: Path) -> None:
        with whole_file(path) as scratch:
            scratch.write_text(self.model_dump_json(), encoding="utf-8")
