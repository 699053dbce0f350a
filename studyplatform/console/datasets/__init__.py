"""Importing runs and exporting datasets."""
