"""Predict which genes each enhancer and silencer regulates, and see the evidence."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cislink.core.errors import InputError
from cislink.core.version import VERSION as __version__

if TYPE_CHECKING:
    from cislink.api import Study, open, run, to_pyranges

__all__ = ["InputError", "Study", "__version__", "open", "run", "to_pyranges"]


def __getattr__(name: str) -> object:
    """The engine is imported on first use, so that `cislink --help` answers at once."""
    if name not in __all__:
        raise AttributeError(f"module 'cislink' has no attribute '{name}'")
    import cislink.api

    return getattr(cislink.api, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
