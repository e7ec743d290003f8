"""Links to answers."""
