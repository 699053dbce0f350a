"""Takes participants through a study: admission, what comes next, and which game."""
