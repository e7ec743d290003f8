import weakref

import pytest

import cislink
from cislink.components import shell
from cislink.components.library import Library
from cislink.components.pages import PAGES

pytestmark = pytest.mark.slow


def test_a_replaced_study_is_freed_with_all_that_its_pages_computed(tiny_study, tmp_path):
    toml, out = tiny_study(["capp", "nearest"], bare=True), tmp_path / "results"
    library = Library([cislink.run(toml, out, jobs=1)])
    for page in PAGES:
        if page.path not in ("/run", "/lesson"):
            for section in page.sections:
                shell.draw(section, library, "")
    old_study, old_result = weakref.ref(library.get(None)), weakref.ref(library.get(None).method())
    cislink.run(toml, out, jobs=1)
    assert old_study() is not None
    library.get(None)
    assert (old_study(), old_result()) == (None, None)
