"""Sets a cohort against its recruiter’s records."""
