"""What the panel's tests cover: which genes, which elements beside them, and why not the rest."""

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.methods.base import Reason, Stored
from cislink.core.methods.context import Context
from cislink.core.methods.panel.decoys import Decoys, draw_decoys
from cislink.core.methods.panel.pairing import Block, blocks, territories
from cislink.core.methods.panel.sex import follows_sex
from cislink.core.methods.prose import bases
from cislink.core.settings import StudySettings


def lacks_panel(settings: StudySettings) -> str | None:
    return None if settings.panel or settings.single_cell else "a [panel]"


def lacks_expression(settings: StudySettings) -> str | None:
    has_expression = settings.panel and (settings.panel.expression or settings.samples)
    return None if has_expression or settings.single_cell else "a [panel] with expression"


def reach_in_words(settings: StudySettings) -> str:
    if settings.domains.files or settings.domains.call:
        return "every gene of its domain"
    return f"every gene with a TSS within {bases(settings.domains.window)}"


def _is_measured(expression: np.ndarray) -> np.ndarray:
    return ~np.isnan(expression).all(axis=1)


def _varies(expression: np.ndarray) -> np.ndarray:
    return (expression != expression[:, :1]).any(axis=1) & _is_measured(expression)


def tested_genes(context: Context) -> pd.DataFrame:
    """The territory of each gene that can be tested, indexed by its row. The rest are counted."""
    genes, expression = context.genes.table, context.panel.expression
    measured, varies = _is_measured(expression), _varies(expression)
    domains = context.domains.merged if context.domains else None
    by_sex = varies & follows_sex(genes, expression, context.panel.samples)
    testable = varies & ~by_sex
    reach = territories(genes[testable], domains, context.settings.domains.window)
    dropped = {
        "not in the expression data": genes["gene"][~measured],
        "the same in every tested sample": genes["gene"][measured & ~varies],
        "on X or Y, and differs between the sexes": genes["gene"][by_sex],
        "TSS outside every domain": genes["gene"][testable].drop(reach.index),
    }
    context.ledger.count("Genes for the panel's tests", len(genes), dropped, kept=len(reach))
    return reach


def blocks_by_chromosome(elements: pd.DataFrame, reach: pd.DataFrame) -> list[list[Block]]:
    chromosome = pd.Series(pd.factorize(reach["chrom"])[0], reach.index)
    grouped: dict[int, list[Block]] = {}
    for block in blocks(elements, reach):
        grouped.setdefault(chromosome[block.genes[0]], []).append(block)
    return list(grouped.values())


def pair_count(grouped: list[list[Block]]) -> int:
    return sum(block.size for part in grouped for block in part)


def paired_elements(grouped: list[list[Block]], elements: int) -> np.ndarray:
    paired = np.zeros(elements, bool)
    for block in (block for part in grouped for block in part):
        paired[block.elements if block.paired is None else block.elements[block.paired.any(axis=1)]] = True
    return paired


def decoys_for(context: Context, grouped: list[list[Block]]) -> Decoys:
    expression = context.panel.expression
    decoys = draw_decoys(context.genes.table, expression, _varies(expression), pair_count(grouped))
    if grouped and decoys.other_chromosome is None:
        context.ledger.notice("All tested genes are on one chromosome, so the empirical FDR cannot be measured.")
    return decoys


def reach_table(reach: pd.DataFrame) -> pd.DataFrame:
    return reach.rename_axis("gene_row").reset_index()


def stored_reach(stored: Stored, gene_rows: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The territories of those genes that were tested, and the elements that could lie in them."""
    reach = stored.table("reach")
    reach = reach[reach["gene_row"].isin(gene_rows)].set_index("gene_row")
    if reach.empty:
        return reach, stored.elements.iloc[:0]
    span = reach["chrom"].iloc[0], reach["start"].min(), reach["end"].max()
    return reach, stored.elements[intervals.in_region(stored.elements, *span)]


def out_of_scope(stored: Stored, element: int, gene_row: int) -> Reason | None:
    expression, gene = stored.panel.expression_of(np.array([gene_row])), stored.genes["gene"][gene_row]
    if not _is_measured(expression)[0]:
        return Reason("no_expression", f"{gene} is not in the expression data.")
    if not _varies(expression)[0]:
        level = "is the same in every" if expression.any() else "is not expressed in any"
        return Reason("constant_gene", f"{gene} {level} tested sample.")
    reach, near = stored_reach(stored, np.array([gene_row]))
    if reach.empty and follows_sex(stored.genes, stored.panel.expression, stored.panel.samples)[gene_row]:
        return Reason("sex", f"{gene} differs between the sexes, so it would follow any element of X or Y that does.")
    if reach.empty:
        return Reason("gene_outside_domains", f"The TSS of {gene} lies outside every domain.")
    if element not in near.index:
        span = f"{reach['chrom'].iloc[0]}:{max(reach['start'].iloc[0], 0):,}-{reach['end'].iloc[0]:,}"
        return Reason("other_domain", f"The element lies outside the domain or window of {gene}, {span}.")
    return None
