"""What participants have earned, and what has been done about it."""
