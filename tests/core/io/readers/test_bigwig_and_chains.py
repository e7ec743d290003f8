"""The bigWig and chain readers against the libraries that do the same, where those have wheels."""

import numpy as np
import pandas as pd
import pytest

from cislink import InputError
from cislink.core.io.readers import bigwig
from cislink.core.io.readers.chain import lift
from cislink.core.io.writers.track_files import write_bigwig

LENGTHS = {"chr2": 3_000_000, "chr10": 2_000_000, "empty": 500}


@pytest.fixture(scope="module")
def runs():
    random = np.random.default_rng(0)
    starts = np.tile(np.arange(0, 2_000_000, 25), 2)
    rows = pd.DataFrame({"chrom": np.repeat(["chr10", "chr2"], 80_000), "start": starts})
    return rows.assign(end=starts + random.integers(1, 26, len(rows)), value=random.integers(-4, 40, len(rows)) / 4)


def scattered(chromosomes, first, last, longest):
    random = np.random.default_rng(1)
    start = random.integers(first, last, 300)
    end = start + random.integers(1, longest, 300)
    return pd.DataFrame({"chrom": random.choice(chromosomes, 300), "start": start, "end": end})


def assert_read_as_by_pybigtools(path, regions):
    track = pytest.importorskip("pybigtools").open(str(path))
    values = [track.values(*region, uncovered=np.nan, fillna=np.nan) for region in regions.to_numpy().tolist()]
    assert bigwig.chromosome_lengths(path) == track.chroms()
    assert bigwig.lowest_value(path) == track.info()["summary"]["min"]
    sums = np.array([np.nansum(bases) for bases in values])
    covered = np.array([np.isfinite(bases).sum() or np.nan for bases in values])
    assert sums.any()
    np.testing.assert_allclose(bigwig.summarise(path, regions, "sum"), sums, 1e-9, 1e-9)
    np.testing.assert_allclose(bigwig.summarise(path, regions, "mean"), sums / covered, 1e-9, 1e-9)


def test_a_written_bigwig_reads_back_here_and_in_pybigtools(runs, tmp_path):
    write_bigwig(path := tmp_path / "a.bw", LENGTHS, runs)
    by_bin = (runs["value"] * (runs["end"] - runs["start"])).to_numpy()[:80_000].reshape(-1, 4).sum(axis=1) / 100
    np.testing.assert_allclose(bigwig.binned_means(path, 100)["chr10"], by_bin, 1e-6)
    assert_read_as_by_pybigtools(path, scattered(["chr2", "chr10"], 0, 1_990_000, 9_000))


def test_a_real_bigwig_reads_as_in_pybigtools(data):
    path = data / "formats/bigwig_chr9_4000000_6000000_K562_H3K27ac.bigwig"
    assert_read_as_by_pybigtools(path, scattered(["chr9"], 3_900_000, 6_100_000, 9_000))


def test_a_cut_off_or_overwritten_bigwig_is_refused(runs, tmp_path):
    write_bigwig(path := tmp_path / "a.bw", LENGTHS, runs)
    whole = path.read_bytes()
    for damaged in whole[:30], whole[: len(whole) // 2], whole[:-100], whole[:900] + bytes(900) + whole[1800:]:
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="is not a whole bigWig"):
            bigwig.binned_means(path, 1_000)


def test_bases_are_lifted_as_by_liftover(data):
    chain = data / "hg19/hg19ToHg38.over.chain.gz"
    converter = pytest.importorskip("liftover").ChainFile(str(chain))
    bases = scattered(["chr1", "chr9", "chr10"], 39_000_000, 52_000_000, 2)
    places = {row: converter[chrom][start] for row, chrom, start, _ in bases.itertuples()}
    assert {place[0][2] for place in places.values() if place} == {"+", "-"} and not all(places.values())
    lifted = lift(bases, chain)
    assert {row: (chrom, start) for row, chrom, start, _ in lifted.itertuples()} == {
        row: place[0][:2] for row, place in places.items() if len(place) == 1
    }
