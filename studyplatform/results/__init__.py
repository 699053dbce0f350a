"""Baselines, releases, comparisons and charts."""
