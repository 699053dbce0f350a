"""Quality flags: `rules` decide from plain values, and `evidence` reads those from the log."""
