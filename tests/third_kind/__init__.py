"""A kind of environment that the package knows nothing of: turn a dial up to a hidden mark."""
