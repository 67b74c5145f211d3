"""Ways to find a saddle point, and `solve`, which runs one and certifies its answer."""
