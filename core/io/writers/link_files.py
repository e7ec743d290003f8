"""Link tables as files for other programs. Each writer takes the table in parts, so any size fits in memory."""

import itertools
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cislink.core.colours import EFFECT_COLOURS
from cislink.core.io.writers.graphml import write_graphml
from cislink.core.io.writers.plain import whole_file, write_tsv

Writer = Callable[[Path, Iterable[pd.DataFrame]], None]


def element_names(links: pd.DataFrame) -> pd.Series:
    return links["chrom"].astype("str") + ":" + links["start"].astype("str") + "-" + links["end"].astype("str")


def _write_parquet(path: Path, parts: Iterable[pd.DataFrame]) -> None:
    tables = (pa.Table.from_pandas(part, preserve_index=False) for part in parts)
    first = next(tables)
    with whole_file(path) as scratch, pq.ParquetWriter(scratch, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _first_base(links: pd.DataFrame) -> pd.Series:
    """The gene's first transcribed base, which on the minus strand lies before its BED end."""
    return links["tss"] - (links["strand"] == "-")


def _bedpe(links: pd.DataFrame) -> pd.DataFrame:
    base = _first_base(links)
    columns = {
        "#chrom1": links["chrom"],
        "start1": links["start"],
        "end1": links["end"],
        "chrom2": links["chrom"].where(base.notna(), "."),  # the format's own marks for an unknown end
        "start2": base.fillna(-1),
        "end2": (base + 1).fillna(-1),
        "name": links["gene"],
        "score": links["score"],
        "strand1": ".",
        "strand2": links["strand"].fillna("."),
    }
    more = [name for name in ("effect", "method", "sample", "called", "data") if name in links]
    return pd.DataFrame(columns).join(links[more].replace("", "."))


def _one_word(names: pd.Series) -> pd.Series:
    """IGV splits the lines of this format at any white space."""
    return names.astype("str").str.replace(r"\s+", "_", regex=True)


def _interact(links: pd.DataFrame) -> pd.DataFrame:
    """UCSC's interact format. A gene with no known TSS has its end drawn on the element."""
    base = _first_base(links).fillna(links["start"]).astype(np.int64)
    strength = links["score"] / (1 + links["score"].abs())
    gene = _one_word(links["gene"])
    columns = {
        "chrom": links["chrom"],
        "chromStart": np.minimum(links["start"], base),
        "chromEnd": np.maximum(links["end"], base + 1),
        "name": gene + "/" + links["effect"],
        "score": (1000 * strength).fillna(0).clip(0, 1000).astype(int),
        "value": links["score"],
        "exp": _one_word(links["sample"]).replace("", "."),
        "color": links["effect"].map(EFFECT_COLOURS),
        "sourceChrom": links["chrom"],
        "sourceStart": links["start"],
        "sourceEnd": links["end"],
        "sourceName": element_names(links),
        "sourceStrand": ".",
        "targetChrom": links["chrom"],
        "targetStart": base,
        "targetEnd": base + 1,
        "targetName": gene,
        "targetStrand": links["strand"].fillna("."),
    }
    return pd.DataFrame(columns)


def _write_interact(path: Path, parts: Iterable[pd.DataFrame]) -> None:
    parts = iter(parts)
    first = next(parts)
    label = "cislink links (simulated data)" if "data" in first else "cislink links"
    track = f'track type=interact name="{label}" interactDirectional=true visibility=full\n'
    write_tsv(path, map(_interact, itertools.chain([first], parts)), header=False, top=track)


def graph_tables(links: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A link table's nodes and edges."""
    element = element_names(links)
    gene = links["gene"] + "@" + links["chrom"] + ":" + links["tss"].astype("str").fillna("")
    of_element = [name for name in ("chrom", "start", "end", "element_class", "element_type") if name in links]
    of_gene = ["gene_id", "tss", "strand"]
    nodes = [
        links[of_element].assign(id=element, label=element, kind="element").astype({"start": "Int64", "end": "Int64"}),
        links[["chrom", *of_gene]].assign(id=gene, label=links["gene"], kind="gene"),
    ]
    edges = links.drop(columns=[*of_element, *of_gene]).assign(source=element, target=gene)
    return pd.concat(nodes).drop_duplicates("id"), edges


def _write_graph(path: Path, parts: Iterable[pd.DataFrame]) -> None:
    with whole_file(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        write_graphml(file, map(graph_tables, parts))


WRITERS: dict[str, Writer] = {
    ".tsv": write_tsv,
    ".parquet": _write_parquet,
    ".bedpe": lambda path, parts: write_tsv(path, map(_bedpe, parts)),
    ".interact": _write_interact,
    ".graphml": _write_graph,
}
