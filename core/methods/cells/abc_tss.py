"""ABC_TSS: activity × contact, summed over a gene's TSSs."""

from cislink.core.methods.cells.stare import AbcTss, stare_method

METHOD = stare_method(
    AbcTss, "ABC_TSS", "An element's share of a gene's activity × contact, summed over all of its TSSs."
)
