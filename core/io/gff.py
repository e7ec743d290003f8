"""The gene and transcript lines of a GTF or GFF3 file. It is streamed, since most lines are not needed."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from cislink.core.errors import InputError
from cislink.core.io.files import line_chunks

_GENE_KINDS = ["gene", "ncRNA_gene", "pseudogene", "protein_coding_gene", "transposable_element_gene"]
_WANTED_KINDS = rb"\w*gene|\w*transcript|\w*RNA|\w_gene_segment|region"
_FIELDS = ["chrom", "source", "kind", "start", "end", "score", "strand", "frame", "attributes"]


def _lines(path: Path, kinds: bytes) -> Iterator[list[str]]:
    wanted = re.compile(rb"\n([^#\t\n]+\t[^\t\n]*\t(?:%b)\t[^\r\n]*)" % kinds)
    for chunk in line_chunks(path):
        for line in wanted.findall(b"\n" + chunk.removeprefix(b"\xef\xbb\xbf")):
            fields = line.decode(errors="replace").split("\t", 8)
            if len(fields) < 9 or not (fields[3].isdecimal() and fields[4].isdecimal()):
                raise InputError(f"{path}: not a whole GTF or GFF3 line: '{' '.join(fields)[:80]}'.")
            yield fields


def _table(path: Path, kinds: bytes) -> pd.DataFrame:
    lines = pd.DataFrame(_lines(path, kinds), columns=_FIELDS, dtype="str")
    return lines.assign(start=lines["start"].astype("int64") - 1, end=lines["end"].astype("int64"))


def _attribute(lines: pd.DataFrame, *names: str) -> pd.Series:
    """The first of the named attributes that each line has, in either format's syntax."""
    values = pd.Series(index=lines.index, dtype="str")
    for name in names:
        lacking = lines["attributes"][values.isna()]
        values = values.fillna(lacking.str.extract(rf'(?:^|;|")\s*{name}[ =]"*([^";]+)', expand=False))
    return values


def read_features(path: Path) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, str]]:
    """Genes, transcripts, and the chromosome aliases that the file declares.

    A transcript shares `chrom` and `key` with its gene. `canonical` is 2 for Ensembl's choice and 1 for MANE's.
    """
    lines = _table(path, _WANTED_KINDS)
    if (lines["kind"] == "region").all():
        lines = _transcripts_of_exons(_table(path, b"exon"))
    regions = lines[lines["kind"] == "region"]
    numbered = regions[regions["attributes"].str.contains("genome=chromosome")]
    aliases = dict(zip(_attribute(numbered, "chromosome").fillna(""), numbered["chrom"], strict=True))

    is_gff3 = lines["attributes"].str.contains(r"(?:^|;)ID=").any()
    is_gene = lines["kind"].isin(_GENE_KINDS)
    genes, transcripts = lines[is_gene], lines[~is_gene & (lines["kind"] != "region")]
    genes = genes.assign(key=_attribute(genes, "ID" if is_gff3 else "gene_id"))
    tags = transcripts["attributes"]
    transcripts = transcripts.assign(
        key=_attribute(transcripts, "Parent" if is_gff3 else "gene_id"),
        canonical=2 * tags.str.contains("Ensembl_canonical") + tags.str.contains("(?:MANE|RefSeq)[_ ]Select"),
    )
    if not is_gff3 or genes.empty:
        orphans = transcripts[~transcripts["key"].isin(genes["key"])]
        genes = pd.concat([genes, _spans(orphans, ["chrom", "key"])])
    genes = _spans(genes, ["chrom", "key"])
    identifiers = _attribute(genes, "gene_id").fillna(genes["key"].str.replace(r"^gene[:-]", "", regex=True))
    symbols = _attribute(genes, "gene_name", "Name", "gene").fillna(identifiers)
    genes = genes.assign(gene_id=identifiers, gene=symbols.map(unquote) if is_gff3 else symbols)
    return genes, transcripts, aliases


def _spans(lines: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """One line for each group, from its first base to its last."""
    joined = {"start": "min", "end": "max", "strand": "first", "attributes": "first"}
    return lines.groupby(keys, sort=False, as_index=False).agg(joined)


def _transcripts_of_exons(exons: pd.DataFrame) -> pd.DataFrame:
    """For files with exon lines only, as the UCSC Table Browser writes."""
    exons = exons.assign(transcript=_attribute(exons, "transcript_id", "gene_id"))
    return _spans(exons, ["chrom", "transcript"]).assign(kind="transcript")
