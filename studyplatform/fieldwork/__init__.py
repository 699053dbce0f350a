"""Takes participants through a study: what comes next, and which game."""
