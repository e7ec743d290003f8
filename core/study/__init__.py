"""The results folder: write, open, query."""
