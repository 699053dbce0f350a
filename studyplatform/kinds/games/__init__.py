"""Interactive games, written for arcengine."""
