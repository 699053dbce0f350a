"""The operator's door: commands, and the processes that `serve` keeps running."""
