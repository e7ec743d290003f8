"""What a child process reports: its steps as it works, and then what it found."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from cislink.core.io.writers.plain import write_text
from cislink.core.ledger import Account

Task = Literal["check", "run", "example"]
# Within a draft's folder
JOB, STATUS, STUDY, FETCHED, SERVER_LOCK = "job", "status.json", "study", "fetched", "server.lock"


class OfferedMethod(BaseModel):
    name: str
    title: str
    about: str
    needs: str = ""  # blank where the files allow it
    optional: bool = True
    by_default: bool = True

    def is_ticked(self, ticks: dict[str, bool]) -> bool:
        if self.needs:
            return False
        return ticks.get(self.name, self.by_default) if self.optional else True


class Status(BaseModel):
    task: Task
    state: Literal["working", "done", "failed", "cancelled", "interrupted"] = "working"
    fingerprint: str = ""  # of the draft that it is about
    ticks: dict[str, bool] = {}  # as the draft had them
    example: str = ""
    steps: dict[str, tuple[int, int]] = {}
    message: str = ""
    methods: list[OfferedMethod] = []
    accounts: list[Account] = []
    notices: list[str] = []
    unread: list[str] = []  # files that have a role, and yet no place in the study
    cells: dict[str, list[str]] = {}  # each cell type's files
    links: dict[str, int] = {}  # by method
    folder: str = ""  # the saved study's, within the home

    def ticked(self, ticks: dict[str, bool]) -> list[str]:
        return [method.name for method in self.methods if method.is_ticked(ticks)]

    @classmethod
    def read(cls, path: Path) -> "Status | None":
        with suppress(OSError, ValueError):
            return cls.model_validate_json(path.read_bytes())
        return None

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json())
