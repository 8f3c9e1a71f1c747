"""Standard curves, and the unknowns that are read off them."""
