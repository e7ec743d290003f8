"""A .hic file's tables of contents (versions 7 to 9), which the libraries neither list nor check."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

_LONGEST_TEXT = _MOST_BLOCKS = 2**24
_PADDING_BYTES = 64
_BLOCK = np.dtype([("number", "<i4"), ("place", "<i8"), ("size", "<i4")])


class Fields:
    """The format's little-endian fields. Damage shows as `ValueError`."""

    def __init__(self, stream: IO[bytes], version: int = 0) -> None:
        self.stream = stream
        self.size, self.real = ("q", "f") if version > 8 else ("i", "d")

    def take(self, layout: str) -> tuple[Any, ...]:
        try:
            return struct.unpack(f"<{layout}", self.stream.read(struct.calcsize(f"<{layout}")))
        except struct.error:
            raise ValueError("it ends early") from None

    def count(self, layout: str = "i") -> int:
        (value,) = self.take(layout)
        if value < 0:
            raise ValueError("its index holds a negative size")
        return value

    def text(self) -> str:
        letters = bytearray()
        while (letter := self.stream.read(1)) != b"\0":
            if not letter or len(letters) > _LONGEST_TEXT:
                raise ValueError("it ends early")
            letters += letter
        return letters.decode(errors="replace")

    def skip(self, count: int, layout: str) -> None:
        self.stream.seek(count * struct.calcsize(f"<{layout}"), io.SEEK_CUR)


@dataclass(frozen=True)
class Blocks:
    """One chromosome's matrix at one resolution: a grid of compressed blocks."""

    resolution: int
    bins_a_side: int
    columns: int
    entries: np.ndarray  # each block's number in the grid, and its place and size in the file


class HicIndex:
    def __init__(self, stream: IO[bytes]) -> None:
        self.version, self.master = Fields(stream).take("4xiq")
        if not 7 <= self.version <= 9 or self.master <= 0:
            raise ValueError("it is not of .hic version 7, 8 or 9")
        fields = Fields(stream, self.version)
        fields.text()  # the genome's name
        weight_index = fields.take("qq")[0] if self.version > 8 else 0
        for _ in range(2 * fields.count()):  # attributes
            fields.text()
        chromosomes = [(fields.text(), fields.count(fields.size)) for _ in range(fields.count())]
        self.resolutions = sorted(fields.count() for _ in range(fields.count()))
        stream.seek(self.master)
        fields.take(fields.size)
        places = {fields.text(): fields.take("qi")[0] for _ in range(fields.count())}
        if "" in places or min(places.values(), default=1) <= 0:
            raise ValueError("its list of matrices has blank entries")
        self._names = {number: name for number, (name, _) in enumerate(chromosomes) if name.lower() != "all"}
        keys = {name: f"{number}_{number}" for number, name in self._names.items()}
        self._matrices = {name: places[key] for name, key in keys.items() if key in places}
        self.lengths = {name: length for name, length in chromosomes if name in self._matrices}
        self.weight_places = self._weight_places(fields, weight_index)

    def _weight_places(self, fields: Fields, start: int) -> dict[tuple[int, str, str], int]:
        """Where the weights of each resolution, normalisation and chromosome lie."""
        if start > 0:
            fields.stream.seek(start)
        else:  # before version 9, the list follows the expected values: raw, and then normalised
            _skip_expected_values(fields, labels=1)
            if _at_end(fields.stream):
                return {}
            _skip_expected_values(fields, labels=2)
        places = {}
        count = 0 if _at_end(fields.stream) else fields.count()
        if not count and len(fields.stream.read(_PADDING_BYTES)) == _PADDING_BYTES:
            raise ValueError("its list of weights is blank")
        for _ in range(count):
            name, number, unit = fields.text(), fields.count(), fields.text()
            resolution, place, _ = fields.take(f"iq{fields.size}")
            if not name or place <= 0:
                raise ValueError("its list of weights has blank entries")
            if unit == "BP" and number in self._names:
                places[resolution, name, self._names[number]] = place
        return places

    def weights(self, stream: IO[bytes], resolution: int, name: str, chrom: str) -> np.ndarray:
        fields = Fields(stream, self.version)
        stream.seek(self.weight_places[resolution, name, chrom])
        count = min(fields.count(fields.size), self.lengths[chrom] // resolution + 1)
        return np.array(fields.take(f"{count}{fields.real}"))

    def blocks(self, stream: IO[bytes], chrom: str) -> Iterator[Blocks]:
        """A chromosome's matrix at each resolution."""
        fields = Fields(stream)
        stream.seek(self._matrices[chrom])
        for _ in range(fields.count("8xi")):
            unit = fields.text()
            resolution, bins_a_side, columns = fields.take("20xiii")
            count = fields.count()
            entries = np.frombuffer(stream.read(min(count, _MOST_BLOCKS) * _BLOCK.itemsize), _BLOCK)
            whole = len(np.unique(entries["number"])) == count and (entries["place"] > 0).all()
            if unit not in ("BP", "FRAG") or not whole or (entries["size"] <= 0).any():
                raise ValueError(f"the list of {chrom}'s blocks is corrupt")
            if unit == "BP":
                yield Blocks(resolution, bins_a_side, columns, entries)

    def blocks_at(self, stream: IO[bytes], chrom: str, resolution: int) -> Blocks:
        for blocks in self.blocks(stream, chrom):
            if blocks.resolution == resolution:
                return blocks
        raise ValueError(f"{chrom} has no matrix at {resolution} bp")


def _skip_expected_values(fields: Fields, labels: int) -> None:
    for _ in range(fields.count()):
        for _ in range(labels):
            fields.text()
        fields.take("i")
        fields.skip(fields.count(fields.size), fields.real)
        fields.skip(fields.count(), f"i{fields.real}")


def lone_matrix_index(version: int, length: int, blocks: Blocks) -> bytes:
    """The tables of contents of a file with just this matrix, of a chromosome named `chr`. Its blocks lie elsewhere."""
    size = "q" if version > 8 else "i"

    def header(footer_place: int) -> bytes:
        weight_index = bytes(16) if version > 8 else b""
        opening = b"HIC\0" + struct.pack("<iq", version, footer_place) + b"genome\0" + weight_index
        chromosomes = b"All\0" + struct.pack(f"<{size}", 1) + b"chr\0" + struct.pack(f"<{size}", length)
        return opening + struct.pack("<ii", 0, 2) + chromosomes + struct.pack("<iii", 1, blocks.resolution, 0)

    grid = struct.pack("<20xiiii", blocks.resolution, blocks.bins_a_side, blocks.columns, len(blocks.entries))
    matrix = struct.pack("<iii", 1, 1, 1) + b"BP\0" + grid + blocks.entries.tobytes()
    matrix_place = len(header(0))
    footer = struct.pack(f"<{size}i", 0, 1) + b"1_1\0" + struct.pack("<qi", matrix_place, len(matrix))
    return header(matrix_place + len(matrix)) + matrix + footer


def check_index(stream: IO[bytes]) -> None:
    """A download that broke off can leave zeros, which the libraries take for no contacts or no weights."""
    if 7 <= Fields(stream).count("4xi") <= 9:
        stream.seek(0)
        index = HicIndex(stream)
        for chrom in index.lengths:
            if not list(index.blocks(stream, chrom)):
                raise ValueError(f"the list of {chrom}'s blocks is blank")


def _at_end(stream: IO[bytes]) -> bool:
    if not stream.read(1):
        return True
    stream.seek(-1, io.SEEK_CUR)
    return False
