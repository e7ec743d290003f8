"""Single-cell counts and labels. Counts are streamed, so memory does not grow with the cells."""
