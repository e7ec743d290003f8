"""What a run kept, what it dropped and why, and what the user should know."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

_NAMES_KEPT = 200


@dataclass(frozen=True)
class Account:
    """One kind of input: kept + dropped = given."""

    what: str
    given: int
    kept: int
    dropped: dict[str, int]
    names: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Ledger:
    accounts: list[Account] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    files: set[Path] = field(default_factory=set)  # those that the study file does not name one by one

    def count(
        self,
        what: str,
        given: int,
        dropped: Mapping[str, int | Iterable[str]] | None = None,
        *,
        kept: int | np.integer,
    ) -> None:
        """Record an account. Each reason maps to a count, or to the names of what was dropped.

        `kept` is measured on what goes on to the next step, so that a loss without a reason shows.
        """
        counts, names = {}, {}
        for reason, lost in (dropped or {}).items():
            if isinstance(lost, Iterable):
                every = [str(name) for name in lost]
                counts[reason] = len(every)
                if every:
                    names[reason] = every[:_NAMES_KEPT]
            else:
                counts[reason] = int(lost)
        counts = {reason: count for reason, count in counts.items() if count}
        account = Account(what, int(given), int(kept), counts, names)
        if account not in self.accounts:
            self.accounts.append(account)

    def notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)
