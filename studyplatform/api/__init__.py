"""The agents' front door: the ARC-AGI-3 API."""
