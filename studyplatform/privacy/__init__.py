"""Participants’ rights: their own copy, withdrawal, erasure and retention."""
