"""The list of studies, and each one’s overview and life."""
