"""A gene's trustworthy silencers. Only a panel's methods can find one, so pages on other methods point to them."""

import numpy as np
import pandas as pd

from cislink.core.memoize import remembered
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

SILENCER_FDR = 0.1


@remembered(1)
def _trusted_silencers(result: MethodResult) -> pd.DataFrame:
    pairs = result.pairs
    trusted = (pairs["effect"] == "silencer") & (pairs["empirical_fdr"] <= SILENCER_FDR)
    return pairs[trusted.to_numpy() & result.called(pairs)]


def silencer_counts(study: Study) -> dict[MethodResult, int]:
    """For each method that looks for silencers, its silencer links within SILENCER_FDR."""
    return {result: len(_trusted_silencers(result)) for result in study.results if result.method.decoy_counts}


def silencers_of(study: Study, gene_row: int) -> dict[MethodResult, pd.DataFrame]:
    """For each method that has any, the link table of the gene's silencer links within SILENCER_FDR, best first."""
    by_method = {}
    for result in silencer_counts(study):
        silencers = _trusted_silencers(result)
        of_gene = silencers[silencers["gene_row"].to_numpy() == gene_row]
        if len(of_gene):
            by_method[result] = result.link_table(of_gene.iloc[np.argsort(-of_gene["score"], kind="stable")])
    return by_method
