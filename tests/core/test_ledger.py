import pytest

from cislink.core.ledger import Ledger


def unexplained(account):
    return account.given - account.kept - sum(account.dropped.values())


@pytest.mark.parametrize("name", ["demo", "blood", "breast"])
def test_all_that_was_given_is_kept_or_dropped_with_a_reason(name, request):
    accounts = request.getfixturevalue(name).record.accounts
    assert {account.what: unexplained(account) for account in accounts if unexplained(account)} == {}
    assert any(account.dropped for account in accounts)


def test_a_loss_without_a_reason_shows():
    ledger = Ledger()
    ledger.count("Rows", 10, {"blank": 2}, kept=7)
    assert unexplained(ledger.accounts[0]) == 1
