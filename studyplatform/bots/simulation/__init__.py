"""Simulated participants, for rehearsing a study. They are no model of how people think."""
