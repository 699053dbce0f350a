"""Static grid tasks, as an environment."""
