"""Motifs in each method's strongest elements, and their enrichment between two methods."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.comparison.ranking import ranked, rivals
from cislink.core.analysis.enrichment import hypergeometric_tail, q_values
from cislink.core.analysis.evidence.benchmark import expression_in
from cislink.core.inputs.evidence import Evidence
from cislink.core.inputs.genes import match_genes
from cislink.core.io.readers.motifs import BASES, Motif, read_sequences
from cislink.core.ledger import Ledger
from cislink.core.schema import EFFECTS
from cislink.core.study.study import Study

ELEMENTS = 1_000
WIDTH = 200  # the same for every element, or a method with longer ones would seem richer in every motif
_MATCH_P = 1e-4
_SCORE_STEP = 0.01
_LEAST_TPM = 1
_PSEUDOCOUNT = 0.25


def _expressed(study: Study, motifs: list[Motif], ledger: Ledger) -> list[Motif]:
    """Those whose factors (both, of a dimer) reach 1 TPM in some sample. Without expression, all of them."""
    samples = {name for result in rivals(study) if not result.on_panel for name in result.samples}
    levels = [expression_in(study, sample) for sample in samples]
    levels += list(np.expm1(study.panel.expression.T)) if study.has_panel else []
    if not levels or np.isnan(levels).all():
        ledger.notice("The study has no expression, so the motifs of all factors are scanned.")
        return motifs
    parts = [re.sub(r"\(.*\)", "", motif.factor).split("::") for motif in motifs]
    names = pd.Series([part for factor in parts for part in factor], dtype="str").drop_duplicates()
    found = match_genes(study.genes, names)
    expressed = set(names.iloc[found[(found >= 0) & (np.array(levels) >= _LEAST_TPM).any(axis=0)]].str.upper())
    kept = [expressed.issuperset(map(str.upper, factor)) for factor in parts]
    silent = [motif.factor for motif, keep in zip(motifs, kept, strict=True) if not keep]
    ledger.count("Motifs", len(motifs), {"its factor is not an expressed gene of the study": silent})
    return [motif for motif, keep in zip(motifs, kept, strict=True) if keep]


def _least_score(log_odds: np.ndarray) -> float:
    """The score that random bases reach with a chance of _MATCH_P. Biopython takes a hundred times as long."""
    floor = log_odds.min(axis=1, keepdims=True)
    chances = np.ones(1)
    for steps in np.rint((log_odds - floor) / _SCORE_STEP).astype(int):
        before, chances = chances / len(BASES), np.zeros(len(chances) + steps.max())
        for step in steps:
            chances[step : step + len(before)] += before
    too_common = np.count_nonzero(np.cumsum(chances[::-1]) > _MATCH_P)
    return floor.sum() + too_common * _SCORE_STEP


def _matched(motif: Motif, bases: str, allowed: np.ndarray) -> np.ndarray:
    """For each window of `bases`, whether it has a match on either strand whose middle is allowed."""
    from Bio.motifs.matrix import FrequencyPositionMatrix

    counts = FrequencyPositionMatrix(BASES, dict(zip(BASES, motif.counts.T.tolist(), strict=True)))
    forward = counts.normalize(pseudocounts=_PSEUDOCOUNT).log_odds()
    least = min(_least_score(np.array([forward[base] for base in BASES]).T), forward.max) - 1e-3
    starts = np.concatenate(
        [np.flatnonzero(each.calculate(bases) >= least) for each in (forward, forward.reverse_complement())]
    )
    starts = starts[allowed[starts + len(motif.counts) // 2]]
    return np.bincount(starts // (WIDTH + 1), minlength=len(bases) // (WIDTH + 1)) > 0


def scan_motifs(study: Study, evidence: Evidence, fasta: Path, ledger: Ledger) -> dict[str, pd.DataFrame]:
    """The tables `motifs`, `motif_elements` (method, effect, place and `window`) and `motif_hits` (window, motif)."""
    motifs, parts = _expressed(study, evidence.motifs, ledger), []
    for result in rivals(study):
        for effect in EFFECTS:
            top = ranked(result, None, effect).query("called")[intervals.COORDINATES].drop_duplicates().head(ELEMENTS)
            parts.append(top.assign(method=result.name, effect=effect, middle=(top["start"] + top["end"]) // 2))
    if not parts:
        return {}
    elements = pd.concat(parts, ignore_index=True)
    windows = intervals.around(elements.drop_duplicates(["chrom", "middle"]), "middle", WIDTH // 2, WIDTH // 2)
    sequences = read_sequences(fasta, windows).dropna()
    ledger.count("Elements for the motif scan", len(windows), {"not in the FASTA file": len(windows) - len(sequences)})
    if len(sequences) < len(windows) / 2:
        ledger.notice(
            f"{fasta.name} holds only {len(sequences):,} of the {len(windows):,} elements to scan for motifs."
        )
    windows = windows.loc[sequences.index].reset_index(drop=True)
    bases = "".join(f"{sequence}N" for sequence in sequences)  # no match spans an N
    allowed = np.full((len(windows), WIDTH + 1), evidence.footprints is None)
    if evidence.footprints is not None:
        window, footprint = intervals.overlaps(windows, evidence.footprints)
        bounds = evidence.footprints[["start", "end"]].to_numpy()[footprint] - windows["start"].to_numpy()[window, None]
        owner, offset = intervals.expand_ranges(*np.clip(bounds, 0, WIDTH).T)
        allowed[window[owner], offset] = True
    matched = np.zeros((len(motifs), len(windows)), bool)
    for row, motif in enumerate(motifs if len(windows) else []):
        matched[row] = _matched(motif, bases, allowed.ravel())
    keys = pd.DataFrame({"chrom": windows["chrom"], "middle": windows["start"] + WIDTH // 2, "window": windows.index})
    return {
        "motifs": pd.DataFrame(
            [(each.identifier, each.factor) for each in motifs], columns=["motif", "factor"], dtype="str"
        ),
        "motif_elements": elements.merge(keys).drop(columns="middle"),
        "motif_hits": pd.DataFrame(np.argwhere(matched).astype(np.int32), columns=["motif", "window"]),
    }


def motif_enrichment(study: Study, ours: str, theirs: str, effect: str) -> pd.DataFrame:
    """For each motif, how many of the elements that only one method has hold it. Fisher's test, doubling one tail."""
    motifs, elements, hits = (study.table(f"evidence.{name}") for name in ("motifs", "motif_elements", "motif_hits"))
    assert motifs is not None and elements is not None and hits is not None, "the study has motifs"
    both = [elements[(elements["method"] == name) & (elements["effect"] == effect)] for name in (ours, theirs)]
    alone = [own["window"][~intervals.overlaps_any(own, other)].unique() for own, other in (both, both[::-1])]
    first, second = (np.bincount(hits["motif"][hits["window"].isin(each)], minlength=len(motifs)) for each in alone)
    sizes = [len(each) for each in alone]
    tails = [
        hypergeometric_tail(own, first + second, size, sum(sizes))
        for own, size in zip((first, second), sizes, strict=True)
    ]
    p = np.minimum(2 * np.minimum(*tails), 1)
    table = motifs.assign(ours=first, our_elements=sizes[0], theirs=second, their_elements=sizes[1])
    return table.assign(p_value=p, q_value=q_values(p)).sort_values(["p_value", "motif"], ignore_index=True)
