"""The pages about scores, which the staff site and the public site share."""
