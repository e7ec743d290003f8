import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from cislink.core.errors import InputError
from cislink.core.io.readers.regions import read_bed
from cislink.core.io.writers.domains import write_domains
from cislink.core.methods.domains.arrowhead import arrowhead
from cislink.core.methods.domains.calling import call_domains
from cislink.core.methods.domains.triangles import STATISTICS, corner_candidates
from cislink.core.workers import Workers

RESOLUTIONS = [5_000, 10_000, 15_000, 25_000, 50_000, 100_000]


def blocks(bins, edges=(), width=300):
    """A simulated map: contact falls with distance, and is three times as high within a domain."""
    domain = np.searchsorted(edges, np.arange(bins), side="right")
    random = np.random.default_rng(0)
    diagonals = [
        random.poisson(2000 / (d + 1) * np.where(domain[d:] == domain[: bins - d], 3, 1)) for d in range(width)
    ]
    return sparse.diags_array(diagonals, offsets=range(width), format="csr", dtype=float)


def plain_statistics(upper):
    """The definitions, cell by cell."""
    n, full = len(upper), upper + np.triu(upper, 1).T
    transform = np.zeros((n, n))
    for i in range(n):
        for d in range(7, min(i, n - i) - 6):
            if total := full[i, i - d] + full[i, i + d]:
                transform[i, i + d] = (full[i, i - d] - full[i, i + d]) / total
    i, j = np.indices((n, n))
    rows = {}
    for a, b in zip(*np.triu_indices(n, 1), strict=True):
        up = transform[(a <= i) & (i < j) & (j <= b) & (2 * i - j < a)]
        low = transform[(a < i) & (i <= b) & (b < j) & (2 * i - j >= a)]
        low = low if len(low) else np.zeros(1)
        rows[a, b] = low.mean() - up.mean(), up.var(), low.var(), -np.sign(up).mean(), np.sign(low).mean()
    mean, up_var, low_var, up_sign, low_sign = np.array(list(rows.values())).T
    parts = [part / part.max() for part in (mean, up_sign + low_sign, up_var + low_var)]
    table = np.column_stack([parts[0] + parts[1] - parts[2], up_var, low_var, up_sign, low_sign])
    return dict(zip(rows, table, strict=True))


@settings(max_examples=8)
@given(n=st.integers(40, 56), seed=st.integers(0, 1000))
def test_the_running_sums_equal_the_definitions(n, seed):
    random = np.random.default_rng(seed)
    measured = random.random(n) > 0.1
    upper = np.triu(random.poisson(3, (n, n)) * np.outer(measured, measured)).astype(float)
    corners, statistics = corner_candidates(sparse.csr_array(upper), -1)
    found = {tuple(corner): row for corner, row in zip(corners.tolist(), statistics, strict=True) if row[0] > 1e-9}
    expected = {corner: row for corner, row in plain_statistics(upper).items() if row[0] > 1e-9}
    assert list(found) == list(expected) != []
    np.testing.assert_allclose(list(found.values()), list(expected.values()), atol=1e-9)


@pytest.mark.parametrize(("name", "normalization"), [("K562.chr22.hic", "KR"), ("K562.chr22.RAWobserved.gz", None)])
def test_juicers_domains_come_out_to_the_bin(data, name, normalization):
    calls = call_domains(data / "hg38" / name, RESOLUTIONS, normalization, None, Workers(2))
    juicer = pd.concat(
        pd.read_csv(data / f"reference/arrowhead/{size}_blocks.bedpe", sep="\t", skiprows=[1]).assign(resolution=size)
        for size in RESOLUTIONS
    )
    both = calls.merge(juicer, left_on=["resolution", "start", "end"], right_on=["resolution", "x1", "x2"])
    assert len(juicer) == 219
    assert len(both) >= 218
    assert len(calls) <= len(both) + 1
    if normalization:
        ours = both[["score_x", *STATISTICS[1:]]].to_numpy()
        theirs = both[["score_y", "uVarScore", "lVarScore", "upSign", "loSign"]].to_numpy()
        assert (np.abs(ours - theirs).max(axis=1) < 1e-6).sum() >= 213


def test_planted_domains_are_found():
    edges = [100, 150, 230, 300, 345]
    found = arrowhead(blocks(500, edges), 10_000)[["start", "end"]].to_numpy() / 10_000
    for planted in zip(edges, edges[1:], strict=False):
        assert np.abs(found - planted).max(axis=1).min() <= 2


@pytest.mark.parametrize("bins", [1, 10, 200])
def test_a_map_with_no_structure_gives_an_empty_table(bins):
    for matrix in sparse.csr_array((bins, bins)), sparse.eye_array(bins, format="csr"):
        calls = arrowhead(matrix, 5_000)
        assert calls.empty
        assert list(calls) == ["start", "end", *STATISTICS]


@pytest.mark.slow
def test_memory_does_not_grow_with_the_chromosome():
    peaks = []
    for bins in 1_001, 2_100, 5_500:  # the first run fills a cache
        matrix = blocks(bins, range(0, bins, 70))
        tracemalloc.start()
        arrowhead(matrix, 5_000)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.25 * peaks[1]


def test_the_written_file_has_juicers_layout(data, tmp_path):
    calls = call_domains(data / "hg38/K562.chr22.hic", [100_000], "kr", "22", Workers(1))
    write_domains(calls, tmp_path / "domains.bedpe")
    ours, juicers = (
        pd.read_csv(path, sep="\t", skiprows=[1])
        for path in (tmp_path / "domains.bedpe", data / "reference/arrowhead/100000_blocks.bedpe")
    )
    pd.testing.assert_frame_equal(ours, juicers, atol=1e-6)
    assert read_bed(tmp_path / "domains.bedpe")["end"].tolist() == calls["end"].tolist()


@pytest.mark.parametrize(
    ("resolution", "normalization", "chrom", "message"),
    [
        (7_000, None, None, "no resolution of 7000. It holds 5000, 10000"),
        (10_000, "ICE", None, "no ICE normalisation at 10 kb.*KR, SCALE"),
        (10_000, None, "chr1", "no contacts on chr1. It holds chr22"),
        (0, None, None, "positive"),
    ],
)
def test_the_command_says_what_the_map_holds(data, resolution, normalization, chrom, message):
    with pytest.raises(InputError, match=message):
        call_domains(data / "hg38/K562.chr22.hic", [resolution], normalization, chrom, Workers(1))
