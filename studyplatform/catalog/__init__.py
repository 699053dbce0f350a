"""Games and their immutable versions."""
