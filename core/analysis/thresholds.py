"""How many pairs survive each of a method's thresholds."""

import numpy as np
import pandas as pd

from cislink.core.analysis.links import Links
from cislink.core.errors import InputError
from cislink.core.methods.base import is_called
from cislink.core.study.result import MethodResult

_CURVE_POINTS = 200


def funnel(links: Links) -> pd.DataFrame:
    """`step` and `count`, from the elements to the links. A cut-off that removes nothing is left out."""
    result, steps = links.result, list(links.result.funnel)
    for applied, cutoff in enumerate(result.rule, 1):
        passing = int(is_called(result.pairs, result.rule[:applied], links.cutoffs).sum())
        if applied == 1 or passing != steps[-1][1]:
            steps.append((cutoff.describe(links.cutoffs.get(cutoff.key)), passing))
    last = f"Links: {steps.pop()[0]}" if result.rule else "Links"
    return pd.DataFrame([*steps, (last, len(links))], columns=["step", "count"])


def contacts_of_significant(links: Links) -> tuple[np.ndarray, np.ndarray, float] | None:
    """The contact of the pairs that pass every other cut-off, whether each silences, and the contact threshold."""
    result = links.result
    cutoff = next((cutoff for cutoff in result.rule if cutoff.column == "contact"), None)
    if cutoff is None or isinstance(cutoff.value, dict):
        return None
    significant = is_called(result.pairs, [other for other in result.rule if other is not cutoff], links.cutoffs)
    silences = result.pairs["effect"].cat.codes.to_numpy()[significant] == 1
    return result.pairs["contact"].to_numpy()[significant], silences, links.cutoffs.get(cutoff.key, cutoff.value)


def passing_by_p(result: MethodResult, effect: str) -> pd.DataFrame:
    """How many real and decoy pairs are at least as strong as each `p`, over all distance bands."""
    if result.decoy_counts is None:
        raise InputError(f"The method '{result.name}' tests no decoy genes.")
    nulls = result.decoy_counts.by_p.query("effect == @effect")
    grid = np.unique(nulls["p"])
    grid = np.unique(np.r_[grid[:: len(grid) // _CURVE_POINTS + 1], grid[-1:]])
    counts = {
        name: sum(np.interp(grid, band["p"], band[name], left=0) for _, band in nulls.groupby("band"))
        for name in ("real", "other_chromosome", "far")
    }
    return pd.DataFrame({"p": grid, **counts})
