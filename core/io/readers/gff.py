"""The gene and transcript lines of a GTF or GFF3 file. It is streamed, since most lines are not needed."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from cislink.core import limits
from cislink.core.errors import InputError
from cislink.core.io.text.files import line_chunks

_GENE_KINDS = ["gene", "ncRNA_gene", "pseudogene", "protein_coding_gene", "transposable_element_gene"]
_WANTED_KINDS = rb"\w*gene|\w*transcript|\w*RNA|\w_gene_segment|region"
_LOCUS_GAP = 100_000
_FIELDS = ["chrom", "source", "kind", "start", "end", "score", "strand", "frame", "attributes"]


def _is_span(first: str, last: str) -> bool:
    return first.isdecimal() and last.isdecimal() and int(first) <= int(last) <= limits.POSITION


def _lines(path: Path, kinds: bytes) -> Iterator[list[str]]:
    wanted = re.compile(rb"\n((?!#)[^\t\n]*\t[^\t\n]*\t(?:%b)\t[^\n]*)" % kinds)
    for chunk in line_chunks(path):
        for line in wanted.findall(b"\n" + chunk.replace(b"\r", b"\n")):
            fields = line.decode().rstrip().split("\t", 8)
            if len(fields) < 9 or not (fields[0] and _is_span(fields[3], fields[4])):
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
        # Between quotes a semicolon is part of the name, as in Arabidopsis's PIP1;2.
        pattern = rf'(?:^"?|;)\s*{name}[\s=]"*((?<=")[^"\s;][^"]*(?=")|[^";]+)'
        values = values.fillna(lacking.str.extract(pattern, expand=False))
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
    genes = genes.assign(key=_attribute(genes, *(["ID", "Name"] if is_gff3 else ["gene_id", "gene_name"])))
    if len(nameless := genes[genes["key"].isna()]):
        chrom, start = nameless.iloc[0][["chrom", "start"]]
        raise InputError(f"{path}: the gene at {chrom}:{start + 1:,} has no gene_id or ID. Give it one, or remove it.")
    tags = transcripts["attributes"]
    transcripts = transcripts.assign(
        key=_attribute(transcripts, "Parent" if is_gff3 else "gene_id"),
        transcript_id=_attribute(transcripts, "ID" if is_gff3 else "transcript_id"),
        canonical=2 * tags.str.contains("Ensembl_canonical") + tags.str.contains("(?:MANE|RefSeq)[_ ]Select"),
    )
    if not is_gff3 or genes.empty:
        orphaned = transcripts["key"].notna() & ~transcripts["key"].isin(genes["key"])
        transcripts.loc[orphaned, "key"] = _keys_by_locus(transcripts[orphaned])
        genes = pd.concat([genes, _spans(transcripts[orphaned], ["chrom", "key"])])
    genes = _spans(genes, ["chrom", "key"])
    identifiers = _attribute(genes, "gene_id").fillna(genes["key"].str.replace(r"^gene[:-]|\t.*", "", regex=True))
    symbols = _attribute(genes, "gene_name", "gene_symbol", "Name", "gene").fillna(identifiers)
    genes = genes.assign(gene_id=identifiers, gene=symbols.map(unquote) if is_gff3 else symbols)
    return genes, transcripts, aliases


def _spans(lines: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """One line for each group, from its first base to its last."""
    joined = {"start": "min", "end": "max", "strand": "first", "attributes": "first"}
    return lines.groupby(keys, sort=False, as_index=False).agg(joined)


def _keys_by_locus(transcripts: pd.DataFrame) -> pd.Series:
    """UCSC gives all copies of a gene one gene_id. Copies on other strands, or far apart, get keys of their own."""
    ordered = transcripts.sort_values("start")
    gene = [ordered[column] for column in ("chrom", "key", "strand")]
    reached = ordered["end"].groupby(gene).cummax().groupby(gene).shift()
    locus = (ordered["start"] - reached > _LOCUS_GAP).groupby(gene).cumsum()
    return ordered["key"] + "\t" + ordered["strand"] + locus.astype("str")


def _transcripts_of_exons(exons: pd.DataFrame) -> pd.DataFrame:
    """For files with exon lines only, as the UCSC Table Browser writes."""
    exons = exons.assign(transcript=_attribute(exons, "transcript_id", "gene_id"))
    return _spans(exons, ["chrom", "transcript"]).assign(kind="transcript")
