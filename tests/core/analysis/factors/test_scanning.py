"""Motifs, their genes, sequences and the scanner."""

import gzip
import struct

import numpy as np
import pandas as pd
import pytest
from Bio import SeqIO
from Bio.motifs.matrix import FrequencyPositionMatrix
from hypothesis import given
from hypothesis import strategies as st

from cislink import InputError
from cislink.core.analysis.factors import matching
from cislink.core.analysis.factors.scanner import MATCH_P, PSEUDOCOUNT, Scanner, least_score, log_odds
from cislink.core.inputs.factors import FactorNames
from cislink.core.io.readers.binding_sites import read_binding_sites
from cislink.core.io.readers.motifs import BASES, Motif, jaspar_motifs, read_motifs
from cislink.core.io.readers.sequence import read_sequences
from cislink.core.step_cache import StepCache
from cislink.core.workers import Workers


def consensus_motif(word):
    return Motif(word, word, 50.0 * (np.array(list(word))[:, None] == np.array(list(BASES))))


def biopython_matches(motifs, bases):
    matches = set()
    for number, motif in enumerate(motifs):
        counts = FrequencyPositionMatrix(BASES, dict(zip(BASES, motif.counts.T.tolist(), strict=True)))
        forward = counts.normalize(pseudocounts=PSEUDOCOUNT).log_odds()
        for reverse, matrix in enumerate([forward, forward.reverse_complement()]):
            if len(bases) >= len(motif.counts):
                starts = np.flatnonzero(matrix.calculate(bases) >= least_score(log_odds(motif)))
                matches.update((number, start, reverse) for start in starts.tolist())
    return matches


def our_matches(motifs, bases):
    matches = Scanner(motifs).scan(bases.encode())
    return set(zip(matches.motif.tolist(), matches.start.tolist(), matches.reverse.tolist(), strict=True))


def test_jaspars_matches_in_human_sequence_are_biopythons(data):
    bases = str(SeqIO.read(data / "formats/hg38_chr22_32000000_32300000.fa", "fasta").seq)
    motifs = sorted(jaspar_motifs(), key=lambda motif: -len(motif.counts))
    assert len(motifs) == 1019
    motifs = motifs[::35] + motifs[-1:]  # of every length; Biopython would take minutes for all
    expected = biopython_matches(motifs, bases)
    assert len(expected) > 1_000 and our_matches(motifs, bases) == expected


@given(st.text("ACGTacgtN", max_size=60), st.lists(st.text(BASES, min_size=1, max_size=14), min_size=1, max_size=3))
def test_matches_at_the_ends_and_beside_unknown_bases_are_biopythons(flank, words):
    motifs, bases = list(map(consensus_motif, words)), words[0] + flank + words[-1].lower()
    assert our_matches(motifs, bases) == biopython_matches(motifs, bases) != set()


def test_the_threshold_lets_through_the_stated_share_of_all_words():
    weights = log_odds(Motif("M", "F", 100 * np.random.default_rng(0).dirichlet([0.4] * 4, 11)))
    scores = np.zeros(1)
    for position in weights:
        scores = np.add.outer(scores, position).ravel()
    assert (scores >= least_score(weights)).mean() == pytest.approx(MATCH_P, rel=0.05)


def test_a_scan_shows_progress_keeps_to_footprints_and_is_cached(tmp_path, monkeypatch):
    monkeypatch.setattr(matching, "_BASES_A_BATCH", 40)
    monkeypatch.setattr("cislink.core.step_cache._LEAST_SECONDS", 0)
    sequences = [b"CCGATTACAGCC" * 2, b"", b"TTTTTTTTTTGATT", b"ACAGTTTTCTGTAATCTT", b"AAAACACGTGACAAA"]
    regions = pd.DataFrame({"chrom": "1", "start": 100 * np.arange(5), "end": 100 * np.arange(5) + 30})
    motifs, steps = [consensus_motif("GATTACAG"), consensus_motif("CACGTGAC")], []
    workers = Workers(1, lambda *step: steps.append(step), cache=StepCache(tmp_path))

    def scan(footprints=None):
        columns = np.array([[True, False, True], [False, True, True]])
        packed = matching.regions_with_matches(regions, sequences, motifs, columns, footprints, workers)
        return np.unpackbits(packed, axis=1, count=3).tolist()

    first = scan()
    assert first == [[1, 0, 1], [0, 0, 0], [0, 0, 0], [1, 0, 1], [0, 1, 1]]
    assert ("Scanning for motifs", 1, 2) in steps
    footprints = pd.DataFrame({"chrom": "1", "start": [0, 310, 409], "end": [3, 314, 450]})
    assert [row[2] for row in scan(footprints)] == [0, 0, 0, 1, 0]
    monkeypatch.setattr(Scanner, "scan", None)
    assert scan() == first


@pytest.mark.parametrize(
    ("name", "genes"),
    {
        "GATA1::TAL1": "GATA1 TAL1",
        "GATA1::NOTHING": "",
        "MA0139.1.CTCF": "CTCF",
        "MA1994.1.Nkx2-1": "NKX2-1",
        "Ctcf": "CTCF",
        "CTCF(var.2)": "CTCF",
        "P53_HUMAN.H11MO.0.A": "TP53",
        "TF65.H12CORE.0.P.B": "RELA",
        "TYY1_MOUSE.H11MO.0.A": "YY1",
        "ZN467_HUMAN.H11MO.0.C": "ZNF467",
        "NKX21_HUMAN.H11MO.0.A": "NKX2-1",
        "PU.1": "SPI1",
        "TBXT": "T",
        "K562_GATA1_rep1": "GATA1",
        "EWSR1-FLI1": "",
    }.items(),
)
def test_motifs_names_give_their_genes_in_human_and_mouse(name, genes):
    symbols = ["GATA1", "TAL1", "CTCF", "TP53", "RELA", "YY1", "ZNF467", "NKX2-1", "SPI1", "T", "A", "EWSR1", "FLI1"]
    assert FactorNames(symbols).genes_of(name) == tuple(genes.split())
    assert FactorNames(map(str.capitalize, symbols)).genes_of(name) == tuple(map(str.capitalize, genes.split()))


@pytest.mark.parametrize(
    "text",
    [
        ">M1 FOO\nA [ 20 0 ]\nC [ 0 5 ]\nG [ 0 15 ]\nT [ 0 0 ]\n",
        ">M1 FOO\nA [ 1 0 ]\nC [ 0 0.25 ]\nG [ 0 0.75 ]\nT [ 0 0 ]\n",
        "MEME version 4\r\n\r\nMOTIF M1 FOO\r\nletter-probability matrix: w= 2\r\n 1 0 0 0\r\n 0 .25 .75 0\r\nURL x",
        "MOTIF M1 FOO\nlog-odds matrix: alength= 4 w= 2\n 9 -9 -9 -9\n -9 1 5 -9\n\n"
        "letter-probability matrix: alength= 4 w= 2 nsites= 20\n 1 0 0 0\n 0 .25 .75 0\n",
        "MOTIF M1 FOO\nlog-odds matrix: alength= 4 w= 2\n 200 -2000 -2000 -2000\n -2000 0 158.5 -2000\n",
        "AC M1\nXX\nID FOO\nXX\nPO\tA\tC\tG\tT\n01\t20\t0\t0\t0\n02\t0\t5\t15\t0\nXX\n//\n",
    ],
)
def test_every_format_gives_one_motif(tmp_path, text):
    (tmp_path / "motifs.txt").write_bytes(text.encode())
    (motif,) = read_motifs(tmp_path / "motifs.txt")
    assert (motif.identifier, motif.factor) == ("M1", "FOO")
    np.testing.assert_allclose(motif.counts, [[20, 0, 0, 0], [0, 5, 15, 0]], atol=1e-3)


def test_real_motifs_are_read_and_other_files_refused(data):
    assert len(read_motifs(data / "human/motifs.transfac.txt")) == 818
    with pytest.raises(InputError, match="promoter_motifs.txt"):
        read_motifs(data / "formats/promoter_motifs.txt")


def two_bit(chromosomes):
    """UCSC's layout, for sequences whose length is a multiple of four and whose N come first."""
    index, records = b"", b""
    first_record = 16 + sum(len(name) + 5 for name in chromosomes)
    for name, bases in chromosomes.items():
        index += bytes([len(name)]) + name.encode() + struct.pack("<I", first_record + len(records))
        codes = np.array([max("TCAG".find(base), 0) for base in bases.upper()]).reshape(-1, 4)
        records += struct.pack("<6I", len(bases), 1, 0, bases.count("N"), 0, 0)
        records += (codes @ [64, 16, 4, 1]).astype(np.uint8).tobytes()
    return struct.pack("<4I", 0x1A412743, 0, len(chromosomes), 0) + index + records


def test_fasta_and_two_bit_give_the_same_bases_and_another_build_is_refused(tmp_path):
    genome = {"1": "NNNNacgtGGCA", "2": "NTTTGACA"}
    fasta = "".join(f">{name} text\r\n{bases[:5]}\r\n{bases[5:]}\r\n" for name, bases in genome.items())
    (tmp_path / "genome.fa.gz").write_bytes(gzip.compress(fasta.encode()))
    (tmp_path / "genome.2bit").write_bytes(two_bit(genome))
    regions = pd.DataFrame({"chrom": ["chr2", "chr1", "chr1", "chr3"], "start": [4, 3, 0, 0], "end": [8, 9, 4, 4]})
    for name in "genome.fa.gz", "genome.2bit":
        assert read_sequences(tmp_path / name, regions) == [b"GACA", b"NACGTG", b"", b""]
        with pytest.raises(InputError, match="another genome build"):
            read_sequences(tmp_path / name, regions.assign(start=100, end=200))
    (tmp_path / "cut.2bit").write_bytes(two_bit(genome)[:-12])
    with pytest.raises(InputError, match="cut off"):
        read_sequences(tmp_path / "cut.2bit", regions)


def test_a_table_a_folder_and_one_bed_give_the_same_sites(tmp_path):
    (tmp_path / "beds").mkdir()
    (tmp_path / "beds/GATA1.bed").write_text("chr1\t10\t20\tpeak_1\nchr1\t30\t40\tpeak_2\n")
    (tmp_path / "beds/TAL1.narrowPeak.gz").write_bytes(gzip.compress(b"chr2\t5\t9\t.\t0\t.\t1\t1\t1\t2\n"))
    (tmp_path / "beds/README.txt").write_text("Peaks")
    (tmp_path / "table.csv").write_text("Factor,File\nGATA1,beds/GATA1.bed\nTAL1,beds/TAL1.narrowPeak.gz\n")
    (tmp_path / "all.bed").write_text("chr1\t10\t20\tGATA1\nchr1\t30\t40\tGATA1\nchr2\t5\t9\tTAL1\n")
    expected = [["chr1", 10, 20, "GATA1"], ["chr1", 30, 40, "GATA1"], ["chr2", 5, 9, "TAL1"]]
    for name in "beds", "table.csv", "all.bed":
        assert read_binding_sites(tmp_path / name)[0].to_numpy().tolist() == expected
    assert read_binding_sites(tmp_path / "beds/GATA1.bed")[0].to_numpy().tolist() == expected[:2]
    (tmp_path / "table.csv").write_text("factor,file\nGATA1,lost.bed\n")
    with pytest.raises(InputError, match="line 2: there is no file"):
        read_binding_sites(tmp_path / "table.csv")
