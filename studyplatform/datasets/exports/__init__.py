"""Tables and datasets for researchers. Every file and description follows from lists of columns."""
