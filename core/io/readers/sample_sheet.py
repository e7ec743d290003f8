"""The sample sheet: a row for each sample or replicate, with its group, files and any covariates."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cislink.core.errors import InputError
from cislink.core.io.paths import without_folders
from cislink.core.io.text.table import Table


@dataclass(frozen=True)
class SampleSheet:
    path: Path
    samples: pd.DataFrame  # sample, group and the sheet's other columns, as text; a row a sample
    peaks: dict[str, list[Path]]
    expression: dict[str, list[Path]]
    replicates: dict[str, str]  # a replicate's name in the data, and its sample
    replicate_columns: pd.DataFrame  # the other columns again, indexed by a replicate's name or by its file's path


def _files(table: Table, column: int | None, samples: pd.Series) -> list[tuple[int, Path]]:
    """Each file that the column names, with its row. A cell may list several, between commas."""
    folder = table.path.parent
    files: list[tuple[int, Path]] = []
    owners: dict[Path, str] = {}
    for row, cell in enumerate([] if column is None else table.text(column)):
        if not cell:
            continue
        parts = [cell] if (folder / cell).is_file() else [part.strip() for part in cell.split(",")]
        for file in (folder / part for part in parts):
            if not file.is_file():
                raise table.fault(f"there is no file {file}.", row)
            owner = owners.setdefault(file.resolve(), samples[row])
            if owner != samples[row]:
                raise table.fault(f"{file.name} is given to both '{owner}' and '{samples[row]}'.", row)
            files.append((row, file))
    return files


def _by_sample(files: list[tuple[int, Path]], samples: pd.Series) -> dict[str, list[Path]]:
    grouped: dict[str, list[Path]] = {}
    for row, file in files:
        if file not in grouped.setdefault(samples[row], []):
            grouped[samples[row]].append(file)
    return grouped


def _named_replicates(table: Table, column: int | None, samples: pd.Series) -> list[tuple[int, str]]:
    """Each replicate's name, with its row. A column that only numbers each sample's replicates names none."""
    names = [] if column is None else [(row, name) for row, name in enumerate(table.text(column)) if name]
    is_shared = len({name for _, name in names}) < len({(name, samples[row]) for row, name in names})
    return [] if is_shared else names


def _described(table: Table, column: int) -> pd.Series:
    """The column as text. Numbers with a decimal comma or a mark between thousands are written plainly."""
    text = table.text(column)
    try:
        numbers = pd.Series(table.numbers(column, allow_missing=True))
    except InputError:
        return without_folders(text)
    is_plain = pd.to_numeric(text, errors="coerce").notna() | numbers.isna()
    return text if is_plain.all() else numbers.map("{:.15g}".format).mask(numbers.isna(), "").astype("str")


def _agreed(rows: pd.DataFrame) -> pd.DataFrame:
    """One row for each label of the index. Where its rows disagree the value is missing, whatever their order."""
    grouped = rows.mask(rows == "").groupby(level=0, sort=False)
    return grouped.first().mask(grouped.nunique() > 1)


def read_sample_sheet(path: Path) -> SampleSheet:
    table = Table(path, header=True)
    sample = table.require("sample", "sample_name", "sample_id", "name")
    group, replicate = table.find("group"), table.find("replicate")
    peaks, expression = table.find("peaks", "atac"), table.find("expression", "rna", "rsem")
    samples = table.text(sample)
    if (blank := samples == "").any():
        raise table.fault("the sample has no name.", int(blank.argmax()))

    taken = {sample, group, peaks, expression, replicate}
    described = {name: column for column, name in enumerate(table.header or []) if name and column not in taken}
    covariates = pd.DataFrame(
        {name: _described(table, column) for name, column in described.items()}, index=samples.index
    )
    rows = covariates.assign(sample=samples, group="" if group is None else table.text(group).str.normalize("NFKC"))
    groups = rows[rows["group"] != ""].drop_duplicates(["sample", "group"])
    if (twice := groups["sample"].duplicated()).any():
        raise table.fault(f"sample '{groups['sample'][twice].iloc[0]}' is in two groups.", int(twice.idxmax()))

    peak_files, expression_files = _files(table, peaks, samples), _files(table, expression, samples)
    replicates = _named_replicates(table, replicate, samples)
    labels = [*replicates, *peak_files, *expression_files]
    by_label = covariates.iloc[[row for row, _ in labels]].set_axis([str(label) for _, label in labels])
    return SampleSheet(
        path,
        _agreed(rows.set_index("sample")).reset_index(),
        _by_sample(peak_files, samples),
        _by_sample(expression_files, samples),
        dict(sorted((name, samples[row]) for row, name in replicates)),
        _agreed(by_label),
    )
