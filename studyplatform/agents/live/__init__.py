"""Agents' runs while this process serves them."""
