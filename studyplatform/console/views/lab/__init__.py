"""The proctor's pages."""
