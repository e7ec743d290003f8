import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from cislink.core.methods.pairs import strength_order

FEW_VALUES = st.sampled_from([-1.0, 0.0, 0.5, 1.0, np.inf, np.nan])


@given(st.lists(st.tuples(FEW_VALUES, FEW_VALUES, FEW_VALUES), max_size=40), st.none() | st.integers(0, 45))
def test_the_strongest_are_the_start_of_a_full_sort_with_its_ties(rows, most):
    pairs = pd.DataFrame(rows, columns=["score", "effect_size", "distance"], dtype=float)
    expected = np.lexsort((pairs["distance"], -pairs["effect_size"].abs(), -pairs["score"]))
    assert strength_order(pairs, most).tolist() == expected[:most].tolist()
