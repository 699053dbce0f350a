"""Scores what was played elsewhere, from a scorecard's JSON or from recordings."""
