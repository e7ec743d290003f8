"""Whether to believe a method: CRISPR, decoy genes, variants and, for a simulation, the planted truth."""

from typing import Any

import pandas as pd

from cislink.components.figures import validation
from cislink.components.page import Page, Section
from cislink.components.pages.validate import crispr as validate_crispr
from cislink.components.pages.validate import eqtls as validate_eqtls
from cislink.components.pages.validate import truth as validate_truth
from cislink.components.pages.validate import variants as validate_variants
from cislink.components.pages.validate.state import looks_of
from cislink.components.view import View
from cislink.components.widgets.card import Card
from cislink.components.widgets.controls import note
from cislink.components.widgets.wanted import evidence_given, wanted_evidence
from cislink.core.analysis.trust import measured_yields
from cislink.core.schema import EFFECTS

_OFFERS = {
    "crispr": (
        "tested pairs, as in the ENCODE benchmark",
        "Precision and recall on perturbations, compared with distance alone",
    ),
    "eqtl": ("fine-mapped variant-gene pairs", "How well each method picks an eQTL's gene, compared with distance"),
    "gwas": (
        "a GWAS Catalog download, or credible sets",
        "Whether linked elements, and dual ones, hold more trait variants",
    ),
}


def decoys(view: View) -> Card | None:
    measured = measured_yields(view.study)
    if not measured:
        return None
    yields = pd.concat([table.assign(method=result.name) for result, table in measured.items()], ignore_index=True)
    rule = note("Decoys are genes from other chromosomes. The sliders and the contact rule do not apply here.")
    return Card(validation.yields(yields.assign(pairs=yields[EFFECTS].sum(axis=1)), looks_of(view)), below=rule)


def more(view: View) -> list[Any] | None:
    table = wanted_evidence(view.study, _OFFERS)
    if table and not evidence_given(view.study, "crispr"):
        table.append(
            note(
                "Only perturbations show whether a link has the right gene, and they must be of a cell type "
                "like this study's. To score them without a new run: "
                "cislink benchmark RESULTS --crispr FILE --out scores.tsv"
            )
        )
    return table


PAGE = Page(
    "/validate",
    "Validate",
    "Does evidence from outside the model bear the links out, and does any method beat distance alone?",
    [
        *validate_crispr.SECTIONS,
        *validate_eqtls.SECTIONS,
        Section("decoy-yields", "Against decoy genes", decoys, (), 6),
        *validate_variants.SECTIONS,
        *validate_truth.SECTIONS,
        Section("validate-more", "More evidence would add", more),
    ],
)
