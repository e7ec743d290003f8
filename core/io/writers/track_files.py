"""Writing bigWig and FASTA files, for simulated studies."""

import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from xopen import xopen

from cislink.core.io import bigwig_layout as layout

_ITEMS_A_SECTION = 1024


def _packed(record: np.dtype, **fields: int | float) -> bytes:
    """A field that is not given is 0."""
    return np.array(tuple(fields.get(name, 0) for name in record.names or ()), record).tobytes()


def _one_leaf(record: np.dtype, entries: list[tuple]) -> bytes:
    return _packed(layout.NODE, is_leaf=1, count=len(entries)) + np.array(entries, record).tobytes()


def _chromosome_tree(lengths: dict[str, int]) -> bytes:
    entries = [(name.encode(), number, length) for number, (name, length) in enumerate(lengths.items())]
    name_size = max(len(name) for name, _, _ in entries)
    sizes = {"node_size": len(entries), "name_size": name_size, "value_size": 8, "count": len(entries)}
    head = _packed(layout.CHROMOSOME_TREE, magic=layout.CHROMOSOME_TREE_MAGIC, **sizes)
    return head + _one_leaf(layout.chromosome_leaf(name_size), entries)


def _summary(rows: pd.DataFrame) -> bytes:
    widths, values = rows["end"] - rows["start"], rows["value"]
    totals = {"total": (widths * values).sum(), "total_of_squares": (widths * values**2).sum()}
    return _packed(layout.SUMMARY, bases=widths.sum(), lowest=values.min(), highest=values.max(), **totals)


def _sections(chromosomes: list[str], rows: pd.DataFrame) -> Iterator[tuple[int, int, int, bytes]]:
    """Each one's chromosome, start, end and packed content."""
    for number, chrom in enumerate(chromosomes):
        on_chromosome = rows.loc[rows["chrom"] == chrom, ["start", "end", "value"]]
        items = on_chromosome.to_records(index=False).astype(layout.ITEMS[layout.BED_GRAPH])
        for first in range(0, len(items), _ITEMS_A_SECTION):
            piece = items[first : first + _ITEMS_A_SECTION]
            start, end = piece["start"][0], piece["end"][-1]
            head = _packed(layout.SECTION, chrom=number, start=start, end=end, kind=layout.BED_GRAPH, count=len(piece))
            yield number, start, end, zlib.compress(head + piece.tobytes(), 1)


def _index(entries: list[tuple], data_end: int) -> bytes:
    (chrom, start, *_), (_, _, last_chrom, end, *_) = entries[0], entries[-1]
    span = {"chrom": chrom, "start": start, "last_chrom": last_chrom, "end": end}
    sizes = {"node_size": len(entries), "count": len(entries), "items_a_section": 1, "data_end": data_end}
    return _packed(layout.INDEX, magic=layout.INDEX_MAGIC, **span, **sizes) + _one_leaf(layout.INDEX_LEAF, entries)


def write_bigwig(path: Path, lengths: dict[str, int], rows: pd.DataFrame) -> None:
    """`rows` has chrom, start, end and value, sorted and without overlaps. The file has no zoom levels."""
    lengths = dict(sorted(lengths.items()))
    sections, entries = list(_sections(list(lengths), rows)), []
    with path.open("wb") as file:

        def place(content: bytes) -> int:
            at = file.tell()
            file.write(content)
            return at

        place(_packed(layout.HEADER))  # written again when the places are known
        places = {"summary_at": place(_summary(rows)), "chromosome_tree_at": place(_chromosome_tree(lengths))}
        places["data_at"] = place(len(sections).to_bytes(8, "little"))
        for chrom, start, end, content in sections:
            entries.append((chrom, start, chrom, end, place(content), len(content)))
        places["index_at"] = place(_index(entries, file.tell()))
        place(layout.MAGIC.to_bytes(4, "little"))
        largest = layout.SECTION.itemsize + _ITEMS_A_SECTION * layout.ITEMS[layout.BED_GRAPH].itemsize
        file.seek(0)
        place(_packed(layout.HEADER, magic=layout.MAGIC, version=4, largest_section=largest, **places))


def write_fasta(path: Path, sequences: Iterable[tuple[str, bytes]]) -> None:
    with xopen(path, "wb", compresslevel=1, threads=0) as file:
        for title, bases in sequences:
            file.writelines([f">{title}\n".encode(), bases, b"\n"])
