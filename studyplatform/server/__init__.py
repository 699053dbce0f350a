"""The processes that `serve` keeps running, their health, and backups."""
