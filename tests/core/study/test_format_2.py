"""format-2.zip is the simulated demo on a smaller genome, as cislink 0.2.0 wrote it. It must always open, whole.

Never write it again: a later format needs a migration, and a folder of its own beside this one.
"""

import shutil
from pathlib import Path

import pytest

import cislink

pytestmark = pytest.mark.slow

# Links, scored pairs, and the sum of the links' scores.
WRITTEN = {
    "capp": (0, 676, 0.000000),
    "calibrated": (0, 4001, 0.000000),
    "nearest": (600, 600, 80.080531),
    "learned": (3071, 84217, 1620.455251),
    "ivea": (1120, 11266, 82.519232),
    "abc": (3282, 94260, 877.533688),
    "abc-tss": (1035, 14451, 127.048784),
    "gabc": (495, 14451, 153.029915),
    "simulated-peca": (128, 128, 74.118800),
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-2")
    shutil.unpack_archive(Path(__file__).parents[2] / "format-2.zip", folder)
    return cislink.open(folder)


@pytest.mark.parametrize("method", WRITTEN)
def test_its_links_and_recomputed_pairs_are_as_written(study, method):
    links, every = study.links(method), study.links(method, all_pairs=True)
    assert (len(links), len(every)) == WRITTEN[method][:2]
    assert [links["score"].sum(), every.loc[every["called"], "score"].sum()] == pytest.approx([WRITTEN[method][2]] * 2)


def test_its_samples_still_give_a_contrast_and_factors(study):
    assert study.contrast("treated", "control", by="treatment", table="genes")["p_value"].notna().any()
    assert set(study.factors()["sample"]) == set(study.samples["sample"])
