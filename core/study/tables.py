"""The Parquet tables of a results folder."""

import itertools
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cislink.core.errors import InputError
from cislink.core.study.manifest import MANIFEST

_ROWS_A_GROUP = 65_536
# Rows and positions mostly ascend, and neighbouring measures have their first bytes in common.
_ENCODINGS = {pa.int32(): "DELTA_BINARY_PACKED", pa.int64(): "DELTA_BINARY_PACKED", pa.float32(): "BYTE_STREAM_SPLIT"}
Range = tuple[str, int, int]  # a column, and its lowest and highest value


def _as_arrow(part: pd.DataFrame | pa.Table) -> pa.Table:
    return part if isinstance(part, pa.Table) else pa.Table.from_pandas(part, preserve_index=False, nthreads=1)


def write_table(folder: Path, name: str, parts: pd.DataFrame | Iterable[pd.DataFrame | pa.Table]) -> None:
    """Writes a table, or its parts in order, in row groups small enough to read one locus quickly."""
    tables = map(_as_arrow, [parts] if isinstance(parts, pd.DataFrame) else parts)
    if (first := next(tables, None)) is None:
        return
    encodings = {field.name: _ENCODINGS[field.type] for field in first.schema if field.type in _ENCODINGS}
    repeats = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    options = {
        "compression": "zstd",
        "column_encoding": encodings,
        "use_dictionary": [name for name in repeats if name not in encodings],
        "write_page_checksum": True,
    }
    with pq.ParquetWriter(folder / f"{name}.parquet", first.schema, **options) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table, row_group_size=_ROWS_A_GROUP)


class Tables:
    """Reads tables on demand, and refuses to mix two runs' tables if the folder is replaced meanwhile."""

    def __init__(self, folder: Path, sizes: dict[str, int]) -> None:
        self._folder, self._sizes = folder, sizes
        self._opened = self._stamp()
        self._metadata: dict[str, pq.FileMetaData] = {}
        self._bounds: dict[tuple[str, str], np.ndarray] = {}
        for name, size in sizes.items():
            if not (folder / name).is_file() or (folder / name).stat().st_size != size:
                raise self._damaged(name)

    def __contains__(self, name: str) -> bool:
        return f"{name}.parquet" in self._sizes

    @property
    def replaced(self) -> bool:
        return self._stamp() != self._opened

    def _stamp(self) -> tuple[int, int] | None:
        try:
            status = (self._folder / MANIFEST).stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    def _damaged(self, file: str) -> InputError:
        return InputError(f"{self._folder}: {file} is missing or damaged. Copy the folder again, or rerun the study.")

    def _groups(self, name: str, column: str, low: int, high: int) -> list[int]:
        if (name, column) not in self._bounds:
            metadata = self._metadata[name]
            place = metadata.schema.names.index(column)
            statistics = [
                metadata.row_group(group).column(place).statistics for group in range(metadata.num_row_groups)
            ]
            bounds = [(known.min, known.max) if known and known.has_min_max else (0, -1) for known in statistics]
            self._bounds[name, column] = np.reshape(bounds, (-1, 2))
        least, most = self._bounds[name, column].T
        return np.flatnonzero((least <= high) & (most >= low)).tolist()

    def read(self, name: str, *where: Range | None, columns: list[str] | None = None) -> pd.DataFrame:
        """A table, whole or within every range. Only those columns, and the row groups in range, are read."""
        if self.replaced:
            raise InputError(f"{self._folder}: was replaced or moved after it was opened. Open it again.")
        ranges = [limits for limits in where if limits]
        try:
            with pq.ParquetFile(
                self._folder / f"{name}.parquet",
                metadata=self._metadata.get(name),
                page_checksum_verification=True,
            ) as file:
                self._metadata[name] = file.metadata
                if ranges:
                    groups = set.intersection(*(set(self._groups(name, *limits)) for limits in ranges))
                    table = file.read_row_groups(sorted(groups), columns)
                else:
                    table = file.read(columns)
            rows = table.to_pandas()
        except (OSError, ValueError, pa.ArrowException) as error:
            raise self._damaged(f"{name}.parquet") from error
        if not ranges:
            del table
            pa.default_memory_pool().release_unused()  # or a server would hold twice what it has loaded
            return rows
        inside = np.ones(len(rows), bool)
        for column, low, high in ranges:
            values = rows[column].to_numpy()
            inside &= (values >= low) & (values <= high)
        return rows if inside.all() else rows[inside].reset_index(drop=True)
