"""The settings of `[single_cell]` that say which counts are summed, and into which pseudobulks."""

from pydantic import BaseModel, PositiveInt


class Pooling(BaseModel):
    cell_type: str | None = None  # the labels' column; by default the one with a name such as cell_type
    donor: str | None = None  # likewise; "" pools all donors
    min_cells: PositiveInt = 50
    layer: str | None = None  # of an .h5ad; by default "counts" where it has that layer, else X
