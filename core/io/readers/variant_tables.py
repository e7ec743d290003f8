"""Tables of variants: BED, VCF, PLINK, the GWAS Catalog, eQTLs, and the credible sets of fine-mapping programs."""

import re
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from cislink.core import builds
from cislink.core.errors import InputError, suggestion
from cislink.core.io.readers.crispr import labels_in
from cislink.core.io.readers.regions import CHROM_NAMES, coordinate_columns
from cislink.core.io.readers.variant_names import RSID, at_positions, from_names, spelled
from cislink.core.io.text.layout import MISSING
from cislink.core.io.text.table import Table, plain_name

EQUAL_WEIGHTS = "equal"
PLINK_ROW = re.compile(r"\s*\w+\s+(?!\d+\s)\S+\s+-?\d[\d.e+-]*\s+-?\d+(\s+\S+\s+\S+)?\s*")  # .bim or .map

# In a table of linkage, A is the lead variant and B its proxy.
CHROMOSOME_COLUMNS = ("CHR_B", "CHROM_B", *CHROM_NAMES, "CHR_ID")
_POSITION_COLUMNS = ("BP_B", "POS_B", "pos", "position", "bp", "base_pair_location", "GENPOS")
_RSID_COLUMNS = (
    *("rsid", "rs_id_dbSNP151_GRCh38p7", "rs_id_dbSNP155_GRCh38p13", "RS_Number", "SNP_B", "ID_B", "SNP", "SNPS"),
    "rsids",
)
NAME_COLUMNS = ("variant_id", "variant", "Coord", "MarkerName", "v", *_RSID_COLUMNS, "id", "name")
_TEXT_COLUMNS = {
    "trait": ("DISEASE/TRAIT", "trait", "phenotype", "disease"),
    "phenotype": ("phenotype_id", "molecular_trait_id"),
    "credible_set": (
        *("credible_set", "cs_id", "cs", "credible_set_id", "cs_index", "cs_name", "cs_number", "credset"),
        *("susie_cs", "studyLocusId", "signal", "signal_id", "cluster_id"),
    ),
    "region": (
        *("region", "locus", "locus_id", "region_id", "locus_name", "lead", "lead_snp", "lead_variant", "index_snp"),
        *("IndSigSNP", "GenomicLocus", "SNP_A", "ID_A"),
    ),
    "sample": ("sample", "cell_type", "tissue"),
    "study": ("study", "study_id", "dataset", "cohort"),
    "program": ("method",),
    "allele": ("alt", "allele2", "A2"),
    "gene": ("gene_name", "gene", "symbol", "gene_symbol"),
    "gene_id": ("gene_id", "phenotype_id"),
}
_LABEL_COLUMNS = ("is_egene", "label")

# Best first. FinnGen's `prob` is over all the signals of a region, and `cs_specific_prob` is within one set.
_PROBABILITY_COLUMNS = (
    *("cs_specific_prob", "pip", "posterior_probability", "PosteriorProb", "PostProb", "posterior", "PP", "prob"),
    "probability",
)
_R2_COLUMNS = ("r2", "UNPHASED_R2", "PHASED_R2")
_LIKE_PROBABILITY = re.compile(r"pip(?!e)|prob(?!e)|^ppa|^ppi|^snppp|^pp(h4|abf|causal|snp)|pp$")
_ANOTHER_MEASURE = re.compile(r"^([pq]|fdr|padj|or|z|qual)$|[pq]val|af$|freq|frq|info|^se|se$|^sd|beta|slope|prime|r2")
# As Ulirsch et al. 2019 name their rows: MCV-1:198994619_C_T-region1.
_TRAIT_VARIANT_REGION = r"^(?P<trait>.+?)-(?P<variant>\w+:\d+[:_].+|rs\d+)-(?P<region>(?i:region|locus)_?\d+)$"
_ROUNDED_ONE = 1.001
_FEWEST_FRACTIONS, _STRAY_SHARE = 10, 1e-4


@dataclass(frozen=True)
class WeightColumn:
    """A column of numbers from 0 to 1. `kind` is what its name, or the user, says that they are."""

    name: str  # or its number, counted from 1, where the table has no header
    kind: Literal["probability", "r2", "unknown"]
    values: np.ndarray


@dataclass(frozen=True)
class ShownBuild:
    build: str
    evidence: str  # completes "since ..."


@dataclass(frozen=True)
class VariantFile:
    """`rows` has variant, chrom, start and end (missing without a position), and may have `is_egene`,
    `identifier` and any key of _TEXT_COLUMNS."""

    rows: pd.DataFrame
    weight_columns: list[WeightColumn] = field(default_factory=list)  # likeliest first
    build: ShownBuild | None = None


def from_catalog(table: Table) -> VariantFile:
    """A haplotype or interaction holds several variants in a row, which share its name as their region."""
    columns = [table.require(name) for name in ("CHR_ID", "CHR_POS", "SNPS", "DISEASE/TRAIT")]
    table.keep(columns)
    split = []
    for chrom_cell, position_cell, name_cell, trait in zip(*(table.text(at).tolist() for at in columns), strict=True):
        chroms, positions, names = (re.split(r"\s*;\s*| x ", cell) for cell in (chrom_cell, position_cell, name_cell))
        if len(chroms) != len(positions):
            chroms = [chroms[0] if len(set(chroms)) == 1 else ""] * len(positions)
        if len(names) != len(positions):
            names = [name_cell] * len(positions)
        split += [(*variant, trait, name_cell) for variant in zip(chroms, positions, names, strict=True)]
    rows = pd.DataFrame(split, columns=["chrom", "position", "variant", "trait", "region"], dtype="str")
    places = at_positions(rows.pop("chrom"), pd.to_numeric(rows.pop("position"), errors="coerce"))
    return VariantFile(places.join(rows), build=ShownBuild("hg38", "it is from the GWAS Catalog"))


@dataclass(frozen=True)
class _Layout:
    """Where a table says which variant a row is."""

    chrom: int | None = None
    position: int | None = None
    bed: list[int] | None = None
    identifier: int | None = None
    rsid: int | None = None

    @property
    def columns(self) -> list[int]:
        every = [self.chrom, self.position, self.identifier, self.rsid, *(self.bed or [])]
        return [column for column in every if column is not None]


def _layout_of(table: Table) -> _Layout:
    if table.header:
        position = table.find(*_POSITION_COLUMNS)
        if position is None:  # such as pos_hg38
            named_by_build = (name for name in table.header if builds.build_named_in(name))
            position = table.find(*(name for name in named_by_build if re.search("(?i)pos|bp", name)))
        names = table.find(*NAME_COLUMNS), table.find(*_RSID_COLUMNS)
        return _Layout(table.find(*CHROMOSOME_COLUMNS), position, coordinate_columns(table), *names)
    if PLINK_ROW.fullmatch(" ".join(table.first_rows[0])):
        return _Layout(chrom=0, identifier=1, position=3)
    if re.fullmatch(RSID, table.first_rows[0][0]):
        return _Layout(identifier=0, chrom=1, position=2)
    # ANNOVAR has alleles where BED has names.
    has_no_names = all(re.fullmatch(r"[ACGT-]*", "".join(row[3:4])) for row in table.first_rows)
    return _Layout(bed=[0, 1, 2], identifier=None if has_no_names else 3)


def _whole_numbers(table: Table, column: int) -> np.ndarray:
    values = table.numbers(column, allow_missing=True, whole=True)
    if (fractional := values % 1 > 0).any():
        raise table.cell_fault(int(fractional.argmax()), column, "is not a position. Save it as plain digits.")
    return values


def _bed_places(table: Table, columns: list[int]) -> pd.DataFrame:
    chrom, start, end = columns
    starts, places = _whole_numbers(table, start), at_positions(table.text(chrom), _whole_numbers(table, end))
    if (backward := starts > places["end"]).any():
        raise table.fault("the end is before the start.", int(backward.argmax()))
    return places.assign(start=np.minimum(starts, places["start"]))  # start = end is a position counted from 1


def _places(table: Table, layout: _Layout) -> pd.DataFrame:
    if layout.position is not None and table.looks_numeric(layout.position) and layout.chrom is not None:
        positions = _whole_numbers(table, layout.position)
        # Some tables repeat BED's start, which counts from 0, as the position.
        if not layout.bed or not np.array_equal(positions, _whole_numbers(table, layout.bed[1])):
            return at_positions(table.text(layout.chrom), positions)
    if layout.bed:
        return _bed_places(table, layout.bed)
    if layout.position is not None and not table.looks_numeric(layout.position):
        places = from_names(table.text(layout.position))
        if layout.chrom is not None and places["start"].isna().all():
            return at_positions(table.text(layout.chrom), _whole_numbers(table, layout.position))
        return places
    return from_names(table.text(table.require(*NAME_COLUMNS)))


def _with_parts_of_names(rows: pd.DataFrame) -> pd.DataFrame:
    """A BED file can keep a row's trait and region only in its name."""
    if not rows["variant"].head().str.match(_TRAIT_VARIANT_REGION).all():
        return rows
    parts = rows["variant"].str.extract(_TRAIT_VARIANT_REGION)
    return rows.assign(trait=parts["trait"], region=parts["region"], variant=parts["variant"].fillna(rows["variant"]))


def _counted_as_named(rows: pd.DataFrame) -> pd.DataFrame:
    """Some BED files have the position itself as their start, as names that spell the position show."""
    first = rows.head(1_000)
    has_alleles = first["variant"].str.contains(r"\d[:_][ACGT]+[:_][ACGT]")
    if (has_alleles & (from_names(first["variant"])["end"] == first["start"])).mean() <= 0.9:
        return rows
    return rows.assign(start=rows["start"] - 1, end=rows["end"] - 1)


def _column_name(table: Table, column: int) -> str:
    return table.header[column] if table.header and table.header[column] else str(column + 1)


def _chosen_column(table: Table, weights: str) -> int:
    column = table.find(weights)
    if column is None and weights.isdecimal() and 1 <= int(weights) <= table.width:
        column = int(weights) - 1
    if column is None:
        known = [_column_name(table, column) for column in range(table.width)]
        raise table.fault(f"has no column '{weights}' to give the weights. {suggestion(weights, known)}")
    return column


def _may_hold_weights(table: Table, taken: set[int]) -> list[int]:
    """The columns that might, by their names and first rows; likeliest first."""
    named = [table.find(name) for name in (*_PROBABILITY_COLUMNS, *_R2_COLUMNS)]
    names = {column: plain_name(_column_name(table, column)) for column in range(table.width)}
    others = [
        column
        for column, name in names.items()
        if _LIKE_PROBABILITY.search(name) or (table.looks_numeric(column) and not _ANOTHER_MEASURE.search(name))
    ]
    return [column for column in dict.fromkeys([*named, *others]) if column is not None and column not in taken]


def _starts_with_shares(table: Table, column: int) -> bool:
    cells = pd.Series([row[column] for row in table.first_rows if column < len(row)])
    values = pd.to_numeric(cells, errors="coerce").replace(np.inf, np.nan).dropna()
    return bool(values.between(0, 1).all() and (values % 1 > 0).any())


def _are_strays(outside: np.ndarray, values: np.ndarray) -> bool:
    """Whether so few values lie outside 0 to 1 that the column is one of probabilities, with a slip in it."""
    fractions = np.count_nonzero((values > 0) & (values < 1))
    return bool(fractions >= _FEWEST_FRACTIONS and outside.sum() <= 1 + _STRAY_SHARE * fractions)


def _weight_column(table: Table, column: int, is_meant: bool, may_be_meant: bool) -> WeightColumn | None:
    """None for a column of other numbers. A spoilt cell must not change which column gives the weights."""
    try:
        values = table.numbers(column, allow_missing=True)
    except InputError:
        if is_meant or (may_be_meant and _starts_with_shares(table, column)):
            raise
        return None
    name = _column_name(table, column)
    if (outside := (values < 0) | (values > _ROUNDED_ONE)).any():
        could_be_probability = not table.header or _LIKE_PROBABILITY.search(plain_name(name))
        if is_meant:
            raise table.cell_fault(int(outside.argmax()), column, "is not between 0 and 1.")
        if may_be_meant and could_be_probability and _are_strays(outside, values):
            cause = "is not between 0 and 1, as the rest are. Correct it, or choose the weights yourself."
            raise table.cell_fault(int(outside.argmax()), column, cause)
        return None
    if plain_name(name) in map(plain_name, _R2_COLUMNS):
        return WeightColumn(name, "r2", values)
    if is_meant or _LIKE_PROBABILITY.search(plain_name(name)):
        return WeightColumn(name, "probability", values)
    return WeightColumn(name, "unknown", values) if (values % 1 > 0).any() else None


def _lead_variants(table: Table, rows: pd.DataFrame, columns: list[int]) -> pd.DataFrame:
    """PLINK 2 lists the proxies of a lead variant without the lead itself."""
    chrom, position = columns
    leads = at_positions(table.text(chrom), _whole_numbers(table, position))
    leads = leads.assign(variant=rows["region"], region=rows["region"]).drop_duplicates()
    return leads[~leads["variant"].isin(rows["variant"][rows["variant"] == rows["region"]])]


def from_table(table: Table, weights: str | None = None) -> VariantFile:
    """`weights` names a column, or gives its number. It then comes first among the weight columns."""
    layout = _layout_of(table)
    texts = {role: column for role, names in _TEXT_COLUMNS.items() if (column := table.find(*names)) is not None}
    label = table.find(*_LABEL_COLUMNS) if "gene" in texts or "gene_id" in texts else None
    lead_place = [table.find("CHROM_A", "CHR_A"), table.find("POS_A", "BP_A")]
    lead_columns = [column for column in lead_place if column is not None]
    chosen = _chosen_column(table, weights) if weights and weights != EQUAL_WEIGHTS else None
    candidates = _may_hold_weights(table, {*layout.columns, *texts.values(), *lead_columns})
    if chosen is not None:
        candidates = [chosen, *(column for column in candidates if column != chosen)]
    table.keep([*layout.columns, *texts.values(), label, *lead_columns, *candidates])

    rows = _places(table, layout)
    rows["variant"] = spelled(rows)
    for column in layout.identifier, layout.rsid:
        if column is not None:
            rows["variant"] = rows["variant"].where(table.text(column).isin(MISSING), table.text(column))
    if layout.identifier is not None:
        rows["identifier"] = table.text(layout.identifier)
    rows = rows.assign(**{role: table.text(column) for role, column in texts.items()})
    if label is not None and table.text(label).str.lower().isin(["true", "false", "0", "1"]).any():
        rows["is_egene"] = labels_in(table, label)
    if not table.header:
        rows = _with_parts_of_names(rows)
    if layout.bed and layout.position is None:
        rows = _counted_as_named(rows)

    meant = chosen if weights else table.find(*_PROBABILITY_COLUMNS, *_R2_COLUMNS)
    is_open = meant is None and not weights
    read = (_weight_column(table, column, column == meant, is_open) for column in candidates)
    weight_columns = [column for column in read if column]
    if len(lead_columns) == 2 and "region" in rows:
        leads = _lead_variants(table, rows, lead_columns)
        rows = pd.concat([rows, leads], ignore_index=True)
        weight_columns = [
            WeightColumn(column.name, column.kind, np.r_[column.values, np.ones(len(leads))])
            for column in weight_columns
        ]
    position_name = _column_name(table, layout.position) if layout.position is not None else ""
    build = builds.build_named_in(position_name)
    shown = ShownBuild(build, f"its column '{position_name}' says so") if build else None
    return VariantFile(rows, weight_columns, shown)
