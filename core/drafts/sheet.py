"""The sample sheet that a draft's panel needs: its design, and which files are whose."""

from itertools import zip_longest
from pathlib import Path

import pandas as pd

from cislink.core.drafts.contents import Entry
from cislink.core.drafts.design import Row
from cislink.core.inputs.samples import pair_names
from cislink.core.io.readers.sample_sheet import read_sample_sheet

Files = dict[str, list[Entry]]  # by the sheet's column: peaks and expression


def sheet_of_design(design: list[Row], files: Files) -> pd.DataFrame:
    paths: dict[tuple[str, str | None], list[str]] = {}
    for column, entries in files.items():
        for entry in entries:
            paths.setdefault((column, entry.detail), []).append(entry.path)
    rows = []
    for row in design:
        replicate = row.name if row.name != row.sample else ""
        described = {"sample": row.sample, "group": row.group, "replicate": replicate, **row.covariates}
        peaks, expression = paths.get(("peaks", row.name), []), paths.get(("expression", row.expression_name), [])
        for peak_file, expression_file in zip_longest(peaks, expression, fillvalue=""):
            rows.append(described | {"peaks": peak_file, "expression": expression_file})
        if not peaks and not expression and (row.group or replicate or any(row.covariates.values())):
            rows.append(described)
    return pd.DataFrame(rows)


def sheet_with_files(path: Path, files: Files, folder: Path) -> pd.DataFrame:
    """The user's sheet, with a row added for each sample's file that it does not name."""
    sheet = read_sample_sheet(path)
    named_files, rows = set(), []
    for column, by_sample in ("peaks", sheet.peaks), ("expression", sheet.expression):
        for sample, paths in by_sample.items():
            for file in paths:
                named_files.add(file.resolve())
                rows.append(
                    {"sample": sample, column: str(file.relative_to(folder) if file.is_relative_to(folder) else file)}
                )
    for column, entries in files.items():
        unnamed = [entry for entry in entries if (folder / entry.path).resolve() not in named_files]
        samples = [sheet.replicates.get(entry.detail, entry.detail) for entry in unnamed]
        spelled = pair_names(dict.fromkeys(samples), sheet.samples["sample"])
        for entry, sample in zip(unnamed, samples, strict=True):
            rows.append({"sample": spelled.get(sample, sample), column: entry.path})
    replicates = [{"sample": sample, "replicate": name} for name, sample in sheet.replicates.items()]
    return pd.concat([sheet.samples, pd.DataFrame(replicates + rows)])


def write_sheet(rows: pd.DataFrame, path: Path) -> None:
    rows = rows.astype("str").fillna("").drop_duplicates()
    rows = rows.loc[:, (rows != "").any()]
    # A space keeps a name such as +dox from being a formula or a remark, and unlike an apostrophe it is not read back.
    rows.replace(r"^(?=[-+=@#])", " ", regex=True).to_csv(path, sep="\t", index=False)
