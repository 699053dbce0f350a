"""The Results tab's pages of figures and charts."""
