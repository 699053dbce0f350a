"""Which runs count: quality flags, problem reports and exclusions."""
