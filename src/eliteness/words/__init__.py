"""What the 2-Poisson model says of an index's words."""
