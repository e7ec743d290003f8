"""A study's methods in prose, written from the settings that its manifest records."""

from dataclasses import dataclass

from cislink.core.analysis import specific
from cislink.core.analysis.factors.methods_text import factor_paragraph
from cislink.core.analysis.factors.sites import has_factors
from cislink.core.methods.base import Cutoff
from cislink.core.methods.domains import arrowhead
from cislink.core.methods.panel import capp
from cislink.core.methods.prose import Citation, bases, file_name, series
from cislink.core.numbers import counted
from cislink.core.settings import PanelSettings
from cislink.core.study.manifest import MapEntry
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

_SCALES = {
    "counts": "read counts, as counts per million",
    "tpm": "TPM",
    "log2": "log2 values, put on a linear scale",
    None: "TPM if the files gave it, and otherwise counts per million",
}


@dataclass(frozen=True)
class Methods:
    paragraphs: list[tuple[str, str]]  # a heading and its text: the study's, then one a method
    references: list[Citation]  # in the order that they are cited


def _panel(study: Study) -> list[str]:
    settings, samples = study.settings, study.panel.samples
    panel, pooled = settings.panel or PanelSettings.model_construct(), settings.single_cell
    if settings.elements:
        source = f"from {file_name(settings.elements)}"
    elif panel.accessibility or pooled:
        source = "the matrix's rows"
    else:
        source = "the samples' merged peaks"
    expression = f"{samples['tested'].sum():,} of them with expression"
    if samples["tested"].any():
        expression += f" ({_SCALES['counts' if pooled else panel.expression_scale]})"
    elements = counted(len(study.panel.elements), "element")
    sentences = [f"The panel had {counted(len(samples), 'sample')}, {expression}, and {elements} ({source})."]
    if pooled:
        sentences.append(f"Each sample was a pseudobulk, the summed counts of at least {pooled.min_cells} cells.")
    return sentences + _open_rule(study, panel) + _state_rule(study, panel)


def _open_rule(study: Study, panel: PanelSettings) -> list[str]:
    if not any(result.shared_samples for result in study.results):
        return []
    if panel.accessibility or study.settings.single_cell:
        return ["Single samples were scored on their open elements: those above half the sample's mean signal."]
    return ["Single samples were scored on the elements where they had a peak."]


def _state_rule(study: Study, panel: PanelSettings) -> list[str]:
    model = study.record.state_model
    if model is None or not any(result.on_panel for result in study.results):
        return []
    fit = f"from {file_name(panel.state_model)}" if panel.state_model else capp.CITATION
    sentences = [
        "For the methods across samples, an element was active in a sample if a logistic model of its min–max scaled "
        f"accessibility gave a probability above 0.5, with slope {model.slope:.4g} and intercept "
        f"{model.intercept:.4g} {fit}."
    ]
    is_counts = panel.accessibility_scale == "counts" or study.settings.single_cell
    if is_counts and study.record.format_version > 1:  # format 1 took counts as they were
        sentences.append(
            "Counts were taken per million, and all samples shared their median threshold, or half the mean if higher."
        )
    return sentences


def _map(entry: MapEntry) -> str:
    if not entry.resolution:
        return f"{entry.name} (a list of loops)"
    return f"{entry.name} ({bases(entry.resolution)} bins, normalisation: {entry.normalization})"


def _contacts_and_domains(study: Study) -> list[str]:
    domains, maps, sentences = study.settings.domains, study.record.maps, []
    if maps:
        noun = "maps" if len(maps) > 1 else "map"
        sentences.append(f"Chromatin contacts came from the {noun} {series(map(_map, maps))}.")
    if (merged := study.table("domains")) is not None:
        if domains.call:
            name = domains.use or next(entry.name for entry in maps if entry.resolution)
            source = f"called with Arrowhead {arrowhead.CITATION} on the map {name}"
        else:
            source = f"read from {series(map(file_name, domains.files))}"
        sentences.append(f"Domains were {source}, and merged into {len(merged):,}.")
    return sentences


def _study(study: Study) -> str:
    record, settings = study.record, study.settings
    sentences = ["All data in this study are simulated."] if study.simulated else []
    genome = f" on the genome {study.genome}" if study.genome not in ("", "simulated") else ""
    sentences.append(
        f"Links were predicted with cislink {record.cislink_version}{genome}, for "
        f"{counted(len(study.genes), 'gene')} from {file_name(settings.genes)}. The TSS was {record.tss_rule}."
    )
    if settings.blocklist:
        sentences.append(f"Elements that overlap {file_name(settings.blocklist)} were removed.")
    if study.has_panel:
        sentences += _panel(study)
    return " ".join(sentences + _contacts_and_domains(study))


def _description(study: Study, result: MethodResult) -> str:
    if result.method.describe:
        return result.method.describe(result, study.settings)
    options = [f"{key} = {value}" for key, value in result.entry.options.items() if value not in (None, [])]
    return f"{result.about} Its settings were {series(options)}." if options else result.about


def _condition(cutoff: Cutoff) -> str:
    if cutoff.is_rank:
        return f"a rank of {cutoff.value:g} or better within their gene"
    if isinstance(cutoff.value, dict) and len(set(cutoff.value.values())) > 1:
        limits = series(f"{limit:g} in {sample}" for sample, limit in cutoff.value.items())
        return f"{cutoff.label_in_sentence} {cutoff.sign} {limits}"
    return cutoff.label_in_sentence + cutoff.describe().removeprefix(cutoff.label)


def _is_only_a_slider(result: MethodResult, cutoff: Cutoff) -> bool:
    """It is switched off, or set to the lowest value that any pair has."""
    if cutoff.is_off():
        return True
    return cutoff.keep == "at_least" and cutoff.value == result.pairs[cutoff.column].min()


def _outcome(result: MethodResult) -> str:
    outcome = f"This gave {counted(result.entry.links, 'link')}"
    if len(result.shared_samples) > 1:
        outcome += ", counting once a pair that samples share"
    if result.pairs_tested:
        outcome += f" from {counted(result.pairs_tested, 'tested pair')}"
    conditions = [_condition(cutoff) for cutoff in result.rule if not _is_only_a_slider(result, cutoff)]
    return f"Pairs were called at {series(conditions)}. {outcome}." if conditions else f"{outcome}."


def methods_of(study: Study) -> Methods:
    paragraphs, known = [("Study", _study(study))], {capp.CITATION, arrowhead.CITATION}
    for result in study.results:
        paragraphs.append((result.title, f"{_description(study, result)} {_outcome(result)}"))
        known.update(result.method.citations)
    if len(study.samples) > 1:
        paragraphs.append(("Specific genes", specific.METHODS_TEXT))
    if has_factors(study):
        paragraphs.append(("Transcription factors", factor_paragraph(study)))
    text = " ".join(paragraph for _, paragraph in paragraphs)
    cited = [citation for citation in known if str(citation) in text]
    return Methods(paragraphs, sorted(cited, key=lambda citation: text.index(str(citation))))
