"""Loads, steps and replays games. Knows nothing of Django."""
