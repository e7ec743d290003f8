"""Methods set against each other."""
