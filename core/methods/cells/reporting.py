"""What the single-sample methods have in common when they describe themselves and their pairs."""

import numpy as np
import pandas as pd

from cislink.core.methods.base import Competition, Stored
from cislink.core.methods.cells.scoring import sample_genes
from cislink.core.methods.prose import file_name, series
from cislink.core.settings import CellSettings, StudySettings

_ASSAYS = {"atac": "ATAC-seq", "dnase": "DNase-seq"}
_MOST_NAMED = 12
_OF_ELEMENTS = ["accessibility", "h3k27ac"]
_OF_GENES = ["tpm", "expressed", "promoter_quantile", "accessibility_quantile", "h3k27ac_quantile"]


def _silent_genes(stored: Stored, gene_rows: np.ndarray, sample: str) -> np.ndarray:
    genes = sample_genes(stored, gene_rows)
    if "expressed" not in genes:  # the method scores no other
        return gene_rows[:0]
    return genes["gene_row"][(genes["sample"] == sample) & genes["expressed"].eq(False)].to_numpy()


BY_ACTIVITY_AND_CONTACT = Competition("strength", lambda stored: stored.options.window, _silent_genes)


def _inputs(cell: CellSettings | None, uses_h3k27ac: bool) -> str:
    if cell is None:
        return "the panel's accessibility; contact from distance"
    if cell.accessibility:
        signal = "accessibility"
    elif cell.peaks:
        signal = "peak signal"
    else:
        signal = "the panel's accessibility"
    signal += f" taken as {_ASSAYS[cell.assay]}"
    if cell.h3k27ac and uses_h3k27ac:
        signal += ", and H3K27ac"
    contact = f"the map {cell.contacts}" if cell.contacts else "distance"
    return f"{signal}; contact from {contact}"


def scored_samples(stored: Stored, settings: StudySettings, uses_h3k27ac: bool = True) -> str:
    """The samples that the method scored, each with what it was scored on."""
    cells = {cell.name: cell for cell in settings.cells if cell.name not in stored.shared_samples}
    by_inputs: dict[str, list[str]] = {}
    for sample in stored.samples:
        by_inputs.setdefault(_inputs(cells.get(sample), uses_h3k27ac), []).append(sample)
    phrases = []
    for inputs, samples in by_inputs.items():
        names = series(samples) if len(samples) <= _MOST_NAMED else f"each of {len(samples):,} samples"
        phrases.append(f"{names} ({inputs})")
    return series(phrases) or "no sample"


def normalisation(stored: Stored) -> list[str]:
    reference = stored.options.quantile_reference
    return [f"Activity was quantile-normalised to {file_name(reference)}."] if reference else []


def why_barred(stored: Stored, pair: pd.Series) -> str:
    if stored.elements["element_class"].iloc[pair["element"]] == "promoter" and not pair["self_promoter"]:
        return "the element is another gene's promoter"
    return "the gene is not expressed"


def abc_measures(stored: Stored, pairs: pd.DataFrame) -> pd.DataFrame:
    """The signals of each pair's element and gene, and its sample's assay."""
    keys = pairs[["gene_row", "sample"]].astype({"sample": "str"}).reset_index(drop=True)
    genes = sample_genes(stored, np.unique(keys["gene_row"]))
    genes = genes[genes["sample"].isin(keys["sample"].unique())].filter([*keys, *_OF_GENES]).astype({"sample": "str"})
    measures = keys.merge(genes, how="left", on=list(keys))
    signals = stored.elements.filter(_OF_ELEMENTS).take(pairs["element"]).reset_index(drop=True)
    assays = stored.summary["assays"]
    measures["assay"] = pd.Categorical(keys["sample"].map(assays), sorted(set(assays.values())))
    if stored.shared_samples:  # they have no assay but accessibility
        is_shared = keys["sample"].isin(stored.shared_samples).to_numpy()
        signals["accessibility"] = np.where(is_shared, pairs["activity"], signals.get("accessibility", np.nan))
    if "strength" in pairs:
        measures["strength"] = pairs["strength"].to_numpy()
    return measures.drop(columns=list(keys)).join(signals)
