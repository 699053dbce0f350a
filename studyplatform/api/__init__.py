"""What agents call: the ARC-AGI-3 API."""
