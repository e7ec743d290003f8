"""Opening a study's contact maps, and checking them against its genes before anything is computed."""

import math
from pathlib import Path

import pandas as pd

from cislink.core import intervals
from cislink.core.chromosomes import Chromosomes, alias_key, in_natural_order
from cislink.core.errors import InputError, listed
from cislink.core.inputs.contact_map import BALANCED, Band, ContactMap, bin_label
from cislink.core.inputs.genes import Genes
from cislink.core.inputs.regions import require_shared_chromosome
from cislink.core.inputs.same_build import require_fitting_dump, require_same_lengths, require_within_chromosomes
from cislink.core.io.contacts.dumps import AS_GIVEN
from cislink.core.io.contacts.formats import format_of, open_matrix
from cislink.core.io.contacts.loops import LOOP_Q, read_loops
from cislink.core.io.contacts.source import MatrixFile
from cislink.core.ledger import Ledger
from cislink.core.settings import ContactSettings

__all__ = ["Band", "ContactMap", "load_map", "load_maps"]

_USUAL_RESOLUTION = 5_000
_PREFERRED_NORMALIZATIONS = ("SCALE", "KR", "weight")
_STRAY_GENES = 2
_MINOR_LENGTH_SHARE = 0.02


def load_maps(settings: list[ContactSettings], genes: Genes, ledger: Ledger) -> list[ContactMap]:
    maps = [load_map(entry, genes, ledger) for entry in settings]
    for contact_map in maps:
        if absent := [chrom for chrom in genes.chromosomes.names if not contact_map.covers(chrom)]:
            ledger.notice(
                f"The map {contact_map.name} holds {listed(contact_map.lengths)}. It lacks {listed(absent)}, "
                "where it measures no contact."
            )
    return maps


def load_map(settings: ContactSettings, genes: Genes | None, ledger: Ledger) -> ContactMap:
    """Without genes, the map keeps all of its chromosomes, under its own names."""
    form = format_of(settings.file)
    unread = {"dump": [], "loops": ["chrom", "resolution", "normalization"]}.get(form, ["chrom"])
    if given := [key for key in unread if getattr(settings, key) is not None]:
        what = "a list of loops" if form == "loops" else "a map that names its chromosomes"
        raise InputError(f"[[contacts]] {settings.name}: nothing reads {listed(given)} for {what}. Remove it.")
    if form == "loops":
        return _loop_list(settings, genes, ledger)
    file = open_matrix(settings.file, form, settings.chrom, settings.normalization)
    if not file.lengths:
        raise InputError(f"{file.label}: holds no contacts within a chromosome.")
    spelling = _spelling(file, genes)
    if genes and file.has_header:
        require_same_lengths(file.label, file.lengths, genes.genome)
        _require_genes_within(file, spelling, genes.table, ledger)
    elif genes:
        require_fitting_dump(file.label, file.lengths, min(file.resolutions), genes.genome)
    return matrix_map(settings, file, spelling, _gene_extents(genes), ledger)


def matrix_map(
    settings: ContactSettings,
    file: MatrixFile,
    spelling: dict[str, str],
    extents: dict[str, int],
    ledger: Ledger,
) -> ContactMap:
    """The map of an open file's chromosomes in `spelling`, with its resolution and normalisation settled."""
    nearest = min(file.resolutions, key=lambda size: abs(math.log(size / _USUAL_RESOLUTION)))
    resolution = settings.resolution or nearest
    stored = max((size for size in file.resolutions if resolution % size == 0), default=nearest)
    normalization, unweighted = _normalization(file, settings.normalization, stored, list(spelling.values()))
    spelling = {chrom: in_file for chrom, in_file in spelling.items() if in_file not in unweighted} or spelling
    lengths = {
        chrom: max(file.lengths[in_file], 0 if file.has_header else extents.get(chrom, 0))
        for chrom, in_file in spelling.items()
    }
    kind = "average" if file.format == "average" else settings.kind
    contact_map = ContactMap(settings.name, kind, file.format, resolution, normalization, lengths, file, spelling)
    contact_map.require(resolution)
    if stored != resolution:
        contact_map.require(stored)
        balanced = "" if file.applied or normalization == AS_GIVEN else " and then balanced"
        ledger.notice(
            f"The map {settings.name} has no {bin_label(resolution)} bins, so they are summed from "
            f"its {bin_label(stored)} bins{balanced}."
        )
    for notice in file.notices:
        ledger.notice(notice)
    return contact_map


def _spelling(file: MatrixFile, genes: Genes | None) -> dict[str, str]:
    names = in_natural_order(file.lengths)
    if genes is None:
        return {name: name for name in names}
    require_shared_chromosome(file.label, names, genes.chromosomes)
    matched = {genes.chromosomes.match(name): name for name in reversed(names)}
    return {
        chrom: chrom if chrom in file.lengths else matched[chrom]
        for chrom in genes.chromosomes.names
        if chrom in matched
    }


def _gene_extents(genes: Genes | None) -> dict[str, int]:
    if genes is None:
        return {}
    return {chrom: int(rows["end"].max()) for chrom, rows in intervals.by_chromosome(genes.table)}


def _require_genes_within(file: MatrixFile, spelling: dict[str, str], genes: pd.DataFrame, ledger: Ledger) -> None:
    lengths = genes["chrom"].astype("str").map({chrom: file.lengths[in_file] for chrom, in_file in spelling.items()})
    past = genes[genes["end"] > lengths]
    if past.empty:
        return
    last = past.iloc[-1]
    example = (
        f"{last['gene']} ends at {last['chrom']}:{last['end']:,}, "
        f"and the map's {last['chrom']} at {file.lengths[spelling[last['chrom']]]:,}"
    )
    if len(past) > _STRAY_GENES or len(past) == lengths.count():
        raise InputError(
            f"{file.label}: {len(past):,} genes lie past the end of their chromosome ({example}). "
            "The map and the genes are probably of different genome builds."
        )
    ledger.notice(f"Past a chromosome's end in {Path(file.label).name}: {listed(past['gene'])} ({example}).")


def _normalization(file: MatrixFile, asked: str | None, resolution: int, chroms: list[str]) -> tuple[str, set[str]]:
    """The normalisation's name, and the minor chromosomes that it leaves out."""
    wanted = asked.upper() if asked else None
    if file.applied:
        unnamed = file.applied == AS_GIVEN and wanted not in ("BALANCED", "BALANCE")
        if wanted not in (None, AS_GIVEN, file.applied) and not unnamed:
            how = "" if file.applied == AS_GIVEN else f" by {file.applied}"
            raise InputError(
                f"{file.label}: its values are already normalised{how}, so {asked} cannot be applied. "
                "Leave the normalisation out, or give raw counts."
            )
        return file.applied, set()
    if wanted in ("BALANCED", "BALANCE", AS_GIVEN) or (wanted is None and not file.has_header):
        return AS_GIVEN if wanted == AS_GIVEN else BALANCED, set()
    held = file.normalizations(resolution)
    if asked:
        choices = [next((name for name in held if name.upper() == wanted), asked)]
    else:
        choices = [name for name in _PREFERRED_NORMALIZATIONS if name in held]
    # Balancing finds the very weights that KR does, so a raw dump needs no KRnorm file.
    if not choices or (wanted == "KR" and "KR" not in held and not file.has_header):
        return BALANCED, set()
    left_out: dict[str, set[str]] = {}
    for name in choices:
        lacking = set(chroms) - set(file.weights(chroms, resolution, name) if name in held else chroms)
        left_out[name] = {chrom for chrom in lacking if _is_minor(chrom, file.lengths)}
        if left_out[name] == lacking:
            return name, lacking
    return choices[0], left_out[choices[0]]


def _is_minor(chrom: str, lengths: dict[str, int]) -> bool:
    """Sound maps often lack weights for scaffolds, chrM and chrY, which have only stray reads."""
    return alias_key(chrom) in ("m", "y") or lengths[chrom] < _MINOR_LENGTH_SHARE * max(lengths.values())


def _loop_list(settings: ContactSettings, genes: Genes | None, ledger: Ledger) -> ContactMap:
    path = Path(settings.file)
    given = read_loops(path)
    first, second = given.first, given.second
    chromosomes = genes.chromosomes if genes else Chromosomes(first["chrom"].unique())
    require_shared_chromosome(path, intervals.chromosomes_of(first), chromosomes)
    first, second = chromosomes.respell(first), chromosomes.respell(second)
    if genes:
        require_within_chromosomes(path, pd.concat([first, second]), genes.genome)
    within = first["chrom"].astype("str") == second["chrom"].astype("str")
    tested = within & first["chrom"].isin(chromosomes.names)
    kept = tested & given.significant
    dropped = {
        "joins two chromosomes": (~within).sum(),
        "on a chromosome with no gene": (within & ~tested).sum(),
        f"not significant (q above {LOOP_Q})": (tested & ~kept).sum(),
    }
    ledger.count(f"Loops in {path.name}", len(first), dropped, kept=kept.sum())
    if tested.any() and not kept.any():
        ledger.notice(f"No row of {path.name} is significant, so by it no element touches a gene.")
    anchors = pd.concat(
        one.assign(other_start=other["start"], other_end=other["end"])[kept]
        for one, other in ((first, second), (second, first))
    )
    # A chromosome whose rows were all tested in vain has no loop, which is not the same as no data.
    extents = _gene_extents(genes)
    lengths = {
        chrom: max(int(rows["end"].max()), extents.get(chrom, 0))
        for chrom, rows in intervals.by_chromosome(intervals.sort(pd.concat([first[tested], second[tested]])))
    }
    return ContactMap(settings.name, settings.kind, "loops", None, None, lengths, loops=intervals.sort(anchors))
