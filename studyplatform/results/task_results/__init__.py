"""Results on static tasks: people’s, and a model’s beside them."""
