"""Runs that are being played in this process. All of it is a cache over the log."""
