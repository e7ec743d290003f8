"""CRISPR pairs in a study's terms, and joining predictions to them by the ENCODE benchmark's rules."""

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.chromosomes import Chromosomes
from cislink.core.errors import InputError, listed
from cislink.core.inputs.placing import UNCOVERED, UNLIFTED, gene_rows_named, placed, require_same_tss
from cislink.core.inputs.same_build import require_near_their_genes
from cislink.core.inputs.samples import sample_named
from cislink.core.io.readers.crispr import read_crispr
from cislink.core.ledger import Ledger
from cislink.core.settings import Source

TSS_REACH = 250


def load_crispr(source: Source, genome: str, genes: pd.DataFrame, covered: list[str], ledger: Ledger) -> pd.DataFrame:
    """chrom, start, end, gene_row, regulated, effect_size, cell_type and the baseline's `distance`, sorted.

    `covered` names the chromosomes on which the study has elements.
    """
    given = read_crispr(source.file)
    labelled = given[given["valid"] & given["regulated"].notna()]
    lifted = placed(labelled, source, genome, Chromosomes([*intervals.chromosomes_of(genes), *covered]))
    inside = lifted[lifted["chrom"].isin(covered)]
    gene_row = gene_rows_named(inside, genes)
    require_same_tss(source, inside["tss"].to_numpy(), gene_row, genes)
    known = inside.assign(gene_row=gene_row)[gene_row >= 0]
    require_near_their_genes(source.file, known, genes, genome)
    gene = genes.take(known["gene_row"])
    cis = known["chrom"].astype("str").to_numpy() == gene["chrom"].astype("str").to_numpy()
    dropped = {
        "not a valid connection": (~given["valid"]).sum(),
        "has no label": given["valid"].sum() - len(labelled),
        UNLIFTED: len(labelled) - len(lifted),
        UNCOVERED: len(lifted) - len(inside),
        "its gene is not in the annotation": inside["gene"][gene_row < 0],
        "its gene is on another chromosome": known["gene"][~cis],
    }
    from_middle = np.abs(((known["start"] + known["end"]) // 2).to_numpy() - gene["tss"].to_numpy())
    pairs = known.assign(regulated=known["regulated"] == 1, distance=np.maximum(from_middle - 1, 0))[cis]
    pairs = pairs[[*intervals.COORDINATES, "gene_row", "regulated", "effect_size", "cell_type", "distance"]]
    ledger.count("CRISPR pairs", len(given), dropped, kept=len(pairs))
    return intervals.sort(pairs.sort_values(["gene_row", "regulated"]))


def of_one_cell_type(crispr: pd.DataFrame, samples: list[str], sample: str | None) -> tuple[pd.DataFrame, str]:
    """The pairs of one cell type, and its name: that of one of the `samples`, where it is among them."""
    sample = sample and (sample_named(sample, samples) or sample)
    if sample and sample not in samples:
        raise InputError(f"The study has no sample '{sample}' to compare with CRISPR. It has {listed(samples)}.")
    perturbed = list(crispr["cell_type"].value_counts().index)
    in_study = [name for name in perturbed if sample_named(name, [sample] if sample else samples)]
    if sample and len(perturbed) > 1 and not in_study:
        raise InputError(
            f"The CRISPR pairs are of several cell types ({listed(perturbed)}), and none is named '{sample}'. "
            "Keep one cell type in the file, or give it the study's name there."
        )
    cell_type = next(iter(in_study or perturbed), "")
    if not sample and not cell_type and len(samples) == 1:
        sample = samples[0]
    return crispr[crispr["cell_type"] == cell_type], sample or sample_named(cell_type, samples) or cell_type


def _closed(table: pd.DataFrame) -> pd.DataFrame:
    """The benchmark reads intervals as closed, so two that only touch meet."""
    return pd.DataFrame({"chrom": table["chrom"], "start": table["start"], "end": table["end"] + 1})


def candidate_pairs(crispr: pd.DataFrame, elements: pd.DataFrame, genes: pd.DataFrame) -> pd.DataFrame:
    """`tested` (a position in `crispr`), `element` (a position in `elements`) and `gene_row`, wherever they meet.

    Merge predictions with it on element and gene_row. As in the benchmark, elements at any TSS are left out.
    """
    tested, element = intervals.overlaps(_closed(crispr), _closed(elements))
    promoters = intervals.around(genes, "tss", TSS_REACH, TSS_REACH)
    distal = ~intervals.overlaps_any(_closed(elements[intervals.COORDINATES].take(element)), _closed(promoters))
    meeting = pd.DataFrame({"tested": tested, "element": element, "gene_row": crispr["gene_row"].to_numpy()[tested]})
    return meeting[distal].reset_index(drop=True)


def joined_scores(matches: pd.DataFrame, tested: int, combine: str = "sum", fill: float = 0) -> np.ndarray:
    """One score for each CRISPR pair, from its matches' `tested` and `score`; `fill` where it has none."""
    scores = matches.dropna(subset="score").groupby("tested")["score"].agg(combine)
    return scores.reindex(range(tested), fill_value=fill).to_numpy(float)
