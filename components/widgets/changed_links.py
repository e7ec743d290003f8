"""A contrast's links as a table, and the addresses that open its two sides together at a locus."""

from typing import Any

import pandas as pd
from dash import html

from cislink.components.stack_key import stack_text
from cislink.components.view import View, target
from cislink.components.widgets.card import Card, empty
from cislink.components.widgets.controls import badge, picker, switch, toolbar
from cislink.components.widgets.table import Field, Grid
from cislink.core import numbers
from cislink.core.analysis.contrast.contrast import Contrast
from cislink.core.analysis.contrast.link_changes import KINDS
from cislink.core.io.writers.link_files import element_names

FOLD = "Test over control, on the log₂ scale: 1 is twice as high, and −1 is half."
_JOINT_Q = "The lowest false discovery rate at which both the element and the gene are called changed."
_RANK = "Among this gene's gained and lost links, by the link's score times the element's change."


def signed(value: float) -> str:
    return f"{value:+.2f}".replace("-", "−")


class Loci:
    """Addresses of the locus page, with the contrast's sides stacked and the more open one lit."""

    def __init__(self, contrast: Contrast) -> None:
        design = contrast.design
        is_named = design.by in ("sample", "group") and not design.without
        rows, self._names = {}, []
        labels = design.test_label, design.control_label
        for label, values, samples in zip(labels, (design.test, design.control), contrast.sides, strict=True):
            known_by_name = is_named and len(values) == 1
            rows[label] = [] if known_by_name else samples
            self._names.append(label if known_by_name else None)
        self._stack = stack_text(rows)

    def _opening(self, query: str, light_test: bool, **chosen: str | None) -> str:
        lit = self._names[0] if light_test else self._names[1]
        return target("/locus", q=query, stack=self._stack, sample=lit, **chosen)

    def of_link(self, link: Any) -> str:
        """`link` is a row of the contrast's link table."""
        light_test = link["in_test"] and (link["element_log2_fold"] > 0 or not link["in_control"])
        element = f"{link['chrom']}:{link['start']}-{link['end']}"
        return self._opening(link["gene"], light_test, element=element, gene=link["gene"])

    def of_element(self, element: str, log2_fold: float) -> str:
        return self._opening(element, log2_fold > 0, element=element)

    def of_gene(self, gene_row: int, gene: str, log2_fold: float, element: str | None = None) -> str:
        """Empty for a gene that the annotation lacks, which has no locus."""
        if gene_row < 0:
            return ""
        return self._opening(gene, log2_fold > 0, element=element, gene=gene if element else None)


def changed_links(view: View, contrast: Contrast, narrow: bool = False) -> Card:
    """The links of the kind that the key `change` names; by default, those gained or lost."""
    changes, counts = contrast.link_changes, contrast.link_counts
    offered = {"changed": "Gained or lost"} | {kind: kind.capitalize() for kind in KINDS if counts[kind]}
    kind = view.choice("change", offered)
    rows = changes[changes["change"].isin(["gained", "lost"] if kind == "changed" else [kind])]
    choice = picker("Show", "change", offered, kind) if narrow else switch("", "change", offered, kind)
    if rows.empty:
        return Card(
            empty("No link is gained or lost. More replicates would find smaller changes."), above=toolbar(choice)
        )
    fields = [Field("gene", show=html.I)]
    if not narrow:
        fields += [Field("element_name", "Element"), Field("effect", show=badge), Field("score")]
    fields += [
        Field("distance", show=numbers.length),
        Field("change"),
        Field("element_log2_fold", "Element, log₂", signed, FOLD),
    ]
    if contrast.genes is not None:
        fields.append(Field("gene_log2_fold", "Gene, log₂", signed, FOLD))
    if rows["q_value"].notna().any():
        fields.append(Field("q_value", meaning=_JOINT_Q))
    if not narrow and rows["rank"].notna().any():
        fields.append(Field("rank", "Rank for gene", meaning=_RANK))

    def as_link_table(some: pd.DataFrame) -> pd.DataFrame:
        table = contrast.link_table(some)
        return table.assign(element_name=element_names(table))

    named = rows.assign(gene=contrast.links.result.genes["gene"].array.take(rows["gene_row"].to_numpy()))
    reading = KINDS.get(kind, "The element and its gene change together.")
    return Card(Grid(named, fields, reading, Loci(contrast).of_link, complete=as_link_table), above=toolbar(choice))
