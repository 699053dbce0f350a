"""What the replay viewer reads. All of it comes from the log: no game is ever run."""
