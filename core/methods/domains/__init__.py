"""Contact domains: calling, merging and coverage."""
