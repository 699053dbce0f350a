"""Tables for researchers. Each is one list of columns, which the docs describe."""
