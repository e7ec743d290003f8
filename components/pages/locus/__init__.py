"""The Locus page."""
