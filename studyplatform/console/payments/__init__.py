"""Payment, and reconciling with Prolific."""
