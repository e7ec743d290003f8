"""A study's tables matched to each other by chromosome, gene and sample."""
