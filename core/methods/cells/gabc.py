"""gABC: the generalised ABC score."""

from cislink.core.methods.cells.stare import Gabc, stare_method

METHOD = stare_method(
    Gabc, "gABC", "Like ABC_TSS, but an element's activity is first shared out among the TSSs that it touches."
)
