"""What was kept of each input, and why the rest was set aside."""

from collections.abc import Iterable

import pandas as pd

from cislink.components.widgets.table import Field, Grid
from cislink.core.errors import listed
from cislink.core.ledger import Account


def _reasons(account: Account) -> str:
    def examples(reason: str) -> str:
        names = account.names.get(reason, [])[:3]
        return f" ({listed(names)}{', …' * (account.dropped[reason] > len(names))})" if names else ""

    return "\n".join(f"{count:,}: {reason}{examples(reason)}" for reason, count in account.dropped.items())


def accounts_grid(accounts: Iterable[Account], reading: str = "") -> Grid:
    rows = pd.DataFrame(
        [(account.what, account.given, account.kept, _reasons(account)) for account in accounts],
        columns=["what", "given", "kept", "dropped"],
    )
    fields = [Field("what", "Input"), Field("given"), Field("kept"), Field("dropped", "Set aside, and why")]
    return Grid(rows, fields, reading, page_size=14)
