"""Variants on the study's genome, each with its locus and its weight there."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cislink.core import builds, intervals, limits
from cislink.core.chromosomes import Chromosomes, alias_key
from cislink.core.errors import InputError, listed
from cislink.core.inputs.placing import UNCOVERED, UNLIFTED, placed, with_chain
from cislink.core.inputs.variant_loci import weighted
from cislink.core.io.readers.chain import chain_builds
from cislink.core.io.readers.variant_names import RSID
from cislink.core.io.readers.variant_tables import ShownBuild, VariantFile
from cislink.core.io.readers.variants import read_variants
from cislink.core.ledger import Ledger
from cislink.core.settings import Source, VariantSource

Resolver = Callable[[pd.Series], pd.DataFrame]  # from names to the chrom, start and end of those that it knows
COLUMNS = ["variant", *intervals.COORDINATES, "trait", "locus", "weight"]
STUDY_BUILD = "study"  # as a list's genome: the study's own, whatever that is called
_PLINK_NUMBERS = {"23": "X", "24": "Y", "25": "X", "xy": "X", "26": "MT"}  # 25 and XY: X's pseudo-autosomal regions
_OFF_CHROMOSOME = "its position is before the start or past the end of its chromosome"
_SAME_PLACE = 50  # sources align an indel differently
_ENOUGH_RSIDS = 5  # to overrule what a file, or its user, says of its build


@dataclass(frozen=True, eq=False)
class VariantList:
    placed: pd.DataFrame  # COLUMNS, sorted
    unplaced: pd.DataFrame  # variant, trait, reason
    build_statement: str = ""  # which build it was taken to be, and why
    weight_statement: str = ""
    weight_column: str = ""
    weight_choices: list[str] = field(default_factory=list)  # the columns that could give the weights

    @cached_property
    def traits(self) -> pd.Series:
        """The number of placed variants of each trait, largest first."""
        named = self.placed[self.placed["trait"] != ""]
        return named.drop_duplicates(["trait", *intervals.COORDINATES])["trait"].value_counts()

    @cached_property
    def sites(self) -> np.ndarray:
        """For each placed row, a number that a variant keeps under every trait and locus."""
        return self.placed.groupby(["variant", *intervals.COORDINATES], observed=True).ngroup().to_numpy()

    def count_placed(self, rows: np.ndarray | slice = slice(None)) -> int:
        """The number of distinct variants, among all the placed rows or these."""
        return len(np.unique(self.sites[rows]))

    def count_unplaced(self) -> int:
        return self.unplaced["variant"].nunique()

    def count_loci(self) -> int:
        return len(self.placed.drop_duplicates(["trait", "locus"]))

    def of_trait(self, trait: str | None) -> "VariantList":
        """The trait of exactly this name, or else all that contain the words, in any letter case."""
        if not trait:
            return self
        names = pd.concat([self.placed["trait"], self.unplaced["trait"]]).drop_duplicates()
        chosen = names[names == trait]
        if chosen.empty:
            chosen = names[names.str.contains(trait, case=False, regex=False)]
        if chosen.empty:
            raise InputError(f"No trait of the list contains '{trait}'. It has {listed(self.traits.index)}.")
        placed_rows, unplaced_rows = (
            rows[rows["trait"].isin(chosen)].reset_index(drop=True) for rows in (self.placed, self.unplaced)
        )
        return replace(self, placed=placed_rows, unplaced=unplaced_rows)


@dataclass(frozen=True)
class Destination:
    """The study that variants are placed in."""

    genome: str
    chromosomes: Chromosomes  # those that it covers
    may_fetch: bool = False  # a chain
    resolve: Resolver | None = None


@dataclass(frozen=True)
class Placement:
    rows: pd.DataFrame  # all of the file's, at their place in the study's build where they have one
    reasons: pd.Series  # why a row cannot be used; missing where it can
    statement: str


def _with_plink_names(variants: pd.DataFrame, covered: Chromosomes) -> pd.DataFrame:
    """Human association files number X as 23. Other species have a chromosome 23 of their own."""
    keys = {name: alias_key(name) for name in variants["chrom"].dropna().unique()}
    study_has_such = any(alias_key(name) in _PLINK_NUMBERS for name in covered.names)
    if study_has_such or any(key.isdecimal() and int(key) > 26 for key in keys.values()):
        return variants
    names = {name: _PLINK_NUMBERS[key] for name, key in keys.items() if key in _PLINK_NUMBERS}
    return variants.assign(chrom=variants["chrom"].replace(names))


def _rsids_in_place(rows: pd.DataFrame, resolve: Resolver | None) -> tuple[int, int]:
    """How many of the rows' rsIDs lie where the study's own files put them, and how many those files know."""
    if resolve is None:
        return 0, 0
    named = rows[rows["variant"].str.fullmatch(RSID)].drop_duplicates("variant")
    known = resolve(named["variant"])
    in_place = (named["start"][known.index] - known["start"]).abs() <= _SAME_PLACE
    return int(in_place.sum()), len(known)


def _shown_build(
    file: VariantFile, located: pd.DataFrame, source: Source, study_build: str, resolve: Resolver | None
) -> ShownBuild | None:
    """The list's build by the best evidence: the user's word, its rsIDs, its own word, its positions, or the chain."""
    if source.genome:
        return ShownBuild(
            study_build if source.genome == STUDY_BUILD else builds.build_of(source.genome), "you named that build"
        )
    other = builds.other_build(study_build) if study_build in builds.SPECIES else None
    in_place, known = _rsids_in_place(located, resolve)
    if known >= (_ENOUGH_RSIDS if file.build else 1):
        rsids = (
            f"{in_place:,} of its {known:,} rsIDs that the study knows lie where {study_build or 'the study'} has them"
        )
        if 2 * in_place > known:
            return ShownBuild(study_build, rsids)
        if other:
            return ShownBuild(other, f"only {rsids}" if in_place else rsids)
    if file.build:
        return file.build
    if other and builds.past_end(located, study_build).any() and not builds.past_end(located, other).any():
        return ShownBuild(other, f"some of its positions lie past a chromosome's end in {study_build}")
    if source.chain and (lifts_from := chain_builds(source.chain)[0]) and lifts_from != study_build:
        return ShownBuild(lifts_from, "the chain lifts from that build")
    return None


def _build_statement(shown: ShownBuild | None, study_build: str, source: Source) -> str:
    study_words = study_build or "the study's build"
    if shown is None and source.chain:
        return f"The positions were lifted to {study_words} through {source.chain.name}."
    if shown is None:
        return f"Nothing in the list shows its build, so it is taken to be of {study_words}."
    if shown.build == study_build:
        return f"The positions are of {study_words}, since {shown.evidence}."
    return f"The positions are of {shown.build}, since {shown.evidence}, and were lifted to {study_words}."


def _in_study_build(
    file: VariantFile, located: pd.DataFrame, source: Source, study: Destination
) -> tuple[pd.DataFrame, str]:
    """The located rows that can be lifted, if they must be; and a sentence on their build."""
    genome, study_build = study.genome, builds.build_of(study.genome)
    shown = _shown_build(file, located, source, study_build, study.resolve)
    if shown and shown.build != study_build and study_build not in builds.SPECIES and not source.chain:
        raise InputError(
            f"{source.file}: is of {shown.build} (since {shown.evidence}), but the study's genome is "
            f"{f'called {genome}' if genome else 'not known'}. Give the study's `genome` in its study file; or, if the "
            f"two are surely of one build, give the list's genome as '{STUDY_BUILD}'."
        )
    settled = with_chain(source.model_copy(update={"genome": shown and shown.build}), genome, study.may_fetch)
    lifted = placed(located, settled, genome, study.chromosomes, shown.evidence if shown else "")
    in_place, known = _rsids_in_place(lifted, study.resolve)
    if 2 * in_place < known and known >= (_ENOUGH_RSIDS if source.genome else 1):
        taken = f"Taken as {shown.build}, it" if shown else "It"
        raise InputError(
            f"{source.file}: {taken} has only {in_place:,} of {known:,} known rsIDs where the study has them, so it is "
            "of another genome build. Give that build, or give the rsIDs without positions."
        )
    return lifted, _build_statement(shown, study_build, source)


def place(file: VariantFile, source: Source, study: Destination) -> Placement:
    rows = _with_plink_names(file.rows, study.chromosomes)
    has_position = rows["start"].notna()
    is_possible = (rows["start"] >= 0) & (rows["end"] <= limits.POSITION)
    located = rows.loc[is_possible, ["variant", *intervals.COORDINATES]].astype({"start": np.int64, "end": np.int64})
    if located.empty:
        places, statement = located, ""
    else:
        places, statement = _in_study_build(file, located, source, study)

    reasons = pd.Series("has no position", rows.index, "str")
    reasons[has_position] = _OFF_CHROMOSOME
    reasons[is_possible] = UNLIFTED
    if study.resolve and not has_position.all():
        reasons[~has_position & rows["variant"].str.fullmatch(RSID)] = (
            "its rsID is in none of the study's variant files"
        )
        resolved = study.resolve(rows["variant"][~has_position])
        places = pd.concat([places.astype({"chrom": "str"}), resolved.astype({"chrom": "str"})])
        statement = statement or "The rsIDs are placed by the study's own variant files."
    reasons[places.index] = None
    reasons[places.index[~places["chrom"].isin(study.chromosomes.names)]] = UNCOVERED
    reasons[places.index[builds.past_end(places, builds.build_of(study.genome))]] = _OFF_CHROMOSOME
    chrom = places["chrom"].astype("str").reindex(rows.index, fill_value="")
    return Placement(rows.assign(chrom=chrom, start=places["start"], end=places["end"]), reasons, statement)


def load_variants(
    source: VariantSource, study: Destination, ledger: Ledger, what: str = "Variants", content: bytes | None = None
) -> VariantList:
    """`content` (UTF-8) stands in for the file's own."""
    file = read_variants(source.file, content, source.weights)
    placement = place(file, source, study)
    loci = weighted(placement.rows, file.weight_columns, source.weights)
    variants = loci.variants.assign(reason=placement.reasons)
    is_placed = variants["reason"].isna()
    usable = variants.loc[is_placed, COLUMNS].astype({"start": np.int64, "end": np.int64})
    unplaced = variants.loc[~is_placed, ["variant", "trait", "reason"]].reset_index(drop=True)
    dropped = {str(reason): names for reason, names in unplaced.groupby("reason")["variant"]}
    repeats = len(file.rows) - len(variants)
    ledger.count(what, len(file.rows), {"repeats another row": repeats, **dropped}, kept=len(usable))
    return VariantList(
        intervals.sort(usable.sort_values(["variant", "trait", "locus"])),
        unplaced,
        placement.statement,
        loci.statement,
        loci.column,
        [column.name for column in file.weight_columns],
    )
