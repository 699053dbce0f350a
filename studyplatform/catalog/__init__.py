"""Games, their immutable versions, and their audits."""
