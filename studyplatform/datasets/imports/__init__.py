"""Runs that were collected elsewhere."""
