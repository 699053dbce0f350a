"""A study’s team."""
