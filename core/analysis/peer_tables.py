"""A method's pairs joined to all that ABC's and IVEA's own layouts show."""

import numpy as np
import pandas as pd

from cislink.core.errors import InputError, listed
from cislink.core.io.writers.peer_layouts import abc_columns, ivea_columns
from cislink.core.methods.cells.pairs import midpoints, power_law
from cislink.core.study.result import MethodResult

_OF_PAIRS = ["gene_row", "strength", "hic_contact", "power_law_score"]
_OF_ELEMENTS = ["accessibility", "h3k27ac"]
_OF_GENES = ["tpm", "expressed", "promoter_quantile", "accessibility_quantile", "h3k27ac_quantile"]


def abc_layout(result: MethodResult, pairs: pd.DataFrame, sample: str | None = None) -> pd.DataFrame:
    """Any method's pairs in ABC's columns, which depend on the run alone, so that batches can be appended."""
    own = pairs.filter(_OF_PAIRS), result.elements.filter(_OF_ELEMENTS).take(pairs["element"])
    links = result.link_table(pairs, sample).join([part.reset_index(drop=True) for part in own])
    if result.has_table("genes") and "sample" in result.table("genes"):
        genes = result.table("genes").filter(["gene_row", "sample", *_OF_GENES]).astype({"sample": "str"})
        links = links.merge(genes, how="left", on=["gene_row", "sample"])
    distance = np.abs(midpoints(links) - links["tss"].to_numpy(float))
    assays = result.summary.get("assays", {})
    links = links.assign(midpoint_distance=distance, assay=links["sample"].map(assays))
    if result.kind == "abc":
        links["power_law"] = power_law(distance, result.options.gamma, result.options.scale)
        links["reference_power_law"] = power_law(distance)
    return abc_columns(links, set(assays.values()), result.kind == "abc" and bool(result.summary["maps"]))


def ivea_layout(result: MethodResult, pairs: pd.DataFrame) -> pd.DataFrame:
    """Any method's pairs in IVEA's BEDPE. Write it without a header."""
    links = result.link_table(pairs)
    if len(samples := links["sample"].unique()) > 1:
        raise InputError(f"IVEA's layout has no column for the cell type. Choose one sample of {listed(samples)}.")
    return ivea_columns(links)
