"""One app for each kind of environment. `catalog.kinds` has the interface."""
