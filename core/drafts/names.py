"""What a file's name says, and where a file of that name may be stored."""

import re
from pathlib import PurePosixPath

from cislink.core.errors import InputError

UNNAMED = "Sample"
_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"|?*%{},]|[. ]$|^(?=(?i:con|prn|aux|nul|com\d|lpt\d)(\.|$)).')
_LONGEST_PART, _DEEPEST = 200, 8
_SUFFIXES = re.compile(
    r"(\.(gz|bgz|bz2|xz|zip|txt|tsv|csv|tab|out|xlsx?|bed|bedpe|bedgraph|bdg|bg|bw|bigwig|bam|tagalign|hic"
    r"|m?cool|sf|results|(narrow|broad|gapped)peak))+$",
    re.I,
)
_WORD = (
    r"((atac|dnase|rna|chip)([._ -]?seq)?|h3k27ac|peaks?|genes?|expressions?|counts?|quant|abundance|tpm|rsem|sorted"
    r"|dedup|signal|fragments|ReadsPerGene|treat_pileup)"
)
_ASSAY_WORDS = re.compile(rf"^({_WORD}([._ -]|$))+|[._ -]{_WORD}(?=$|[._ -])", re.I)
_PLAIN_FOLDER = re.compile(r"data|files|downloads|inputs?|outs?|outputs?|results?|macs\d?|salmon|kallisto|star", re.I)
_REPLICATE = re.compile(r"(^|[._ -])rep(licate)?[._ -]?\d+$", re.I)
_ACCESSION = re.compile(r"^(ENCFF[A-Z\d]+|(GSM|[SED]R[RX])\d+)[._ -]?")
_BY_PRODUCT = re.compile(r"(?<![a-z])(input|igg|control_lambda|summits|h[234][ab]?k(?!27ac)\d+ac)(?![a-z])", re.I)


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
    folders = [part for part in reversed(PurePosixPath(name).parts[:-1]) if not _PLAIN_FOLDER.fullmatch(part)]
    named = (_ASSAY_WORDS.sub("", part).strip("._ ") for part in (stem_of(name), *folders))
    return next(filter(None, named), UNNAMED)


def factor_of(name: str) -> str:
    """`GATA1` for `GATA1_ChIP_peaks.narrowPeak`."""
    return _REPLICATE.sub("", sample_of(name))


def source_of(sample: str) -> str:
    """`k562` for `GSM1_K562_rep2`, and blank for a name that says nothing of where the sample came from."""
    source = _REPLICATE.sub("", _ACCESSION.sub("", sample))
    return "" if source == UNNAMED else source.lower()


def mentions(name: str, sample: str) -> bool:
    return bool(re.search(rf"(?<![^\W_]){re.escape(sample)}(?![^\W_])", name, re.I))


def is_by_product(name: str) -> bool:
    """A control, another acetyl mark or MACS's summits, which lie beside the data and look just like them."""
    return bool(_BY_PRODUCT.search(stem_of(name)))
