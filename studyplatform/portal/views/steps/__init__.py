"""A participant's pages. Each sends them on if they stand somewhere else."""
