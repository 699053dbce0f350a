"""Runs, exposures and the action log. Nothing else writes them."""
