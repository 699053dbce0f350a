"""Runs that come in and go out: imports, exports, releases’ files, and verifying them."""
