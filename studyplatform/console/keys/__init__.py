"""Keys to the agents’ API."""
