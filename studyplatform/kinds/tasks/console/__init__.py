"""The catalogue of task sets, and results on them."""
