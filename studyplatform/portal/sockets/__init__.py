"""The socket over which a run is played. docs/protocol.md describes its messages."""
