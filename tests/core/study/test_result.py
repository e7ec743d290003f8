import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize("step", [None, 3])
def test_several_samples_give_each_pair_at_its_highest_score(demo, step):
    learned = demo.method("learned")
    samples = learned.samples[:6]
    rows = None if step is None else np.arange(0, len(learned.pairs), step)
    by_score = pd.concat(learned.pairs_by_sample(samples, rows)).sort_values("score", ascending=False, kind="stable")
    expected = by_score[~by_score.index.duplicated()].sort_index()
    assert len(expected) < len(by_score)
    pd.testing.assert_frame_equal(learned.pairs_in(samples, rows), expected, check_index_type=False)
