"""A lab's shared computers: what their browsers hold, and what is added to their pages."""
