"""The reference agents as clients of the ARC-AGI-3 API."""
