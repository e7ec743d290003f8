"""A .hic file at a URL. Its index is read here, and its contacts by hic-straw."""

import importlib.util
import io
import secrets
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import IO, Any

import numpy as np

from cislink.core.errors import InputError
from cislink.core.io.contacts.binary import HIC_MAGIC, BinaryFile
from cislink.core.io.contacts.hic_index import HicIndex, lone_matrix_index
from cislink.core.io.contacts.ranges import RangedFile

_CHROMOSOME_SECONDS = 1_800
_BUFFER_BYTES = 2**16
_BLOCKS_AT = 2**32  # in the stand-in file: past any table of contents
# hic-straw unpacks a block into ten times its listed size, and zlib can pack 1,032 bytes into one.
_ROOM_FACTOR, _MOST_LISTED_BYTES = 104, 200_000_000
_READ_AHEAD = bytes(16)  # zlib may look past the end of a block


class RemoteHic(BinaryFile):
    remote = True

    def __init__(self, url: str) -> None:
        self._source, self.format, self._seconds = url, "hic", _CHROMOSOME_SECONDS
        if importlib.util.find_spec("hicstraw") is None:
            raise InputError("A map at a URL needs hic-straw: pip install 'cislink[remote]', or download it.")
        with self._opened() as (file, stream):
            if file.fetch(0, len(HIC_MAGIC)) != HIC_MAGIC:
                raise InputError(f"{self.label}: is not a .hic file, the one format read at a URL. Download it.")
            self._index = HicIndex(stream)
        self._describe(self._index.resolutions, self._index.lengths)

    @contextmanager
    def _opened(self) -> Iterator[tuple[RangedFile, IO[bytes]]]:
        file = RangedFile(self._source)
        self.label = file.label
        try:
            yield file, io.BufferedReader(file, _BUFFER_BYTES)
        except (ValueError, OSError, OverflowError) as error:
            raise self._unreadable(str(error)) from None

    def normalizations(self, resolution: int) -> list[str]:
        return sorted({name for size, name, _ in self._index.weight_places if size == resolution})

    def _vectors(self, chroms: list[str], resolution: int, name: str) -> dict[str, np.ndarray]:
        with self._opened() as (_, stream):
            return {
                chrom: self._index.weights(stream, resolution, name, chrom)
                for chrom in chroms
                if (resolution, name, chrom) in self._index.weight_places
            }

    def _totals(self, chrom: str, resolution: int, name: str) -> tuple[float, float]:
        raise InputError(
            f"{self.label}: putting its {name} weights on the scale of counts needs the whole map. "
            "Download it, or choose SCALE, KR or VC."
        )

    def _cells(self, chrom: str, resolution: int, reach: int | None) -> Any:
        """hic-straw reads 100 kB of a header and no more, so it is shown a stand-in with this one matrix."""
        with self._opened() as (file, stream):
            blocks = self._index.blocks_at(stream, chrom, resolution)
        sizes = dict(zip(blocks.entries["place"].tolist(), blocks.entries["size"].tolist(), strict=True))
        listed = blocks.entries.copy()
        listed["place"] += _BLOCKS_AT
        listed["size"] = np.minimum(listed["size"].astype(np.int64) * _ROOM_FACTOR, _MOST_LISTED_BYTES)
        index = lone_matrix_index(self._index.version, self.lengths[chrom], replace(blocks, entries=listed))

        def stand_in(start: int, count: int) -> bytes:
            if start < _BLOCKS_AT:
                return index[start : start + count]
            block = file.fetch(start - _BLOCKS_AT, sizes[start - _BLOCKS_AT])
            try:
                zlib.decompress(block)
            except zlib.error:
                raise self._unreadable(f"a block of {chrom} is corrupt") from None
            return block + _READ_AHEAD

        with _relay(stand_in, len(index)) as address:
            return self._ask("cells", "chr", resolution, reach, source=address)


@contextmanager
def _relay(fetch: Callable[[int, int], bytes], size: int) -> Iterator[str]:
    """A private loopback address at which hic-straw gets only checked bytes.

    Left to itself it takes an error page or a corrupt block for data, and returns fewer contacts.
    """
    secret, faults = f"/{secrets.token_hex()}", []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if not secrets.compare_digest(self.path.encode(), secret.encode()):
                return self.send_error(HTTPStatus.NOT_FOUND)
            try:
                first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
                body = fetch(first, last - first + 1)
            except InputError as fault:
                return faults.append(fault)  # the closed connection ends the reader
            self.send_response(HTTPStatus.PARTIAL_CONTENT)
            self.send_header("Content-Range", f"bytes {first}-{first + len(body) - 1}/{size}")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
            return None

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{secret}"
        finally:
            server.shutdown()
            if faults:
                raise faults[0] from None
