"""Single-cell counts as 10x's .h5 file."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from scipy import sparse


def write_10x(
    path: Path, barcodes: list[str], names: list[str], kinds: list[str], parts: Iterable[sparse.csr_array]
) -> None:
    """`parts` are runs of cells by features."""
    import h5py

    with h5py.File(path, "w") as file:
        texts = {"barcodes": barcodes, "features/name": names, "features/id": names, "features/feature_type": kinds}
        for key, text in texts.items():
            file[f"matrix/{key}"] = np.char.encode(text)
        options = {"shape": (0,), "maxshape": (None,), "chunks": (80_000,), "compression": 1, "shuffle": True}
        stored = {key: file.create_dataset(f"matrix/{key}", dtype=np.int32, **options) for key in ("data", "indices")}
        lengths = [np.zeros(1, np.int64)]
        for part in parts:
            lengths.append(np.diff(part.indptr))
            for key, dataset in stored.items():
                dataset.resize((len(dataset) + part.nnz,))
                dataset[len(dataset) - part.nnz :] = getattr(part, key)
        file["matrix/indptr"], file["matrix/shape"] = np.concatenate(lengths).cumsum(), [len(names), len(barcodes)]
