"""What staff see of a study under way. Everything here only reads."""
