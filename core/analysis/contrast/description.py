"""A contrast in words: what it found, how far that can be trusted, and its methods paragraph."""

from cislink.core.analysis.contrast.changes import CLEAR_FOLD, Changes
from cislink.core.analysis.contrast.contrast import WORDS, Contrast
from cislink.core.analysis.contrast.design import is_quantity
from cislink.core.analysis.contrast.normalise import PRIOR_COUNT
from cislink.core.analysis.methods_text import Methods
from cislink.core.methods.panel.capp import FDR_CITATION
from cislink.core.methods.prose import Citation, series
from cislink.core.numbers import counted

_TMM = Citation(
    "Robinson and Oshlack 2010",
    "Robinson MD, Oshlack A. A scaling normalization method for differential expression analysis of RNA-seq data. "
    "Genome Biology 11, R25 (2010).",
    "10.1186/gb-2010-11-3-r25",
)
_MODERATED_T = Citation(
    "Smyth 2004",
    "Smyth GK. Linear models and empirical Bayes methods for assessing differential expression in microarray "
    "experiments. Statistical Applications in Genetics and Molecular Biology 3, article 3 (2004).",
    "10.2202/1544-6115.1027",
)
_TREND = Citation(
    "Law et al. 2014",
    "Law CW, Chen Y, Shi W, Smyth GK. voom: precision weights unlock linear model analysis tools for RNA-seq read "
    "counts. Genome Biology 15, R29 (2014).",
    "10.1186/gb-2014-15-2-r29",
)
_JOINT_FDR = Citation(
    "Wang et al. 2022",
    "Wang J, Gui L, Su WJ, Sabatti C, Owen AB. Detecting multiple replicating signals using adaptive filtering "
    "procedures. Annals of Statistics 50, 1890–1909 (2022).",
    "10.1214/21-AOS2139",
)
_CITATIONS = (_TMM, _MODERATED_T, _TREND, FDR_CITATION, _JOINT_FDR)


def compared(changes: Changes) -> str:
    units = changes.units
    if not units.are_replicated:
        return "two single measurements"
    return f"{units.count(is_test=True)} against {counted(units.count(is_test=False), units.kind)}"


def criterion(contrast: Contrast, changes: Changes) -> str:
    return f"at q ≤ {contrast.fdr:g}" if changes.is_tested else f"at least {CLEAR_FOLD}-fold, untested"


def finding(contrast: Contrast, changes: Changes) -> str:
    directions, words = changes.directions(contrast.fdr), WORDS[changes.assay]
    return (
        f"Of {counted(len(directions), words.row)} with enough signal, {(directions > 0).sum():,} {words.up} and "
        f"{(directions < 0).sum():,} {words.down} {criterion(contrast, changes)}."
    )


def link_finding(contrast: Contrast) -> str:
    counts = contrast.link_counts
    text = (
        f"Of {counted(counts.sum(), 'link')} on either side, own promoters apart, {contrast.design.test_label} gains "
        f"{counts['gained']:,} and loses {counts['lost']:,}"
    )
    if contrast.is_tested and contrast.genes is not None:
        return f"{text}, at an FDR of {contrast.fdr:g}."
    return f"{text}." if contrast.is_tested else f"{text}. These are untested."


def cautions(contrast: Contrast) -> list[str]:
    """What a reader must know before quoting the numbers."""
    notes = []
    if untested := [changes.assay for changes in contrast.assays if not changes.is_tested]:
        notes.append(
            f"There are no replicates of {' or '.join(untested)} here, so there are fold changes and no p-values. "
            f"Only clear changes, of at least {CLEAR_FOLD}-fold, count, and some of those will be chance."
        )
    if mixed := [changes.assay for changes in contrast.assays if changes.mixed_scales]:
        notes.append(f"These samples' {series(mixed)} came on different scales, which may itself look like change.")
    if contrast.genes is None:
        notes.append("Expression was not measured on both sides, so a link is gained or lost by its element alone.")
    if contrast.elements is None:
        notes.append("Accessibility was not measured on both sides, so only genes are compared.")
    return notes


def summary_lines(contrast: Contrast) -> list[str]:
    lines = [f"{contrast.design}:"]
    lines += [
        f"{changes.assay.capitalize()}, {compared(changes)}. {finding(contrast, changes)}"
        for changes in contrast.assays
    ]
    if contrast.elements is not None:
        lines.append(f"{contrast.links.result.title}. {link_finding(contrast)}")
    return lines + [f"Note: {note}" for note in cautions(contrast)]


def _normalisation(changes: Changes) -> str:
    if changes.scale == "counts":
        return f"Counts were scaled by TMM {_TMM}, as log2 counts per million with a prior count of {PRIOR_COUNT}."
    if changes.scale == "log2":
        return f"The log2 values were shifted by an unweighted TMM {_TMM}."
    return (
        f"Signals were scaled by an unweighted TMM {_TMM}, raised to the highest limit of detection among the "
        f"{changes.units.kind}s, and taken as log2."
    )


def _test(contrast: Contrast, changes: Changes) -> str:
    if not changes.is_tested:
        return f"With no replicates there was no test, and changes of at least {CLEAR_FOLD}-fold were counted."
    terms = ["the condition"]
    for covariate in contrast.design.covariates:
        terms.append(f"{covariate} (as a number)" if is_quantity(changes.units.table[covariate]) else covariate)
    return (
        f"Each was fitted to {series(terms)}, and given a moderated t-test {_MODERATED_T} with a trend "
        f"in the prior variance {_TREND}, on {changes.prior_freedom:.3g} prior degrees of freedom. "
        f"p was corrected to q {FDR_CITATION}."
    )


def _link_rule(contrast: Contrast) -> str:
    text = f"A link of {contrast.links.result.title} was gained where its element opened, and lost where it closed"
    if contrast.genes is None:
        return f"{text}."
    text += ", if its gene changed as the link predicts."
    if contrast.is_tested:
        text += f" The FDR of both changing was held to {contrast.fdr:g} by adaptive filtering {_JOINT_FDR}."
    return text


def methods_paragraph(contrast: Contrast) -> str:
    design = contrast.design
    sentences = [f"By {design.by}, {series(design.test)} was compared with {series(design.control)}."]
    if design.without:
        sentences.append(f"{series(design.without)} took no part.")
    for changes in contrast.assays:
        sentences += [
            f"For {changes.assay}, {compared(changes)} were compared on the {len(changes.table):,} of "
            f"{counted(changes.rows_given, WORDS[changes.assay].row)} that had enough signal.",
            _normalisation(changes),
            _test(contrast, changes),
        ]
    if contrast.elements is not None:
        sentences.append(_link_rule(contrast))
    return " ".join(sentences)


def with_contrast(methods: Methods, contrast: Contrast) -> Methods:
    """A study's methods, with this contrast's paragraph and the works that it adds."""
    text = methods_paragraph(contrast)
    cited = [work for work in _CITATIONS if str(work) in text and work not in methods.references]
    return Methods([*methods.paragraphs, ("Contrast", text)], [*methods.references, *cited])
