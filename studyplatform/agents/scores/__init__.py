"""What cards score: alone, among people, and against each other."""
