"""Whether a link of the panel survives leaving out any one sample, or any one group."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from cislink.core.errors import listed
from cislink.core.methods.base import Stored
from cislink.core.methods.panel.passes import Tests, family_of, stored_rates

Calls = Callable[[pd.DataFrame], np.ndarray]  # which pairs are links
Retest = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # rows of the samples kept, to p and signed strength


def _without_each(labels: np.ndarray, names: np.ndarray, retest: Retest) -> tuple[np.ndarray, np.ndarray]:
    kept = labels != names[:, None]
    p, strength, sizes = np.ones(len(names)), np.zeros(len(names)), kept.sum(axis=1)
    for size in np.unique(sizes[sizes > 1]):
        rows = sizes == size
        p[rows], strength[rows] = retest(np.nonzero(kept[rows])[1].reshape(-1, size))
    return p, strength


def robustness(stored: Stored, tests: type[Tests], pair: pd.DataFrame, retest: Retest, calls: Calls) -> list[str]:
    """Nothing for a pair that is no link. The curves from p to the error rates stay those of the whole panel."""
    if not calls(pair)[0]:
        return []
    samples, rates = stored.panel.samples.query("tested"), stored_rates(stored, tests)
    band, sentences = pair["band"].item() if "band" in pair else 0, []
    for unit in ("sample", "group"):
        labels, names = pd.factorize(samples[unit].mask(samples[unit] == ""))
        if len(names) < 2:
            continue
        p, strength = _without_each(labels, np.arange(len(names)), retest)
        copies = pair.iloc[np.zeros(len(names), int)]
        retested = copies.assign(**rates.at(p, family_of(tests, strength, band)))
        same_direction = strength * pair["effect_size"].item() > 0
        survives = calls(retested) & same_direction
        if survives.all():
            sentences.append(f"It survives leaving out any one of the {len(names)} {unit}s.")
        else:
            lost = names[~survives][np.argsort(-p[~survives], kind="stable")]
            which = listed(lost, 4) if len(lost) == 1 else f"any one of {listed(lost, 4)}"
            sentences.append(f"Of the {len(names)} {unit}s, it depends on {len(lost)}: it is lost without {which}.")
    return sentences
