"""Simulated studies with planted truth, written as ordinary input files."""
