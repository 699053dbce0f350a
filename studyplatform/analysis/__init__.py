"""Baselines, and the data that comes in and goes out."""
