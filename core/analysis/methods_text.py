"""A study's methods in prose, written from the settings that its manifest records."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files

from cislink.core.commands.summary import counted
from cislink.core.methods.base import Cutoff
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

_CITATIONS = tomllib.loads((files("cislink.data") / "citations.toml").read_text(encoding="utf-8"))
_ASSAYS = {"atac": "ATAC-seq", "dnase": "DNase-seq"}
_SCALES = {"counts": "read counts, as counts per million", "tpm": "TPM", "log2": "log2 values, put on a linear scale"}
_AS_THE_FILES_HAVE_IT = "TPM if the files gave it, and otherwise counts per million"


@dataclass(frozen=True)
class Methods:
    paragraphs: list[tuple[str, str]]  # a heading and its text: the study's, then one a method
    references: list[dict[str, str]]  # short, full and doi, in the order that they are cited


def _and(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _bases(bases: int) -> str:
    return f"{bases / 1e6:g} Mb" if bases >= 10**6 else f"{bases / 1e3:g} kb"


def _file(path: str) -> str:
    return path.rpartition("/")[2]


def _cite(key: str) -> str:
    return f"({_CITATIONS[key]['short']})"


def _panel(study: Study) -> list[str]:
    settings, samples, model = study.manifest["settings"], study.panel.samples, study.manifest["state_model"]
    panel, pooled = settings["panel"] or {}, settings.get("single_cell")
    if settings["elements"]:
        source = f"from {_file(settings['elements'])}"
    else:
        source = "the matrix's rows" if panel.get("accessibility") or pooled else "the samples' merged peaks"
    scale = _SCALES.get("counts" if pooled else panel.get("expression_scale") or "", _AS_THE_FILES_HAVE_IT)
    told = [
        f"The panel had {counted(len(samples), 'sample')}, {samples['tested'].sum():,} of them with expression"
        + f" ({scale})" * bool(samples["tested"].any())
        + f", and {counted(len(study.panel.elements), 'element')} ({source})."
    ]
    if pooled:
        told.append(f"Each sample was a pseudobulk, the summed counts of at least {pooled['min_cells']} cells.")
    fit = f"from {_file(panel['state_model'])}" if panel.get("state_model") else _cite("capp")
    told.append(
        "An element was active in a sample if a logistic model of its min–max scaled accessibility gave a probability "
        f"above 0.5, with slope {model['slope']:.4g} and intercept {model['intercept']:.4g} {fit}."
    )
    return told


def _landscape(study: Study) -> list[str]:
    domains, told = study.manifest["settings"]["domains"], []
    maps = [
        f"{entry['name']} ({_bases(entry['resolution'])} bins, normalisation: {entry['normalization']})"
        if entry["resolution"]
        else f"{entry['name']} (a list of loops)"
        for entry in study.manifest["maps"]
    ]
    if maps:
        told.append(f"Chromatin contacts came from the {'maps' if maps[1:] else 'map'} {_and(maps)}.")
    if (merged := study.table("domains")) is not None:
        source = f"read from {_and([_file(path) for path in domains['files']])}"
        if domains["call"]:
            name = domains["use"] or next(each["name"] for each in study.manifest["maps"] if each["resolution"])
            source = f"called with Arrowhead {_cite('arrowhead')} on the map {name}"
        told.append(f"Domains were {source}, and merged into {len(merged):,}.")
    return told


def _study(study: Study) -> str:
    manifest, settings = study.manifest, study.manifest["settings"]
    genome = f" on the genome {study.genome}" if study.genome and study.genome != "simulated" else ""
    told = ["All data in this study are simulated."] * study.simulated
    told.append(
        f"Links were predicted with cislink {manifest['cislink_version']}{genome}, for "
        f"{counted(len(study.genes), 'gene')} from {_file(settings['genes'])}. The TSS was {manifest['tss_rule']}."
    )
    if settings["blocklist"]:
        told.append(f"Elements that overlap {_file(settings['blocklist'])} were removed.")
    return " ".join([*told, *(_panel(study) if study.has_panel else []), *_landscape(study)])


def _reach(study: Study) -> str:
    if study.table("domains") is not None:
        return "every gene of its domain"
    return f"every gene with a TSS within {_bases(study.manifest['settings']['domains']['window'])}"


def _capp(study: Study, result: MethodResult) -> str:
    least = result.entry.options["min_samples"]
    contact = "No contact filter was applied."
    if any(cutoff.column == "contact" for cutoff in result.rule):
        contact = (
            "Contact was the highest normalised value between the element and the gene's body in any map; a pair "
            "whose contact could not be measured was kept."
        )
    return (
        f"Following CAPP {_cite('capp')}, each element that was active in at least {least} samples and inactive in at "
        f"least {least} was paired with {_reach(study)}. Expression in the active and inactive samples was compared by "
        f"two one-sided Mann–Whitney U tests {_cite('rank_test')}, for enhancing and for silencing. Each direction was "
        f"corrected over all pairs to give q {_cite('fdr')}. {contact}"
    )


def _calibrated(study: Study, result: MethodResult) -> str:
    covariates = result.entry.options["covariates"] + result.entry.options["numeric_covariates"]
    edges = _and([_bases(edge) for edge in result.summary["band_edges"]])
    return (
        f"Each element whose accessibility varied was tested against {_reach(study)} by Spearman's correlation, "
        "with both assays scaled to equal depth"
        + f" and {_and(covariates)} regressed out of the ranks"
        * bool(covariates)
        + ". The empirical FDR was estimated by putting genes from other chromosomes, matched in level and spread, "
        f"through the same test, within distance bands split at {edges}."
    )


def _cells(study: Study, result: MethodResult) -> str:
    """The cell types that the method scored, each with what it was scored on."""
    told: dict[str, list[str]] = {}
    for cell in study.manifest["settings"]["cells"]:
        if cell["name"] in result.samples:
            has_mark = cell["h3k27ac"] and result.kind != "ivea" and result.entry.options.get("activity") != "ivea"
            signal = "accessibility" if cell["accessibility"] else "peak signal"
            signal += f" taken as {_ASSAYS[cell['assay']]}" + ", and H3K27ac" * bool(has_mark)
            contact = f"the map {cell['contacts']}" if cell["contacts"] else "distance"
            told.setdefault(f"{signal}; contact from {contact}", []).append(cell["name"])
    return _and([f"{_and(names)} ({inputs})" for inputs, names in told.items()]) or "no cell type"


def _normalised(result: MethodResult) -> str:
    reference = result.entry.options.get("quantile_reference")
    return f" Activity was quantile-normalised to {_file(reference)}." if reference else ""


def _abc(study: Study, result: MethodResult) -> str:
    options = result.entry.options
    return (
        f"The activity-by-contact model {_cite('abc')} was run on {_cells(study, result)}. An element's score was its "
        f"share of the activity × contact of all elements within {_bases(options['window'])} of the TSS, and "
        f"the power law of contact had the exponent {options['gamma']:.4g}.{_normalised(result)} A gene's own "
        "promoter scored 1, and other promoters were never links."
    )


def _stare(study: Study, result: MethodResult) -> str:
    options = result.entry.options
    name = (
        "The generalised activity-by-contact score"
        if result.kind == "gabc"
        else "The activity-by-contact score over TSSs"
    )
    sites = "summed over all of a gene's TSSs" if options["tss"] == "all" else "to one TSS of each gene"
    return (
        f"{name} {_cite('stare')} was computed for {_cells(study, result)}, for elements within "
        f"{_bases(options['window'])}, with contact {sites}."
        + " Each element's activity was first shared out among the TSSs that it contacts." * (result.kind == "gabc")
        + f" Activities were those that IVEA {_cite('ivea')} inferred." * (options["activity"] == "ivea")
        + _normalised(result)
    )


def _ivea(study: Study, result: MethodResult) -> str:
    options = result.entry.options
    bursts = "were equal for all genes"
    if options["burst_sizes"]:
        bursts = f"came from {_file(options['burst_sizes'])}"
    elif options["epd_promoters"]:
        bursts = f"were predicted from {_file(options['epd_promoters'])} and {_file(options['epd_motifs'])}"
    return (
        f"IVEA {_cite('ivea')} was run on {_cells(study, result)}, {'with' if options['length_prior'] else 'without'} "
        f"the prior on element length, for genes above {options['min_tpm']:g} TPM and elements within "
        f"{_bases(options['window'])} of the TSS. The power law of contact had the exponent {options['gamma']:g}, and "
        f"burst sizes {bursts}. Promoter and enhancer activities had priors of shape {options['promoter_shape']:g} and "
        f"{options['enhancer_shape']:g}, and were fitted by variational Bayes to a tolerance of "
        f"{options['tolerance']:g}, in at most {options['max_iterations']:,} iterations."
    )


def _learned(study: Study, result: MethodResult) -> str:
    options = result.entry.options
    own = "cislink's logistic model, fitted on CRISPR perturbations,"
    model = f"The logistic model in {_file(options['model'])}" if options["model"] else own
    marked = f" Housekeeping genes came from {_file(options['housekeeping'])}." if options["housekeeping"] else ""
    return (
        f"{model} was applied to {_cells(study, result)}. It gave each pair within "
        f"{_bases(options['window'])} the chance of being an enhancer link.{marked}"
    )


def _nearest(study: Study, result: MethodResult) -> str:
    return "As a baseline, each element was assigned to the gene with the closest TSS, with all ties kept."


def _imported(study: Study, result: MethodResult) -> str:
    lifted = f", and lifted with {_file(result.entry.options['chain'])}" if result.entry.options["chain"] else ""
    return (
        f"These links were predicted by another program, and read from {_file(result.entry.options['file'])}{lifted}."
    )


def _any_method(study: Study, result: MethodResult) -> str:
    settings = [f"{key} = {value}" for key, value in result.entry.options.items() if value not in (None, [])]
    return result.about + f" Its settings were {_and(settings)}." * bool(settings)


_WRITERS = {
    "capp": _capp,
    "calibrated": _calibrated,
    "nearest": _nearest,
    "ivea": _ivea,
    "abc": _abc,
    "abc-tss": _stare,
    "gabc": _stare,
    "learned": _learned,
}


def _condition(cutoff: Cutoff) -> str:
    if cutoff.column == "rank":
        return f"a rank of {cutoff.value:g} or better within their gene"
    if isinstance(cutoff.value, dict) and len(set(cutoff.value.values())) > 1:
        return f"{cutoff.label} {cutoff.sign} " + _and([f"{limit:g} in {name}" for name, limit in cutoff.value.items()])
    told = cutoff.describe()
    return told[0].lower() + told[1:] if told.split()[0][1:].islower() and told[0].isalpha() else told


def _outcome(result: MethodResult, links: int) -> str:
    # A cut-off on a rate that is set to 1 is only there for the slider.
    conditions = [_condition(cutoff) for cutoff in result.rule if (cutoff.column, cutoff.value) != ("empirical_fdr", 1)]
    if (
        result.imported
        and result.entry.options["threshold"] is None
        and all(each.value == each.loosest for each in result.rule)
    ):
        conditions = []  # its cut-off is only its lowest score
    tested = result.summary.get("pairs_tested")
    outcome = f"This gave {counted(links, 'link')}" + (f" from {counted(tested, 'tested pair')}." if tested else ".")
    return f"Pairs were called at {_and(conditions)}. {outcome}" if conditions else outcome


def methods_of(study: Study) -> Methods:
    paragraphs = [("Study", _study(study))]
    for entry in study.manifest["methods"]:
        result = study.method(entry["name"])
        write = _imported if result.imported else _WRITERS.get(result.kind, _any_method)
        paragraphs.append((result.title, f"{write(study, result)} {_outcome(result, entry['links'])}"))
    whole = " ".join(text for _, text in paragraphs)
    cited = sorted((key for key in _CITATIONS if _cite(key) in whole), key=lambda key: whole.index(_cite(key)))
    return Methods(paragraphs, [_CITATIONS[key] for key in cited])
