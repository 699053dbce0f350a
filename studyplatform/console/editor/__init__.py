"""The protocol editor’s steps, and how a protocol and its changes are put into words."""
