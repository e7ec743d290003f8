"""Another source's rows in the study's terms: its genome build, its chromosome names and its genes."""

from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from cislink.core import builds, intervals
from cislink.core.chromosomes import Chromosomes
from cislink.core.errors import InputError
from cislink.core.genomes import chain_between
from cislink.core.inputs.genes import without_version
from cislink.core.io.readers.chain import chain_builds, lift
from cislink.core.settings import Source

AnySource = TypeVar("AnySource", bound=Source)

UNLIFTED = "cannot be lifted to the study's genome"
UNCOVERED = "on a chromosome that the study does not cover"
_FEWEST_TO_JUDGE = 20
_SAME_TSS = 2_000
# A column of the file, the annotation's column to look it up in, and whether case and version must agree.
_GENE_LOOKUPS = (
    ("gene", "gene", True),
    ("gene_id", "gene_id", False),
    ("gene", "gene_id", False),
    ("gene", "gene", False),
    ("gene_id", "gene", False),
)


def with_chain(source: AnySource, genome: str, may_fetch: bool) -> AnySource:
    """With UCSC's chain, where the file is of the other human build and the study lets cislink fetch files."""
    if source.chain or not source.genome or not may_fetch:
        return source
    return source.model_copy(update={"chain": chain_between(source.genome, genome)})


def _require_direction(chain: Path, file_build: str, study_build: str) -> None:
    lifts_from, lifts_to = chain_builds(chain)
    if lifts_from == study_build or (lifts_to and study_build in builds.SPECIES and lifts_to != study_build):
        raise InputError(
            f"{chain}: lifts from {lifts_from or 'another build'} to {lifts_to or 'another build'}, but the study is "
            f"of {study_build}. Leave the chain out if the file is of {study_build} too, or give one that lifts to it."
        )
    if lifts_from and file_build in builds.SPECIES and lifts_from != file_build:
        raise InputError(f"{chain}: lifts from {lifts_from}, but the file is of {file_build}. Give a chain from that.")


def chain_for(source: Source, genome: str, since: str = "") -> Path | None:
    """The chain that lifts a file to the study's genome, if it needs one. `since` is what showed the file's build."""
    study_build, file_build = builds.build_of(genome), builds.build_of(source.genome or "")
    is_of = f"{source.file}: is of {file_build}" + (f" (since {since})" if since else "")
    if source.chain:
        if file_build and file_build == study_build:
            raise InputError(f"{is_of}, like the study, so it needs no chain. Leave the chain out.")
        _require_direction(source.chain, file_build, study_build)
    elif file_build and study_build and file_build != study_build:
        raise InputError(f"{is_of}, and the study of {genome}. Give a chain file that lifts it.")
    return source.chain


def placed(rows: pd.DataFrame, source: Source, genome: str, chromosomes: Chromosomes, since: str = "") -> pd.DataFrame:
    """The rows in the study's build and spelling, with their index. Those that cannot be lifted are left out."""
    chain = chain_for(source, genome, since)
    if chain is None:
        return chromosomes.respell(rows)
    lifted = lift(rows, chain)
    if len(rows) >= _FEWEST_TO_JUDGE and lifted.empty:
        raise InputError(f"{chain}: lifts no row of {source.file.name}. Is it a chain from that genome?")
    return chromosomes.respell(lifted)


def gene_rows_named(rows: pd.DataFrame, genes: pd.DataFrame) -> np.ndarray:
    """For each row (chrom, start, `gene` and `gene_id`), the annotation's gene, or -1.

    The exact symbol is tried first, then the identifier, then any letter case. Of several genes with one
    name, that with the row's identifier is taken, or else the nearest.
    """
    gene_rows = np.full(len(rows), -1)
    chromosomes = intervals.chromosomes_of(genes)
    starts, tss = intervals.on_one_axis(rows, "start", chromosomes), intervals.on_one_axis(genes, "tss", chromosomes)
    for file_column, annotation_column, exact in _GENE_LOOKUPS:
        unmatched = np.flatnonzero(gene_rows < 0)
        name_of_row, names = pd.factorize(rows[file_column].astype("str").fillna("").take(unmatched))
        if not any(names):
            continue
        keys = pd.concat([pd.Series(names, dtype="str"), genes[annotation_column].astype("str")]).fillna("")
        if not exact:
            keys = without_version(keys.str.upper())
        key_of_name, key_of_gene = np.split(pd.factorize(keys.replace("", None))[0], [len(names)])
        asked = pd.DataFrame({"row": unmatched, "key": key_of_name[name_of_row]})
        annotated = pd.DataFrame({"gene_row": np.arange(len(genes)), "key": key_of_gene})
        hits = asked.merge(annotated[annotated["key"] >= 0])
        distance = np.abs(starts[hits["row"]] - tss[hits["gene_row"]])
        best_last = hits.take(np.lexsort((-distance, _same_id(hits, rows, genes))))
        gene_rows[best_last["row"]] = best_last["gene_row"]
    return gene_rows


def _same_id(hits: pd.DataFrame, rows: pd.DataFrame, genes: pd.DataFrame) -> np.ndarray:
    """Which of a row's rival genes has its identifier."""
    has_rivals = hits["row"].duplicated(keep=False).to_numpy()
    rivals = hits[has_rivals]
    row_ids = without_version(rows["gene_id"].take(rivals["row"]).astype("str").fillna("")).to_numpy()
    gene_ids = without_version(genes["gene_id"].take(rivals["gene_row"]).astype("str").fillna("")).to_numpy()
    is_same = np.zeros(len(hits), bool)
    is_same[has_rivals] = (row_ids == gene_ids) & (row_ids != "")
    return is_same


def require_same_tss(
    source: Source, file_tss: np.ndarray, gene_rows: np.ndarray, genes: pd.DataFrame, within: int = _SAME_TSS
) -> None:
    """A file that gives its genes' TSSs shows by them whether it is of the study's build."""
    known = (gene_rows >= 0) & ~np.isnan(file_tss)
    rows, first = np.unique(gene_rows[known], return_index=True)
    if (source.chain and source.genome) or len(rows) < _FEWEST_TO_JUDGE:
        return
    share = np.mean(np.abs(file_tss[known][first] - genes["tss"].to_numpy()[rows]) <= within)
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
