"""A study under way: who is playing, and what needs a look."""
