import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def skip_unless_ci(reason):
    if os.environ.get("CI"):
        pytest.fail(f"CI must run this test, but {reason}")
    pytest.skip(reason)


@pytest.fixture(scope="session")
def missing():
    """Call it with what is missing: it skips the test on a user's machine and fails it in CI."""
    return skip_unless_ci


@pytest.fixture(scope="session")
def data():
    """The folder of real studies and reference outputs."""
    if not SHARED_DATA.is_dir():
        skip_unless_ci("../shared/data is not here")
    return SHARED_DATA
