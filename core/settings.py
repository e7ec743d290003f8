"""The study file: its keys, their defaults, and the messages for getting them wrong."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PositiveInt,
    SerializationInfo,
    ValidationInfo,
    model_validator,
)

from cislink.core import limits
from cislink.core.errors import listed, suggestion
from cislink.core.io.readers import nf_core
from cislink.core.pooling import Pooling

SAMPLE_FIELD = "{sample}"


def _in_folder(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path()) / os.path.expanduser(path)  # noqa: PTH111 - ~old.bed is a name


def _locate(path: Path, info: ValidationInfo) -> Path:
    located = _in_folder(path, info)
    if SAMPLE_FIELD not in str(path) and not located.exists():
        raise ValueError(f"there is no file {located}")
    return located


def _locate_unless_url(source: str | Path, info: ValidationInfo) -> str | Path:
    return str(source) if str(source).startswith(("http://", "https://")) else _locate(Path(source), info)


def _as_recorded(source: str | Path, info: SerializationInfo) -> str:
    """Results get mailed, so they hold neither a user's folders nor the secrets in a signed URL."""
    if isinstance(source, str):
        scheme, _, rest = source.partition("?")[0].partition("://")
        host, slash, name = rest.partition("/")
        return f"{scheme}://{host.rpartition('@')[2]}{slash}{name}"
    return recorded_name(source, (info.context or {}).get("folder", Path()))


def recorded_name(path: Path, folder: Path) -> str:
    """A file as the study file would name it; one given by absolute path elsewhere keeps only its name."""
    return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else path.name


InputFile = Annotated[Path, AfterValidator(_locate), PlainSerializer(_as_recorded)]
InputFiles = Annotated[
    list[InputFile], BeforeValidator(lambda given: [given] if isinstance(given, str | Path) else given)
]
FileOrUrl = Annotated[str | Path, AfterValidator(_locate_unless_url), PlainSerializer(_as_recorded)]
Name = Annotated[str, Field(min_length=1)]
Assay = Literal["dnase", "atac"]
AccessibilityScale = Literal["counts", "linear", "log2"]
ExpressionScale = Literal["counts", "tpm", "log2"]
Column = Name | PositiveInt
Window = Annotated[int, Field(gt=0, le=limits.POSITION)]


class Settings(BaseModel):
    """A table of the study file. Methods derive their own options from it."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _suggest_known_key(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {suggestion(key, cls.model_fields)}")
        return given

    def input_files(self) -> Iterator[Path]:
        """Every file that this table and those inside it name."""
        for _, value in self:
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, Settings):
                    yield from item.input_files()
                elif isinstance(item, Path) and item.is_file():
                    yield item


def _nf_core_keys(key: str, folder: Path) -> dict[str, Any]:
    counts = nf_core.rnaseq_counts(folder) if key == "expression" else nf_core.atacseq_counts(folder)
    if counts and key != "peaks":
        return {key: counts, f"{key}_scale": "counts"}
    if key != "expression" and (peaks := nf_core.atacseq_peaks(folder)):
        return {"peaks": peaks[0].with_name(f"{SAMPLE_FIELD}.mLb.clN_peaks{peaks[0].suffix}")}
    pipeline = "nf-core/rnaseq" if key == "expression" else "nf-core/atacseq"
    raise ValueError(f"{folder} is a folder without the results of {pipeline}. Name a file, or files by {SAMPLE_FIELD}")


class PanelSettings(Settings):
    peaks: InputFile | None = None
    accessibility: InputFile | None = None
    accessibility_scale: AccessibilityScale | None = None
    expression: InputFile | None = None
    expression_scale: ExpressionScale | None = None
    assay: Assay = "atac"
    state_model: InputFile | None = None

    @model_validator(mode="before")
    @classmethod
    def _in_results_folders(cls, given: Any, info: ValidationInfo) -> Any:
        """The results folder of an nf-core pipeline stands for its table of counts, or for its peaks."""
        if not isinstance(given, dict):
            return given
        resolved = dict(given)
        for key in "peaks", "accessibility", "expression":
            if isinstance(given.get(key), str | Path) and (folder := _in_folder(Path(given[key]), info)).is_dir():
                del resolved[key]
                resolved |= _nf_core_keys(key, folder)
        return resolved

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.peaks and self.accessibility:
            raise ValueError("give either 'peaks' or 'accessibility', not both")
        if self.peaks and SAMPLE_FIELD not in str(self.peaks):
            raise ValueError(f"'peaks' needs {SAMPLE_FIELD} where the file names differ")
        if self.accessibility and not self.accessibility_scale:
            raise ValueError('a matrix needs accessibility_scale = "counts", "linear" or "log2"')
        if self.accessibility_scale and not self.accessibility:
            raise ValueError("nothing reads 'accessibility_scale' without an 'accessibility' matrix")
        return self


class SingleCellSettings(Settings, Pooling):
    files: Annotated[InputFiles, Field(min_length=1)]
    labels: InputFile | None = None


class DomainSettings(Settings):
    files: InputFiles = []
    call: bool = False
    use: str | None = None
    resolutions: list[PositiveInt] = [5_000, 10_000, 15_000, 25_000, 50_000, 100_000]
    window: Window = 500_000

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.files) + self.call + ("window" in self.model_fields_set) > 1:
            raise ValueError("give only one of 'files', 'call' and 'window'")
        if not self.call and (unread := self.model_fields_set & {"use", "resolutions"}):
            raise ValueError(f"nothing reads {listed(sorted(unread))} without call = true")
        return self


class ContactSettings(Settings):
    name: Name
    file: FileOrUrl
    resolution: PositiveInt | None = None
    normalization: str | None = None
    chrom: str | None = None
    kind: Literal["own", "average"] = "own"


class CellSettings(Settings):
    name: Name
    assay: Assay = "dnase"
    peaks: InputFile | None = None
    accessibility: InputFiles = []
    accessibility_scale: AccessibilityScale | None = None  # of a matrix, and of one given as h3k27ac; else counts
    h3k27ac: InputFiles = []
    expression: InputFiles = []
    expression_scale: ExpressionScale | None = None  # of a matrix
    replicates: list[Name] = []  # its columns in matrices, where they are not named as the cell
    contacts: str | None = None
    top_peaks: PositiveInt = 150_000
    element_width: Annotated[int, Field(ge=2, le=1_000_000)] = 500
    include: InputFile | None = None

    @model_validator(mode="after")
    def _all_is_read(self) -> Self:
        if self.accessibility_scale and not (self.accessibility or self.h3k27ac):
            raise ValueError("nothing reads 'accessibility_scale' without an 'accessibility' matrix")
        if self.expression_scale and not self.expression:
            raise ValueError("nothing reads 'expression_scale' without an 'expression' matrix")
        return self


class Source(Settings):
    """A file of positions: a path alone, or with its `genome` and the `chain` that lifts it to the study's."""

    file: InputFile
    genome: str | None = None
    chain: InputFile | None = None

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, given: Any) -> Any:
        return {"file": given} if isinstance(given, str | Path) else given


class ImportColumns(Settings):
    """Where a table keeps what: each is a column's name, or its number counted from 1."""

    chrom: Column | None = None
    start: Column | None = None
    end: Column | None = None
    element: Column | None = None  # as chr1:100-200, in place of those three
    gene: Column | None = None
    gene_id: Column | None = None
    target: Column | None = None  # a promoter or gene as chr1:100-200, in place of its name
    score: Column | None = None
    p_value: Column | None = None
    q_value: Column | None = None
    effect: Column | None = None
    called: Column | None = None
    sample: Column | None = None

    @model_validator(mode="after")
    def _names_a_pair(self) -> Self:
        if not (self.element or self.chrom and self.start and self.end):
            raise ValueError("give 'chrom', 'start' and 'end', or 'element'")
        if not (self.gene or self.gene_id or self.target):
            raise ValueError("give 'gene', 'gene_id' or 'target'")
        return self


class ImportSettings(Source):
    name: Name
    sample: Name | None = None
    effect: Literal["enhancer", "silencer"] | None = None
    threshold: float | None = None  # the least score of a link, for a file that lists weaker pairs too
    columns: ImportColumns | None = None


class SignalSettings(Settings):
    name: Name
    file: InputFile
    sample: Name | None = None


class TrackSettings(SignalSettings):
    normalize: bool | None = None  # to RPKM; by default reads are, and so are samples' tracks that share a name


class ExperimentSource(Source):
    sample: Name | None = None  # the study's name for the experiment's cell type


class VariantSource(Source):
    weights: str | None = None  # the column of probabilities, by name or number; or "equal"


class EvidenceSettings(Settings):
    crispr: ExperimentSource | None = None
    gwas: VariantSource | None = None
    eqtl: ExperimentSource | None = None
    truth: Source | None = None
    footprints: Source | None = None
    gene_sets: Source | None = None
    conservation: Source | None = None
    sequence: Source | None = None
    motifs: Source | None = None  # default: JASPAR's
    factors: Source | None = None  # binding sites
    signals: list[SignalSettings] = []

    @model_validator(mode="after")
    def _all_is_read(self) -> Self:
        for key in "motifs", "footprints":
            if getattr(self, key) and not self.sequence:
                raise ValueError(f"nothing reads '{key}' without 'sequence'")
        for key in "gene_sets", "conservation", "sequence", "motifs":
            if (source := getattr(self, key)) and source.chain:
                raise ValueError(f"'{key}' cannot be lifted through a chain. Give a file of the study's genome")
        return self


class StudySettings(Settings):
    name: str = "Untitled study"
    genome: str = ""
    fetch: bool = False  # whether the genome's public files stand in for those not named; true without `genes`
    simulated: bool = False
    genes: InputFile
    elements: InputFile | None = None
    blocklist: InputFile | None = None
    samples: InputFile | None = None
    methods: list[str] | None = None
    panel: PanelSettings | None = None
    single_cell: SingleCellSettings | None = None
    domains: DomainSettings = DomainSettings()
    contacts: list[ContactSettings] = []
    cells: list[CellSettings] = []
    imports: list[ImportSettings] = []
    evidence: EvidenceSettings = EvidenceSettings()
    tracks: list[TrackSettings] = []
    runs: list[dict[str, Any]] = []

    @model_validator(mode="before")
    @classmethod
    def _sheet_alone_is_a_panel(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.keys() & {"samples", "single_cell", "cells", "imports"} == {"samples"}:
            return {"panel": {}} | given
        return given

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        maps = [contact.name for contact in self.contacts]
        for table, names in ("contacts", maps), ("cells", [cell.name for cell in self.cells]):
            if repeated := {name for name in names if names.count(name) > 1}:
                raise ValueError(f"two [[{table}]] are named {listed(sorted(repeated))}")
        for wanted in [self.domains.use, *(cell.contacts for cell in self.cells)]:
            if wanted is not None and wanted not in maps:
                raise ValueError(f"no [[contacts]] is named '{wanted}'. {suggestion(wanted, maps)}")
        if self.domains.call and not maps:
            raise ValueError("[domains] call = true needs a map under [[contacts]]")
        return self

    @model_validator(mode="after")
    def _all_is_read(self) -> Self:
        """Judged by the inputs and not by `methods`, so that one can run fewer methods of the same study."""
        if self.has_panel:
            return self
        if "window" in self.domains.model_fields_set:
            raise ValueError("nothing reads [domains] window without a panel. Set a cell method's own, as in [abc]")
        if bare := [cell.name for cell in self.cells if not cell.peaks and not cell.accessibility]:
            raise ValueError(f"the cell {bare[0]} needs 'peaks', or a table of counts as 'accessibility'")
        if self.samples and not self.cells:
            raise ValueError("nothing reads the sample sheet ('samples') in a study of imports alone")
        if self.imports and not self.cells and (self.elements or self.blocklist):
            raise ValueError("nothing reads 'elements' or 'blocklist' in a study of imports alone")
        unread = [
            contact.name for contact in self.contacts if contact.name not in {cell.contacts for cell in self.cells}
        ]
        if unread and self.cells and not self.domains.call:
            raise ValueError(
                f"nothing reads the map '{unread[0]}'. Put contacts = \"{unread[0]}\" in its [[cells]], or remove it"
            )
        return self

    @property
    def has_panel(self) -> bool:
        return bool(self.panel or self.single_cell)

    @property
    def has_samples(self) -> bool:
        return self.has_panel or bool(self.cells)
