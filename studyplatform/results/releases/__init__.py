"""Baselines frozen with their rule, runs and checksum."""
