"""The records of a bigWig file (Kent et al. 2010), little-endian, as its reader and its writer share them.

No library that reads bigWig at this speed has wheels for every Python and system that cislink supports.
"""

import numpy as np

MAGIC, CHROMOSOME_TREE_MAGIC, INDEX_MAGIC = 0x888FFC26, 0x78CA8C91, 0x2468ACE0
BED_GRAPH, VARIABLE_STEP, FIXED_STEP = 1, 2, 3  # the kinds of section


def _record(**fields: str) -> np.dtype:
    return np.dtype([(name, f"<{kind}") for name, kind in fields.items()])


# fmt: off
HEADER = _record(
    magic="u4", version="u2", zoom_levels="u2", chromosome_tree_at="u8", data_at="u8", index_at="u8",
    bed_fields="u4", schema_at="u8", summary_at="u8", largest_section="u4", reserved="u8",
)
SUMMARY = _record(bases="u8", lowest="f8", highest="f8", total="f8", total_of_squares="f8")
CHROMOSOME_TREE = _record(magic="u4", node_size="u4", name_size="u4", value_size="u4", count="u8", reserved="u8")
INDEX = _record(
    magic="u4", node_size="u4", count="u8", chrom="u4", start="u4", last_chrom="u4", end="u4",
    data_end="u8", items_a_section="u4", reserved="u4",
)
# fmt: on
NODE = _record(is_leaf="u1", reserved="u1", count="u2")
INDEX_LEAF = _record(chrom="u4", start="u4", last_chrom="u4", end="u4", at="u8", size="u8")
INDEX_BRANCH = _record(chrom="u4", start="u4", last_chrom="u4", end="u4", at="u8")
SECTION = _record(chrom="u4", start="u4", end="u4", step="u4", span="u4", kind="u1", reserved="u1", count="u2")
ITEMS = {
    BED_GRAPH: _record(start="u4", end="u4", value="f4"),
    VARIABLE_STEP: _record(start="u4", value="f4"),
    FIXED_STEP: _record(value="f4"),
}


def chromosome_leaf(name_size: int) -> np.dtype:
    return _record(name=f"S{name_size}", chrom="u4", length="u4")


def chromosome_branch(name_size: int) -> np.dtype:
    return _record(name=f"S{name_size}", at="u8")
