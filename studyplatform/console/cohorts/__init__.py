"""Cohorts and their invitations."""
