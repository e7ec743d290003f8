"""The sample sheet: a row for each sample or replicate, with its group, files and any covariates."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cislink.core.io.text.table import Table


@dataclass(frozen=True)
class SampleSheet:
    path: Path
    samples: pd.DataFrame  # sample, group and the sheet's other columns, as text; a row a sample
    peaks: dict[str, list[Path]]
    expression: dict[str, list[Path]]
    replicates: dict[str, str]  # a replicate's name in the expression data, and its sample


def read_sample_sheet(path: Path) -> SampleSheet:
    table = Table(path, header=True)
    sample = table.require("sample", "sample_name", "sample_id", "name")
    group = table.find("group")
    peaks, expression = table.find("peaks", "atac"), table.find("expression", "rna", "rsem")
    replicate = table.find("replicate")
    names = table.text(sample)
    if (blank := names == "").any():
        raise table.fault("the sample has no name.", int(blank.argmax()))

    def files(column: int | None) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        owners: dict[Path, str] = {}
        for row, cell in enumerate([] if column is None else table.text(column)):
            whole = path.parent / cell
            for file in [whole] if whole.is_file() else (path.parent / part.strip() for part in cell.split(",")):
                if cell and not file.is_file():
                    raise table.fault(f"there is no file {file}.", row)
                if cell and (owner := owners.setdefault(file.resolve(), names[row])) != names[row]:
                    raise table.fault(f"{file.name} is given to both '{owner}' and '{names[row]}'.", row)
                if cell and file not in found.setdefault(names[row], []):
                    found[names[row]].append(file)
        return found

    taken = {sample, group, peaks, expression, replicate}
    described = {name: column for column, name in enumerate(table.header or []) if name and column not in taken}
    rows = pd.DataFrame({name: table.text(column) for name, column in described.items()}, index=names.index)
    rows = rows.assign(sample=names, group="" if group is None else table.text(group).str.normalize("NFKC"))
    groups = rows[rows["group"] != ""].drop_duplicates(["sample", "group"])
    if (twice := groups["sample"].duplicated()).any():
        raise table.fault(f"sample '{groups['sample'][twice].iloc[0]}' is in two groups.", int(twice.idxmax()))
    by_sample = rows.mask(rows == "").groupby("sample", sort=False)
    samples = by_sample.first().mask(by_sample.nunique() > 1).reset_index()  # else the rows' order would choose
    named = [] if replicate is None or expression is not None else zip(table.text(replicate), names, strict=True)
    pairs = {(own, of) for own, of in named if own}
    replicates = dict(sorted(pairs))
    if len(replicates) < len(pairs):  # the column numbers each sample's replicates, and names none
        replicates = {}
    return SampleSheet(path, samples, files(peaks), files(expression), replicates)
