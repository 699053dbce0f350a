"""The socket over which a run is played. docs/reference/socket-protocol.md has its messages."""
