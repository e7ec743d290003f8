"""Writing tab-separated text, Cooler maps, and any output file whole or not at all."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from xopen import xopen

from cislink.core.errors import InputError
from cislink.core.io.writers import cool_writer

# A lone + or - is a strand; anything longer that starts so is a formula to a spreadsheet.
_FORMULA = r"^(\s*(?:[=@]|[-+].))"


def _replace(scratch: Path, path: Path) -> None:
    """Windows refuses for as long as another program, or a virus scanner, is reading either file."""
    for pause in (0.01, 0.05, 0.2, 1) if sys.platform == "win32" else ():
        with suppress(PermissionError):
            scratch.replace(path)
            return
        time.sleep(pause)
    scratch.replace(path)


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` only if the block ends without an error."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is a folder or a device. Give the name of a file to write.")
        scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with suppress(OSError):
                shutil.copymode(path, scratch)  # a private file stays private
            _replace(scratch, path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror or error}).") from error


def write_text(path: Path, text: str) -> None:
    with whole_file(path) as scratch:
        scratch.write_bytes(text.encode())


def _inert(text: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Text that stays one cell of text: in a spreadsheet, and for programs that know no quoting."""
    codes = pc.dictionary_encode(text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text)
    words = pc.replace_substring(pc.replace_substring_regex(codes.dictionary, r"[\t\r\n]", " "), '"', "'")
    return pc.replace_substring_regex(words, _FORMULA, r"'\1").take(codes.indices)


def write_rows(file: IO[bytes], table: pd.DataFrame, header: bool = True) -> None:
    """Appends a table as tab-separated text. A missing value is an empty cell."""
    columns = pa.Table.from_pandas(table.set_axis(range(table.shape[1]), axis=1), preserve_index=False).columns
    for place, column in enumerate(columns):
        if pa.types.is_boolean(column.type):
            columns[place] = pc.if_else(column, "True", "False")
        elif not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
            columns[place] = _inert(column.cast(pa.large_string()))
    if header:
        file.write(("\t".join(_inert(pa.array(map(str, table.columns), pa.string())).to_pylist()) + "\n").encode())
    options = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none", batch_size=65_536)
    text = pa.BufferOutputStream()
    csv.write_csv(pa.table(columns, names=list(map(str, range(len(columns))))), text, options)
    file.write(text.getvalue())


def write_tsv(path: Path, parts: pd.DataFrame | Iterable[pd.DataFrame], header: bool = True, top: str = "") -> None:
    """Writes a table, or its parts in order, under any `top` lines. A `.gz` name packs it."""
    with whole_file(path) as scratch, xopen(scratch, "wb", threads=0) as file:
        file.write(top.encode())
        for number, part in enumerate([parts] if isinstance(parts, pd.DataFrame) else parts):
            write_rows(file, part, header and number == 0)


def write_cool(path: Path, lengths: dict[str, int], resolution: int, pixels: Iterable[pd.DataFrame]) -> None:
    """`pixels` are sorted tables of bin1_id, bin2_id and count."""
    table = pa.concat_tables(pa.Table.from_pandas(part, preserve_index=False) for part in pixels)
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table)
    described = json.dumps([str(path), lengths, resolution], default=int)
    command = [sys.executable, "-P", cool_writer.__file__, described]
    done = subprocess.run(command, input=stream.getvalue().to_pybytes(), capture_output=True, check=False)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"{path}: cannot be written ({cause}).")
