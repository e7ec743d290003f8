"""The tables of counts in the results folders of nf-core/atacseq and nf-core/rnaseq."""

from pathlib import Path

# Each list goes from the most wanted. Folders are named for the aligner and the peak caller, and differ by version.
_ATACSEQ_COUNTS = (
    "*/merged*[lL]ibrary/macs*/narrow*/consensus/consensus_peaks.mLb.clN.featureCounts.txt",
    "*/merged*[lL]ibrary/macs*/broad*/consensus/consensus_peaks.mLb.clN.featureCounts.txt",
    "*/merged*[rR]eplicate/macs*/*/consensus/consensus_peaks.mRp.clN.featureCounts.txt",
)
_ATACSEQ_PEAKS = (
    "*/merged*[lL]ibrary/macs*/narrow*/*.mLb.clN_peaks.narrowPeak",
    "*/merged*[lL]ibrary/macs*/broad*/*.mLb.clN_peaks.broadPeak",
)
_RNASEQ_COUNTS = (
    "star_salmon/salmon.merged.gene_counts.tsv",
    "star_rsem/rsem.merged.gene_counts.tsv",
    "*/*.merged.gene_counts.tsv",
    "featureCounts/merged_gene_counts.txt",
)
_ANNOTATIONS = ("genome/*.filtered.gtf", "genome/*.gtf")  # there if the run saved its reference


def _first_that_fit(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    """The results may be the folder itself, or its `results`, as in the folder where the pipeline was started."""
    for pattern in patterns:
        if files := sorted(folder.glob(pattern)) or sorted(folder.glob(f"results/{pattern}")):
            return files
    return []


def atacseq_counts(folder: Path) -> Path | None:
    """Reads in the consensus peaks, with a column for each replicate."""
    return next(iter(_first_that_fit(folder, _ATACSEQ_COUNTS)), None)


def atacseq_peaks(folder: Path) -> list[Path]:
    """Each replicate's peaks. A run of one library has these and no consensus."""
    return _first_that_fit(folder, _ATACSEQ_PEAKS)


def rnaseq_counts(folder: Path) -> Path | None:
    return next(iter(_first_that_fit(folder, _RNASEQ_COUNTS)), None)


def study_files(folder: Path) -> list[Path]:
    """The few of a results folder's files that make a study. There are none if it is no such folder."""
    counts = atacseq_counts(folder)
    accessibility = [counts] if counts else atacseq_peaks(folder)
    if expression := rnaseq_counts(folder):
        return [*accessibility, expression, *_first_that_fit(folder, _ANNOTATIONS)[:1]]
    return accessibility
