"""A multiome's cells are summed into pseudobulks, which make an ordinary panel."""

import gzip
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import cislink
from cislink import InputError
from cislink.core.inputs.pseudobulk import load_pseudobulks
from cislink.core.io.readers.single_cell import counts as cell_counts
from cislink.core.ledger import Ledger
from cislink.core.settings import SingleCellSettings
from cislink.core.simulate.multiome import write_multiome
from cislink.core.simulate.recipe import preset
from cislink.core.simulate.world import World
from cislink.core.workers import Workers

GENES, PEAKS = ["RNU6-1-2", "NA"], ["chr1:100-600", "chr2-900-1400"]
BARCODES = [f"c{number}" for number in range(7)]
COUNTS = np.arange(28).reshape(7, 4) % 5
LABELS = "CellType,donor\nc4,T,d2\nc0,T,d1\nc1,B,d1\nc2,T,d1\nc3,B,d1\nc5,NA,d1\nc9,B,d1\n"


@pytest.fixture(scope="module", autouse=True)
def h5py(missing):
    try:
        import h5py
    except ImportError:
        missing("h5py is not installed")
    return h5py


@pytest.fixture
def h5ad(h5py, tmp_path):
    """Writes AnnData's documented layout."""

    def write(name, counts, features, form="csr", barcodes=BARCODES, key="X"):
        with h5py.File(tmp_path / name, "a") as file:
            if form == "dense":
                file[key] = counts
            else:
                stored = sparse.coo_array(counts.astype(np.float32)).asformat(form)
                file.create_group(key).attrs["encoding-type"] = f"{form}_matrix"
                file[key].update({part: getattr(stored, part) for part in ("data", "indices", "indptr")})
            if "obs" not in file:
                file["obs/_index"], file["var/_index/values"] = barcodes, features
                file["var/_index/mask"] = np.zeros(len(features), bool)
                file["obs/leiden/categories"], file["obs/leiden/codes"] = ["x", "y"], [0, 1, 0, 1, 0, -1, 1]
                file["obs"].attrs.update({"_index": "_index", "column-order": ["leiden"]})
                file["var"].attrs["_index"] = "_index"
        return tmp_path / name

    return write


@pytest.fixture
def pool(tmp_path):
    def load(files, labels=LABELS, **options):
        (tmp_path / "cells.csv").write_text(labels or "")
        table = tmp_path / "cells.csv" if labels else None
        settings, ledger = SingleCellSettings(files=files, labels=table, **{"min_cells": 2} | options), Ledger()
        return load_pseudobulks(settings, Workers(1), ledger), {account.what: account for account in ledger.accounts}

    return load


def summed(pooled):
    return np.vstack([pooled.expression[1].values, pooled.accessibility[1].values]).T.tolist()


def test_cells_give_the_links_of_their_pseudobulk_matrices(tmp_path):
    recipe = replace(preset("demo"), chromosome_megabases=[4, 3], samples=24, lineages=3, genes=80, elements=600)
    studies = write_multiome(World(recipe, 0), 50, 400, tmp_path)
    cells, bulk = (cislink.run(toml, toml.with_suffix("")) for toml in studies)
    assert len(cells.links()) > 10
    pd.testing.assert_frame_equal(cells.links(all_pairs=True), bulk.links(all_pairs=True), check_exact=True)
    assert cells.panel.samples.iloc[0][["sample", "group", "donor", "cells"]].tolist() == ["alpha_1", "alpha", "1", 50]
    assert {account["what"]: account["kept"] for account in cells.manifest["accounts"]}["Cells"] == 1200
    studies[0].write_text(studies[0].read_text() + '[panel]\nexpression = "rna.tsv"')
    with pytest.raises(InputError, match="makes the panel"):
        cislink.run(studies[0], tmp_path / "both")


@pytest.mark.parametrize("form", ["csr", "csc", "dense"])
def test_every_cell_is_summed_once_or_counted(h5ad, pool, form, monkeypatch):
    monkeypatch.setattr(cell_counts, "VALUES_A_PART", 7)
    pooled, accounts = pool(h5ad("both.h5ad", COUNTS, GENES + PEAKS, form))
    assert pooled.samples["sample"].tolist() == ["B_d1", "T_d1"]
    assert summed(pooled) == [COUNTS[[1, 3]].sum(axis=0).tolist(), COUNTS[[0, 2]].sum(axis=0).tolist()]
    assert pooled.expression[1].rows["name"].tolist() == GENES
    assert (accounts["Cells"].given, accounts["Cells"].kept, accounts["Cell labels"].kept) == (7, 4, 6)
    assert accounts["Pseudobulks"].names == {"fewer than 2 cells": ["T_d2"]}


def test_two_files_pair_by_barcode_and_donors_can_be_pooled(h5ad, pool):
    rna = h5ad("rna.h5ad", COUNTS[:, :2], GENES)
    atac = h5ad("atac.h5ad", COUNTS[::-1, 2:], PEAKS, barcodes=[*BARCODES[:0:-1], "other"])
    pooled, accounts = pool([atac, rna], donor="")
    assert summed(pooled) == [COUNTS[[1, 3]].sum(axis=0).tolist(), COUNTS[[2, 4]].sum(axis=0).tolist()]
    assert accounts["Cells"].dropped["in one assay only"] == 2


def test_normalised_values_are_refused_and_a_layer_of_counts_is_found(h5ad, pool):
    with pytest.raises(InputError, match="both.h5ad: its values are not raw counts"):
        pool(h5ad("both.h5ad", np.log1p(COUNTS), GENES + PEAKS))
    pooled, _ = pool(h5ad("both.h5ad", COUNTS, GENES + PEAKS, key="layers/counts"), labels=None)
    assert summed(pooled) == [COUNTS[[0, 2, 4]].sum(axis=0).tolist(), COUNTS[[1, 3, 6]].sum(axis=0).tolist()]


@pytest.mark.parametrize(("key", "layer"), [("raw/X", None), ("layers/umi", "umi")])
def test_counts_and_labels_are_found_in_the_file_that_has_them(h5py, h5ad, pool, key, layer):
    atac, rna = h5ad("atac.h5ad", COUNTS[:, 2:], PEAKS), h5ad("rna.h5ad", np.log1p(COUNTS[:, :2]), GENES)
    h5ad("rna.h5ad", COUNTS[:, :2], GENES, key=key)
    with h5py.File(rna, "a") as file, h5py.File(atac, "a") as unlabelled:
        file.copy("var", "raw/var")
        unlabelled["obs"].attrs["column-order"] = ["n_fragments"]
    pooled, _ = pool([atac, rna], labels=None, layer=layer)
    assert summed(pooled) == [COUNTS[[0, 2, 4]].sum(axis=0).tolist(), COUNTS[[1, 3, 6]].sum(axis=0).tolist()]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": LABELS + "c0,B,d1\n"}, "line 9: labels the cell c0 again"),
        ({"labels": LABELS.replace("\nc", "\nrun_c")}, "none of its cells"),
        ({"cell_type": "lineage"}, "has no column 'lineage'"),
        ({"min_cells": 3}, "no pseudobulk has 3 cells; the largest has 2"),
        ({"layer": "raw"}, "has no layer 'raw'"),
    ],
)
def test_wrong_labels_or_settings_name_their_cause(h5ad, pool, options, message):
    with pytest.raises(InputError, match=message):
        pool(h5ad("both.h5ad", COUNTS, GENES + PEAKS), **options)


def test_wrong_files_name_their_cause(h5ad, pool, tmp_path, monkeypatch):
    rna = h5ad("rna.h5ad", COUNTS[:, :2], GENES)
    with pytest.raises(InputError, match="0 of these files hold peaks"):
        pool(rna)
    (tmp_path / "cut.h5ad").write_bytes(rna.read_bytes()[:3000])
    with pytest.raises(InputError, match="cut.h5ad: is cut off"):
        pool(tmp_path / "cut.h5ad")
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(InputError, match=r"cislink\[single-cell\]"):
        pool(rna)


BY_LABELS = [COUNTS[[1, 3]].sum(axis=0).tolist(), COUNTS[[0, 2]].sum(axis=0).tolist()]


def test_a_10x_matrix_folder_is_streamed(pool, tmp_path, monkeypatch):
    monkeypatch.setattr(cell_counts, "VALUES_A_PART", 7)
    (folder := tmp_path / "filtered_feature_bc_matrix").mkdir()
    io.mmwrite(folder / "matrix.mtx", sparse.coo_array(COUNTS.T), comment="metadata_json: {}")
    kinds = ["Gene Expression"] * 2 + ["Peaks"] * 2
    features = "".join(f"id-{name}\t{name}\t{kind}\n" for name, kind in zip(GENES + PEAKS, kinds, strict=True))
    (folder / "features.tsv.gz").write_bytes(gzip.compress(features.encode()))
    (folder / "barcodes.tsv").write_text("\n".join(BARCODES))
    assert summed(pool(folder)[0]) == BY_LABELS
    (folder / "matrix.mtx").write_text("".join((folder / "matrix.mtx").read_text().splitlines(True)[:-2]))
    with pytest.raises(InputError, match="lacks 2 of its entries"):
        pool(folder)


def test_mudata_gives_its_rna_and_atac(h5py, h5ad, pool, tmp_path):
    assays = {"rna": (COUNTS[:, :2], GENES), "atac": (COUNTS[:, 2:], PEAKS), "prot": (COUNTS[:, :1], ["CD4"])}
    with h5py.File(tmp_path / "both.h5mu", "w") as file:
        for name, (counts, features) in assays.items():
            with h5py.File(h5ad(f"{name}.h5ad", counts, features)) as assay:
                file.copy(assay["/"], f"mod/{name}")
    assert summed(pool(tmp_path / "both.h5mu")[0]) == BY_LABELS
    assert pool(tmp_path / "both.h5mu", labels=None)[0].samples["sample"].tolist() == ["x", "y"]


@pytest.mark.parametrize("version", ["0.6", "0.7"])
def test_older_h5ad_files_give_labels_and_not_codes(h5py, h5ad, pool, version):
    path, codes = h5ad("old.h5ad", COUNTS, GENES + PEAKS), [0, 1, 0, 1, 0, -1, 1]
    with h5py.File(path, "a") as file:
        del file["obs/leiden"]
        if version == "0.7":
            file["obs/leiden"], file["obs/__categories/leiden"] = codes, ["NK", "T"]
        else:
            del file["obs"]
            file["obs"] = np.array(list(zip(BARCODES, codes, strict=True)), [("index", "S2"), ("leiden", "i1")])
            file["uns/leiden_categories"] = ["NK", "T"]
    assert pool(path, labels=None)[0].samples[["sample", "cells"]].values.tolist() == [["NK", 3], ["T", 3]]
