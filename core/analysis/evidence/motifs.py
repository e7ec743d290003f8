"""Motifs in each method's strongest elements, and their enrichment between two methods."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.comparison.ranking import ranked, rivals
from cislink.core.analysis.enrichment import hypergeometric_tail, q_values
from cislink.core.analysis.factors.matching import regions_with_matches
from cislink.core.io.readers.motifs import Motif
from cislink.core.schema import EFFECTS
from cislink.core.study.study import Study
from cislink.core.workers import Workers

ELEMENTS = 1_000
WIDTH = 200  # the same for every element, or a method with longer ones would seem richer in every motif


def strongest_elements(study: Study) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each method's best elements of each effect, with the `window` at their middle; and those windows."""
    parts = [pd.DataFrame({"chrom": [], "start": [], "end": []}).astype({"start": int, "end": int})]
    for result in rivals(study):
        for effect in EFFECTS:
            best = ranked(result, None, effect).query("called")[intervals.COORDINATES].drop_duplicates().head(ELEMENTS)
            parts.append(best.assign(method=result.name, effect=effect))
    elements = pd.concat(parts, ignore_index=True).astype({"chrom": "str"})
    middles = elements.assign(middle=(elements["start"] + elements["end"]) // 2)
    elements["window"] = middles.groupby(["chrom", "middle"], sort=False).ngroup()
    windows = intervals.around(middles.drop_duplicates(["chrom", "middle"]), "middle", WIDTH // 2, WIDTH // 2)
    return elements, windows.reset_index(drop=True)


def motif_tables(
    elements: pd.DataFrame,
    windows: pd.DataFrame,
    sequences: Sequence[bytes],
    motifs: list[Motif],
    footprints: pd.DataFrame | None,
    workers: Workers,
) -> dict[str, pd.DataFrame]:
    """The tables `motifs`, `motif_elements` (those whose window has a sequence) and `motif_hits` (motif, window)."""
    packed = regions_with_matches(windows, sequences, motifs, np.eye(len(motifs), dtype=bool), footprints, workers)
    matched = np.unpackbits(packed, axis=1, count=len(motifs)).T
    has_sequence = np.array([len(bases) > 0 for bases in sequences], bool)
    names = [(motif.identifier, motif.factor) for motif in motifs]
    return {
        "motifs": pd.DataFrame(names, columns=["motif", "factor"], dtype="str"),
        "motif_elements": elements[has_sequence[elements["window"]]],
        "motif_hits": pd.DataFrame(np.argwhere(matched).astype(np.int32), columns=["motif", "window"]),
    }


def motif_enrichment(study: Study, ours: str, theirs: str, effect: str) -> pd.DataFrame:
    """For each motif, how many of the elements that only one method has hold it. Fisher's test, doubling one tail."""
    motifs, elements, hits = (study.table(f"evidence.{name}") for name in ("motifs", "motif_elements", "motif_hits"))
    assert motifs is not None and elements is not None and hits is not None, "the study has motifs"
    elements = elements[elements["effect"] == effect]

    def count_in_unshared(method: str, other: str) -> tuple[np.ndarray, int]:
        candidates = elements[elements["method"] == method]
        shared = intervals.overlaps_any(candidates, elements[elements["method"] == other])
        windows = candidates["window"][~shared].unique()
        return np.bincount(hits["motif"][hits["window"].isin(windows)], minlength=len(motifs)), len(windows)

    our_hits, our_total = count_in_unshared(ours, theirs)
    their_hits, their_total = count_in_unshared(theirs, ours)
    all_hits, total = our_hits + their_hits, our_total + their_total
    ours_richer = hypergeometric_tail(our_hits, all_hits, our_total, total)
    theirs_richer = hypergeometric_tail(their_hits, all_hits, their_total, total)
    p = np.minimum(2 * np.minimum(ours_richer, theirs_richer), 1)
    table = motifs.assign(ours=our_hits, our_elements=our_total, theirs=their_hits, their_elements=their_total)
    return table.assign(p_value=p, q_value=q_values(p)).sort_values(["p_value", "motif"], ignore_index=True)
