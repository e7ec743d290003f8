"""Files as people save them give the clean file's result, or a message that names the cause."""

import bz2
import gzip
import io
import lzma
import re
import tracemalloc
import zipfile

import openpyxl
import pytest

from cislink import InputError
from cislink.core import limits
from cislink.core.inputs.genes import load_genes
from cislink.core.inputs.regions import load_regions
from cislink.core.io.readers.expression import read_quantification
from cislink.core.io.readers.genes import read_genes
from cislink.core.io.readers.matrices import read_gene_matrix, read_region_matrix
from cislink.core.io.readers.peaks import holds_peaks, read_peaks
from cislink.core.io.readers.regions import read_bed
from cislink.core.io.readers.sample_sheet import read_sample_sheet
from cislink.core.io.text import files
from cislink.core.ledger import Ledger

REGIONS = [["chr1", 100000, 100500], ["chr2", 2000, 2600], ["chrX", 30, 700]]
VALUES = [[1.5, 20], [0, 1250.25], [-7, 0.125]]
MATRIX = "chrom|start|end|Zoë|B\nchr1|100000|100500|1.5|20\nchr2|2000|2600|0|1250.25\nchrX|30|700|-7|0.125\n"
PEAKS = "chr1|100000|100500|a|0|.|1.5|3|2|10\nchr2|2000|2600|b|0|.|8|3|2|20\nchrX|30|700|c|0|.|2.25|3|2|30\n"


@pytest.fixture
def file(tmp_path):
    """Writes a file. In text, | stands for a tab."""

    def write(content, name="input.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else tabbed(content))
        return tmp_path / name

    return write


def tabbed(text, encoding="utf-8"):
    return text.replace("|", "\t").encode(encoding)


def zipped(**members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def workbook(text):
    book = openpyxl.Workbook()
    for line in text.splitlines():
        book.active.append([float(cell) if re.fullmatch(r"-?\d[\d.]*", cell) else cell for cell in line.split("|")])
    book.save(packed := io.BytesIO())
    return packed.getvalue()


SAVED_AS = {
    "commas.csv": lambda text: text.replace("|", ","),
    "decimal-commas.csv": lambda text: re.sub(r"(\d)\.(\d)", r"\1,\2", text).replace("|", ";"),
    "spaces.txt": lambda text: text.replace("|", "  "),
    "quotes.csv": lambda text: re.sub(r"[^|\n]+", r'"\g<0>"', text).replace("|", ","),
    "crlf.txt": lambda text: text.replace("\n", "\r\n"),
    "cr.txt": lambda text: text.replace("\n", "\r"),
    "bom.txt": lambda text: tabbed(text, "utf-8-sig"),
    "utf16.txt": lambda text: tabbed(text, "utf-16"),
    "windows.txt": lambda text: tabbed(text, "cp1252"),
    "minus-sign.txt": lambda text: text.replace("-", "\N{MINUS SIGN}"),
    "blank-rows.txt": lambda text: "\n" + text.replace("\n", "\n\n||||\n"),
    "title.txt": lambda text: "Exported by the core facility\n\n" + text,
    "track.txt": lambda text: '# made on Monday\nbrowser hide all\ntrack name="x"\n' + text + "# the end\n",
    "trailing-tabs.txt": lambda text: text.replace("\n", "|\n"),
    "trailing-tabs-on-rows.txt": lambda text: re.sub(r"(\d)\n", r"\1|\n", text),
    "exponents.txt": lambda text: text.replace("100000", "1e+05"),
    "thousands.txt": lambda text: text.replace("100000", "100\xa0000").replace("100500", "100,500"),
    "packed.gz": lambda text: gzip.compress(tabbed(text)),
    "packed-but-unnamed.txt": lambda text: gzip.compress(tabbed(text)),
    "packed.bz2": lambda text: bz2.compress(tabbed(text)),
    "packed.xz": lambda text: lzma.compress(tabbed(text)),
    "packed.zip": lambda text: zipped(**{"a.tsv": tabbed(text), "__MACOSX/._a.tsv": "", ".DS_Store": ""}),
    "book.xlsx": workbook,
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_every_way_of_saving_reads_as_the_clean_file(file, name):
    matrix = read_region_matrix(file(SAVED_AS[name](MATRIX), name))
    assert (matrix.rows.to_numpy().tolist(), matrix.samples, matrix.values.tolist()) == (REGIONS, ["Zoë", "B"], VALUES)
    peaks = read_peaks(file(SAVED_AS[name](PEAKS), name)).to_numpy().tolist()
    assert peaks == [[*REGIONS[0], 1.5, 100010], [*REGIONS[1], 8, 2020], [*REGIONS[2], 2.25, 60]]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("X1|X2", "{chrom}:{start}-{end}|{values}"),
        ("|X1|X2", "{chrom}_{start}_{end}|{values}"),
        ("id|X1|X2", "{chrom}:{start:.5e}-{end}|{values}"),
        ("peak|X1|X2", "{chrom}-{start}-{end}|{values}"),
        ("|chr|end|start|X1|X2", "{length}|{chrom}|{end}|{start}|{values}"),
        ("X1|X2|chrom|start|end", "{values}|{chrom}|{start}|{end}"),
        ("#'chr'|'start'|'end'|'X1'|'X2'", "{chrom}|{start}|{end}|{values}"),
        ("chrom|start|end|length|X1|X2", "{chrom}|{start}|{end}|{length}|{values}"),
        ("seqnames|start|end|width|strand|X1|X2", "{chrom}|{first}|{end}|{length}|*|{values}"),
        ("# featureCounts\nGeneid|Chr|Start|End|Strand|Length|X1|X2", "p|{chrom}|{first}|{end}|+|{length}|{values}"),
    ],
)
def test_layouts_of_a_region_matrix(file, header, row):
    rows = [
        row.format(chrom=chrom, start=start, first=start + 1, end=end, length=end - start, values=f"{one}|{other}")
        for (chrom, start, end), (one, other) in zip(REGIONS, VALUES, strict=True)
    ]
    matrix = read_region_matrix(file("\n".join([header, *rows])))
    assert (matrix.rows.to_numpy().tolist(), matrix.samples, matrix.values.tolist()) == (REGIONS, ["X1", "X2"], VALUES)


@pytest.mark.parametrize(
    "text",
    [
        "101|102\nNA|1|2\nTP53|3|4\n",
        "#1.2\n2|2\nName|Description|101|102\nNA|NA|1|2\nTP53|NA|3|4\n",
        "# featureCounts\nGeneid|Chr|Start|End|Strand|Length|101|102\nNA|1|5|9|+|5|1|2\nTP53|2;2|1;7|3;9|-;-|6|3|4\n",
        "gene|101|102|\nNA|1|2\nTP53|3|4\n",
    ],
)
def test_layouts_of_a_gene_matrix(file, text):
    matrix = read_gene_matrix(file(text))
    assert (list(matrix.rows[0]), matrix.samples) == (["NA", "TP53"], ["101", "102"])
    assert matrix.values.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    "text",
    [
        "# MACS\n\nchr|start|end|length|abs_summit|pileup|-log10(pvalue)|fold_enrichment|-log10(qvalue)|name\n"
        "chr1|101|200|100|151|30|9|4.5|7|a\n",
        "chr1|100|200|a|0|.|4.5|9|7\n",
        "chr1|100|200|a|0|.|4.5|9|7|-1\n",
        "V1|V2|V3|V4|V5|V6|V7|V8|V9|V10\nchr1|100|200|a|0|.|4.5|9|7|50\n",
        "chr1|100|200|a|0|.|100|200|0|2|1,1|0,99|4.5|9|7\n",
    ],
)
def test_layouts_of_peaks(file, text):
    assert read_peaks(file(text)).to_numpy().tolist() == [["chr1", 100, 200, 4.5, 150]]


STAR = "N_unmapped|90|90|90\nN_noFeature|5|99|5\nA|{}\nB|{}\n"


@pytest.mark.parametrize(
    "text",
    [
        "gene_id|transcript_id(s)|length|effective_length|expected_count|TPM|FPKM\nA|a,b|9|8|30|1|2\nB|c|9|8|10|3|4\n",
        "Name|Length|EffectiveLength|TPM|NumReads\nA|9|8|1|30\nB|9|8|3|10\n",
        "# featureCounts\nGeneid|Chr|Start|End|Strand|Length|a/b.bam\nA|1|5|9|+|5|30\nB|1|5|9|+|5|10\n",
        "A|30\nB|10\n__no_feature|99\n",
        STAR.format("30|14|16", "10|6|4"),
        STAR.format("31|1|30", "10|0|10"),
        STAR.format("31|30|1", "10|10|0"),
        "gene_id|gene_name|unstranded|tpm_unstranded\nN_unmapped||90|\nE1|A|30|1\nE2|B|10|3\n",
    ],
)
def test_layouts_of_one_samples_expression(file, text):
    assert read_quantification(file(text)).set_index("name")["count"][["A", "B"]].tolist() == [30, 10]


GTF = """#!genome-build x
1|s|gene|101|900|.|+|.|gene_id "G1"; gene_name "PLUS";
1|s|transcript|101|800|.|+|.|gene_id "G1"; transcript_id "T1";
1|s|transcript|201|900|.|+|.|gene_id "G1"; transcript_id "T2"; tag "Ensembl_canonical";
1|s|gene|2001|3000|.|-|.|gene_id "G2"; gene_name "NA";
1|s|transcript|2001|2500|.|-|.|gene_id "G2"; transcript_id "T3";
"""
REFSEQ = """##gff-version 3
NC_064035.1|RefSeq|region|1|9000|.|+|.|ID=NC_064035.1:1..9000;chromosome=1;genome=chromosome
NC_064035.1|s|gene|101|900|.|+|.|ID=gene-G1;Dbxref=GeneID:1;Name=PLUS
NC_064035.1|s|mRNA|201|900|.|+|.|ID=rna-1;Parent=gene-G1;tag=MANE Select
NC_064035.1|s|gene|2001|3000|.|-|.|ID=gene-G2;Name=N%41
"""


@pytest.mark.parametrize("text", [GTF, GTF.replace("\n", "\r"), GTF.replace("\n", "|\r\n"), REFSEQ])
def test_the_tss_is_the_canonical_transcripts_or_else_the_genes(file, text):
    annotation = read_genes(file(text, "genes.gff3" if text is REFSEQ else "genes.gtf"))
    found = annotation.genes.drop(columns="chrom").to_numpy().tolist()
    assert found == [[100, 900, "+", 200, "PLUS", "G1"], [2000, 3000, "-", 3000, "NA", "G2"]]
    assert "canonical" in annotation.tss_rule
    assert annotation.chromosome_aliases == ({"1": "NC_064035.1"} if text is REFSEQ else {})


def test_copies_of_a_gene_under_one_id_stay_apart(file):
    exons = [(101, "+", "a"), (501, "+", "a"), (301, "+", "b"), (1001, "-", "c"), (9_000_001, "+", "d")]
    text = "".join(f'1|s|exon|{at}|{at + 99}|.|{way}|.|gene_id "U6"; transcript_id "{of}";\n' for at, way, of in exons)
    genes = read_genes(file(text, "ucsc.gtf")).genes
    assert genes[["gene", "gene_id", "tss"]].to_numpy().tolist() == [["U6", "U6", at] for at in (100, 1100, 9_000_000)]


BIOMART = "Gene stable ID|Chromosome/scaffold name|Gene start (bp)|Gene end (bp)|Strand|Gene name\n"


@pytest.mark.parametrize(
    "text",
    [
        BIOMART + "G1|1|101|900|1|PIP1;2\nG2|1|2001|3000|-1|\n",
        '1|s|gene|101|900|.|+|.|gene_id "G1"; gene_symbol "PIP1;2";\n1|s|gene|2001|3000|.|-|.|gene_id "G2";\n',
    ],
)
def test_genes_keep_their_names_and_first_bases(file, text):
    found = read_genes(file(text)).genes[["chrom", "tss", "gene", "gene_id"]]
    assert found.to_numpy().tolist() == [["1", 100, "PIP1;2", "G1"], ["1", 3000, "G2", "G2"]]


def test_bed_genes_and_reversed_ends(file):
    assert read_genes(file("chr1|100|900|A|0|+\nchr1|100|900|B|0|-\n")).genes["tss"].tolist() == [100, 900]
    assert read_bed(file("chr1|200|100\nchr1|900|800\n"))["start"].tolist() == [100, 800]


def test_a_sample_sheet_with_a_title_and_numbered_replicates(file):
    assert read_sample_sheet(file("My samples|\nSample|Group\nA|x\nB|y\n")).samples["group"].tolist() == ["x", "y"]
    assert read_sample_sheet(file("sample|replicate\nA|1\nA|2\nB|1\n")).replicates == {}
    sheet = read_sample_sheet(file("sample|batch|sex\nA|1|F\nA|2|\nB|1|M\n")).samples
    assert sheet[["batch", "sex"]].fillna("?").to_numpy().tolist() == [["?", "F"], ["1", "M"]]


def test_encodes_peaks_are_known_though_named_bed(file):
    assert holds_peaks(file("chr1|100|600|.|0|.|5.5|-1|-1|75\n", "ENCFF000AAA.bed"))
    assert not holds_peaks(file("chr1|100|600|17\n", "counts.bed"))


LONG = gzip.compress(tabbed("".join(f"chr1|{at}|{at + 7}\n" for at in range(5000))), mtime=0)


@pytest.mark.parametrize(
    ("read", "name", "content", "message"),
    [
        (read_bed, "a.bed", "", "has no rows"),
        (read_bed, "a.bed", "chrom|start|end\n", "has no rows"),
        (read_bed, "a.gz", LONG[:-900], "cut off or damaged"),
        (read_bed, "a.gz", LONG[:60] + b"\xff" * 90 + LONG[150:], "cut off or damaged"),
        (read_bed, "a.xz", lzma.compress(LONG)[:99] + bytes(900), "cut off or damaged"),
        (read_bed, "a.zip", zipped(a="1", b="2"), "must hold one file"),
        (read_bed, "a.xlsx", zipped(a="1"), "not a workbook"),
        (read_bed, "a.bam", bytes(range(256)), "not a text table"),
        (read_bed, "a.bed", "chr1|1|5\nchr1|9|20\nchr1|30", "line 3: has 2 fields"),
        (read_bed, "a.bed", "chr1|1|5\n" + "chr1|9|20|a|0|+\n" * 3, "line 1: has 3 fields"),
        (read_bed, "a.bed", "chr1|1|5\n\nchr1|9|9\n", "line 3: the end .* is not past"),
        (read_bed, "a.bed", "chr1:1-5\nchr1:1-99999999999999999999999\n", "line 2: .* is not a region"),
        (read_peaks, "a.bed", "chr1|1|5|a|0|.\n", "has no signal"),
        (read_peaks, "a.bed", "chr1|1|5|a|0|.|1|5|0\nchr1|7|9|b|0|.|7|9|0\n", "has no signal"),
        (read_peaks, "a.bed", "chr1|10|50|a|0|.|-1|5|0\n", "has no signal"),
        (read_region_matrix, "a.tsv", MATRIX + "Total|102030|103800|1|2\n", "line 5: is a row of totals"),
        (read_region_matrix, "a.tsv", MATRIX.replace("|20\n", "|\n"), "line 2: '' in column 'B' is missing"),
        (read_region_matrix, "a.tsv", MATRIX.replace("|0|", "|NaN|"), "line 3: 'NaN' in column 'Zoë' is missing"),
        (read_region_matrix, "a.tsv", "|chr1:100-200|chr1:300-400\nA|1|2\n", "is transposed"),
        (read_region_matrix, "a.tsv", MATRIX.replace("Zoë", "B"), "several columns named B"),
        (read_gene_matrix, "a.tsv", "gene|A|B\nX|1,038|2\nY|7|2\n", "line 2: '1,038' .* a decimal or a thousand"),
        (read_gene_matrix, "a.tsv", "gene|A|B|C\nX|1|2\nY|7|2\n", "header names 4 columns"),
        (read_quantification, "a.tsv", "gene|level\nX|1.5\n", "needs a column named 'TPM'"),
        (read_quantification, "a.tsv", "gene|TPM\nX|1\nY|\n", "line 3: .* is missing"),
        (read_genes, "a.bed", "chr1|1|5|A|0|.\n", "is not a strand"),
        (read_genes, "a.gtf", GTF + "1|s|gene|50", "not a whole GTF"),
        (read_genes, "a.gtf", GTF + '1|s|gene|5|9|.|+|.|note "x";', "1:5 has no gene_id"),
        (read_sample_sheet, "a.tsv", "sample|peaks\nA|a.tsv\nB|a.tsv\n", "line 3: .* both 'A' and 'B'"),
        (read_sample_sheet, "a.tsv", "sample|group\nA|x\nA|y\n", "line 3: .* two groups"),
    ],
    ids=lambda value: value if isinstance(value, str) and "|" not in value else "",
)
def test_a_refusal_names_the_file_and_the_cause(file, read, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(file(content, name))


@pytest.mark.parametrize("name", ["big.gz", "big.zip", "big.xlsx", "big.txt"])
def test_a_file_past_the_limit_is_refused_without_being_held(file, monkeypatch, name):
    text = b"chr1\t1\t2\n" * 2**20
    path = file(text if "txt" in name else gzip.compress(text, 1) if "gz" in name else zipped(a=text), name)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2**23)
    monkeypatch.setattr(files, "_HELD_UNMEASURED", 2**18)
    monkeypatch.setattr(files, "_CHUNK_BYTES", 2**16)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="more than the limit"):
            files.read_utf8(path)
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()


def test_a_large_file_within_the_limit_is_read_whole(file, monkeypatch):
    monkeypatch.setattr(files, "_HELD_UNMEASURED", 100)
    assert files.read_utf8(file(LONG, "a.gz")) == gzip.decompress(LONG)


def test_a_row_that_holds_no_base_is_dropped_and_counted(tmp_path):
    (tmp_path / "blocked.bed").write_text("chr1\t10\t20\nchr1\t30\t30\n")
    ledger = Ledger()
    (tmp_path / "genes.bed").write_text("chr1\t0\t90\tA\t0\t+\n")
    assert load_regions(tmp_path / "blocked.bed", load_genes(tmp_path / "genes.bed", Ledger()), ledger)[
        "start"
    ].tolist() == [10]
    assert (ledger.accounts[0].given, ledger.accounts[0].kept) == (2, 1)
