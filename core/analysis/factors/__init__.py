"""Transcription factors: their sites, their rank in each sample, and their targets."""
