"""Counts and statistics, as pure functions. Knows nothing of Django."""
