"""What was kept of each input, and why the rest was set aside."""

from collections.abc import Iterable

import pandas as pd

from cislink.components.widgets.table import Field, Grid
from cislink.core.commands.summary import describe_dropped
from cislink.core.ledger import Account


def accounts_grid(accounts: Iterable[Account], reading: str = "") -> Grid:
    rows = pd.DataFrame(
        [
            (account.what, account.given, account.kept, "\n".join(describe_dropped(account, 3, "…")))
            for account in accounts
        ],
        columns=["what", "given", "kept", "dropped"],
    )
    fields = [Field("what", "Input"), Field("given"), Field("kept"), Field("dropped", "Set aside, and why")]
    return Grid(rows, fields, reading, page_size=14)
