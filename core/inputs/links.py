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
    starts, ends = ([targets[side].to_numpy()[target], genes[side].to_numpy()[gene]] for side in ("start", "end"))
    fit = (np.minimum(*ends) - np.maximum(*starts)) / np.maximum(ends[0] - starts[0], ends[1] - starts[1])
    order = np.lexsort((gene, -fit))[: np.count_nonzero(fit >= _RECIPROCAL)]
    bodies = pd.Series(gene[order], targets.index[target[order]])
    bodies = bodies[~bodies.index.duplicated()]
    if bodies_only:
        return bodies
    rest = targets.drop(bodies.index)
    target, gene = intervals.overlaps(rest, intervals.around(genes, "tss", 1, 1))
    return pd.concat([bodies, pd.Series(gene, rest.index[target])])


def _with_targets(links: pd.DataFrame, file: LinkFile, source: Source, genome: str, genes: Genes) -> pd.DataFrame:
    """Finds by position the genes that no name gave. An interval that is no gene's becomes a name."""
    assert file.targets is not None
    open_rows = links[links["gene_row"] < 0]
    given = file.targets.loc[open_rows.index]
    located = _genes_at(placed(given, source, genome, genes.chromosomes), genes.table, file.layout.target_is_body)
    spelled = given["chrom"].astype("str") + ":" + given["start"].astype("str") + "-" + given["end"].astype("str")
    rest = open_rows.assign(gene=open_rows["gene"].mask(open_rows["gene"] == "", spelled)).drop(located.index)
    return pd.concat([links[links["gene_row"] >= 0], open_rows.loc[located.index].assign(gene_row=located.array), rest])


def load_links(
    rows: pd.DataFrame, file: LinkFile, source: Source, genome: str, genes: Genes
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, int]]:
    """Those rows of the file with `gene_row`; the genes that follow the annotation's; and what was dropped."""
    table = genes.table
    links = placed(rows, source, genome, genes.chromosomes)
    dropped = {UNLIFTED: len(rows) - len(links)}
    if len(links):
        require_shared_chromosome(source.file, intervals.chromosomes_of(links), genes.chromosomes)
    links["gene_row"] = gene_rows_named(links, table)
    if "tss" in links:
        require_same_tss(source, links["tss"].to_numpy(), links["gene_row"].to_numpy(), table)
    if "tss_distance" in links:
        middle, ours = (links["start"] + links["end"]).to_numpy() / 2, table["tss"].to_numpy()[links["gene_row"]]
        theirs = middle + np.copysign(links["tss_distance"].to_numpy(), ours - middle)
        lifted = source.model_copy(update={"chain": None})  # these follow the elements, through any chain
        require_same_tss(lifted, theirs, links["gene_row"].to_numpy(), table, _ROUGH_TSS)
    require_near_their_genes(source.file, links, table, genome)
    if file.targets is not None:
        links = _with_targets(links, file, source, genome, genes)
    links["gene"] = links["gene"].mask(links["gene"] == "", links["gene_id"])
    nameless = (links["gene_row"] < 0) & (links["gene"] == "")
    dropped["names no gene"] = int(nameless.sum())
    links = links[~nameless].rename_axis("row").reset_index()

    # A distance across chromosomes means nothing, so such a gene is another of the same name.
    gene_row = links["gene_row"].to_numpy(copy=True)
    gene_chrom = table["chrom"].cat.set_categories(links["chrom"].cat.categories).cat.codes.to_numpy()
    outside = (gene_row < 0) | (gene_chrom[gene_row] != links["chrom"].cat.codes.to_numpy())
    links["gene"] = links["gene"].mask(links["gene"] == "", table["gene"].array[gene_row])
    groups = links[outside].groupby(["chrom", "gene", "gene_id"], observed=True)
    gene_row[outside] = len(table) + groups.ngroup().to_numpy()
    extra_genes = groups.size().index.to_frame(index=False).replace({"gene_id": {"": None}})

    ranked = links.assign(gene_row=gene_row).sort_values(list(links.filter(["score", "silences"])), ascending=False)
    kept = ranked.drop_duplicates([*intervals.COORDINATES, "gene_row", *links.filter(["sample"])])
    dropped["repeats a pair with a score at least as high"] = links["row"].nunique() - kept["row"].nunique()
    return kept, extra_genes.astype({"gene": "str", "gene_id": "str"}), dropped
