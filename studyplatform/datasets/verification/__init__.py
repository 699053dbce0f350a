"""Checks a study or a dataset against the engine and against itself. It changes nothing."""
