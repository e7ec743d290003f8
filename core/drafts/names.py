"""What a file's name says, and where a file of that name may be stored."""

import re
from pathlib import PurePosixPath

from cislink.core.errors import InputError

UNNAMED = "Sample"
_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"|?*%{},]|[. ]$|^(?=(?i:con|prn|aux|nul|com\d|lpt\d)(\.|$)).')
_LONGEST_PART, _DEEPEST = 200, 8
_SUFFIXES = re.compile(
    r"(\.(gz|bgz|bz2|xz|zip|txt|tsv|csv|tab|out|xlsx?|bed|bedpe|bedgraph|bg|bw|bigwig|bam|tagalign|hic|m?cool|sf"
    r"|results|(narrow|broad|gapped)peak))+$",
    re.I,
)
_ASSAY_WORD = re.compile(
    r"(^|[._-])((atac|dnase|rna)([._-]?seq)?|h3k27ac|peaks?|genes?|expressions?|counts?|quant|rsem|sorted"
    r"|fragments|ReadsPerGene)(?=$|[._-])",
    re.I,
)


def clean_name(given: str) -> str:
    """A dropped file's name within its folder, with no way up or out."""
    parts = [part for part in re.split(r"[/\\]", given) if part.strip(". ")]
    if not parts:
        raise InputError("A file has no name. Give it one.")
    return "/".join(parts[-_DEEPEST:])


def stored_name(name: str) -> str:
    """A clean name with the marks that some disks refuse written as %3C and so on, so that two names never meet."""
    parts = [_UNSAFE.sub(lambda mark: f"%{ord(mark[0]):02X}", part) for part in name.split("/")]
    if any(len(part.encode()) > _LONGEST_PART for part in parts):
        raise InputError(f"{name[:60]}…: its name is too long. Give it one of under {_LONGEST_PART} letters.")
    return "/".join(parts)


def stem_of(name: str) -> str:
    return _SUFFIXES.sub("", PurePosixPath(name).name) or name


def sample_of(name: str) -> str:
    """`B` for `atac/B_peaks.narrowPeak.gz`, and for `B/quant.sf`."""
    return _ASSAY_WORD.sub("", stem_of(name)).strip("._") or PurePosixPath(name).parent.name or UNNAMED
