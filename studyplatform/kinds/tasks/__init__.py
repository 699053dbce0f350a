"""Static tasks: example pairs of grids, and test inputs whose outputs are drawn."""
