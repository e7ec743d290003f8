"""One of a contrast's tables written to a file, with a few lines that say what was found."""

from pathlib import Path

from cislink.core.analysis.contrast.contrast import Contrast
from cislink.core.analysis.contrast.description import summary_lines
from cislink.core.commands.table_files import require_table_file, write_table


def write_contrast(contrast: Contrast, table: str, out: Path) -> list[str]:
    require_table_file(contrast.study, out)
    written = write_table(contrast.study, contrast.table(table), out)
    return [*summary_lines(contrast), written]
