"""Agents' keys, scorecards and scores."""
