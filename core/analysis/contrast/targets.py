"""Whether the targets of changed elements move more than other genes of the same expression do."""

import numpy as np
import pandas as pd
from scipy import special

_LEVEL_BINS = 20
_GENES_A_BIN = 30
_LEAST_TARGETS = 5


def _matched(genes: pd.DataFrame) -> pd.DataFrame:
    """Each gene's log2 fold change, with the mean and the variance of those of all genes at its level."""
    bins = np.clip(len(genes) // _GENES_A_BIN, 1, _LEVEL_BINS)
    peers = genes["log2_fold"].groupby(np.ceil(genes["level"].rank(pct=True) * bins))
    return genes[["log2_fold"]].assign(expected=peers.transform("mean"), variance=peers.transform("var"))


def target_shifts(pushes_by_rule: dict[str, pd.Series], genes: pd.DataFrame) -> pd.DataFrame:
    """A row for each rule that assigns elements to genes, and each way in which it expects genes to move.

    A push is a changed element's log2 fold change (reversed for a silencer), indexed by its gene. A gene counts once,
    in the direction of its pushes' sum. z = Σ(fold − expected) / √(Σ variance), and p is one-sided.
    """
    matched, rows = _matched(genes), []
    for rule, pushes in pushes_by_rule.items():
        net = pushes.groupby(level=0).sum().reindex(matched.index)
        for expected_to, sign in ("rise", 1), ("fall", -1):
            targets = matched[sign * net > 0]
            if len(targets) < _LEAST_TARGETS:
                continue
            z = (targets["log2_fold"] - targets["expected"]).sum() / np.sqrt(targets["variance"].sum())
            rows.append(
                {
                    "rule": rule,
                    "expected_to": expected_to,
                    "genes": len(targets),
                    "mean_log2_fold": targets["log2_fold"].mean(),
                    "standard_error": targets["log2_fold"].sem(),
                    "matched_log2_fold": targets["expected"].mean(),
                    "p_value": special.ndtr(-sign * z),
                }
            )
    return pd.DataFrame(rows)
