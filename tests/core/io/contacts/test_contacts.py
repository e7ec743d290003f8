import gzip
import io
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import hictkpy
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import cislink
from cislink.core.errors import InputError
from cislink.core.inputs.contacts import load_map, load_maps
from cislink.core.inputs.genes import load_genes
from cislink.core.io.contacts import isolation, matrices
from cislink.core.io.contacts.hic_index import HicIndex
from cislink.core.ledger import Ledger
from cislink.core.methods.contact import coarse_band, display_resolution, strongest_contact
from cislink.core.settings import ContactSettings

BIN = 5_000
LENGTHS = {"1": 300 * BIN - 7, "2": 200 * BIN, "3": 100 * BIN}


def opened(file, genes=None, ledger=None, **options):
    return load_map(ContactSettings(name="map", file=file, **options), genes, ledger or Ledger())


def genes_at(folder, *rows):
    lines = [f"{chrom}\t{end - 100}\t{end}\tG{i}\t0\t+\n" for i, (chrom, end) in enumerate(rows)]
    (folder / "genes.bed").write_text("".join(lines))
    return load_genes(folder / "genes.bed", Ledger())


def write_binary(path, lengths, pixels, weights=None):
    writer = (hictkpy.hic if path.suffix == ".hic" else hictkpy.cooler).FileWriter(path, lengths, BIN)
    writer.add_pixels(pixels)
    writer.finalize().close()
    del writer
    if weights is not None:
        import h5py

        with h5py.File(path, "r+") as file:
            file["bins"].create_dataset("weight", data=weights)
    return path


def write_dump(path, counts):
    rows, columns = np.nonzero(counts)
    path.parent.mkdir(exist_ok=True)
    pd.DataFrame({"a": rows * BIN, "b": columns * BIN, "n": counts[rows, columns]}).to_csv(
        path, sep="\t", header=False, index=False
    )
    return path


@pytest.fixture(scope="module")
def counts():
    """Simulated counts of 300 biased bins, of which bin 40 has no reads."""
    random = np.random.default_rng(0)
    bias = random.uniform(0.5, 2, 300) * (np.arange(300) != 40)
    distance = np.abs(np.subtract.outer(np.arange(300), np.arange(300)))
    return np.triu(random.poisson(200 / (distance + 1) * np.outer(bias, bias)))


@pytest.fixture(scope="module")
def pixels(counts):
    """Chromosomes 1 and 2 have contacts, and 3 has none."""
    cells = sparse.block_diag([sparse.coo_array(counts), sparse.coo_array(counts[:200, :200])], "csr").tocoo()
    return pd.DataFrame({"bin1_id": cells.row, "bin2_id": cells.col, "count": cells.data})


@pytest.fixture(scope="module")
def files(tmp_path_factory, counts, pixels):
    folder = tmp_path_factory.mktemp("maps")
    weights = [matrices.balancing_weights(sparse.csr_array(counts[:n, :n] * 1.0)) for n in (300, 200)]
    as_cooler = np.concatenate([0.013 / weights[0], 0.02 / weights[1], np.full(100, np.nan)])
    write_dump(folder / "dumps/1.RAWobserved", counts)
    return {
        "hic": write_binary(folder / "map.hic", LENGTHS, pixels),
        "cool": write_binary(folder / "map.cool", LENGTHS, pixels),
        "weighted": write_binary(folder / "weighted.cool", LENGTHS, pixels, as_cooler),
        "text": write_dump(folder / "map_chr1.txt.gz", counts),
        "lower": write_dump(folder / "lower_chr1.txt", counts.T),
        "folder": folder / "dumps",
    }


def test_balancing_evens_the_sums_and_keeps_the_total(counts):
    raw = sparse.csr_array(counts * 1.0)
    weights = matrices.balancing_weights(raw)
    sums = matrices.symmetric(matrices.divided(raw, weights)).sum(axis=0)
    assert np.flatnonzero(np.isnan(weights)).tolist() == [40]
    np.testing.assert_allclose(np.delete(sums, 40), matrices.symmetric(raw).sum() / 299, rtol=1e-5)


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11), st.integers(1, 10**5)), max_size=30))
def test_any_sparse_map_balances_to_finite_values(cells):
    a, b, values = np.array(cells).reshape(-1, 3).T
    raw = matrices.from_cells(np.minimum(a, b), np.maximum(a, b), values, 12)
    with np.errstate(over="raise", divide="raise"):
        weights = matrices.balancing_weights(raw)
    sums = matrices.symmetric(matrices.divided(raw, weights)).sum(axis=0)[~np.isnan(weights)]
    assert not len(sums) or sums.max() / sums.min() < 1.05


@pytest.mark.parametrize("form", ["hic", "cool", "weighted", "text", "lower", "folder"])
@pytest.mark.parametrize("factor", [1, 3])
def test_every_format_gives_the_same_band(files, counts, tmp_path, form, factor):
    summed = np.triu(counts.reshape(-1, factor, 300 // factor, factor).sum(axis=(1, 3))) * 1.0
    weights = matrices.balancing_weights(sparse.csr_array(summed))
    expected = np.tril(np.nan_to_num(summed / np.outer(weights, weights)), 30 // factor)
    contact_map = pickle.loads(pickle.dumps(opened(files[form], genes_at(tmp_path, ("chr1", 900)))))
    assert contact_map.normalization == ("weight" if form == "weighted" else "balanced")
    for _ in range(2):  # the second read uses the kept weights
        band = contact_map.band("chr1", 30 * BIN, factor * BIN)
        np.testing.assert_allclose(band.matrix.toarray(), expected, rtol=1e-6)
        assert np.array_equal(band.masked, np.isnan(weights))


def test_an_mcool_is_read_at_the_resolution_asked(files, tmp_path):
    import h5py

    with h5py.File(tmp_path / "map.mcool", "w") as multi, h5py.File(files["weighted"]) as single:
        multi.attrs.update({"format": "HDF5::MCOOL", "format-version": 2})
        single.copy("/", multi.create_group("resolutions"), str(BIN))
    ours, theirs = (opened(path).band("2", None).matrix for path in (tmp_path / "map.mcool", files["weighted"]))
    assert ours.nnz and (ours != theirs).nnz == 0


def test_a_missing_chromosome_is_a_notice_and_never_zero(files, tmp_path):
    ledger, genes = Ledger(), genes_at(tmp_path, ("chr1", 900), ("chr3", 900), ("chr4", 900))
    maps = load_maps([ContactSettings(name=form, file=files[form]) for form in ("hic", "weighted")], genes, ledger)
    assert all("holds chr1. It lacks chr3, chr4" in notice for notice in ledger.notices) and len(ledger.notices) == 2
    assert np.isnan(strongest_contact(maps, "chr3", [0], [500], [6000], [7000])).all()


def test_weights_missing_for_one_chromosome_stop_the_run(pixels, tmp_path):
    path = write_binary(tmp_path / "map.cool", LENGTHS, pixels, np.repeat([1, np.nan], 300))
    with pytest.raises(InputError, match="no weight normalisation at 5 kb for 2.*'balanced'"):
        opened(path)
    assert opened(path, normalization="balanced").band("2", None).matrix.nnz
    assert opened(path, genes_at(tmp_path, ("chr1", 900))).covers("chr1")


@pytest.mark.parametrize(
    ("form", "options", "message"),
    [
        ("hic", {"resolution": 2000}, "no resolution of 2000. It holds 5000"),
        ("text", {"resolution": 2000}, "no resolution of 2000. It holds 5000"),
        ("hic", {"normalization": "KR"}, "no KR normalisation at 5 kb.*holds none"),
        ("weighted", {"normalization": "SCALE"}, "no SCALE normalisation.*holds weight"),
        ("weighted", {"normalization": "SCALE", "resolution": 10_000}, "no SCALE normalisation"),
        ("text", {"normalization": "SCALE"}, "no SCALE normalisation"),
        ("cool", {"chrom": "1"}, "nothing reads chrom"),
    ],
)
def test_what_a_map_lacks_is_said_before_computing(files, form, options, message):
    with pytest.raises(InputError, match=message):
        opened(files[form], **options)


def test_genes_past_the_end_mean_another_build(files, tmp_path):
    inside, past, ledger = [("chr1", 900)], [("chr2", 2_000_000 + i) for i in range(3)], Ledger()
    with pytest.raises(InputError, match="3 genes lie past the end.*different genome builds"):
        opened(files["hic"], genes_at(tmp_path, *inside, *past))
    opened(files["hic"], genes_at(tmp_path, *inside, past[0]), ledger)
    assert "G1" in ledger.notices[0]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("map.txt", "0\t5000\t3\n", "names no chromosome"),
        ("chr1.txt", "", "no rows"),
        ("chr1.txt", "0\t5000\t3\n5000\t5000\t-1\n", "line 2.*negative"),
        ("chr1.txt", "0\t5000\t3\n0\t5000\t3\n", "twice"),
        ("chr1.txt", "0\t1\t3\n1\t2\t3\n", "base pairs"),
        ("chr1.txt", "0\t5000\tNaN\n", "no contacts"),
        ("chr1.txt", "chr1\t0\t5000\t3\n", "three columns"),
        ("map.hic", "<html>Not found</html>", "does not begin as a .hic"),
        ("map.bedpe", "chr1\t0\t9000\tchr1\t0\t9000\n", "not loops"),
    ],
)
def test_bad_text_is_named_with_its_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        opened(tmp_path / name)


def test_a_raw_dump_takes_the_weights_beside_it_when_asked(counts, tmp_path):
    path = write_dump(tmp_path / "chr1_5kb.RAWobserved", counts)
    (tmp_path / "chr1_5kb.KRnorm").write_text("NaN\n" + "2.0\n" * 299)
    band = opened(path, normalization="KR").band("chr1", None)
    assert np.array_equal(band.matrix.toarray()[1:], counts[1:] / 4)
    assert band.masked[0] and not band.matrix[[0]].nnz


def test_abcs_folders_are_taken_as_given(data):
    juicer, average = (opened(data / "reference/abc/input" / name) for name in ("hic_juicebox", "hic_avg"))
    assert (juicer.format, juicer.kind, juicer.normalization) == ("juicer", "own", "KR")
    assert (average.format, average.kind, average.resolution) == ("average", "average", 5_000)
    assert juicer.band("chr22", 10_000).matrix[7200, 7201] == 70.744
    assert average.band("chr22", 10_000).matrix[7200, 7201] == 0.070744
    assert len(juicer.band("chr22", 0).masked) == 10_164


def test_a_folder_falls_back_on_vc_only_by_default(counts, tmp_path):
    write_dump(tmp_path / "chr1/chr1.KRobserved.gz", counts / 3)
    write_dump(tmp_path / "chr2/chr2.VCobserved.gz", counts / 7)
    ledger = Ledger()
    assert opened(tmp_path, ledger=ledger).band("chr2", 0).matrix[0, 0] == pytest.approx(counts[0, 0] / 7)
    assert "no KR dump of chr2" in ledger.notices[0]
    with pytest.raises(InputError, match="no KR dump of chr2"):
        opened(tmp_path, normalization="KR")


@pytest.fixture(scope="module")
def text_map(files):
    return opened(files["text"])


span = st.tuples(st.integers(0, 310 * BIN), st.integers(1, 12 * BIN))


@given(st.lists(st.tuples(span, span), min_size=1, max_size=12))
def test_contact_is_the_highest_cell_between_element_and_gene(text_map, pairs):
    pairs = [*pairs, ((40 * BIN, BIN), (0, 1))]  # an element on the masked bin
    band = text_map.band("chr1", None)
    full = matrices.symmetric(band.matrix).toarray()
    full[band.masked] = full[:, band.masked] = np.nan
    cells = [full[tuple(slice(start // BIN, (start + n - 1) // BIN + 1) for start, n in pair)] for pair in pairs]
    starts, lengths, gene_starts, gene_lengths = np.reshape(pairs, (-1, 4)).T
    found = strongest_contact([text_map], "chr1", starts, starts + lengths, gene_starts, gene_starts + gene_lengths)
    np.testing.assert_array_equal(found, [np.fmax.reduce(part, None, initial=np.nan) for part in cells])


def test_a_loop_counts_where_both_anchors_overlap(text_map, tmp_path):
    (tmp_path / "loops.bedpe").write_text("1\t1000\t2000\t1\t50000\t60000\n1\t1000\t2000\t2\t7000\t8000\n")
    ledger = Ledger()
    loops = opened(tmp_path / "loops.bedpe", genes_at(tmp_path, ("chr1", 900)), ledger)
    pairs = np.array(
        [[1999, 2500, 40000, 50001], [55000, 55500, 0, 1001], [2000, 2500, 50000, 60000], [1000, 2000, 7000, 8000]]
    ).T
    assert strongest_contact([loops], "chr1", *pairs).tolist() == [np.inf, np.inf, 0, 0]
    either = strongest_contact([loops, text_map], "chr1", *pairs)
    assert np.isinf(either[:2]).all() and np.array_equal(either[2:], strongest_contact([text_map], "chr1", *pairs)[2:])
    assert ledger.accounts[0].dropped == {"joins two chromosomes": 1}
    assert coarse_band(loops, "chr1").empty


def test_the_display_band_sums_to_10_kb(text_map):
    cells, fine = coarse_band(text_map, "chr1"), text_map.band("chr1", None).matrix
    assert display_resolution(text_map) == 10_000
    assert cells["start1"].is_monotonic_increasing
    assert cells.iloc[1].tolist() == pytest.approx([0, 10_000, fine[:2, 2:4].sum()])


def test_contacts_equal_the_breast_reference(data):
    genes = load_genes(data / "hg38/CollapsedGeneBounds.hg38.bed", Ledger())
    pairs = pd.read_csv(data / "breast/expected/pairs.tsv.gz", sep="\t").query("chrom == 'chr22'")
    pairs = pairs.merge(genes.table, on=["gene", "tss"], suffixes=("", "_gene"))
    bounds = pairs[["start", "end", "start_gene", "end_gene"]].to_numpy().T
    found = strongest_contact([opened(data / "hg38/K562.chr22.hic", genes)], "chr22", *bounds)
    np.testing.assert_allclose(found, pairs["contact"], rtol=1e-6)
    assert (found[pairs["q_enhancer"] <= 0.1] >= 20).sum() == 97


def test_one_map_in_three_formats_gives_the_same_links(data, tmp_path):
    hic = hictkpy.File(data / "hg38/K562.chr22.hic", BIN)
    cool = write_binary(tmp_path / "map.cool", hic.chromosomes(), hic.fetch().to_df(), 0.01 / hic.weights("KR"))
    for name in "atac_log2.tsv.gz", "rna_log2.tsv.gz":
        shutil.copy(data / "breast" / name, tmp_path)
    (tmp_path / "domains.bed").write_text("chr22\t36000000\t37000000\nchr22\t37500000\t39000000\n")
    study = (data / "breast/capp.toml").read_text().partition("[domains]")[0].replace("..", data.as_posix())
    study += "[domains]\nfiles = ['domains.bed']\n"
    links = []
    for path, name in (hic.path(), "KR"), (cool, "weight"), (data / "hg38/K562.chr22.RAWobserved.gz", "balanced"):
        toml = tmp_path / f"{name}.toml"
        toml.write_text(f"{study}[[contacts]]\nname = 'K562'\nfile = '{path}'\nnormalization = '{name}'\n")
        links.append(cislink.run(toml, tmp_path / name).links())
    assert len(links[0]) >= 5 and (links[0]["contact"] >= 20).all()
    pd.testing.assert_frame_equal(links[0], links[1], rtol=1e-4)
    pd.testing.assert_frame_equal(links[0], links[2], rtol=1e-2)


@pytest.mark.parametrize("name", ["hg19.GM12878-MboI.matrix.2000kb.cool", "hic2cool_0.7.0_multi_res.mcool"])
def test_early_cooler_layouts_get_a_plain_message(data, name):
    with pytest.raises(InputError, match=f"{name}.*early cooler.*Write it again"):
        opened(data / "formats" / name)


@pytest.mark.parametrize("form", ["hic", "cool", "text"])
@pytest.mark.parametrize("damage", ["header only", "half", "overwritten"])
def test_a_damaged_map_is_an_input_error(files, tmp_path, form, damage):
    whole = files[form].read_bytes()
    third = len(whole) // 3
    damaged = {
        "header only": whole[:40],
        "half": whole[: len(whole) // 2],
        "overwritten": whole[:third] + b"\xa5" * third + whole[2 * third :],
    }
    (path := tmp_path / files[form].name).write_bytes(damaged[damage])
    with pytest.raises(InputError, match=path.name):
        contact_map = opened(path)
        for chrom in contact_map.lengths:
            contact_map.band(chrom, None)


@pytest.mark.parametrize("part", ["tail", "block list", "weights"])
def test_zeros_in_a_hic_are_not_taken_for_fewer_contacts(data, tmp_path, part):
    whole = bytearray((data / "formats" / "test.hic").read_bytes())
    index = HicIndex(stream := io.BytesIO(whole))
    (block,) = index.blocks_at(stream, "1", 2_500_000).entries["place"].tolist()
    last_key = max(whole.rfind(f"{number}_{number}\0".encode()) for number in range(len(index.lengths) + 1))
    tail = whole.index(0, last_key) + 13  # after the list of matrices
    start, count = {
        "tail": (tail, len(whole) - tail),
        "block list": (whole.index(block.to_bytes(8, "little")), 12),
        "weights": (index.weight_places[2_500_000, "SCALE", "1"] + 44, 160),
    }[part]
    whole[start : start + count] = bytes(count)
    (tmp_path / "map.hic").write_bytes(whole)
    with pytest.raises(InputError, match="map.hic: .*damaged"):
        opened(tmp_path / "map.hic").band("1", None)


def test_a_packed_hic_is_told_to_be_unpacked(files, tmp_path):
    (tmp_path / "map.hic.gz").write_bytes(gzip.compress(files["hic"].read_bytes()))
    with pytest.raises(InputError, match="Unpack it"):
        opened(tmp_path / "map.hic.gz")


@pytest.mark.parametrize(("act", "message"), [("os._exit(1)", "crashed"), ("while True: pass", "no answer")])
def test_a_reader_that_dies_or_hangs_ends_alone(files, tmp_path, monkeypatch, act, message):
    (tmp_path / "hictkpy.py").write_text(f"import os\n{act}\n")
    isolation.end_idle_readers()
    with monkeypatch.context() as patched:
        patched.setenv("PYTHONPATH", str(tmp_path))
        with pytest.raises(isolation.ReadFailure, match=message):
            isolation.ask(str(files["hic"]), False, 0.3 if "while" in act else 60, "header")
    assert opened(files["hic"]).covers("1")


def test_threads_share_a_map(files):
    contact_map, tasks = opened(files["weighted"]), [("1", 20_000), ("2", 90_000)] * 4
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda task: contact_map.band(*task).matrix.sum(), tasks))
    assert found == [opened(files["weighted"]).band(*task).matrix.sum() for task in tasks]


def test_a_script_needs_no_main_guard(files, tmp_path):
    (tmp_path / "script.py").write_text(
        "from cislink.core.io.contacts.formats import open_matrix\n"
        f"print(open_matrix({str(files['hic'])!r}, 'hic', None, None).resolutions)\n"
    )
    ran = subprocess.run([sys.executable, "-Wdefault", tmp_path / "script.py"], capture_output=True, timeout=60)
    assert (ran.stdout.strip(), ran.stderr) == (b"[5000]", b"")
