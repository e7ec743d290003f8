"""The link table's columns, defined once: for validation, tooltips and the docs."""

from dataclasses import dataclass

import pandas as pd

EFFECTS = ["enhancer", "silencer"]
ELEMENT_CLASSES = ["promoter", "genic", "intergenic"]
ELEMENT_TYPES = ["enhancer", "silencer", "dual"]
LINK_TYPES = ["exclusive enhancer", "exclusive silencer", "dual enhancer", "dual silencer"]


@dataclass(frozen=True)
class Column:
    dtype: str
    label: str
    meaning: str


LINK_COLUMNS = {
    "chrom": Column("str", "Chromosome", "The element's chromosome, spelled as in the gene annotation."),
    "start": Column("int64", "Start", "The element's first base, counted from 0."),
    "end": Column("int64", "End", "The base after the element's last."),
    "element_class": Column("str", "Class", "Promoter if near any TSS, else genic if inside a gene, else intergenic."),
    "gene": Column("str", "Gene", "The gene's symbol."),
    "gene_id": Column("str", "Gene id", "The gene's stable identifier, where the annotation has one."),
    "tss": Column("Int64", "TSS", "Transcription start site: the gene's start on +, its end on -."),
    "strand": Column("str", "Strand", "The gene's strand."),
    "self_promoter": Column("bool", "Own promoter", "The element is the gene's own promoter."),
    "method": Column("str", "Method", "The method that scored the pair."),
    "sample": Column("str", "Sample", "The cell or tissue type; empty for a panel method's static link."),
    "effect": Column("str", "Effect", "Enhancer (raises the gene) or silencer (lowers it)."),
    "score": Column("float64", "Score", "Higher is stronger, within one method."),
    "distance": Column("Int64", "Distance", "Bases from the element's nearer end to the TSS; 0 if inside."),
    "called": Column("bool", "Called", "The pair passes the method's rule, so it is a link."),
    "p_value": Column("float64", "p", "How often samples in random order would associate this strongly."),
    "q_value": Column(
        "float64",
        "q",
        "The p-value after Benjamini-Hochberg correction. It speaks of association, "
        "and is not the chance that a link is false.",
    ),
    "empirical_fdr": Column(
        "float64",
        "Empirical FDR",
        "The estimated false discovery rate among all pairs at least this strong, measured with genes from other "
        "chromosomes.",
    ),
    "effect_size": Column(
        "float64", "Effect size", "Rank correlation of the element with the gene's expression, from -1 to 1."
    ),
    "contact": Column("float64", "Contact", "Contact between element and gene; missing where not measured."),
    "activity": Column("float64", "Activity", "The element's activity in this sample, in the method's units."),
}


def conform(links: pd.DataFrame) -> pd.DataFrame:
    """Exactly the link table's columns and types. A measure that the method lacks is missing."""
    dtypes = {name: column.dtype for name, column in LINK_COLUMNS.items()}
    return links.reindex(columns=list(dtypes)).astype(dtypes).reset_index(drop=True)
