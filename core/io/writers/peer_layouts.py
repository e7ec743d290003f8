"""Links in the columns that ABC and IVEA write, for scripts made for those programs."""

import pandas as pd

from cislink.core.io.writers.link_files import element_names

_DECIMALS = 6
_ASSAY_NAMES = {"dnase": "dhs", "atac": "atac"}


def abc_columns(links: pd.DataFrame) -> pd.DataFrame:
    """As in EnhancerPredictionsAllPutative.tsv, from the link table with `midpoint_distance`.

    Any of these is written too, and is missing where `links` lacks it: of the element, `accessibility` and `h3k27ac`;
    of the gene, `tpm`, `expressed`, `promoter_quantile`, `accessibility_quantile` and `h3k27ac_quantile`; of the pair,
    `strength`, `power_law`, `reference_power_law`, `power_law_score` and `hic_contact`. The signals' names come from
    `assay`, whose categories are the study's assays.
    """
    assays = links["assay"].cat.categories if "assay" in links else []
    has_hic = "hic_contact" in links

    def column(name: str) -> pd.Series:
        return links[name] if name in links else pd.Series(index=links.index, dtype="float64")

    def signals(accessibility: str, h3k27ac: str, place: str) -> dict[str, pd.Series]:
        by_assay = {
            f"normalized_{name}_{place}": column(accessibility).where(links["assay"] == assay)
            for assay, name in _ASSAY_NAMES.items()
            if assay in assays
        }
        return by_assay | ({f"normalized_h3k27ac_{place}": links[h3k27ac]} if h3k27ac in links else {})

    activity, expected, observed = column("activity"), column("power_law"), column("hic_contact")
    hic = {
        "hic_contact": observed,
        "hic_contact_pl_scaled": observed * column("reference_power_law") / expected,
        "hic_pseudocount": expected.where(observed.notna()),
        "hic_contact_pl_scaled_adj": column("contact").where(observed.notna()),
    }
    columns = {
        "chr": links["chrom"],
        "start": links["start"],
        "end": links["end"],
        "name": links["element_class"].astype("str") + "|" + element_names(links),
        "class": links["element_class"],
        "activity_base": activity,
        "activity_base_enh": activity,
        "activity_base_squared_enh": activity**2,
        **signals("accessibility", "h3k27ac", "enh"),
        "TargetGene": links["gene"],
        "TargetGeneTSS": links["tss"],
        "TargetGeneExpression": column("tpm"),
        "TargetGenePromoterActivityQuantile": column("promoter_quantile"),
        "TargetGeneIsExpressed": column("expressed"),
        "TargetGeneEnsembl_ID": links["gene_id"],
        **signals("accessibility_quantile", "h3k27ac_quantile", "prom"),
        "distance": links["midpoint_distance"],
        "isSelfPromoter": links["self_promoter"],
        "powerlaw_contact": expected,
        "powerlaw_contact_reference": column("reference_power_law"),
        **(hic if has_hic else {}),
        "ABC.Score.Numerator": column("strength"),
        "ABC.Score": links["score"],
        "powerlaw.Score.Numerator": activity * expected,
        "powerlaw.Score": column("power_law_score"),
        "CellType": links["sample"],
        **({"hic_contact_squared": observed**2} if has_hic else {}),
    }
    return pd.DataFrame(columns).round(_DECIMALS)


def ivea_columns(links: pd.DataFrame) -> pd.DataFrame:
    """As in predictions_score.bedpe, which has no header: best first, with the base before `tss` as the gene."""
    columns = {
        "chrom1": links["chrom"],
        "start1": links["start"],
        "end1": links["end"],
        "chrom2": links["chrom"],
        "start2": links["tss"].clip(lower=1) - 1,
        "end2": links["tss"].clip(lower=1),
        "name": links["gene"] + "-" + element_names(links),
        "score": links["score"],
        "strand1": ".",
        "strand2": ".",
    }
    return pd.DataFrame(columns).sort_values("score", ascending=False, kind="stable", ignore_index=True)
