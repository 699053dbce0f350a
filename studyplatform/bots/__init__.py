"""Programs that play: reference agents and simulated participants. Knows nothing of Django."""
