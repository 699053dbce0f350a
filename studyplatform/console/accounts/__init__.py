"""Signing in, one’s own account, and the installation’s staff."""
