"""Every method by name. Adding one is a module and a line here."""

from importlib import import_module

from cislink.core.methods.base import Method

# Imported on first use, so that the dashboard starts without their libraries. A study opens on its first method,
# so the most accurate one leads.
MODULES = {
    "learned": ".cells.learned",
    "capp": ".panel.capp",
    "calibrated": ".panel.calibrated",
    "nearest": ".panel.nearest",
    "ivea": ".cells.ivea",
    "abc": ".cells.abc",
    "abc-tss": ".cells.abc_tss",
    "gabc": ".cells.gabc",
}
METHOD_NAMES = MODULES.keys()


def method_named(name: str) -> Method:
    return import_module(MODULES[name], __package__).METHOD
