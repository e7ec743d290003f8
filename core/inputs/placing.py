"""Another source's rows in the study's terms: its genome build, its chromosome names and its genes."""

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.chromosomes import Chromosomes
from cislink.core.errors import InputError
from cislink.core.inputs.genes import without_version
from cislink.core.io.readers.chain import lift
from cislink.core.settings import Source

UNLIFTED = "cannot be lifted to the study's genome"
_BUILDS = {"grch38": "hg38", "b38": "hg38", "grch37": "hg19", "b37": "hg19", "grcm38": "mm10", "grcm39": "mm39"}
_FEWEST_TO_JUDGE = 20
_SAME_TSS = 2_000


def build_of(label: str) -> str:
    """What the names of one build share: `GRCh38.p14` and `hg38` both give `hg38`."""
    name = label.strip().lower().partition(".")[0]
    return _BUILDS.get(name, name)


def needs_lifting(source: Source, genome: str, implied: str | None = None) -> bool:
    """`implied` is the build that the file itself shows. It counts where the user names none."""
    ours = build_of(genome)
    theirs = build_of(source.genome or (implied if implied and ours in _BUILDS.values() else ""))
    if source.chain and theirs and theirs == ours:
        raise InputError(f"{source.file}: is of {theirs}, like the study, so it needs no chain. Leave the chain out.")
    if not source.chain and theirs and ours and theirs != ours:
        raise InputError(f"{source.file}: is of {theirs}, and the study of {genome}. Give a chain file that lifts it.")
    return source.chain is not None


def placed(
    rows: pd.DataFrame, source: Source, genome: str, chromosomes: Chromosomes, implied: str | None = None
) -> pd.DataFrame:
    """The rows in the study's build and spelling, with their index. Those that cannot be lifted are left out."""
    if needs_lifting(source, genome, implied) and source.chain:
        given, rows = len(rows), lift(rows, source.chain)
        if given >= _FEWEST_TO_JUDGE and rows.empty:
            raise InputError(f"{source.chain}: lifts no row of {source.file.name}. Is it a chain from that genome?")
    return chromosomes.respell(rows)


def gene_rows_named(rows: pd.DataFrame, genes: pd.DataFrame) -> np.ndarray:
    """For each row (chrom, start, `gene` and `gene_id`), the annotation's gene, or -1.

    The exact symbol is tried first, then the identifier, then any letter case. Of several genes with one
    name, that with the row's identifier is taken, or else the nearest.
    """
    found = np.full(len(rows), -1)
    names = intervals.chromosomes_of(genes)
    at, tss = intervals.on_one_axis(rows, "start", names), intervals.on_one_axis(genes, "tss", names)
    for theirs, ours, exact in (
        ("gene", "gene", True),
        ("gene_id", "gene_id", False),
        ("gene", "gene_id", False),
        ("gene", "gene", False),
        ("gene_id", "gene", False),
    ):
        open_rows = np.flatnonzero(found < 0)
        codes, wanted = pd.factorize(rows[theirs].astype("str").fillna("").take(open_rows))
        if not any(wanted):
            continue
        keys = [pd.Series(each, dtype="str").fillna("") for each in (wanted, genes[ours].to_numpy())]
        keys = keys if exact else [without_version(key.str.upper()) for key in keys]
        numbers = pd.factorize(pd.concat(keys).replace("", None))[0]
        left = pd.DataFrame({"row": open_rows, "key": numbers[: len(wanted)][codes]})
        right = pd.DataFrame({"gene_row": np.arange(len(genes)), "key": numbers[len(wanted) :]})
        hits = left.merge(right[right["key"] >= 0])
        worst_first = np.lexsort((-np.abs(at[hits["row"]] - tss[hits["gene_row"]]), _same_id(hits, rows, genes)))
        found[hits["row"].to_numpy()[worst_first]] = hits["gene_row"].to_numpy()[worst_first]
    return found


def _same_id(hits: pd.DataFrame, rows: pd.DataFrame, genes: pd.DataFrame) -> np.ndarray:
    """Which of a row's rival genes has its identifier."""
    same = hits["row"].duplicated(keep=False).to_numpy(copy=True)
    theirs, ours = (
        without_version(table["gene_id"].take(hits[column][same]).astype("str").fillna("")).to_numpy()
        for table, column in ((rows, "row"), (genes, "gene_row"))
    )
    same[same] = (theirs == ours) & (theirs != "")
    return same


def require_same_tss(
    source: Source, theirs: np.ndarray, gene_rows: np.ndarray, genes: pd.DataFrame, within: int = _SAME_TSS
) -> None:
    """A file that gives its genes' TSSs shows by them whether it is of the study's build."""
    known = (gene_rows >= 0) & ~np.isnan(theirs)
    rows, first = np.unique(gene_rows[known], return_index=True)
    if source.chain and source.genome or len(rows) < _FEWEST_TO_JUDGE:
        return
    share = np.mean(np.abs(theirs[known][first] - genes["tss"].to_numpy()[rows]) <= within)
    if source.chain and share > 0.8:
        raise InputError(
            f"{source.file}: {share:.0%} of its genes already start where the annotation says. Leave the chain out; "
            "or, if the file is of another build after all, name its genome."
        )
    if not source.chain and share < 0.3:
        raise InputError(
            f"{source.file}: only {share:.0%} of its genes start where the annotation says. It is probably of "
            "another genome build: give its genome, and a chain file from that build to the study's."
        )
