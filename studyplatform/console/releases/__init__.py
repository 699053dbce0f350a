"""Releases of baselines."""
