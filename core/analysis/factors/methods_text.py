"""The paragraph of a study's methods on its transcription factors."""

from cislink.core.analysis.factors import ranking, regression, scanner
from cislink.core.analysis.factors.finding import LEAST_EXPRESSION
from cislink.core.analysis.factors.sites import sites_of
from cislink.core.io.readers.motifs import JASPAR_RELEASE
from cislink.core.methods.prose import file_name, series
from cislink.core.numbers import counted
from cislink.core.study.study import Study


def _sites(study: Study) -> str:
    given, factors = study.settings.evidence, counted(len(sites_of(study).factors), "factor")
    if given.factors or not given.sequence:
        source = f" from {file_name(given.factors.file)}" if given.factors else ""
        return f"Binding sites of {factors}{source} were assigned to the elements that they overlap."
    motifs = file_name(given.motifs.file) if given.motifs else f"JASPAR {JASPAR_RELEASE} (CORE vertebrates)"
    text = (
        f"Elements were scanned in {file_name(given.sequence.file)} for the motifs of {factors} from {motifs}, on both "
        f"strands, at p ≤ {scanner.MATCH_P:g} against equally likely bases."
    )
    if study.samples["has_expression"].any():
        text += f" Factors below {LEAST_EXPRESSION} {study.measurements.expression_unit} in every sample were left out."
    if given.footprints:
        text += f" Only matches centred in a footprint of {file_name(given.footprints.file)} counted."
    return text


def factor_paragraph(study: Study) -> str:
    if len(study.samples) > 1:
        response = "each sample's log2 accessibility, less the element's mean in all samples,"
        covariates = ["that mean", "its square"]
        weight = "the factor's log2 expression above its mean in the samples"
    else:
        response = f"whether an open element had a link by {study.method().title}"
        covariates = ["log2 accessibility", "its square"]
        weight = "the factor's log2 expression"
    covariates.append("log width")
    if "gc" in sites_of(study).elements:
        covariates.append("GC content with its square")
    return (
        f"{_sites(study)} Outside promoters, {response} was regressed on all factors' sites, "
        f"with {series(covariates)}. Each factor's coefficient came from the fit without the factors whose sites "
        "correlated with its own at "
        f"r > {regression.ALIKE:g}. Factors were ranked by that coefficient times {weight}, where it was measured. "
        f"An expressed factor stood out with a coefficient ≥ {ranking.least_effect(study):g} at q ≤ {ranking.MOST_Q:g}."
    )
