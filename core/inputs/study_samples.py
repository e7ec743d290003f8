"""The study's samples, whether the panel, a multiome, the sample sheet or [[cells]] gave them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from cislink.core.errors import InputError, suggestion
from cislink.core.inputs.cells import RECIPE_KEYS
from cislink.core.inputs.panel import Panel
from cislink.core.inputs.samples import note_sheet_mismatches, pair_names, with_sheet_columns
from cislink.core.io.readers.sample_sheet import SampleSheet
from cislink.core.ledger import Ledger
from cislink.core.settings import Assay, CellSettings, PanelSettings, StudySettings

ASSAY_COLUMNS = ["in_panel", "has_expression", "has_h3k27ac"]


@dataclass(frozen=True)
class Sample:
    settings: CellSettings  # its [[cells]] table, or an empty one, completed from the panel and the sheet
    group: str
    panel_column: int | None
    on_panel: bool  # it has no elements or signal of its own, so it is scored on the panel's elements
    has_expression: bool

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def assay(self) -> Assay:
        return self.settings.assay

    @property
    def contacts(self) -> str | None:
        return self.settings.contacts


def _same_files(ours: list[Path], theirs: list[Path | None]) -> bool:
    return {path.resolve() for path in ours} == {path.resolve() for path in theirs if path}


def _adds_no_signal(cell: CellSettings, panel: Panel) -> bool:
    """Whether a cell that is named like a panel's sample gives only what the panel has for it already."""
    if cell.h3k27ac or RECIPE_KEYS & cell.model_fields_set or (cell.peaks and cell.accessibility):
        return False
    files = [cell.peaks] if cell.peaks else cell.accessibility
    if not files:
        return True
    return _same_files(files, [panel.matrix, *(one.file for one in panel.replicates if one.sample == cell.name)])


def _completed(cell: CellSettings, panel: PanelSettings, in_panel: bool, replicates: list[str]) -> CellSettings:
    """With the panel's word on the assay and on any matrix that they share, and the sheet's on replicates."""
    lacking: dict[str, Any] = {"replicates": replicates}
    if in_panel:
        lacking["assay"] = panel.assay
    if cell.accessibility and _same_files(cell.accessibility, [panel.accessibility]):
        lacking["accessibility_scale"] = panel.accessibility_scale
    if cell.expression and _same_files(cell.expression, [panel.expression]):
        lacking["expression_scale"] = panel.expression_scale
    return cell.model_copy(update={key: value for key, value in lacking.items() if key not in cell.model_fields_set})


def sample_table(study: StudySettings, panel: Panel | None, sheet: SampleSheet | None, ledger: Ledger) -> pd.DataFrame:
    """The panel's samples and then the other cells, with their groups, their assays and the sheet's columns."""
    cells = {cell.name: cell for cell in study.cells}
    of_panel = list(panel.samples["sample"]) if panel else []
    others = [name for name in cells if name not in of_panel]
    for cell in (cells[name] for name in others):
        if not cell.peaks and not cell.accessibility:
            raise InputError(
                f"Cell {cell.name} needs 'peaks', or a table of counts as 'accessibility', since the panel has no "
                f"sample of that name. {suggestion(cell.name, of_panel)}"
            )
    if sheet and not panel and (sheet.peaks or sheet.expression):
        raise InputError(f"{sheet.path}: names samples' files, which make a panel. Add the line [panel] to the study.")
    if sheet:
        note_sheet_mismatches(of_panel + others, sheet, ledger)
    described = with_sheet_columns(pd.DataFrame({"sample": others, "group": ""}, dtype="str"), sheet)
    return with_assays(described, panel.samples if panel else None, study.cells)


def with_assays(others: pd.DataFrame, of_panel: pd.DataFrame | None, cells: list[CellSettings]) -> pd.DataFrame:
    """The panel's table of samples and that of the other cells as one, saying which assays each sample has."""
    parts = [] if of_panel is None else [of_panel.assign(in_panel=True)]
    if len(others) or not parts:
        parts.append(others.assign(tested=False, in_panel=False))
    table = pd.concat(parts, ignore_index=True)
    table["has_expression"] = table.pop("tested") | table["sample"].isin(
        [cell.name for cell in cells if cell.expression]
    )
    table["has_h3k27ac"] = table["sample"].isin([cell.name for cell in cells if cell.h3k27ac])
    first = ["sample", "group", *ASSAY_COLUMNS]
    return table[[*first, *table.columns.drop(first)]]


def study_samples(
    table: pd.DataFrame, study: StudySettings, panel: Panel | None, sheet: SampleSheet | None
) -> dict[str, Sample]:
    """A `Sample` for each row of `sample_table`."""
    cells = {cell.name: cell for cell in study.cells}
    sheet_names = pair_names(table["sample"], sheet.samples["sample"]) if sheet else {}
    replicates: dict[str | None, list[str]] = {}
    for replicate, sheet_name in sheet.replicates.items() if sheet else []:
        replicates.setdefault(sheet_name, []).append(replicate)
    samples = {}
    for column, row in enumerate(
        table[["sample", "group", "in_panel", "has_expression"]].fillna("").to_dict("records")
    ):
        name, in_panel = row["sample"], row["in_panel"]
        cell = cells.get(name) or CellSettings(name=name)
        cell = _completed(cell, study.panel or PanelSettings(), in_panel, replicates.get(sheet_names.get(name), []))
        on_panel = panel is not None and in_panel and _adds_no_signal(cell, panel)
        samples[name] = Sample(cell, row["group"], column if in_panel else None, on_panel, row["has_expression"])
    return samples
