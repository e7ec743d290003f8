"""A file's links on the study's genome and genes. Those to genes outside the annotation are kept."""

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.inputs.genes import Genes
from cislink.core.inputs.placing import UNLIFTED, gene_rows_named, placed, require_same_tss
from cislink.core.inputs.regions import require_shared_chromosome
from cislink.core.inputs.same_build import require_near_their_genes
from cislink.core.io.readers.link_tables import LinkFile
from cislink.core.settings import Source

_RECIPROCAL = 0.8
_ROUGH_TSS = 20_000  # STARE's distance is a mean over the gene's transcripts


def _genes_at(targets: pd.DataFrame, genes: pd.DataFrame, bodies_only: bool) -> pd.Series:
    """Gene rows by the targets' index: the gene whose body fits best, or else every gene whose TSS is inside."""
    target, gene = intervals.overlaps(targets, genes)
    target_start, target_end = (targets[side].to_numpy()[target] for side in ("start", "end"))
    gene_start, gene_end = (genes[side].to_numpy()[gene] for side in ("start", "end"))
    shared = np.minimum(target_end, gene_end) - np.maximum(target_start, gene_start)
    reciprocal_overlap = shared / np.maximum(target_end - target_start, gene_end - gene_start)
    best_first = np.lexsort((gene, -reciprocal_overlap))[: np.count_nonzero(reciprocal_overlap >= _RECIPROCAL)]
    by_body = pd.Series(gene[best_first], targets.index[target[best_first]])
    by_body = by_body[~by_body.index.duplicated()]
    if bodies_only:
        return by_body
    rest = targets.drop(by_body.index)
    target, gene = intervals.overlaps(rest, intervals.around(genes, "tss", 1, 1))
    return pd.concat([by_body, pd.Series(gene, rest.index[target])])


def _with_targets(links: pd.DataFrame, file: LinkFile, source: Source, genome: str, genes: Genes) -> pd.DataFrame:
    """Finds by position the genes that no name gave. An interval that is no gene's becomes a name."""
    assert file.targets is not None
    unmatched = links[links["gene_row"] < 0]
    targets = file.targets.loc[unmatched.index]
    gene_rows = _genes_at(placed(targets, source, genome, genes.chromosomes), genes.table, file.layout.target_is_body)
    by_position = unmatched.loc[gene_rows.index].assign(gene_row=gene_rows.array)
    spelled = targets["chrom"].astype("str") + ":" + targets["start"].astype("str") + "-" + targets["end"].astype("str")
    rest = unmatched.assign(gene=unmatched["gene"].mask(unmatched["gene"] == "", spelled)).drop(gene_rows.index)
    return pd.concat([links[links["gene_row"] >= 0], by_position, rest])


def _require_same_build(links: pd.DataFrame, source: Source, genome: str, genes: pd.DataFrame) -> None:
    """By the TSSs that the file gives, or that its distances imply."""
    gene_rows = links["gene_row"].to_numpy()
    if "tss" in links:
        require_same_tss(source, links["tss"].to_numpy(), gene_rows, genes)
    if "tss_distance" in links:
        middles = (links["start"] + links["end"]).to_numpy() / 2
        towards_gene = genes["tss"].to_numpy()[gene_rows] - middles
        implied_tss = middles + np.copysign(links["tss_distance"].to_numpy(), towards_gene)
        lifted = source.model_copy(update={"chain": None})  # these follow the elements, through any chain
        require_same_tss(lifted, implied_tss, gene_rows, genes, _ROUGH_TSS)
    require_near_their_genes(source.file, links, genes, genome)


def _with_unannotated_genes(links: pd.DataFrame, genes: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Genes outside the annotation get the rows after its last. Returns the links, and those genes."""
    gene_rows = links["gene_row"].to_numpy(copy=True)
    gene_chrom = genes["chrom"].cat.set_categories(links["chrom"].cat.categories).cat.codes.to_numpy()
    # A distance across chromosomes means nothing, so such a gene is another of the same name.
    is_outside = (gene_rows < 0) | (gene_chrom[gene_rows] != links["chrom"].cat.codes.to_numpy())
    links = links.assign(gene=links["gene"].mask(links["gene"] == "", genes["gene"].array[gene_rows]))
    by_gene = links[is_outside].groupby(["chrom", "gene", "gene_id"], observed=True)
    gene_rows[is_outside] = len(genes) + by_gene.ngroup().to_numpy()
    unannotated = by_gene.size().index.to_frame(index=False).replace({"gene_id": {"": None}})
    return links.assign(gene_row=gene_rows), unannotated.astype({"gene": "str", "gene_id": "str"})


def load_links(
    rows: pd.DataFrame, file: LinkFile, source: Source, genome: str, genes: Genes
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, int]]:
    """Those rows of the file with `gene_row`; the genes that follow the annotation's; and what was dropped."""
    links = placed(rows, source, genome, genes.chromosomes)
    dropped = {UNLIFTED: len(rows) - len(links)}
    if len(links):
        require_shared_chromosome(source.file, intervals.chromosomes_of(links), genes.chromosomes)
    links["gene_row"] = gene_rows_named(links, genes.table)
    _require_same_build(links, source, genome, genes.table)
    if file.targets is not None:
        links = _with_targets(links, file, source, genome, genes)
    links["gene"] = links["gene"].mask(links["gene"] == "", links["gene_id"])
    nameless = (links["gene_row"] < 0) & (links["gene"] == "")
    dropped["names no gene"] = int(nameless.sum())
    links, unannotated = _with_unannotated_genes(links[~nameless].rename_axis("row").reset_index(), genes.table)

    strongest_first = links.sort_values(list(links.filter(["score", "silences"])), ascending=False)
    kept = strongest_first.drop_duplicates([*intervals.COORDINATES, "gene_row", *links.filter(["sample"])])
    dropped["repeats a pair with a score at least as high"] = links["row"].nunique() - kept["row"].nunique()
    return kept, unannotated, dropped
